"""The experiments' figures."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from aateam_training.tasks.trial import Trial

_STYLES: dict[str, dict[str, Any]] = {
    "pomdp": {"color": "C0"},
    "mdp": {"color": "C0", "linestyle": "--"},
    "forecaster": {"color": "C1"},
    "forecaster-known": {"color": "C1", "linestyle": "--"},
    "q-learning": {"color": "C2"},
    "random": {"color": "C7"},
}


def payoff_by_round(trials: Mapping[int, Mapping[str, Trial]]) -> Figure:
    figure, panels = _panels(len(trials))
    for axes, (memory, agents) in zip(panels, trials.items(), strict=True):
        for name, trial in agents.items():
            axes.plot(1 + np.arange(len(trial.by_round)), trial.by_round.cumsum(), **_style(name))
        axes.set(title=f"H = {memory}", xlabel="round", ylabel="mean payoff so far")
    return _with_legend(figure)


def payoff_spread(trials: Mapping[int, Mapping[str, Trial]]) -> Figure:
    """Shows the runs that lock into miscoordination, which a mean hides."""
    figure, panels = _panels(len(trials))
    for axes, (memory, agents) in zip(panels, trials.items(), strict=True):
        for name, trial in agents.items():
            axes.ecdf(trial.payoff[:, 0], **_style(name))
        axes.set(title=f"H = {memory}", xlabel="payoff of a run", ylabel="share of runs that earn no more")
        axes.locator_params(axis="x", nbins=4)
    return _with_legend(figure)


def scaling(results: Sequence[Mapping[str, Any]]) -> Figure:
    sweeps = list(dict.fromkeys(row["varied"] for row in results))
    figure, panels = _panels(len(sweeps), rows=2)
    measures = {"payoff": "payoff (100 at best)", "loss": "wrong predictions"}
    for axes, (measure, varied) in zip(panels, [(m, v) for m in measures for v in sweeps], strict=True):
        for name in _STYLES:
            rows = [
                r for r in results if (r["agent"], r["varied"]) == (name, varied) and r[measure] is not None
            ]
            if rows:
                sizes, means, errors = (
                    [row[key] for row in rows] for key in (varied, measure, f"{measure}_ci")
                )
                axes.errorbar(sizes, means, errors, marker=".", capsize=2, **_style(name))
        ticks = sorted({row[varied] for row in results if row["varied"] == varied})
        axes.set(xlabel=varied, xticks=ticks, ylabel=measures[measure])
    return _with_legend(figure)


def capture_time(trials: Mapping[str, Trial]) -> Figure:
    figure, (time, identified) = _panels(2)
    for name, trial in trials.items():
        chase = 1 + np.arange(trial.payoff.shape[1])
        time.plot(chase, -trial.payoff.mean(axis=0), **_style(name))
        identified.plot(chase, trial.identified.mean(axis=0), **_style(name))
    time.set(xlabel="chase", ylabel="mean rounds to capture", ylim=(0, None))
    identified.set(xlabel="chase", ylabel="share of runs that name the true line", ylim=(0, 1.02))
    return _with_legend(figure)


def _panels(columns: int, rows: int = 1) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(2 + 3.6 * columns, 3.4 * rows), layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False).flat)


def _style(agent: str) -> dict[str, Any]:
    # A bundle's name is the user's, and matplotlib would read $...$ in it as a formula.
    return {"label": agent.replace("$", r"\$")} | _STYLES.get(agent, {"color": "C3", "marker": "."})


def _with_legend(figure: Figure) -> Figure:
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    return figure
