"""Latency against load."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter


def plot_latency(curves: Mapping[str, Sequence[Mapping[str, Any]]], path: Path) -> None:
    """Draw each server's trials, given as `Result.report` gives them."""
    figure = Figure(figsize=(8, 4.5), layout="constrained")
    axes = figure.subplots()
    for name, reports in curves.items():
        trials = sorted(reports, key=lambda trial: trial["agents"])
        agents = [trial["agents"] for trial in trials]
        p50, p99 = ([trial["latency_ms"][at] for trial in trials] for at in ("p50", "p99"))
        (line,) = axes.loglog(agents, p99, ".-", label=name.replace("$", r"\$"))
        axes.loglog(agents, p50, ".:", color=line.get_color())
        refusing = [row for row, trial in enumerate(trials) if trial["refused_agents"]]
        axes.plot([agents[row] for row in refusing], [p99[row] for row in refusing], "kx")
    axes.axhline(trials[0]["deadline_ms"], color="grey", linewidth=1)
    axes.set_title("p99 (solid), p50 (dotted) and the deadline. A cross: some agents were refused", size=10)
    axes.set(xlabel=f"Agents at {trials[0]['hz']:g} Hz", ylabel="Latency (ms)")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter("{x:,g}")
        axis.set_minor_formatter(NullFormatter())
    axes.grid(alpha=0.3)
    axes.legend(fontsize=8)
    figure.savefig(path, dpi=120)
