"""Reads a recording's rows as steps in the terms of a spec, whatever the order of its columns."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aateam_core.arrays import Bools, Ints
from aateam_core.errors import AateamError, listing
from aateam_core.recording.cells import MISSING, Cells
from aateam_core.recording.layout import LEGAL_SEPARATOR, Layout, find, fold
from aateam_core.recording.table import Source

Steps = dict[str, NDArray[Any]]
"""Columns of equal length: `row`, `episode`, `step`, and Episode's fields. NaN marks what is absent."""


def read_steps(source: Source, layout: Layout, path: Path) -> Iterator[Steps]:
    columns = _locate(source.header, layout, path)
    row = source.first_row
    for piece in source.pieces(list(columns.values())):
        rows = row + np.arange(len(piece[0]))
        row += len(rows)
        cells = _only_steps(Cells(dict(zip(columns, piece, strict=True)), rows, path, source.text))
        if len(cells.rows):
            yield _convert(cells, layout)


def _locate(header: Sequence[str], layout: Layout, path: Path) -> dict[str, int]:
    needed = ["episode", "step", "action", "outcome", *layout.feature_columns]
    optional = ["legal", "teammate", "reward", "attention", *layout.teammate_action_columns]
    optional += layout.probability_columns + layout.belief_columns
    found = {name: find(name, header) for name in needed + optional}
    if missing := [name for name in needed if not found[name]]:
        raise AateamError(
            f"{path} has no column named {listing(missing)} in its header row. "
            "Add what is missing, or use a recording of the same domain."
        )
    if repeated := [name for name, places in found.items() if len(places) > 1]:
        raise AateamError(f"{path} has two columns named {listing(repeated)}. Remove or rename one.")
    return {name: places[0] for name, places in found.items() if places}


def _only_steps(cells: Cells) -> Cells:
    """Leave out blank rows, notes in the first cell, and the header where joined files repeat it."""
    filled = (
        _where(cells, "episode", str.isdigit) | _where(cells, "step", bool) | _where(cells, "action", bool)
    )
    headers = _where(cells, "step", lambda text: fold(text) == "step")
    if headers.any():
        repeats = cells.take(headers)
        for name in repeats:
            same = np.array([fold(text.lstrip("\ufeff")) == fold(name) for text in _texts(repeats, name)])
            repeats.refuse(name, ~same, "heads this column in a later header. Join only files that match.")
    keep = filled & ~headers
    return cells if keep.all() else cells.take(keep)


def _where(cells: Cells, name: str, test: Callable[[str], bool]) -> Bools:
    labels, codes = cells.labels(name)
    return np.array(list(map(test, labels)), np.bool_)[codes]


def _convert(cells: Cells, layout: Layout) -> Steps:
    action = _actions(cells, layout.spec.actions)
    steps = {
        "row": cells.rows,
        "episode": _texts(cells, "episode"),
        "step": cells.numbers("step", needed=True),
        "outcome": _texts(cells, "outcome"),
        "action": action,
        "state": cells.matrix(layout.feature_columns, needed=True),
    }
    cells.refuse("episode", steps["episode"] == "", "names no episode. Give every step its episode.")
    matrices = {
        "reward": ["reward"],
        "probabilities": layout.probability_columns,
        "belief": layout.belief_columns,
        "teammate_actions": layout.teammate_action_columns,
    }
    steps |= {key: cells.matrix(names) for key, names in matrices.items() if any(n in cells for n in names)}
    if "teammate" in cells:
        steps["teammate"] = _texts(cells, "teammate")
    if "legal" in cells:
        steps["legal"] = _legal(cells, layout.spec.actions, action)
    if "attention" in cells:
        steps["attention"] = cells.lists("attention")
    return steps


def _texts(cells: Cells, name: str) -> NDArray[np.object_]:
    labels, codes = cells.labels(name)
    return np.array(labels, object)[codes]


def _actions(cells: Cells, actions: Sequence[str]) -> Ints:
    labels, codes = cells.labels("action")
    action: Ints = np.array([next(iter(find(label, actions)), -1) for label in labels])[codes]
    cells.refuse("action", action < 0, f"is not a known action. Use one of {listing(actions)}.")
    return action


def _legal(cells: Cells, actions: Sequence[str], taken: Ints) -> Bools:
    """Return [rows, actions], with nothing legal where the cell is empty."""
    labels, codes = cells.labels("legal")
    named = cache(lambda name: find(name, actions))
    masks = np.zeros((len(labels), len(actions)), np.bool_)
    for mask, label in zip(masks, labels, strict=True):
        ours = LEGAL_SEPARATOR in label or named(label)
        names = label.split(LEGAL_SEPARATOR) if ours else re.findall(r"[\w-]+", label)
        mask[[index for name in names for index in named(name)]] = True
    filled = np.array([label not in MISSING for label in labels])[codes]
    fault = f"lacks the action that was taken. List the legal actions with {LEGAL_SEPARATOR!r} between them."
    cells.refuse("legal", filled & ~masks[codes, taken], fault)
    return masks[codes]
