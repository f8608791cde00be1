"""Streams a recording's episodes."""

import csv
import gzip
import io
import itertools
import logging
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from aateam_core import half_field
from aateam_core.episode import Episode
from aateam_core.errors import AateamError, listing
from aateam_core.recording.cells import MISSING
from aateam_core.recording.csv_file import GZIP_MAGIC, CsvSource
from aateam_core.recording.layout import BELIEF, Layout, find, fold
from aateam_core.recording.parquet_file import PARQUET_MAGIC, STREAM_MAGIC, ParquetSource, StreamSource
from aateam_core.recording.steps import Steps, read_steps
from aateam_core.recording.table import Source
from aateam_core.spec import NO_ACTION, Spec

MAX_EPISODE_STEPS = 1_000_000
_REMEMBERED_EPISODES = 100_000
_ORDER = "Sort the rows by episode, then by step."

_log = logging.getLogger(__name__)


def read_layout(path: Path | str) -> Layout:
    """Return a recording's own spec and experts. One that does not state a spec is of the half field."""
    with _open(Path(path)) as source:
        return _layout(source, Path(path))


def read_episodes(path: Path | str, spec: Spec) -> Iterator[Episode]:
    """Yield each finished episode, with features and actions in the order of `spec`.

    Beliefs are in the order of `read_layout(path).experts`.
    """
    path = Path(path)
    with _open(path) as source:
        own = _layout(source, path)
        if not spec.outcomes and spec.features == own.spec.features:
            spec = replace(spec, outcomes=own.spec.outcomes)
        unfinished = None
        for steps in _in_order(_runs(read_steps(source, Layout(spec, own.experts), path), path), path):
            if unfinished is not None:
                raise AateamError(
                    f"{path}, row {unfinished['row'][-1]}: episode {unfinished['episode'][0]!r} ends with "
                    f"no outcome. Give its last row one. {_ORDER}"
                )
            if steps["outcome"][-1] in MISSING and steps["outcome"][-1] not in spec.outcomes:
                unfinished = steps
            else:
                yield _episode(steps, _outcome(steps, spec, path))
        if unfinished is not None:
            _log.warning(
                "%s: the last episode, from row %d, has no outcome, so it is left out.",
                path,
                unfinished["row"][0],
            )
        elif source.cut_off:
            _log.warning("%s was cut off, so its unfinished last episode is left out.", path)


@contextmanager
def _open(path: Path) -> Iterator[Source]:
    with path.open("rb") as file:
        magic = file.peek(4)[:4]
        try:
            if magic == PARQUET_MAGIC:
                yield ParquetSource(file)
            elif magic == STREAM_MAGIC:
                yield StreamSource(file)
            else:
                data = gzip.GzipFile(fileobj=file) if magic.startswith(GZIP_MAGIC) else file
                with io.TextIOWrapper(data, "utf-8-sig", "surrogateescape", newline="") as text:
                    yield CsvSource(text, path)
        except (pa.ArrowException, OSError, csv.Error, zlib.error, UnicodeError) as error:
            cause = " ".join(str(error).split()).rstrip(".")
            raise AateamError(f"{path} is damaged ({cause:.200}). Copy or record it again.") from None


def _layout(source: Source, path: Path) -> Layout:
    """The belief columns name the experts. The metadata restores their order and spelling, if it fits."""
    stated = Layout(half_field.SPEC) if source.metadata is None else Layout.from_json(source.metadata, path)
    experts = tuple(name.strip()[len(BELIEF) :] for name in source.header if fold(name).startswith(BELIEF))
    fits = sorted(map(fold, experts)) == sorted(map(fold, stated.experts))
    return stated if fits else Layout(stated.spec, experts)


