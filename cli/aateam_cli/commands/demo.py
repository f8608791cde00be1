from pathlib import Path
from typing import Annotated

import typer

from aateam_cli.output import JsonFlag, print_json, print_table


def command(
    episodes: Annotated[int, typer.Option(min=1, help="Beside each of five new teammates.")] = 100,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    as_json: JsonFlag = False,
) -> None:
    """Play the embedded half field through a server, beside teammates that the agent has never met."""
    import shlex
    import tempfile

    from aateam_cli.demo import run_demo
    from aateam_cli.match import describe_rate, describe_service

    recording = Path(tempfile.mkdtemp(prefix="aateam-demo-"), "demo.parquet")
    demo = run_demo(episodes, seed, recording)
    if as_json:
        print_json(demo.result.report() | {"teammates": demo.outcomes, "recording": str(recording)})
        return
    rows = [
        [teammate, *(f"{100 * counts['goal'] / counts.total():.0f}" for counts in players.values())]
        for teammate, players in demo.outcomes.items()
    ]
    print(f"Goals per 100 episodes in the embedded simulator, {episodes} episodes a cell\n")
    print_table(["New teammate", "With aateam", "Its own pair", "With a random agent"], rows)
    print()
    for label, player in (("aateam", "aateam"), ("Own pair", "own_pair"), ("Random agent", "random")):
        print(f"{label}: {describe_rate(demo.total(player), 'goal')}")
    print(describe_service(demo.result.tally))
    print(f"\nTo watch what it played: aateam watch {shlex.quote(str(recording))}")
