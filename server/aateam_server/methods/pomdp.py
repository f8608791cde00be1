"""The POMDP agent (Melo and Sardinha, 2016), which plans for how its own actions steer the teammates.

The task is the only hidden part of the state. So the value function is a few vectors over the tasks
for each visible state: a position and what the teammates remember.
"""

import math

import numpy as np

from aateam_core.arrays import Bools, Ints
from aateam_core.best_response import response_chances, share_ties
from aateam_core.game import Doubles, Game
from aateam_core.spec import NO_ACTION
from aateam_server.bundle import Bundle, damaged
from aateam_server.engine import Runtime
from aateam_server.methods.task_method import TaskMethod

VALUES_FILE = "values.safetensors"
DISCOUNT = 0.95
_SLIP = 1e-4
"""The chance that the teammates act at random, so that one slip rules no task out for good."""
_FLOOR = 1e-8
"""Keeps a weight from underflowing to a zero that no evidence could raise."""


class VisibleStates:
    """Numbers the pairs of a position and a history, with one digit a round and 0 for an unseen one."""

    def __init__(self, game: Game) -> None:
        self._game = game
        # A lone teammate responds to us alone, so its own past does not matter.
        self._watched = game.joint_shape[:1] if game.agents == 2 else game.joint_shape
        self._base = math.prod(self._watched) + 1
        self._histories: int = self._base**game.memory
        self.count = math.prod(game.torus) * self._histories

    def number(self, positions: Ints, history: Ints) -> Ints:
        watched = history[..., : len(self._watched)]
        digits = 1 + np.ravel_multi_index(tuple(np.moveaxis(watched, 2, 0)), self._watched, mode="clip")
        digits = digits * (watched != NO_ACTION).all(axis=2)
        numbers: Ints = positions * self._histories + digits @ self._base ** np.arange(self._game.memory)
        return numbers

    def expand(self, states: Ints) -> tuple[Ints, Ints]:
        """Return the position and a history of each state."""
        digits = states[:, None] // self._base ** np.arange(self._game.memory) % self._base
        rounds = np.full((self._base, self._game.agents), NO_ACTION)
        rounds[1:, : len(self._watched)] = np.indices(self._watched).reshape(len(self._watched), -1).T
        return states // self._histories, rounds[digits]

    def following(self, states: Ints) -> Ints:
        """Return [rows, actions, responses, equally likely next states]."""
        digits = np.arange(1, self._base).reshape(self._watched[0], -1, 1)
        histories = (states[:, None, None, None] * self._base + digits) % self._histories
        return self._game.successors[states // self._histories].astype(np.int64) * self._histories + histories


def look_ahead(game: Game, values: Doubles, states: Ints, beliefs: Doubles) -> Doubles:
    """One Bellman backup: each action's worth under each task, if the best plan for a belief follows.

    `values` is [visible states, plans, tasks] and `beliefs` is [rows, beliefs, tasks].
    Returns [rows, beliefs, actions, tasks].
    """
    visible = VisibleStates(game)
    positions, history = visible.expand(states)
    # [rows, 1, responses, tasks]
    chances = response_chances(game, positions, history).swapaxes(1, 2)[:, None]

    # The paper's reward, for a prediction that is right with chance p: p·E[U] - (1 - p)·max|U|.
    stake = np.abs(game.rewards).max(axis=(1, 2, 3))
    expected = (chances * np.moveaxis(game.rewards[:, positions], 0, 3)).sum(axis=2, keepdims=True)
    reward = _best(chances * (expected + stake) - stake, beliefs)

    carried = chances * ~np.moveaxis(game.ends[:, positions], 0, 3)
    later = _best(values[visible.following(states)] * carried[:, :, :, None, None], beliefs)
    worth: Doubles = reward + DISCOUNT / later.shape[4] * np.einsum("rbaznt->rbat", later)
    return worth


def _best(vectors: Doubles, beliefs: Doubles) -> Doubles:
    """From [rows, ..., choices, tasks], pick each belief's best choice: [rows, beliefs, ..., tasks]."""
    rows, *middle, choices, tasks = vectors.shape
    groups = math.prod(middle)
    scores = beliefs @ vectors.reshape(rows, groups * choices, tasks).swapaxes(1, 2)
    chosen = scores.reshape(*beliefs.shape[:2], groups, choices).argmax(axis=3)
    first = choices * np.arange(rows * groups).reshape(rows, 1, groups)
    best: Doubles = vectors.reshape(-1, tasks).take(first + chosen, axis=0)
    return best.reshape(*beliefs.shape[:2], *middle, tasks)


class Pomdp(TaskMethod):
    """Keeps a Bayesian belief, and looks one round ahead from it into the solved values."""

    def __init__(self, bundle: Bundle, slots: int, runtime: Runtime) -> None:
        super().__init__(bundle, slots, runtime)
        self._visible = VisibleStates(self.game)
        values = bundle.arrays(VALUES_FILE).get("values", np.empty(0))
        if values.shape[::2] != (self._visible.count, len(self.experts)):
            raise damaged(bundle.name, f"{VALUES_FILE} does not fit the manifest")
        self._values = values.astype(np.float64)
        self._tie = 1e-5 * float(np.ptp(values))

    def _reweigh(self, slots: Ints, likelihood: Doubles) -> Doubles:
        prior = np.maximum(self.belief[slots], _FLOOR)
        return np.asarray(prior * (likelihood + _SLIP / self.game.payoffs.shape[3]))

    def _choose(self, slots: Ints, legal: Bools) -> tuple[Doubles, Ints]:
        seen = self._position[slots], self._history[slots]
        belief = self.belief[slots].astype(np.float64)
        worth = look_ahead(self.game, self._values, self._visible.number(*seen), belief[:, None])[:, 0]
        chances = share_ties(np.where(legal, np.einsum("rat,rt->ra", worth, belief), -np.inf), self._tie)
        return chances, np.einsum("rt,rtz->rz", belief, response_chances(self.game, *seen)).argmax(axis=1)
