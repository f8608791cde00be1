"""What an experiment's file says, and the cells that it asks for."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, JsonValue, NonNegativeInt, PositiveInt, model_validator

from aateam_core.config import Config, read_toml
from aateam_core.errors import AateamError
from aateam_training.domains import domain_teammates
from aateam_training.simulators import Setting

PRESETS = Path(__file__).with_name("presets")
SWITCH_LIFE = 10
"""An agent plays this many episodes beside one teammate, and as many beside the next."""

Group = Literal["past", "new", "partial view", "cross-play", "switch"]


class Contender(Config):
    """One method of an experiment."""

    player: Literal["bundle", "own-pair", "random", "teacher", "generalist"] = "bundle"
    source: str = ""
    """A bundle's name or folder. For a teacher or the generalist, the one that they were trained for."""
    settings: dict[str, JsonValue] = Field(default_factory=dict)
    """Replace those in the bundle's manifest."""
    served: bool = False
    trials: PositiveInt | None = None
    lanes: PositiveInt | None = None
    cross_play_trials: NonNegativeInt = 0
    """Of each teacher beside each other type."""
    ablation: bool = False
    """Keeps it out of the main table and figures."""
    losses: bool = False
    """Whether to draw the loss curve that the bundle's work folder holds."""

    @model_validator(mode="after")
    def _keys_fit_the_player(self) -> Self:
        if bool(self.source) == (self.player in ("own-pair", "random")):
            raise ValueError(f"the player {self.player!r} takes {'no' if self.source else 'a'} source")
        if self.player != "bundle" and (self.settings or self.served or self.losses):
            raise ValueError("only a bundle takes settings, served or losses")
        if self.player != "teacher" and self.cross_play_trials:
            raise ValueError("only teachers take cross_play_trials")
        return self


@dataclass(frozen=True)
class Cell:
    method: str
    group: Group
    teammate: str
    trials: int
    other: str | None = None
    """The type whose teacher plays, or the teammate from before a switch."""

    @property
    def player(self) -> str:
        """Names whoever plays. A method of teachers has one for each type."""
        return f"{self.method}: {self.other}" if self.other and self.group != "switch" else self.method


class Experiment(Config):
    setting: Setting = Setting()
    past: tuple[str, ...] = ()
    new: tuple[str, ...] = ()
    partial_view: tuple[str, ...] = ()
    """Teammates that are also played with a partial view."""
    methods: dict[str, Contender] = Field(min_length=1)
    compare: tuple[str, ...] = ()
    """The methods that are tested against every other."""
    trials: PositiveInt = 10
    episodes: PositiveInt = 1000
    """In a trial."""
    life: PositiveInt = 20
    """The episodes after which a new agent takes over, knowing nothing of the teammate."""
    lanes: PositiveInt = 50
    switches: NonNegativeInt = 0
    """The agents whose teammate changes from each past type to the next."""
    seed: NonNegativeInt = 0

    @model_validator(mode="after")
    def _names_are_sound(self) -> Self:
        teammates = self.past + self.new
        if not teammates or len(set(teammates)) < len(teammates):
            raise ValueError("expected one or more teammates in past and new, all different")
        if unknown := set(self.compare) - set(self.methods):
            raise ValueError(f"compare names {min(unknown)!r}, which is not among the methods")
        if self.setting.realtime:
            raise ValueError("an evaluation waits for every answer, so it cannot be realtime")
        return self

    def cells(self) -> Iterator[Cell]:
        groups: dict[Group, tuple[str, ...]] = {"past": self.past, "new": self.new}
        groups["partial view"] = self.partial_view
        for name, method in self.methods.items():
            trials, teaches = method.trials or self.trials, method.player == "teacher"
            for group, teammates in groups.items():
                for teammate in teammates:
                    if not teaches or teammate in self.past:
                        yield Cell(name, group, teammate, trials, teammate if teaches else None)
            pairs = [(one, other) for one in self.past for other in self.past if one != other]
            if method.cross_play_trials:
                yield from (
                    Cell(name, "cross-play", one, method.cross_play_trials, other) for one, other in pairs
                )
            if method.player == "bundle" and self.switches and pairs:
                for before, after in zip(self.past, (*self.past[1:], self.past[0]), strict=True):
                    yield Cell(name, "switch", after, 1, before)


def preset_names() -> list[str]:
    return sorted(preset.stem for preset in PRESETS.glob("*.toml"))


def load_experiment(preset_or_file: str, own_bundle: bool = True) -> Experiment:
    """A file that describes an environment compares two yardsticks and, if `own_bundle`, what it trained."""
    path = PRESETS / f"{preset_or_file}.toml" if preset_or_file in preset_names() else Path(preset_or_file)
    values = read_toml(path)
    if "environment" not in values:
        return Experiment.parse(values, path)
    past, new = domain_teammates(str(path))
    methods = {"own-pair": {"player": "own-pair"}, "random": {"player": "random"}}
    trained = {path.stem: {"source": path.stem}} if own_bundle else {}
    defaults = {"past": past, "new": new, "methods": methods | trained, "episodes": 100}
    if not isinstance(table := values.get("evaluation", {}), dict):
        raise AateamError(f"In {path}, evaluation is not a table. Write it as [evaluation].")
    defaults["compare"] = () if "methods" in table else tuple(trained)
    return Experiment.parse(defaults | table | {"setting": {"sim": str(path)}}, path)
