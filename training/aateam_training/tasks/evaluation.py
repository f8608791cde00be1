"""Runs the experiment that `aateam evaluate` names, and writes its results and figures."""

import itertools
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from aateam_core.config import read_toml
from aateam_core.errors import AateamError
from aateam_server.bundle import read_bundle
from aateam_sim.ecommerce import ecommerce
from aateam_sim.matrix_games import PayoffFile
from aateam_training.tasks.experiments import Progress, chases, repeated_game, scaling

DEFAULT_RUNS = {"ecommerce": 1000, "matrix-games": 160, "pursuit": 1000}
HORIZONS = 1, 2, 3


def is_task_experiment(config: str) -> bool:
    """Whether `config` names one of the experiments or a file of payoffs."""
    return config in DEFAULT_RUNS or (Path(config).is_file() and "tasks" in read_toml(Path(config)))


def evaluate_tasks(
    config: str,
    out: Path | None,
    overwrite: bool,
    runs: int | None,
    seed: int,
    bundles: Sequence[str],
    progress: Progress,
) -> dict[str, Any]:
    """Return what results.json holds. With no `out`, the files go to a new folder under runs/."""
    out = out or _unused(Path("runs", f"{Path(config).stem}-results"))
    if out.exists() and any(out.iterdir()) and not overwrite:
        raise AateamError(f"{out} is not empty. Choose another folder, or pass --overwrite.")
    if bundles and config != "pursuit":
        raise AateamError(f"{config} compares a fixed set of agents. Leave out --bundle.")
    runs = runs or DEFAULT_RUNS.get(config, 1000)
    if config == "pursuit":
        found = chases([read_bundle(bundle) for bundle in bundles], runs, seed, progress)
    elif config == "matrix-games":
        found = scaling(runs, seed, progress)
    elif config == "ecommerce":
        found = repeated_game([ecommerce(memory) for memory in HORIZONS], runs, seed, progress)
    else:
        found = repeated_game([PayoffFile.from_toml(Path(config)).game()], runs, seed, progress)

    out.mkdir(parents=True, exist_ok=True)
    for name, figure in found.figures.items():
        figure.savefig(out / name, dpi=100)
    report = {
        "experiment": config,
        "runs": runs,
        "seed": seed,
        "results": found.results,
        "notes": found.notes,
    }
    (out / "results.json").write_text(json.dumps(report, indent=2) + "\n", encoding="utf-8")
    return report | {"out": str(out)}


def table(results: Sequence[dict[str, Any]]) -> tuple[list[str], list[list[str]]]:
    """Return a header and rows for people, with each mean's 95% interval."""
    header = [key for key in results[0] if not key.endswith(("_sd", "_ci"))]
    return [key.replace("_", " ") for key in header], [[_cell(row, key) for key in header] for row in results]


def _cell(row: dict[str, Any], key: str) -> str:
    if not isinstance(row[key], float):
        return "-" if row[key] is None else str(row[key])
    return f"{row[key]:.2f}" + (f" ± {row[f'{key}_ci']:.2f}" if f"{key}_ci" in row else "")


def _unused(folder: Path) -> Path:
    numbered = (folder.with_name(f"{folder.name}-{number}") for number in itertools.count(2))
    return next(path for path in itertools.chain([folder], numbered) if not path.exists())
