"""Training that starts from another run: its `base`, whose work folder lies beside this run's."""

from dataclasses import replace
from pathlib import Path
from typing import Literal

from pydantic import JsonValue

from aateam_core.config import Config
from aateam_core.errors import AateamError
from aateam_server.bundle import Bundle
from aateam_training import pipeline
from aateam_training.config import Trainer, load_config
from aateam_training.domains import merged
from aateam_training.pipeline import AateamConfig, Recordings
from aateam_training.recordings import record
from aateam_training.run import Run
from aateam_training.teachers import Teacher
from aateam_training.teachers.lessons import train_teachers

_AFTER_RECORDING = {"gating", "samples", "network", "fitting"}


class DerivedConfig(Config):
    base: str
    """A preset or TOML file of the method `aateam`. Its work folder is BASE.work."""

    def base_config(self) -> AateamConfig:
        config = load_config(self.base)[1]
        if not isinstance(config, AateamConfig):
            raise AateamError(f"The base {self.base} trains no teachers. Name one of the method 'aateam'.")
        return config

    def groundwork(self, run: Run) -> tuple[dict[str, Teacher], Recordings]:
        """Return the base's teachers and recordings, after making those that it lacks."""
        config = self.base_config()
        base = replace(run, folder=run.folder.with_name(f"{Path(self.base).stem}.work"))
        with base.claim(config):
            teachers = train_teachers(config, config.teachers, base)
            return teachers, record(config, config.recording, teachers, base)


class VariantConfig(DerivedConfig):
    method: Literal["variant"]
    changes: dict[str, JsonValue]
    """Keys of the base's configuration, with their new values."""


def train_variant(config: VariantConfig, run: Run) -> Bundle:
    changed = merged(config.base_config().model_dump(mode="json"), config.changes)
    variant = AateamConfig.parse(changed, "The table [changes]")
    if set(config.changes) <= _AFTER_RECORDING:
        return pipeline.imitate(variant, config.groundwork(run)[1], run)
    return pipeline.train(variant, run)


TRAINER = Trainer(VariantConfig, train_variant)
