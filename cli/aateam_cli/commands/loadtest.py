from pathlib import Path
from typing import Annotated

import typer

from aateam_cli import credentials
from aateam_cli.output import JsonFlag, OverwriteFlag, print_json


def command(
    server: Annotated[str | None, typer.Option(help="HOST:PORT. Default: start one.")] = None,
    bundle: Annotated[str | None, typer.Option(help="Default: the server's only one, or hfo.")] = None,
    agents: Annotated[int, typer.Option(min=1, max=1_000_000)] = 100,
    hz: Annotated[float, typer.Option(min=0.01, max=10_000, help="Each agent's steps a second.")] = 10,
    seconds: Annotated[float, typer.Option(min=0.01, max=1e6, help="Of each trial.")] = 10,
    states: Annotated[
        Path | None, typer.Option(help="A recording to play back. Default: real HFO, or synthetic states.")
    ] = None,
    streams: Annotated[
        int | None, typer.Option(min=1, help="Shared among the agents. Default: one each, up to 100.")
    ] = None,
    worst_case: Annotated[bool, typer.Option("--worst-case", help="Make every step a decision.")] = False,
    find_capacity: Annotated[
        bool, typer.Option("--find-capacity", help="Search from --agents for the most that miss under 1%.")
    ] = False,
    deadline_ms: Annotated[float, typer.Option(min=0.001, max=1e6, help="A later answer is a miss.")] = 100,
    ramp: Annotated[float, typer.Option(min=0, max=1e6, help="Seconds over which streams join first.")] = 0,
    plot: Annotated[Path | None, typer.Option(help="Draw latency against load: .png, .svg or .pdf.")] = None,
    max_p99_ms: Annotated[float | None, typer.Option(min=0, help="Exit with 3 above this p99.")] = None,
    max_miss_rate: Annotated[
        float | None, typer.Option(min=0, max=1, help="Exit with 3 above this share of misses.")
    ] = None,
    min_capacity: Annotated[int | None, typer.Option(min=1, help="Exit with 3 below this capacity.")] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    tls: credentials.TlsFlag = False,
    tls_ca: credentials.TlsCaFlag = None,
    tls_cert: credentials.TlsCertFlag = None,
    tls_key: credentials.TlsKeyFlag = None,
    token_file: credentials.TokenFileFlag = None,
    overwrite: OverwriteFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Measure a server's latency and capacity under open-loop load."""
    from aateam_cli.loadtest import Plan, Thresholds, check_plot, print_findings, run_plan
    from aateam_client.loadtest.result import Load

    load = Load(agents, hz, seconds, streams, deadline_ms, ramp, seed)
    if plot:
        check_plot(plot, overwrite)
    searching = find_capacity or min_capacity is not None
    trust = credentials.read_credentials(server, tls, tls_ca, tls_cert, tls_key, token_file)
    findings = run_plan(Plan(server, trust, bundle, load, states, worst_case, searching, bool(plot)))
    breaches = Thresholds(max_p99_ms, max_miss_rate, min_capacity).breaches(findings)
    if as_json:
        print_json(findings.report() | {"breaches": breaches})
    else:
        print_findings(findings)
    if plot:
        from aateam_client.loadtest.plot import plot_latency

        plot_latency({findings.bundle: [trial.report() for trial in findings.trials]}, plot)
    for breach in breaches:
        typer.echo(f"aateam: {breach}", err=True)
    if findings.trials[-1].interrupted:
        raise typer.Exit(130)
    if breaches:
        raise typer.Exit(3)
