"""What the file formats have in common: a table that is written and read a piece at a time."""

from collections.abc import Iterator, Sequence
from typing import Protocol

import pyarrow as pa


class Sink(Protocol):
    def write(self, rows: pa.RecordBatch) -> None:
        """Hand the rows to the operating system, so that they outlive this process."""

    def close(self) -> None: ...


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
