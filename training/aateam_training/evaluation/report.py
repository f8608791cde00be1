"""Runs an experiment as a command asks for it, and writes its tables and figures."""

import json
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from aateam_core.errors import AateamError
from aateam_server.bundle import find_bundle, shipped_names
from aateam_training.evaluation.experiment import Experiment
from aateam_training.evaluation.figures import figures
from aateam_training.evaluation.ledger import COUNTS, open_ledger
from aateam_training.evaluation.playing import play_missing
from aateam_training.evaluation.statistics import Row
from aateam_training.evaluation.summary import summarise
from aateam_training.evaluation.tables import markdown, tables
from aateam_training.run import Run


def amended(
    experiment: Experiment,
    sizes: Mapping[str, int | None],
    setting: Mapping[str, object],
    bundles: Sequence[str],
    served: bool,
) -> Experiment:
    """Apply a command's options. Each of `bundles` becomes a method, and is compared with the others."""
    values = experiment.model_dump()
    values.update({name: size for name, size in sizes.items() if size is not None})
    values["setting"] |= setting
    for bundle in bundles:
        folder = find_bundle(bundle)
        if folder.name in values["methods"]:
            raise AateamError(f"There is already a method {folder.name!r}. Rename the bundle's folder.")
        values["methods"][folder.name] = {"source": bundle if bundle in shipped_names() else str(folder)}
        values["compare"] += (folder.name,)
    for method in values["methods"].values():
        for key in "trials", "cross_play_trials":
            if method.get(key):
                method[key] = sizes.get("trials") or method[key]
        if served and method.get("player", "bundle") == "bundle":
            method["served"] = True
    return Experiment.parse(values, "The command")


def evaluate(
    name: str,
    experiment: Experiment,
    run: Run,
    trained: Path,
    only: Collection[str] = (),
    redraw: bool = False,
    overwrite: bool = False,
) -> Row:
    """Return what NAME.json holds. With `redraw`, nothing is played and only `run.folder` is read."""
    if redraw and not (run.folder / COUNTS).exists():
        raise AateamError(f"{run.folder} holds no {COUNTS} to redraw. Give its folder with --out.")
    with open_ledger(run.folder, overwrite) as ledger:
        notes = [] if redraw else play_missing(experiment, only, trained, ledger, run)
        summary: Row = {"experiment": name, "seed": experiment.seed} | summarise(experiment, ledger)
        summary["notes"] += notes
        if not summary["results"]:
            cause = " ".join(notes) or "Run it first, with the same options."
            raise AateamError(f"{run.folder} holds no trial of {name}. {cause}")
        run.write(f"{name}.json", json.dumps(summary, indent=2).encode())
        run.write(f"{name}.md", "\n".join(map(markdown, tables(experiment, summary))).encode())
        for kind, figure in figures(experiment, summary).items():
            with run.writing(f"{name}-{kind}.png") as path:
                figure.savefig(path, dpi=100)
    return summary | {"out": str(run.folder)}
