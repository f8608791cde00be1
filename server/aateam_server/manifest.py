"""What `manifest.json` says about a bundle."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, JsonValue, model_validator

from aateam_core.config import Config
from aateam_core.gating import ResetRule
from aateam_core.spec import Spec

FORMAT_VERSION = 1


def _distinct(names: tuple[str, ...]) -> tuple[str, ...]:
    if not names or len(set(names)) < len(names):
        raise ValueError("expected one or more names, all different")
    return names


Names = Annotated[tuple[str, ...], AfterValidator(_distinct)]
FileName = Annotated[str, Field(pattern=r"^\w[\w.-]*$")]


class Gating(Config):
    threshold: float | None = Field(default=None, ge=0)
    reset: ResetRule = "episode"


class Manifest(Config):
    format_version: int = FORMAT_VERSION
    method: str
    features: Names
    actions: Names
    experts: Names
    """One for each teammate type or task."""
    visible_teammates: int = Field(default=0, ge=0)
    gating: Gating = Gating()
    belief_lasts: Literal["step", "episode", "agent"] = "step"
    forgetting: float = Field(default=0.0, ge=0, le=1)
    """The share of a lasting belief that is spread evenly between episodes."""
    settings: dict[str, JsonValue] = Field(default_factory=dict)
    """The method's own."""
    training: dict[str, JsonValue] = Field(default_factory=dict)
    """How the bundle was made. Serving does not read it."""
    trained: bool = True
    checksums: dict[FileName, str] = Field(default_factory=dict)
    """The SHA-256 of each other file."""

    @model_validator(mode="after")
    def _only_lasting_beliefs_forget(self) -> Self:
        if self.forgetting and self.belief_lasts != "agent":
            raise ValueError("forgetting needs a belief that lasts the agent's life")
        return self

    @property
    def spec(self) -> Spec:
        return Spec(self.features, self.actions, visible_teammates=self.visible_teammates)
