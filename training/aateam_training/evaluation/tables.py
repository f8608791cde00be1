"""Lays a summary out as tables, for a terminal and for Markdown."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from aateam_training.evaluation.experiment import SWITCH_LIFE, Experiment
from aateam_training.evaluation.statistics import Row

_SIGNIFICANT = 0.05
_GROUPS = "past", "new", "partial view"


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    title: str


def tables(experiment: Experiment, summary: Row) -> list[Table]:
    return [table for table in _tables(experiment, summary) if table.rows]


def markdown(table: Table) -> str:
    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(map(_escaped, cells))} |\n"

    rule = "|---" * len(table.header) + "|\n"
    return f"{_escaped(table.title)}\n\n{line(table.header)}{rule}{''.join(map(line, table.rows))}"


def _tables(experiment: Experiment, summary: Row) -> Iterator[Table]:
    def ablation(row: Row, key: str = "method") -> bool:
        return experiment.methods[row[key]].ablation

    rates = _in_order(experiment, [row for row in summary["results"] + summary["means"] if not ablation(row)])
    success = next((next(iter(row["outcomes"])) for row in summary["results"]), "")
    yield _grid(
        f"Episodes in 100 that end in {success}, ± half the 95% interval",
        "teammate",
        [(_teammate(row), row["method"], _spread(row, "rate")) for row in rates] + _sizes(rates),
        list(experiment.methods),
    )
    for method in experiment.compare:
        rows = [row for row in summary["comparisons"] if row["method"] == method]
        rows = [row for row in rows if not ablation(row, "other")]
        yield _grid(
            f"{method} minus each other method, ± half the 95% bootstrap interval; † is significant at 5%",
            "teammate",
            [(_teammate(row), row["other"], _gap(row)) for row in _in_order(experiment, rows)],
            list(experiment.methods),
        )
    means = [(row["method"], row["group"], _spread(row, "rate")) for row in summary["means"] if ablation(row)]
    means += [
        (row["other"], f"{row['method']} minus it, {row['group']}", _gap(row))
        for row in summary["comparisons"]
        if ablation(row, "other") and not row["teammate"]
    ]
    yield _grid("Ablations: means over the teammates", "method", means)
    for method in dict.fromkeys(row["method"] for row in summary["cross_play"]):
        rows = [row for row in summary["cross_play"] if row["method"] == method]
        cells = [(row["teacher"], row["teammate"], _spread(row, "rate")) for row in rows]
        yield _grid(f"Cross-play of {method}: each type's teacher beside each type", "teacher of", cells)
    naming = [
        (row["method"], f"after {row['after_episodes']}", f"{_spread(row, 'rate')} of {row['agents']}")
        for row in summary["naming"]
    ]
    yield _grid("Agents in 100 that name their past teammate, by episodes played", "method", naming)
    switches = [
        [row["method"], str(row["agents"]), str(row["median_episodes"] or f"over {SWITCH_LIFE - 1}")]
        + [f"{row['noticed_within'][age]:.0f}" for age in "135"]
        for row in summary["switches"]
    ]
    yield Table(
        ["method", "agents", "median episodes", "within 1", "within 3", "within 5"],
        switches,
        f"Agents in 100 that notice a switch of teammate, which comes after {SWITCH_LIFE} episodes",
    )


def _grid(title: str, corner: str, cells: Sequence[tuple[str, str, str]], order: Sequence[str] = ()) -> Table:
    """Lay out (row, column, text). Rows, and columns with no `order`, stand as they first appear."""
    texts = {(row, column): text for row, column, text in cells}
    rows, columns = (list(dict.fromkeys(cell[axis] for cell in cells)) for axis in (0, 1))
    columns = [name for name in order if name in columns] or columns
    body = [[row, *(texts.get((row, column), "") for column in columns)] for row in rows]
    return Table([corner, *columns], body, title)


def _sizes(rows: Sequence[Row]) -> list[tuple[str, str, str]]:
    sizes = defaultdict[str, set[int]](set)
    for row in (row for row in rows if "episodes" in row):
        sizes[row["method"]].add(row["episodes"])
    return [
        ("episodes a cell", method, f"{min(each):,}" + (f" to {max(each):,}" if len(each) > 1 else ""))
        for method, each in sizes.items()
    ]


def _in_order(experiment: Experiment, rows: Sequence[Row]) -> list[Row]:
    teammates = [*experiment.past, *experiment.new, *experiment.partial_view, None]
    return sorted(rows, key=lambda row: (_GROUPS.index(row["group"]), teammates.index(row.get("teammate"))))


def _teammate(row: Row) -> str:
    if not row.get("teammate"):
        return f"mean of {row['group']}"
    return f"{row['teammate']}{', partial view' * (row['group'] == 'partial view')}"


def _spread(row: Row, key: str, sign: str = "") -> str:
    low, high = row["interval"]
    return f"{row[key]:{sign}.1f} ± {(high - low) / 2:.1f}"


def _gap(row: Row) -> str:
    low, high = row["interval"]
    significant = low * high > 0 if row["p"] is None else row["p"] < _SIGNIFICANT
    return _spread(row, "difference", "+") + (" †" if significant else "")


def _escaped(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&!#$~])", r"\\\1", " ".join(text.split()))
