"""What the methods that infer a task from the teammates' actions share."""

from abc import abstractmethod
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from pydantic import Field

from aateam_core.arrays import Bools, Ints
from aateam_core.best_response import empty_history, remember, response_chances
from aateam_core.config import Config
from aateam_core.game import Doubles, Game
from aateam_core.policy import Decision, Percepts
from aateam_core.spec import NO_ACTION
from aateam_server.bundle import Bundle, damaged
from aateam_server.engine import Runtime
from aateam_server.methods.base import Method

GAME_FILE = "game.safetensors"


class GameSettings(Config):
    memory: int = Field(ge=1)
    rounds: int = Field(ge=1)
    torus: tuple[int, ...]


def game_file(game: Game) -> bytes:
    arrays: dict[str, NDArray[Any]] = {
        "payoffs": game.payoffs,
        "rewards": game.rewards.astype(np.float32),
        "ends": game.ends,
        "successors": game.successors.astype(np.int32),
        "starts": game.starts,
    }
    return safetensors.numpy.save({name: np.ascontiguousarray(array) for name, array in arrays.items()})


def read_game(bundle: Bundle) -> Game:
    manifest, arrays = bundle.manifest, bundle.arrays(GAME_FILE)
    settings = GameSettings.parse(manifest.settings, f"Bundle {bundle.name}'s settings")
    actions = len(manifest.actions)
    cells = len(manifest.experts), np.prod(settings.torus), actions, actions**manifest.visible_teammates
    if (
        set(arrays) != {"payoffs", "rewards", "ends", "successors", "starts"}
        or arrays["payoffs"].shape != cells
        or len(settings.torus) != len(manifest.features)
    ):
        raise damaged(bundle.name, f"{GAME_FILE} does not fit the manifest")
    return Game(manifest.spec, manifest.experts, settings.memory, settings.rounds, settings.torus, **arrays)


class TaskMethod(Method):
    """Has one expert a task, and is never told a reward.

    Tied actions share `probabilities`. `action` is the first of them, so a replay gives the same answer.
    """

    def __init__(self, bundle: Bundle, slots: int, runtime: Runtime) -> None:
        super().__init__(bundle, slots, runtime)
        self.game = read_game(bundle)
        self._history = empty_history(self.game, slots)
        self._position = np.zeros(slots, np.int64)
        self._rounds = np.zeros(slots, np.int64)
        self._predicted = np.zeros(slots, np.int64)

    def act(self, slots: Ints, percepts: Percepts) -> Decision:
        later = self._rounds[slots] > 0
        self._observe(slots[later], percepts.last_action[later], percepts.teammate_actions[later])
        self._rounds[slots] += 1
        self._position[slots] = self.game.positions(percepts.state)
        chances, self._predicted[slots] = self._choose(slots, percepts.legal)
        decided = np.ones(len(slots), np.bool_)
        return Decision(chances.argmax(axis=1), chances.astype(np.float32), self.belief[slots], decided)

    def predictions(self, slots: Ints) -> Ints:
        return self.game.teammate_actions(self._predicted[slots])

    def _observe(self, slots: Ints, action: Ints, teammate_actions: Ints) -> None:
        """Weigh the round that has just been played. One that was partly unseen is no evidence."""
        seen = (action != NO_ACTION) & (teammate_actions != NO_ACTION).all(axis=1)
        if len(rows := slots[seen]):
            positions, responses = self._position[rows], self.game.responses(teammate_actions[seen])
            chances = response_chances(self.game, positions, self._history[rows])
            # A task that this round would have ended cannot be the one that is still being played.
            running = ~self.game.ends[:, positions, action[seen], responses].T
            weights = self._reweigh(rows, chances[np.arange(len(rows)), :, responses] * running)
            self.belief[rows] = weights / weights.sum(axis=1, keepdims=True)
        self._history[slots] = remember(self._history[slots], action, teammate_actions)

    def _reset(self, slots: Ints) -> None:
        self._history[slots] = NO_ACTION
        self._rounds[slots] = 0

    @abstractmethod
    def _reweigh(self, slots: Ints, likelihood: Doubles) -> Doubles:
        """Return the new belief, unnormalised, given each task's chance of the latest round."""

    @abstractmethod
    def _choose(self, slots: Ints, legal: Bools) -> tuple[Doubles, Ints]:
        """Return the chance of each action, and the response that is expected of the teammates."""
