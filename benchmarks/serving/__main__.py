"""Measures serving beside Triton, a plain PyTorch server and a gRPC echo. It needs two idle cores."""

import json
import os
import platform
import re
import tempfile
import time
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer

from aateam_client.loadtest.plot import plot_latency
from benchmarks.serving import tables
from benchmarks.serving.rows import GROUPS, Workshop
from benchmarks.serving.servers import CORES, LOAD_CORE

_TABLES = re.compile(r"(?<=<!-- measured -->\n).*(?=<!-- end -->)", re.DOTALL)
_DOCS = Path(__file__).parents[2] / "docs"
_RESULTS = Path(__file__).with_name("results.json")


def main(
    groups: Annotated[list[str] | None, typer.Argument(help=f"Of {', '.join(GROUPS)}; or none.")] = None,
    out: Annotated[Path, typer.Option(help="Groups that are not run now keep their results here.")] = Path(
        "runs/performance"
    ),
    triton_venv: Annotated[Path, typer.Option(help="Made if it is missing.")] = Path(
        "~/.cache/aateam/triton"
    ),
    publish: Annotated[bool, typer.Option("--publish", help="Update docs/performance.md.")] = False,
) -> None:
    if unknown := set(groups or ()) - {*GROUPS, "none"}:
        raise typer.BadParameter(f"There is no group {min(unknown)!r}.")
    if len(CORES) < 2:
        raise typer.BadParameter("The server and the load need a core each.")
    os.sched_setaffinity(0, {LOAD_CORE})
    out.mkdir(parents=True, exist_ok=True)
    results = out / "results.json"
    found = json.loads(results.read_text()) if results.exists() else {}
    chosen = [name for name in GROUPS if name in (groups or GROUPS)]
    if "overload" in chosen and not {"paper", "hfo_capacity"} <= {*found, *chosen}:
        raise typer.BadParameter("overload needs the capacities from paper and hfo_capacity. Add them.")
    found["hardware"] = _hardware()
    with tempfile.TemporaryDirectory() as scratch:
        shop = Workshop(Path(scratch), triton_venv.expanduser().absolute(), found)
        for name in chosen:
            began_s = time.monotonic()
            found[name] = GROUPS[name](shop)
            results.write_text(json.dumps(found) + "\n")
            typer.echo(f"{name}: {time.monotonic() - began_s:.0f} s", err=True)
    text = tables.markdown(found)
    print(text)
    (out / "performance.md").write_text(text)
    if curves := tables.curves(found):
        plot_latency(curves, (_DOCS if publish else out) / "performance.png")
    if publish:
        page = _DOCS / "performance.md"
        page.write_text(_TABLES.sub(lambda _: text, page.read_text()))
        _RESULTS.write_text(results.read_text())


def _hardware() -> str:
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    libraries = ", ".join(f"{name} {version(name)}" for name in ("grpcio", "onnxruntime", "torch"))
    name = processor[1] if processor else platform.machine()
    return f"{len(CORES)} cores of {name}, with Python {platform.python_version()}, {libraries}"


typer.run(main)
