"""`aateam evaluate`"""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from aateam_cli.output import JsonFlag, OverwriteFlag, RayOption, print_json, print_table, progress
from aateam_core.errors import AateamError

_PRESETS = "embedded, hfo, hfo-targets, ecommerce, matrix-games, pursuit"


def command(
    config: Annotated[str, typer.Argument(help=f"{_PRESETS}, or a TOML file.")],
    out: Annotated[Path | None, Option(help="The folder for results. [default: runs/CONFIG-results]")] = None,
    runs: Annotated[
        int | None, Option("--runs", "--trials", min=1, max=100_000, help="Independent runs of each agent.")
    ] = None,
    episodes: Annotated[int | None, Option(min=1, max=100_000, help="In a trial.")] = None,
    seed: Annotated[int | None, Option(min=0)] = None,
    bundle: Annotated[list[str] | None, Option(help="A bundle to measure beside the others.")] = None,
    only: Annotated[list[str] | None, Option(help="Play only this method or teammate now.")] = None,
    redraw: Annotated[bool, Option("--redraw", help="Play nothing. Report the counts in --out.")] = False,
    served: Annotated[bool, Option("--served", help="Play every bundle through a server.")] = False,
    partial_view: Annotated[bool, Option("--partial-view", help="See only what a player sees.")] = False,
    teams: Annotated[Path | None, Option(help="A TOML file that names outside HFO players.")] = None,
    trained: Annotated[Path | None, Option(help="Holds what `aateam train` wrote. [default: runs]")] = None,
    workers: Annotated[int | None, Option(min=1, help="Jobs at a time. [default: a core each]")] = None,
    ray: RayOption = None,
    overwrite: OverwriteFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Compare agents, with intervals, tables and figures. Run the same command again to resume."""
    from aateam_training.evaluation.experiment import load_experiment, preset_names
    from aateam_training.tasks.evaluation import is_task_experiment

    if is_task_experiment(config):
        others: dict[str, object] = {"episodes": episodes, "only": only, "redraw": redraw, "served": served}
        others |= {"partial-view": partial_view, "teams": teams, "trained": trained}
        others |= {"workers": workers, "ray": ray}
        if given := [name for name, value in others.items() if value]:
            raise AateamError(f"{config} is a fixed experiment on one machine. Leave out --{given[0]}.")
        _tasks(config, out, overwrite, runs, seed or 0, bundle or [], as_json)
        return
    if config not in preset_names() and not Path(config).is_file():
        raise AateamError(f"There is no experiment {config!r}. Give a TOML file, or one of: {_PRESETS}.")

    from aateam_training.evaluation.report import amended, evaluate
    from aateam_training.evaluation.tables import tables
    from aateam_training.jobs import usable_cores
    from aateam_training.run import Run
    from aateam_training.simulators import Setting

    experiment = load_experiment(config, own_bundle=not bundle)
    outside = experiment.setting.teams | (Setting.from_toml(teams).teams if teams else {})
    setting = {"teams": outside, "partial_view": partial_view or experiment.setting.partial_view}
    sizes = {"trials": runs, "episodes": episodes, "seed": seed}
    experiment = amended(experiment, sizes, setting, bundle or [], served)
    name = Path(config).stem + "-partial-view" * partial_view
    with progress() as report:
        run = Run(out or Path("runs", f"{name}-results"), "cpu", workers or usable_cores(), report, ray)
        found = evaluate(name, experiment, run, trained or Path("runs"), only or (), redraw, overwrite)
    if as_json:
        print_json(found)
        return
    for table in tables(experiment, found):
        print(table.title)
        print_table(table.header, table.rows, wrap=False)
        print()
    print(*found["notes"], f"Results and figures are in {found['out']}.", sep="\n")


def _tasks(
    config: str,
    out: Path | None,
    overwrite: bool,
    runs: int | None,
    seed: int,
    bundles: list[str],
    as_json: bool,
) -> None:
    from aateam_training.tasks.evaluation import evaluate_tasks, table

    if runs == 1:
        raise AateamError("One run gives no interval. Use --runs 2 or more.")
    with progress() as report:
        found = evaluate_tasks(config, out, overwrite, runs, seed, bundles, report)
    if as_json:
        print_json(found)
    else:
        print_table(*table(found["results"]), title=f"Means of {found['runs']} runs, with 95% intervals")
        print(*found["notes"], f"Results and figures are in {found['out']}.", sep="\n")
