"""Plays a `Game` beside teammates of bounded memory. A teammate is named for the task that it knows."""

from collections.abc import Sequence

import numpy as np

from aateam_core.arrays import Bools, Floats, Ints
from aateam_core.best_response import best_responses, draw, empty_history, remember, response_chances
from aateam_core.errors import AateamError
from aateam_core.game import Game
from aateam_core.simulator import RUNNING, Observation
from aateam_core.spec import NO_ACTION


class TaskGame:
    """An episode succeeds if the task ends it or, in a game with no end, if its last round is a best cell."""

    def __init__(self, game: Game, teammates: Sequence[str], seed: int, own_pair: bool = False) -> None:
        """With `own_pair`, actions are ignored, and a second copy of the teammate plays in our place."""
        if unknown := sorted(set(teammates) - set(game.tasks)):
            raise AateamError(
                f"This game has no teammate {unknown[0]!r}. Use one of its tasks: {', '.join(game.tasks)}."
            )
        self.game = game
        self.spec = game.spec
        self.teammates = tuple(teammates)
        self.tasks = np.array([game.tasks.index(name) for name in teammates])
        self.responses = np.zeros(len(teammates), np.int64)
        """What the teammates did in the latest round, also where it ended an episode."""
        self._rng = np.random.default_rng(seed)
        self._own_pair = own_pair
        self._success = game.ends if game.ends.any() else game.best_cells
        self._history = empty_history(game, len(teammates))
        self._position = np.zeros(len(teammates), np.int64)
        self._round = np.zeros(len(teammates), np.int64)

    def start(self) -> Observation:
        lanes = len(self.tasks)
        self._begin(np.ones(lanes, np.bool_))
        return self._observe(np.zeros(lanes, np.float32), np.full(lanes, RUNNING))

    def step(self, actions: Ints) -> Observation:
        game, lanes = self.game, len(self.tasks)
        seen, true = (self._position, self._history), (np.arange(lanes), self.tasks)
        if self._own_pair:
            actions = draw(best_responses(game, 0, *seen)[true], self._rng)
        self.responses = draw(response_chances(game, *seen)[true], self._rng)
        cell = self.tasks, self._position, actions, self.responses
        self._history = remember(self._history, actions, game.teammate_actions(self.responses))
        self._position = game.successors[*cell[1:], self._rng.integers(game.successors.shape[3], size=lanes)]
        self._round += 1
        ended = game.ends[cell] | (self._round == game.rounds)
        outcome = np.where(ended, np.where(self._success[cell], 0, 1), RUNNING)
        self._begin(ended)
        return self._observe(game.rewards[cell].astype(np.float32), outcome)

    def close(self) -> None:
        pass

    def _begin(self, lanes: Bools) -> None:
        self._history[lanes] = NO_ACTION
        self._position[lanes] = self._rng.choice(self.game.starts, lanes.sum())
        self._round[lanes] = 0

    def _observe(self, reward: Floats, outcome: Ints) -> Observation:
        legal = np.ones((len(self.tasks), len(self.spec.actions)), np.bool_)
        seen = self._history[:, 0, 1:].copy()
        return Observation(self.game.states[self._position], legal, reward, outcome, seen)
