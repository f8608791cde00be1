"""The configuration of `method = "adaptive"`."""

from typing import Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from aateam_core.config import Config
from aateam_server.methods.adaptive import Settings
from aateam_training.config import TrainingConfig
from aateam_training.ppo import PpoConfig

VARIED = "varied"
"""As a lane: a scripted teammate with seeded traits. As a type: any teammate that has no type of its own."""


class Lineup(Config):
    """Where games are played, and how many lanes each teammate gets."""

    sim: Literal["embedded", "hfo"]
    full_view: dict[str, PositiveInt] = Field(default_factory=dict)
    partial_view: dict[str, PositiveInt] = Field(default_factory=dict)

    @property
    def teammates(self) -> set[str]:
        return {*self.full_view, *self.partial_view}

    @model_validator(mode="after")
    def _has_lanes(self) -> Self:
        if not self.teammates:
            raise ValueError("expected lanes in full_view or partial_view")
        return self


class Phase(Lineup):
    """One stretch of reinforcement learning."""

    updates: PositiveInt
    horizon: PositiveInt = 96
    """Steps in each lane between updates."""
    off_ball_decisions: float = Field(default=0.3, gt=0, le=1)
    """The share of steps off the ball that choose anew. The rest go on, so that a run is really tried."""
    learning_rate: PositiveFloat = 3e-4
    final_learning_rate: PositiveFloat = 3e-5
    ppo: PpoConfig = PpoConfig()
    bfloat16: bool = False
    """Faster on processors that have it, and much slower on those that do not."""
    record: bool = False
    """Whether the trunk learns from this phase's episodes."""


class TrunkConfig(Config):
    episodes: PositiveInt = 3000
    """The most of each type, the latest first."""
    updates: PositiveInt = 2000
    batch: PositiveInt = 48
    learning_rate: PositiveFloat = 3e-3


class HeadsConfig(Lineup):
    """The finished policy plays as it is served, and the heads are fitted to those episodes."""

    episodes: PositiveInt = 3000
    forgetting: float = Field(default=0.05, ge=0, le=1)


class AdaptiveConfig(TrainingConfig):
    network: Settings = Settings()
    generalist: tuple[Phase, ...] = Field(min_length=1)
    """One policy for all teammates."""
    trunk: TrunkConfig = TrunkConfig()
    experts: tuple[Phase, ...] = ()
    """Each lane plays its own type's expert, on the frozen trunk."""
    heads: HeadsConfig

    @model_validator(mode="after")
    def _sees_every_type(self) -> Self:
        recorded = {name for phase in self.generalist if phase.record for name in phase.teammates}
        for lanes, where in ((recorded, "a generalist phase with `record`"), (self.heads.teammates, "heads")):
            if missing := set(self.teammates) - lanes:
                raise ValueError(f"{where} needs a lane beside {min(missing)}")
        return self
