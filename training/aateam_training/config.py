"""Reads a training configuration, and finds the method that it names."""

import pkgutil
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Generic, TypeVar

from pydantic import NonNegativeInt

from aateam_core import half_field
from aateam_core.config import Config, read_toml
from aateam_core.errors import AateamError
from aateam_core.spec import Spec
from aateam_server.bundle import Bundle
from aateam_server.manifest import Names
from aateam_sim.outside.environment import Environment
from aateam_training.domains import as_training
from aateam_training.run import Run
from aateam_training.simulators import Setting, open_simulator

PRESETS = Path(__file__).with_name("presets")

# Each names a `Trainer`, which is imported on use.
TRAINERS = {
    "aateam": "pipeline:TRAINER",
    "adaptive": "adaptive.pipeline:TRAINER",
    "forecaster": "tasks.trainer:TRAINER",
    "plastic": "plastic.trainer:TRAINER",
    "pomdp": "tasks.trainer:TRAINER",
    "variant": "derived:TRAINER",
}


class TrainingConfig(Config):
    """What every method's configuration holds."""

    method: str = "aateam"
    seed: NonNegativeInt = 0
    setting: Setting = Setting()
    teammates: Names
    """The past types."""
    actions: Names | None = None
    """Those of the simulator's actions that the agent may take. By default all."""
    environment: Environment | None = None
    """Where the file is its own simulator. Kept here so that a run does not resume across a change to it."""

    def spec(self) -> Spec:
        if self.setting.sim in ("embedded", "hfo"):  # Known without starting a match.
            offered = half_field.SPEC
        else:
            with closing(open_simulator(self.setting, self.teammates[:1], self.seed)) as simulator:
                offered = simulator.spec
        if unknown := set(self.actions or ()) - set(offered.actions):
            raise AateamError(
                f"The simulator has no action {min(unknown)!r}. Choose from: {', '.join(offered.actions)}."
            )
        return replace(offered, actions=self.actions or offered.actions)


C = TypeVar("C", bound=Config)


@dataclass(frozen=True)
class Trainer(Generic[C]):
    config: type[C]
    train: Callable[[C, Run], Bundle]
    untrained: Callable[[C], Bundle] | None = None


def preset_names() -> list[str]:
    return sorted(preset.stem for preset in PRESETS.glob("*.toml"))


def load_config(preset_or_file: str | Path) -> tuple[Trainer[Any], Any]:
    """Return the trainer that the configuration's `method` names, and the configuration in its class."""
    path = PRESETS / f"{preset_or_file}.toml" if preset_or_file in preset_names() else Path(preset_or_file)
    if not path.is_file():
        raise AateamError(
            f"There is no configuration {str(preset_or_file)!r}. "
            f"Give a TOML file, or one of: {', '.join(preset_names())}."
        )
    values = as_training(read_toml(path), path)
    method = str(values.get("method", "aateam"))
    if method not in TRAINERS:
        raise AateamError(f"{path} names the method {method!r}. Use one of: {', '.join(TRAINERS)}.")
    trainer: Trainer[Any] = pkgutil.resolve_name(f"aateam_training.{TRAINERS[method]}")
    return trainer, trainer.config.parse(values, path)
