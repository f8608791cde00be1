"""Parquet recordings.

Parquet cannot be read until its footer is written, so an open recording is an Arrow stream, which can be
read up to wherever it stops. Closing puts the Parquet file in its place in one step.
"""

import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from aateam_core.recording.layout import METADATA, Layout

PARQUET_MAGIC = b"PAR1"
STREAM_MAGIC = b"\xff\xff\xff\xff"
_PIECE_ROWS = 32_768


class ParquetSink:
    def __init__(self, file: BinaryIO, schema: pa.Schema, layout: Layout) -> None:
        self._file = file
        self._path = Path(file.name).resolve()
        self._schema = schema.with_metadata({METADATA: layout.to_json()})
        self._append(self._schema.serialize())

    @staticmethod
    def cell(text: str) -> str:
        return text

    def write(self, rows: pa.RecordBatch) -> None:
        self._append(rows.serialize())

    def close(self) -> None:
        if self._file.closed:
            return
        self._file.close()
        names = [field.name for field in self._schema if field.type == pa.string()]
        with tempfile.TemporaryDirectory(dir=self._path.parent, prefix=".aateam-") as folder:
            finished = Path(folder, self._path.name)
            with (
                self._path.open("rb") as stream,
                pq.ParquetWriter(
                    finished,
                    self._schema,
                    compression="zstd",
                    use_dictionary=names,
                    write_page_checksum=True,
                ) as writer,
            ):
                for table in StreamSource(stream).tables():
                    writer.write_table(table)
            with finished.open("ab") as file:
                os.fsync(file.fileno())
            shutil.copymode(self._path, finished)
            finished.replace(self._path)

    def _append(self, message: pa.Buffer) -> None:
        self._file.write(message)
        self._file.flush()


class _ArrowSource:
    first_row = 1
    cut_off = False

    def __init__(self, schema: pa.Schema) -> None:
        self.header: list[str] = schema.names
        self.metadata: str | bytes | None = (schema.metadata or {}).get(METADATA.encode())

    def text(self, cell: str) -> str:
        return cell


class ParquetSource(_ArrowSource):
    def __init__(self, file: BinaryIO) -> None:
        # Buffered, so that a huge row group is not read whole.
        self._parquet = pq.ParquetFile(
            file, buffer_size=1 << 18, pre_buffer=False, page_checksum_verification=True
        )
        super().__init__(self._parquet.schema_arrow)

    def pieces(self, columns: Sequence[int]) -> Iterator[list[pa.Array]]:
        names = [self.header[column] for column in columns]
        for rows in self._parquet.iter_batches(_PIECE_ROWS, columns=names, use_threads=False):
            yield [rows[name] for name in names]


class StreamSource(_ArrowSource):
    """A Parquet recording that was never closed."""

    def __init__(self, file: BinaryIO) -> None:
        self._stream = pa.ipc.open_stream(file)
        super().__init__(self._stream.schema)

    def pieces(self, columns: Sequence[int]) -> Iterator[list[pa.Array]]:
        for table in self.tables():
            yield [table.column(column).combine_chunks() for column in columns]

    def tables(self) -> Iterator[pa.Table]:
        episodes, rows = [], 0
        try:
            for episode in self._stream:
                episodes.append(episode)
                rows += len(episode)
                if rows >= _PIECE_ROWS or len(episodes) >= 1024:
                    yield pa.Table.from_batches(episodes).combine_chunks()
                    episodes, rows = [], 0
        except (pa.ArrowInvalid, OSError) as error:
            if getattr(error, "errno", None):  # The disk's fault. Arrow's own errors have no number.
                raise
            self.cut_off = True
        if episodes:
            yield pa.Table.from_batches(episodes).combine_chunks()
