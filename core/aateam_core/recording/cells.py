"""Turns a piece of a table into arrays, and blames a bad cell by its row and column."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from aateam_core.arrays import Bools, Floats, Ints
from aateam_core.errors import AateamError
from aateam_core.recording.layout import TEXT_COLUMNS

MISSING = ("", "NA", "N/A", "#N/A", "NULL", "null", "None", "NaN", "nan", "\\N")
"""How other programs write an empty cell."""
MAX_LIST = 1024
_GROUPED = r"^\s*[-+]?[1-9]\d{0,2}(%s\d{3})+([.,]\d*)?\s*$"
_AMBIGUOUS = "could mark either decimals or thousands. Write every number like 1234.5."


class Cells:
    def __init__(
        self, columns: Mapping[str, pa.Array], rows: Ints, path: object, text: Callable[[str], str]
    ) -> None:
        self.rows = rows
        self._columns = columns
        self._path = path
        self._text = text

    def __contains__(self, name: str) -> bool:
        return name in self._columns

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def take(self, keep: Bools) -> "Cells":
        columns = {name: column.filter(keep) for name, column in self._columns.items()}
        return Cells(columns, self.rows[keep], self._path, self._text)

    def fail(self, name: str, index: int, fault: str) -> NoReturn:
        cell = self._columns[name][int(index)].as_py()
        cell = cell.decode(errors="replace") if isinstance(cell, bytes) else cell
        shown = "an empty cell" if cell is None else f"{cell!r:.60}"
        raise AateamError(f"{self._path}, row {self.rows[index]}, column {name}: {shown} {fault}")

    def refuse(self, name: str, bad: Bools, fault: str) -> None:
        if bad.any():
            self.fail(name, int(bad.argmax()), fault)

    def labels(self, name: str) -> tuple[list[str], Ints]:
        """Return a column's distinct texts, and which of them each row holds."""
        encoded = self._strings(name).fill_null("").dictionary_encode()
        distinct: dict[str, int] = {}
        codes = [distinct.setdefault(self._text(cell), len(distinct)) for cell in encoded.dictionary.tolist()]
        return list(distinct), np.array(codes, np.int64)[encoded.indices.to_numpy()]

    def numbers(self, name: str, needed: bool) -> NDArray[np.float64]:
        """Return a column, with NaN for an empty cell unless each is `needed`."""
        try:
            numbers = self._columns[name].cast(pa.float64())
        except pa.ArrowException:
            numbers = self._cast(name, self._tidied(name), pa.float64(), "is not a number. Mend it.")
        values: NDArray[np.float64] = numbers.to_numpy(zero_copy_only=False)
        self.refuse(name, np.abs(values) > np.finfo(np.float32).max, "is too large a number. Mend it.")
        if needed:
            self.refuse(name, np.isnan(values), "is not a number. Give every step one.")
        return values

    def matrix(self, names: Sequence[str], needed: bool = False) -> Floats:
        """Return [rows, names], with NaN for empty cells and absent columns."""
        columns = np.full((len(names), len(self.rows)), np.nan, np.float32)
        for index, name in enumerate(names):
            if name in self:
                columns[index] = self.numbers(name, needed)
        return columns.T

    def lists(self, name: str) -> Floats:
        """Return a column of lists of numbers as [rows, longest], padded with NaN."""
        column = self._columns[name]
        if not pa.types.is_nested(column.type):
            column = pc.ascii_split_whitespace(_blank_missing(pc.utf8_trim(self._strings(name), " []")))
        column = self._cast(name, column, pa.list_(pa.float32()), "is not numbers between spaces. Mend it.")
        lengths = column.value_lengths().fill_null(0).to_numpy()
        self.refuse(name, lengths > MAX_LIST, f"holds more than {MAX_LIST} numbers. Shorten it.")
        matrix = np.full((len(column), lengths.max()), np.nan, np.float32)
        matrix[np.arange(matrix.shape[1]) < lengths[:, None]] = column.flatten().to_numpy(False)
        self.refuse(name, np.isinf(matrix).sum(axis=1) > 0, "holds too large a number. Mend it.")
        return matrix

    def _strings(self, name: str) -> pa.Array:
        column = self._columns[name]
        if pa.types.is_nested(column.type):
            return pc.binary_join(self._cast(name, column, pa.list_(pa.string()), "is not text."), "|")
        return self._cast(name, column, pa.string(), "is not UTF-8 text. Save the file as UTF-8.")

    def _tidied(self, name: str) -> pa.Array:
        """Return a column of numbers, as people write them, in the form that Arrow reads."""
        text = _blank_missing(pc.utf8_trim_whitespace(self._strings(name)))
        text = pc.replace_substring(text, "\N{MINUS SIGN}", "-")
        if (commas := _matches(text, ",")).any():
            if not self._has_decimal_commas:
                self.refuse(name, commas, _AMBIGUOUS)
            self.refuse(name, commas & _matches(text, r"\."), _AMBIGUOUS)
            text = pc.replace_substring(text, ",", ".")
        return pc.replace_substring_regex(text, r"^([-+]?[\d.]+) ?%$", r"\1e-2")

    @cached_property
    def _has_decimal_commas(self) -> bool:
        """Whether some number proves it, as 0,5 does and 1,234 does not. If so, 1.234 is in doubt."""
        texts = {
            name: self._strings(name)
            for name, column in self._columns.items()
            if name not in TEXT_COLUMNS and column.type in (pa.binary(), pa.string(), pa.large_string())
        }
        if not any((_matches(text, ",") & ~_matches(text, _GROUPED % ",")).any() for text in texts.values()):
            return False
        for name, text in texts.items():
            self.refuse(name, _matches(text, _GROUPED % r"\."), _AMBIGUOUS)
        return True

    def _cast(self, name: str, column: pa.Array, to: pa.DataType, fault: str) -> Any:
        try:
            return column.cast(to)
        except pa.ArrowException:
            self.fail(name, _first_failure(column, to), fault)


def _first_failure(column: pa.Array, to: pa.DataType) -> int:
    low, high = 0, len(column)
    while high - low > 1:
        middle = (low + high) // 2
        try:
            column.take(np.arange(low, middle)).cast(to)
            low = middle
        except pa.ArrowException:
            high = middle
    return low


def _matches(text: pa.Array, pattern: str) -> Bools:
    return np.asarray(pc.match_substring_regex(text, pattern).fill_null(False))


def _blank_missing(text: pa.Array) -> pa.Array:
    return pc.if_else(pc.is_in(text, pa.array(MISSING)), None, text)
