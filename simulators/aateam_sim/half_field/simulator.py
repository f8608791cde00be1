"""The embedded half field, as lanes that step together."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from aateam_core.arrays import Ints
from aateam_core.errors import AateamError
from aateam_core.half_field import ACTIONS, FEATURES, OUTCOMES, REWARDS, SPEC
from aateam_core.simulator import RUNNING, Observation
from aateam_sim.half_field import compiled
from aateam_sim.half_field.game import Game, record
from aateam_sim.half_field.match import COPY, START
from aateam_sim.half_field.teammates import MEMORY, Style, style

PLANNER = "planner"
_REWARDS = np.array([*REWARDS, 0], np.float32)  # RUNNING indexes the last
_GAME = record(Game)


class HalfField:
    """A `Simulator`. A lane's episodes depend only on the seed, its index, its teammate and its actions."""

    spec = SPEC

    def __init__(self, teammates: Sequence[str], seed: int, partial_view: bool = False) -> None:
        if seed < 0:
            raise AateamError(f"The seed is {seed}. Use 0 or more.")
        self.teammates = tuple(teammates)
        lanes, traits = len(self.teammates), len(Style._fields)
        styles = [[np.nan] * traits if name == PLANNER else style(name) for name in self.teammates]
        self._styles = np.array(styles, np.float64).reshape(lanes, traits)
        self._partial_view = partial_view
        self._games = np.zeros(lanes, _GAME)
        self._games["stream"] = np.random.SeedSequence(seed).generate_state(lanes, np.uint64)
        self._memories = np.zeros((lanes, 2, MEMORY), np.float32)
        self._states = np.zeros((lanes, 2, len(FEATURES)), np.float32)
        self._legal = np.zeros((lanes, len(ACTIONS)), np.bool_)
        self._lanes = np.arange(lanes)

    def start(self) -> Observation:
        return self._advance(np.full(len(self._lanes), START))

    def step(self, actions: Ints) -> Observation:
        actions = np.asarray(actions)
        if actions.shape != self._lanes.shape or actions.dtype.kind not in "iu":
            raise ValueError(f"Expected {len(self._lanes)} integer actions, got {actions!r}. No lane moved.")
        is_legal = (
            self._legal[self._lanes, actions % len(ACTIONS)] & (actions >= 0) & (actions < len(ACTIONS))
        )
        if not is_legal.all():
            lane = is_legal.argmin()
            raise ValueError(f"Action {actions[lane]} is not legal in lane {lane} now. No lane moved.")
        return self._advance(actions.astype(np.int64))

    def step_as_teammate(self) -> Observation:
        """Let a second copy of each lane's teammate play the step in the agent's place."""
        return self._advance(np.full(len(self._lanes), COPY))

    def close(self) -> None:
        """Nothing is held outside this object."""

    def _advance(self, actions: Ints) -> Observation:
        outcomes = np.empty(len(actions), np.int64)
        compiled.step(
            self._games,
            self._styles,
            self._memories,
            self._partial_view,
            actions,
            self._states,
            self._legal,
            outcomes,
        )
        unseen_actions = np.empty((len(actions), 0), np.int64)
        return Observation(
            self._states[:, 0].copy(), self._legal.copy(), _REWARDS[outcomes], outcomes, unseen_actions
        )


def own_pair(teammate: str, episodes: int, seed: int, partial_view: bool = False) -> Counter[str]:
    """Count the outcomes when a second copy of the teammate plays in the agent's place."""
    # Each lane has a fixed share, because stopping at a total would favour short episodes.
    lanes = min(episodes, 32)
    left = np.bincount(np.arange(episodes) % max(lanes, 1))
    simulator, counts = HalfField([teammate] * lanes, seed, partial_view), Counter[str]()
    simulator.start()
    while left.any():
        outcomes = simulator.step_as_teammate().outcome
        ended = (outcomes != RUNNING) & (left > 0)
        counts.update(OUTCOMES[outcome] for outcome in outcomes[ended])
        left -= ended
    return counts
