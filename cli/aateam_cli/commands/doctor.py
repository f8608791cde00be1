from pathlib import Path
from typing import Annotated

import typer

from aateam_cli.output import JsonFlag, print_json


def command(
    teams: Annotated[Path | None, typer.Option(help="Also check the HFO players in this TOML file.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Say what is installed, what is missing and how to mend it."""
    import os
    from dataclasses import asdict

    from aateam_cli.checks import examine

    outside = {}
    if teams:
        from aateam_training.simulators import Setting

        outside = Setting.from_toml(teams).teams
    findings = list(examine(outside, hfo_expected=bool(teams or os.environ.get("HFO_HOME"))))
    healthy = all(finding.status != "broken" for finding in findings)
    if as_json:
        print_json({"ok": healthy, "checks": [asdict(finding) for finding in findings]})
    else:
        for finding in findings:
            print(f"{finding.status:8} {finding.name}: {finding.detail}")
    raise typer.Exit(0 if healthy else 1)
