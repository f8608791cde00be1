"""Frozen, typed configuration that rejects unknown keys."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, ValidationError

from aateam_core.errors import AateamError


class Config(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def parse(cls, values: object, source: object) -> Self:
        """Validate `values`, blaming `source` for each key that is wrong."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            faults = (
                f"{'.'.join(map(str, fault['loc'])) or 'contents'}: {fault['msg']}"
                for fault in error.errors()
            )
            raise AateamError(f"{source} needs mending at {'; '.join(faults)}") from None

    @classmethod
    def from_toml(cls, path: Path) -> Self:
        return cls.parse(read_toml(path), path)


def read_toml(path: Path) -> Mapping[str, object]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise AateamError(f"Cannot read {path} as UTF-8 TOML: {error}") from None
