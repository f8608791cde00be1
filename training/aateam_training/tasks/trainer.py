"""`aateam train` for the forecaster and the POMDP agent."""

from typing import Literal, Self

from pydantic import model_validator

from aateam_core.config import Config
from aateam_core.errors import AateamError
from aateam_core.game import Game
from aateam_server.bundle import Bundle
from aateam_training.config import Trainer
from aateam_training.domains import GAMES, read_domain
from aateam_training.run import Run
from aateam_training.simulators import Setting
from aateam_training.tasks.bundles import make_bundle
from aateam_training.tasks.solver import check_size


class TaskConfig(Config):
    method: Literal["forecaster", "pomdp"]
    setting: Setting

    def game(self) -> Game:
        sim = self.setting.sim
        if sim in ("embedded", "hfo") or not isinstance(game := read_domain(sim), Game):
            raise AateamError(
                f"The method {self.method!r} needs each task's payoffs, and {sim} has none. "
                f"Use a file with a [tasks] table, or one of: {', '.join(GAMES)}."
            )
        return game

    @model_validator(mode="after")
    def _can_be_solved(self) -> Self:
        """Refuses before a work folder is tied to a configuration that must change."""
        game = self.game()
        if self.method == "pomdp":
            check_size(game)
        return self


def train(config: TaskConfig, run: Run) -> Bundle:
    return make_bundle(config.method, config.game())


TRAINER = Trainer(TaskConfig, train)
