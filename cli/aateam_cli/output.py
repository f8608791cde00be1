"""What the commands' output has in common: results on stdout, and all else on stderr."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Annotated

import typer

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
OverwriteFlag = Annotated[bool, typer.Option("--overwrite", help="Replace the output if it exists.")]
RayOption = Annotated[str | None, typer.Option(help="HOST:PORT of a Ray cluster that runs the jobs.")]


def print_json(report: Mapping[str, object]) -> None:
    print(json.dumps(report, allow_nan=False), flush=True)


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None, wrap: bool = True
) -> None:
    from rich.console import Console
    from rich.table import Table

    table = Table(*header, title=title, title_justify="left", box=None, pad_edge=False)
    for row in rows:
        table.add_row(*map(str, row))
    Console(markup=False, emoji=False, highlight=False, width=None if wrap else 10_000).print(table)


@contextmanager
def progress() -> Iterator[Callable[[str, int, int], None]]:
    """Yield `report(label, done, total)`: a bar a label on a terminal, and a line each tenth in a log."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeElapsedColumn

    console = Console(stderr=True, markup=False, emoji=False, highlight=False)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
    bars = Progress(
        *columns, TimeElapsedColumn(), console=console, transient=True, disable=not console.is_terminal
    )
    tasks: dict[str, TaskID] = {}
    tenths: dict[str, int] = {}

    def report(label: str, done: int, total: int) -> None:
        if console.is_terminal:
            if label not in tasks:
                tasks[label] = bars.add_task(label)
            bars.update(tasks[label], completed=done, total=total)
        elif (tenth := 10 * done // max(total, 1)) > tenths.get(label, 0):
            tenths[label] = tenth
            console.print(f"{label}: {done}/{total}", soft_wrap=True)

    with bars:
        yield report
