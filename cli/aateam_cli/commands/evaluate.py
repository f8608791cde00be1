"""`aateam evaluate`"""

from pathlib import Path
from typing import Annotated

import typer

from aateam_cli.output import JsonFlag, OverwriteFlag, print_json, print_table, progress


def command(
    config: Annotated[str, typer.Argument(help="ecommerce, matrix-games, pursuit, or a TOML file.")],
    out: Annotated[
        Path | None, typer.Option(help="The folder for results and figures. Default: under runs/.")
    ] = None,
    runs: Annotated[
        int | None, typer.Option(min=2, max=100_000, help="Independent runs of each agent.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    bundle: Annotated[list[str] | None, typer.Option(help="A bundle to measure beside the others.")] = None,
    overwrite: OverwriteFlag = False,
    json: JsonFlag = False,
) -> None:
    """Compare agents, with intervals, tables and figures."""
    from aateam_core.errors import AateamError
    from aateam_training.tasks.evaluation import DEFAULT_RUNS, evaluate_tasks, is_task_experiment, table

    if not is_task_experiment(config):
        raise AateamError(
            f"There is no experiment {config!r}. Give a TOML file, or one of: {', '.join(DEFAULT_RUNS)}."
        )
    with progress() as report:
        found = evaluate_tasks(config, out, overwrite, runs, seed, bundle or [], report)
    if json:
        print_json(found)
    else:
        print_table(*table(found["results"]), title=f"Means of {found['runs']} runs, with 95% intervals")
        print(*found["notes"], f"Results and figures are in {found['out']}.", sep="\n")
