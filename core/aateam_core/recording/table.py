"""What the file formats have in common: a table that is read a piece at a time."""

from collections.abc import Iterator, Sequence
from typing import Protocol

import pyarrow as pa


class Source(Protocol):
    header: list[str]
    metadata: str | bytes | None
    first_row: int
    """The number by which the user knows the first row of data."""
    cut_off: bool
    """Whether the file ended in the middle of something. Known once `pieces` is exhausted."""

    def pieces(self, columns: Sequence[int]) -> Iterator[list[pa.Array]]:
        """Yield these columns, some thousands of rows at a time, blank rows included."""

    def text(self, cell: str) -> str:
        """Return the text that a cell stands for."""
