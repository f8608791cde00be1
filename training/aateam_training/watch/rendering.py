"""What a viewer made of a recording."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from aateam_core.errors import AateamError


@dataclass(frozen=True)
class Rendering:
    content: bytes
    shown: int
    """How many episodes it holds."""
    outcomes: Counter[str]
    """Of the whole recording."""
    notice: str
    """What was left out, if anything."""


def require_episodes(path: Path, start: int, total: int) -> None:
    if not total:
        raise AateamError(f"{path} holds no finished episode. Record one with: aateam play --record FILE")
    if start >= total:
        raise AateamError(f"{path} holds episodes 0 to {total - 1}. Give --start one of those.")
