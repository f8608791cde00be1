"""The paper's Figures 4 and 5, of scores beside past and new teammates, and its Figure 6, of losses."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from aateam_training.evaluation.experiment import Experiment
from aateam_training.evaluation.statistics import Row

_MARKERS = "osD^vPX*"


def figures(experiment: Experiment, summary: Row) -> dict[str, Figure]:
    methods = [name for name, method in experiment.methods.items() if not method.ablation]
    drawn = {}
    for group, teammates in ("past", experiment.past), ("new", experiment.new):
        if rows := [row for row in summary["results"] if row["group"] == group and row["method"] in methods]:
            drawn[group] = _scores(rows, teammates, methods, f"{group} teammate")
    if summary["losses"]:
        drawn["loss"] = _losses(summary["losses"])
    return drawn


def _scores(rows: Sequence[Row], teammates: Sequence[str], methods: Sequence[str], label: str) -> Figure:
    """Bars show the trials' standard deviation, as in the paper, where there are enough to measure it."""
    figure = Figure(figsize=(3 + 1.25 * max(len(teammates), 3), 4), layout="constrained")
    axes = figure.subplots()
    deviations = min(row["trials"] for row in rows) >= 5
    present = [name for name in methods if any(row["method"] == name for row in rows)]
    for place, method in enumerate(present):
        own, style = [row for row in rows if row["method"] == method], methods.index(method)
        x = [teammates.index(row["teammate"]) + 0.7 * ((place + 0.5) / len(present) - 0.5) for row in own]
        bars = [[row["sd"]] * 2 if deviations else np.subtract(row["interval"], row["rate"]) for row in own]
        rates, marker = [row["rate"] for row in own], _MARKERS[style % len(_MARKERS)]
        axes.errorbar(x, rates, np.abs(bars).T, fmt=f"C{style % 10}{marker}", ms=5, label=_plain(method))
    axes.set_xticks(range(len(teammates)), map(_plain, teammates))
    axes.set_xticks(np.arange(len(teammates) + 1) - 0.5, minor=True)
    axes.tick_params(axis="x", which="both", length=0)
    axes.grid(axis="x", which="minor", alpha=0.5)
    axes.grid(axis="y", alpha=0.25)
    spread = "standard deviation" if deviations else "95% interval"
    success = _plain(next(iter(rows[0]["outcomes"])))
    axes.set(xlabel=label, ylabel=f"{success}, % of episodes ({spread})", xlim=(-0.5, len(teammates) - 0.5))
    figure.legend(loc="outside right center", frameon=False)
    return figure


def _losses(curves: Mapping[str, Sequence[tuple[int, float]]]) -> Figure:
    figure = Figure(figsize=(7.5, 4), layout="constrained")
    axes = figure.subplots()
    for name, curve in curves.items():
        axes.plot(*np.transpose(curve), label=_plain(name))
    axes.grid(alpha=0.25)
    axes.set(xlabel="update", ylabel="action loss of a decision, mean over the types", ylim=(0, None))
    figure.legend(loc="outside right center", frameon=False)
    return figure


def _plain(name: str) -> str:
    """matplotlib would read $...$ as a formula, and leave a leading underscore out of the legend."""
    return name.replace("$", r"\$").lstrip("_")
