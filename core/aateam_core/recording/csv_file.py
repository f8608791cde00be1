"""CSV recordings, as we write them and as spreadsheets save them."""

import csv
import gzip
import io
import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from aateam_core.errors import AateamError
from aateam_core.recording.layout import METADATA, Layout, find, fold

GZIP_MAGIC = b"\x1f\x8b"
_DELIMITERS = ",;\t|"
_HEADER_WORDS = {"episode", "step", "action", "outcome"}
_TITLE_LINES = 100
_PIECE_CHARACTERS = 1 << 22
_MAX_LINE = 1 << 20


def _needs_guard(text: str) -> bool:
    """Whether a spreadsheet could take the text for a formula or a number, or lose its spaces."""
    return bool(text) and (not text[0].isalpha() or text[-1].isspace())


class CsvSink:
    def __init__(self, file: BinaryIO, schema: pa.Schema, layout: Layout) -> None:
        self._file = file
        self._gzipped = file.name.lower().endswith(".gz")
        self._metadata: str | None = layout.to_json()
        self._options = pyarrow.csv.WriteOptions(include_header=False)
        # The outcome stays last, so that a row with an outcome is a whole row.
        self._header = [*schema.names[:-1], METADATA, schema.names[-1]]
        self._append(_as_csv([map(self.cell, self._header)], ",").encode())

    @staticmethod
    def cell(text: str) -> str:
        return f"'{text}" if _needs_guard(text) else text

    def write(self, rows: pa.RecordBatch) -> None:
        *columns, attention, outcome = rows.columns
        attention = pc.binary_join(attention.cast(pa.list_(pa.string())), " ")
        metadata = pa.array([self._metadata] + [None] * (len(rows) - 1), pa.string())
        text = pa.BufferOutputStream()
        table = pa.record_batch([*columns, attention, metadata, outcome], self._header)
        pyarrow.csv.write_csv(table, text, self._options)
        self._append(text.getvalue())
        self._metadata = None

    def close(self) -> None:
        self._file.close()

    def _append(self, data: bytes) -> None:
        # A gzip file may hold many members, so it is complete after every episode.
        self._file.write(gzip.compress(data, compresslevel=1, mtime=0) if self._gzipped else data)
        self._file.flush()


class CsvSource:
    def __init__(self, text: io.TextIOBase, path: Path) -> None:
        self.cut_off = False
        self._path = path
        self._lines = self._read_lines(text)
        self.first_row, self._delimiter, self.header = self._find_header()
        self.metadata: str | bytes | None = self._find_metadata()

    def text(self, cell: str) -> str:
        return cell[1:] if cell.startswith("'") and _needs_guard(cell[1:]) else cell.strip()

    def pieces(self, columns: Sequence[int]) -> Iterator[list[pa.Array]]:
        row = self.first_row
        for block in self._blocks():
            try:
                table = self._parse(block, columns)
            except pa.ArrowInvalid:
                table = self._parse(_as_csv(self._squared(block, row), self._delimiter), columns)
            row += len(table)
            yield [column.combine_chunks() for column in table.columns]

    def _read_lines(self, text: io.TextIOBase) -> Iterator[str]:
        try:
            while line := text.readline(_MAX_LINE):
                if len(line) == _MAX_LINE:
                    raise AateamError(f"{self._path} has a line of over 1 MB. Give it one row a step.")
                yield line
        except EOFError:
            self.cut_off = True

    def _find_header(self) -> tuple[int, str, list[str]]:
        for row, line in enumerate(itertools.islice(self._lines, _TITLE_LINES), 1):
            for delimiter in _DELIMITERS:
                header = [self.text(cell) for cell in _split(line, delimiter)]
                if len(_HEADER_WORDS.intersection(map(fold, header))) > 1:
                    return row + 1, delimiter, header
        raise AateamError(
            f"{self._path} has no header row that names episode, step, action and outcome. "
            "Save it as Parquet, or as CSV in UTF-8 with those columns."
        )

    def _find_metadata(self) -> str | None:
        lines = list(itertools.islice(self._lines, _TITLE_LINES))
        self._lines = itertools.chain(lines, self._lines)
        rows = csv.reader(filter(self._is_whole, lines), delimiter=self._delimiter, skipinitialspace=True)
        columns = find(METADATA, self.header)
        cells = (row[column].strip() for row in rows for column in columns if column < len(row))
        return next((cell for cell in cells if cell.startswith("{")), None)

    def _is_whole(self, line: str) -> bool:
        if line.endswith(("\n", "\r")) or not line.strip():
            return True
        return line.count('"') % 2 == 0 and len(_split(line, self._delimiter)) >= len(self.header)

    def _blocks(self) -> Iterator[str]:
        """Yield runs of whole rows. A quoted cell may span lines, and a kill may cut the last row short."""
        lines: list[str] = []
        size = quotes = row_start = 0
        for line in self._lines:
            if quotes % 2 == 0 or size > 2 * _PIECE_CHARACTERS:
                if size > _PIECE_CHARACTERS:
                    yield "".join(lines)
                    lines, size, quotes = [], 0, 0
                row_start = len(lines)
            lines.append(line)
            size += len(line)
            quotes += line.count('"')
        if lines and not self._is_whole(lines[-1]) and not self._is_whole("".join(lines[row_start:])):
            self.cut_off = True
            lines.pop()
        if lines:
            yield "".join(lines)

    def _parse(self, block: str, columns: Sequence[int]) -> pa.Table:
        names = [str(column) for column in range(len(self.header))]
        data = block.encode(errors="surrogateescape")
        return pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
            pyarrow.csv.ParseOptions(
                delimiter=self._delimiter, newlines_in_values=True, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(
                include_columns=[names[column] for column in columns],
                column_types=dict.fromkeys(names, pa.binary()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )

    def _squared(self, block: str, first_row: int) -> Iterator[list[str]]:
        """Give every row the header's width: some programs leave off empty cells at the end, or add them."""
        width = len(self.header)
        rows = csv.reader(io.StringIO(block, newline=""), delimiter=self._delimiter, skipinitialspace=True)
        for row, cells in enumerate(rows, first_row):
            if any(map(str.strip, cells[width:])):
                raise AateamError(
                    f"{self._path}, row {row}: {len(cells)} cells under a header of {width}. "
                    f"Put quotes around each cell that holds {self._delimiter!r}."
                )
            yield cells[:width] + [""] * (width - len(cells))


def _split(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))


def _as_csv(rows: Iterable[Iterable[str]], delimiter: str) -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return text.getvalue().removesuffix("\r\n") + "\n"
