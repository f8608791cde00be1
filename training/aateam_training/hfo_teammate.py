"""A scripted teammate as a process of its own, which joins real HFO as any outside player does.

python -m aateam_training.hfo_teammate NAME SEED HOST PORT TEAM
"""

import shlex
import sys
from collections.abc import Mapping, Sequence
from typing import NoReturn

from aateam_client.hfo import install
from aateam_client.hfo.attacker import Attacker
from aateam_client.hfo.plan import PYTHON
from aateam_core.errors import AateamError
from aateam_sim.half_field import teammates


def with_scripted(teams: Mapping[str, str], names: Sequence[str]) -> dict[str, str]:
    """Return `teams` with a command for each scripted teammate among `names`."""
    commands = dict(teams)
    for name in names:
        if name in commands or name in install.PLAYERS:
            continue
        try:
            teammates.style(name)
        except AateamError:
            known = ", ".join([*install.PLAYERS, *teams, *teammates.PAST, *teammates.NEW])
            raise AateamError(
                f"There is no teammate {name!r}. Use {known} or varied-<integer>, or give its command."
            ) from None
        commands[name] = shlex.join([*PYTHON, __name__, name, "{seed}", "{host}", "{port}", "{team}"])
    return commands


def main(name: str, seed: str, host: str, port: str, team: str) -> NoReturn:
    decide = teammates.player(name, int(seed))
    attacker = Attacker(install.find_hfo(), host, int(port), team)
    while True:
        attacker.step(decide(attacker.state, attacker.can_kick))


if __name__ == "__main__":
    main(*sys.argv[1:])
