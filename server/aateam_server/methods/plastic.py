"""PLASTIC-Policy (Barrett et al., 2017): follow the teacher of the type whose past is most like the present.

The server and the cutting of stored transitions both run `Transitions`, so they cannot disagree.
"""

from collections.abc import Sequence

import numpy as np
from pydantic import Field, PositiveFloat
from scipy.spatial import KDTree

from aateam_core.arrays import Bools, Floats, Ints
from aateam_core.config import Config
from aateam_core.policy import Decision, Percepts
from aateam_server.bundle import Bundle, damaged
from aateam_server.engine import Graph, Runtime
from aateam_server.methods.base import Method

TEACHERS = "teachers.onnx"
TRANSITIONS = "transitions.safetensors"
"""Holds each expert's transitions, [rows, 2, features], under its number."""


class Possession(Config):
    """How a step shows who has the ball. A position is the index of its x, which its y follows."""

    action: int
    """Is legal exactly when the agent has it."""
    ball: int
    others: tuple[int, ...]
    reach: tuple[PositiveFloat, PositiveFloat]
    """Along x and y."""
    unseen: float

    def with_another(self, state: Floats) -> Bools:
        ball = state[:, None, self.ball : self.ball + 2]
        gaps = (state[:, np.add.outer(self.others, (0, 1))] - ball) / self.reach
        near: Bools = (np.square(gaps).sum(axis=2) <= 1).any(axis=1) & (ball[:, 0, 0] != self.unseen)
        return near


class Settings(Config):
    eta: float = Field(gt=0, lt=1)
    width: PositiveFloat
    """The standard deviation of the noise that the likelihood allows each feature."""
    possession: Possession | None = None
    """Without it, a transition runs from each choice to the next step."""


class Transitions:
    """Follows each slot from its latest kick chance until another player has the ball."""

    def __init__(self, possession: Possession | None, slots: int, features: int) -> None:
        self._possession = possession
        self._open = np.zeros(slots, np.bool_)
        self._ends = np.zeros((slots, 2, features), np.float32)

    def begin(self, slots: Ints) -> None:
        self._open[slots] = False

    def step(self, slots: Ints, state: Floats, legal: Bools) -> tuple[Ints, Floats]:
        """Return the slots whose transition ends on this step, and those transitions."""
        ending = self._open[slots]
        if self._possession is None:
            ours = legal.sum(axis=1) > 1
        else:
            ours = legal[:, self._possession.action]
            ending &= ~ours & self._possession.with_another(state)
        self._ends[slots, 1] = state
        ended = slots[ending]
        transitions = self._ends[ended]
        self._open[ended] = False
        self._open[slots[ours]] = True
        self._ends[slots[ours], 0] = state[ours]
        return ended, transitions

    def unfinished(self, slots: Ints) -> tuple[Bools, Floats]:
        """Return the rows with a transition that the episode's end would close, and those transitions."""
        rows = self._open[slots]
        return rows, self._ends[slots[rows]]


class Experience:
    """The stored transitions of each past type."""

    def __init__(self, stored: Sequence[Floats]) -> None:
        self._trees = [KDTree(each[:, 0]) for each in stored]
        self._next = [each[:, 1] for each in stored]

    def surprise(self, transitions: Floats) -> Floats:
        """Return the squared distance from the next state of each type's nearest start, [rows, types]."""
        start, end = transitions.swapaxes(0, 1)
        expected = [ends[tree.query(start)[1]] for tree, ends in zip(self._trees, self._next, strict=True)]
        squares: Floats = np.square(np.stack(expected) - end).sum(axis=2).T
        return squares


def support(surprise: Floats, eta: float, width: float) -> Floats:
    """Return the factors of the polynomial-weights update, 1 - eta (1 - likelihood)."""
    factors: Floats = 1 - eta * (1 - np.exp(-surprise / (2 * width**2)))
    return factors


class Plastic(Method):
    def __init__(self, bundle: Bundle, slots: int, runtime: Runtime) -> None:
        super().__init__(bundle, slots, runtime)
        self._settings = Settings.parse(self.manifest.settings, f"The manifest of bundle {bundle.name}")
        self._teachers = Graph(bundle, TEACHERS, runtime)
        arrays, features = bundle.arrays(TRANSITIONS), len(self.spec.features)
        stored = [arrays.get(str(expert), np.empty(0)) for expert in range(len(self.experts))]
        if any(not len(each) or each.shape[1:] != (2, features) for each in stored):
            raise damaged(bundle.name, f"{TRANSITIONS} lacks an expert's transitions")
        self._experience = Experience(stored)
        self._transitions = Transitions(self._settings.possession, slots, features)

    def act(self, slots: Ints, percepts: Percepts) -> Decision:
        ended, transitions = self._transitions.step(slots, percepts.state, percepts.legal)
        self.belief[ended] = self._updated(self.belief[ended], transitions)
        belief, action = self.belief[slots], percepts.legal.argmax(axis=1)
        choice = percepts.legal.sum(axis=1) > 1
        if choice.any():
            feeds = {"state": percepts.state[choice], "last_action": percepts.last_action[choice]}
            (values,) = self._teachers.run(feeds)
            values = values[np.arange(len(values)), belief[choice].argmax(axis=1)]
            action[choice] = np.where(percepts.legal[choice], values, -np.inf).argmax(axis=1)
        return Decision(action, np.eye(len(self.spec.actions), dtype=np.float32)[action], belief, choice)

    def _reset(self, slots: Ints) -> None:
        self._transitions.begin(slots)

    def _final_belief(self, slots: Ints) -> Floats:
        belief = self.belief[slots]
        rows, transitions = self._transitions.unfinished(slots)
        belief[rows] = self._updated(belief[rows], transitions)
        return belief

    def _updated(self, belief: Floats, transitions: Floats) -> Floats:
        if not len(transitions):
            return belief
        factors = support(self._experience.surprise(transitions), self._settings.eta, self._settings.width)
        # The floor keeps a weight from rounding to zero, from which no evidence would bring it back.
        belief = np.maximum(belief * factors, np.float32(1e-30))
        shares: Floats = belief / belief.sum(axis=1, keepdims=True)
        return shares