def _runs(pieces: Iterable[Steps], path: Path) -> Iterator[Steps]:
    """Yield the rows of each episode."""
    run: list[Steps] = []
    for piece in pieces:
        names = piece["episode"]
        begins = _begins(piece, slice(-1), piece, slice(1, None))
        edges = [0, *(np.flatnonzero(begins) + 1).tolist(), len(names)]
        for start, stop in itertools.pairwise(edges):
            if run and _begins(run[-1], -1, piece, start):
                yield _join(run)
                run = []
            run.append({key: column[start:stop] for key, column in piece.items()})
            if sum(len(part["row"]) for part in run) > MAX_EPISODE_STEPS:
                raise AateamError(
                    f"{path}, row {run[0]['row'][0]}: episode {names[start]!r} has more than "
                    f"{MAX_EPISODE_STEPS:,} steps. Give each episode its own number."
                )
    if run:
        yield _join(run)


def _begins(earlier: Steps, before: int | slice, later: Steps, at: int | slice) -> Any:
    """Whether rows begin an episode: by a new name or, as in joined files, by restarting after an outcome."""
    restarts = (earlier["outcome"][before] != "") & (later["step"][at] < earlier["step"][before])
    return restarts | (later["episode"][at] != earlier["episode"][before])


def _join(parts: list[Steps]) -> Steps:
    if len(parts) == 1:
        return parts[0]
    if "attention" in parts[0]:
        window = max(part["attention"].shape[1] for part in parts)
        for part in parts:
            padding = (0, 0), (0, window - part["attention"].shape[1])
            part["attention"] = np.pad(part["attention"], padding, constant_values=np.nan)
    return {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}


def _in_order(runs: Iterable[Steps], path: Path) -> Iterator[Steps]:
    """Refuse steps that go backwards, and an episode that goes on after it ended."""
    first_steps: dict[str, float] = {}
    for steps in runs:
        name, step, row = steps["episode"][0], steps["step"], steps["row"]
        if (backwards := step[1:] <= step[:-1]).any():
            at = backwards.argmax() + 1
            raise AateamError(
                f"{path}, row {row[at]}: step {step[at]:g} follows step {step[at - 1]:g}. {_ORDER}"
            )
        if len(first_steps) > _REMEMBERED_EPISODES:
            first_steps.clear()
        # Joined recordings use a number again, but from the same first step.
        if first_steps.setdefault(name, step[0]) != step[0]:
            raise AateamError(f"{path}, row {row[0]}: episode {name!r} goes on after it ended. {_ORDER}")
        yield steps


def _outcome(steps: Steps, spec: Spec, path: Path) -> str:
    outcome: str = steps["outcome"][-1]
    if not spec.outcomes:
        return outcome
    if not (found := find(outcome, spec.outcomes)):
        raise AateamError(
            f"{path}, row {steps['row'][-1]}, column outcome: {outcome!r:.60} is not a known outcome. "
            f"Use one of {listing(spec.outcomes)}."
        )
    return spec.outcomes[found[0]]


def _episode(steps: Steps, outcome: str) -> Episode:
    """Copy the steps, so that an episode that is kept does not keep its whole piece of the file."""
    reward, legal, attention = _filled(steps.get("reward")), steps.get("legal"), steps.get("attention")
    teammate_actions = _filled(steps.get("teammate_actions"), NO_ACTION)
    if attention is not None:
        attention = attention[:, ~np.isnan(attention).all(axis=0)]
    return Episode(
        state=steps["state"].copy(),
        action=steps["action"].copy(),
        outcome=outcome,
        legal=legal.copy() if legal is not None and legal.any(axis=1).all() else None,
        reward=None if reward is None else reward[:, 0],
        teammate=next(filter(None, steps.get("teammate", ())), None),
        teammate_actions=None if teammate_actions is None else teammate_actions.astype(np.int64),
        probabilities=_filled(steps.get("probabilities")),
        belief=_filled(steps.get("belief")),
        attention=_filled(attention),
    )


def _filled(values: NDArray[Any] | None, blank: int = 0) -> NDArray[Any] | None:
    """Return the values with `blank` in their empty cells, or None if every cell is empty."""
    if values is None or (empty := np.isnan(values)).all():
        return None
    filled = values.copy()
    filled[empty] = blank
    return filled
