from pathlib import Path
from typing import Annotated

import typer

from aateam_cli import credentials
from aateam_cli.output import JsonFlag, OverwriteFlag, print_json, print_table
from aateam_core.errors import AateamError


def command(
    sim: Annotated[str, typer.Option(help="embedded, hfo, ecommerce, pursuit or a TOML file.")] = "embedded",
    teammate: Annotated[str | None, typer.Option(help="Default: the first that the simulator has.")] = None,
    episodes: Annotated[int, typer.Option(min=1)] = 100,
    bundle: Annotated[str | None, typer.Option(help="A name or folder. Default: the simulator's.")] = None,
    server: Annotated[str | None, typer.Option(help="HOST:PORT, or several. Default: start one.")] = None,
    teammate_cmd: Annotated[
        str | None,
        typer.Option(help="Starts an outside HFO player. {host}, {port} and {team} are filled in."),
    ] = None,
    teams: Annotated[Path | None, typer.Option(help="A TOML file that names outside HFO players.")] = None,
    realtime: Annotated[bool, typer.Option("--realtime", help="100 ms a step, with deadlines.")] = False,
    partial_view: Annotated[
        bool, typer.Option("--partial-view", help="See only what a player sees.")
    ] = False,
    record: Annotated[Path | None, typer.Option(help="A .parquet, .csv or .csv.gz file to write.")] = None,
    lanes: Annotated[int, typer.Option(min=1, max=10_000, help="Games side by side, an agent each.")] = 1,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    tls: credentials.TlsFlag = False,
    tls_ca: credentials.TlsCaFlag = None,
    tls_cert: credentials.TlsCertFlag = None,
    tls_key: credentials.TlsKeyFlag = None,
    token_file: credentials.TokenFileFlag = None,
    overwrite: OverwriteFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Play episodes through a server."""
    from aateam_cli.match import Match, describe_rate, describe_service, play_match
    from aateam_training.simulators import Setting, default_teammate

    trust = credentials.read_credentials(server, tls, tls_ca, tls_cert, tls_key, token_file)
    outside = dict(Setting.from_toml(teams).teams) if teams else {}
    if teammate_cmd:
        if sim != "hfo":
            raise AateamError("--teammate-cmd starts a RoboCup player, so it needs --sim hfo.")
        teammate = teammate or "outside"
        outside[teammate] = teammate_cmd
    setting = Setting(sim=sim, partial_view=partial_view, realtime=realtime, teams=outside)
    teammate = teammate or default_teammate(setting)
    # `aateam train FILE.toml` leaves its bundle in runs/.
    bundle = bundle or (sim if sim == Path(sim).stem else str(Path("runs", Path(sim).stem)))
    teammates = [teammate] * min(lanes, episodes)
    result = play_match(Match(setting, teammates, bundle, episodes, seed, server, record, overwrite, trust))
    outcomes = result.scores.outcomes
    if as_json:
        print_json({"sim": sim, "teammate": teammate, "bundle": bundle} | result.report())
    elif outcomes.total():
        success = next(iter(outcomes))
        print(f"{outcomes.total()} episodes in {sim} beside {teammate}, with bundle {bundle}")
        print(f"{success}: {describe_rate(outcomes, success)}")
        print("Outcomes:", ", ".join(f"{count} {name}" for name, count in outcomes.items()))
        print(f"Mean return: {result.scores.report()['mean_return']:.3f}")
        print(describe_service(result.tally))
        belief = result.scores.mean_belief()
        print_table(["Expert", "Mean belief"], [(name, f"{weight:.2f}") for name, weight in belief.items()])
    if result.interrupted:
        raise typer.Exit(130)
