"""The names of a recording's columns, and the metadata that says which domain they describe."""

import json
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path
from typing import Self

from aateam_core.config import Config
from aateam_core.errors import AateamError
from aateam_core.spec import Spec

VERSION = 1
METADATA = "aateam"
"""A key of a Parquet file's metadata, and a column of a CSV file that only its first row fills."""
PROBABILITY, BELIEF, TEAMMATE_ACTION = "prob_", "belief_", "teammate_action_"
LEGAL_SEPARATOR = "|"
TEXT_COLUMNS = ("episode", "action", "outcome", "legal", "teammate", "attention")

_RESERVED = re.compile(
    rf"({'|'.join(TEXT_COLUMNS)}|step|reward|{METADATA})$|{PROBABILITY}|{BELIEF}|{TEAMMATE_ACTION}"
)


class _Metadata(Config):
    version: int
    spec: Spec
    experts: tuple[str, ...]


@dataclass(frozen=True)
class Layout:
    spec: Spec
    experts: tuple[str, ...] = ()

    @property
    def feature_columns(self) -> list[str]:
        return [f"feature_{name}" if _RESERVED.match(fold(name)) else name for name in self.spec.features]

    @property
    def probability_columns(self) -> list[str]:
        return [PROBABILITY + action for action in self.spec.actions]

    @property
    def belief_columns(self) -> list[str]:
        return [BELIEF + expert for expert in self.experts]

    @property
    def teammate_action_columns(self) -> list[str]:
        return [f"{TEAMMATE_ACTION}{teammate}" for teammate in range(self.spec.visible_teammates)]

    def to_json(self) -> str:
        return json.dumps({"version": VERSION, **asdict(self)})

    @classmethod
    def from_json(cls, text: str | bytes, path: Path) -> Self:
        try:
            values = json.loads(text)
            version = values["version"]
        except (ValueError, KeyError, TypeError):
            raise AateamError(f"{path} has damaged {METADATA!r} metadata. Restore or remove it.") from None
        if version != VERSION:
            raise AateamError(
                f"{path} is in format version {version!r}, and this aateam reads version {VERSION}. "
                "Upgrade aateam."
            )
        metadata = _Metadata.parse(values, f"The metadata of {path}")
        return cls(metadata.spec, metadata.experts)


@lru_cache(4096)
def fold(name: str) -> str:
    """Return what is left of a name without its letter case and its spacing."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def find(name: str, names: Sequence[str]) -> list[int]:
    """Return where `name` is among `names`: spelled exactly or, failing that, loosely."""
    exact = [index for index, other in enumerate(names) if other == name]
    return exact or [index for index, other in enumerate(map(fold, names)) if other == fold(name)]
