"""Writes episodes as they finish."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from aateam_core.arrays import Bools, Floats
from aateam_core.episode import Episode
from aateam_core.errors import AateamError
from aateam_core.recording.csv_file import CsvSink
from aateam_core.recording.layout import LEGAL_SEPARATOR, Layout
from aateam_core.recording.parquet_file import ParquetSink
from aateam_core.spec import Spec

_SINKS: dict[str, type[ParquetSink | CsvSink]] = {
    ".parquet": ParquetSink,
    ".csv": CsvSink,
    ".csv.gz": CsvSink,
}
_ATTENTION = pa.list_(pa.float32())


class RecordingWriter:
    """An episode outlives a kill of this process as soon as `write` returns."""

    def __init__(
        self, path: Path | str, spec: Spec, experts: Sequence[str] = (), overwrite: bool = False
    ) -> None:
        """The suffix picks the format. Beliefs are recorded only if `experts` names them."""
        path = Path(path)
        sink = next((sink for suffix, sink in _SINKS.items() if path.name.lower().endswith(suffix)), None)
        if sink is None:
            raise AateamError(f"Cannot tell the format of {path}. End its name in {' or '.join(_SINKS)}.")
        if any(LEGAL_SEPARATOR in action for action in spec.actions):
            raise AateamError(f"A recorded action's name cannot hold {LEGAL_SEPARATOR!r}. Rename the action.")
        self._layout = Layout(spec, tuple(experts))
        self._schema = _schema(self._layout)
        self._cell = sink.cell
        self._actions = [sink.cell(action) for action in spec.actions]
        self._legal_cell = lru_cache(4096)(self._join_legal)
        self._episodes = 0
        self._batch(Episode(np.zeros((1, len(spec.features)), np.float32), np.zeros(1, int), ""))  # Warm up.
        try:
            self._sink = sink(path.open("wb" if overwrite else "xb"), self._schema, self._layout)
        except FileExistsError:
            raise AateamError(f"{path} already exists. Choose another name, or add --overwrite.") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def write(self, episode: Episode) -> None:
        self._sink.write(self._batch(episode))
        self._episodes += 1

    def close(self) -> None:
        self._sink.close()

    def _batch(self, episode: Episode) -> pa.RecordBatch:
        spec, experts, steps = self._layout.spec, self._layout.experts, len(episode)
        teammate = None if episode.teammate is None else self._cell(episode.teammate)
        columns = [
            pa.array(np.full(steps, self._episodes)),
            pa.array(np.arange(steps)),
            pa.array([teammate] * steps, pa.string()),
            *_columns(episode.state, steps, len(spec.features), np.float32),
            pa.array([self._actions[action] for action in episode.action.tolist()], pa.string()),
            self._legal(episode.legal, steps),
            *_columns(episode.teammate_actions, steps, spec.visible_teammates, np.int64),
            *_columns(episode.reward, steps, 1, np.float32),
            *_columns(episode.probabilities, steps, len(spec.actions), np.float32),
            *_columns(episode.belief, steps, len(experts), np.float32),
            _lists(episode.attention, steps),
            pa.array([None] * (steps - 1) + [self._cell(episode.outcome)], pa.string()),
        ]
        return pa.RecordBatch.from_arrays(columns, schema=self._schema)

    def _legal(self, legal: Bools | None, steps: int) -> pa.Array:
        if legal is None:
            return pa.nulls(steps, pa.string())
        rows = np.ascontiguousarray(legal, np.bool_).view(f"V{len(self._actions)}").ravel().tolist()
        return pa.array(list(map(self._legal_cell, rows)), pa.string())

    def _join_legal(self, flags: bytes) -> str:
        actions = (action for action, flag in zip(self._layout.spec.actions, flags, strict=True) if flag)
        return self._cell(LEGAL_SEPARATOR.join(actions))


def _schema(layout: Layout) -> pa.Schema:
    floats = ["reward", *layout.probability_columns, *layout.belief_columns]
    return pa.schema(
        [
            ("episode", pa.int64()),
            ("step", pa.int64()),
            ("teammate", pa.string()),
            *((name, pa.float32()) for name in layout.feature_columns),
            ("action", pa.string()),
            ("legal", pa.string()),
            *((name, pa.int64()) for name in layout.teammate_action_columns),
            *((name, pa.float32()) for name in floats),
            ("attention", _ATTENTION),
            ("outcome", pa.string()),
        ]
    )


def _columns(values: NDArray[Any] | None, steps: int, width: int, dtype: type) -> list[pa.Array]:
    if values is None or not width:
        return [pa.nulls(steps, pa.from_numpy_dtype(dtype))] * width
    # One conversion and many slices cost a fraction of a conversion a column.
    joined = pa.array(values.reshape(steps, width).astype(dtype, copy=False).T.ravel())
    return [joined.slice(column * steps, steps) for column in range(width)]


def _lists(values: Floats | None, steps: int) -> pa.Array:
    if values is None:
        return pa.nulls(steps, _ATTENTION)
    offsets = np.arange(steps + 1, dtype=np.int32) * values.shape[1]
    return pa.ListArray.from_arrays(offsets, values.astype(np.float32, copy=False).ravel())
