"""The agent's process: it sends each state to the runner, and plays the action that comes back."""

import os
import select
import sys
from pathlib import Path

from aateam_client.hfo.attacker import Attacker
from aateam_client.hfo.plan import PAUSE, RESUME, ROLL_CALL, report
from aateam_core import skills
from aateam_core.simulator import RUNNING

_PAUSE_AFTER_S = 1.0


def play(attacker: Attacker, runner: int, host: int, realtime: bool) -> None:
    """`runner` and `host` are file descriptors. In real time nothing may wait for the host."""
    outcome = RUNNING
    while True:
        os.write(runner, report(outcome, attacker.can_kick, attacker.state.tobytes()))
        if not realtime and not select.select([runner], [], [], _PAUSE_AFTER_S)[0]:
            os.write(host, PAUSE)
            select.select([runner], [], [])
            os.write(host, RESUME)
        if not (action := os.read(runner, 1)):
            return
        outcome = attacker.step(skills.command(action[0], attacker.state))
        if outcome != RUNNING and not realtime:
            # The episode counts only if all four players are still on the pitch.
            os.write(host, ROLL_CALL)
            if os.read(host, 1) != ROLL_CALL:
                return


if __name__ == "__main__":
    home, runner, host, address, port, team, mode = sys.argv[1:]
    realtime = mode == "True"
    play(Attacker(Path(home), address, int(port), team, realtime), int(runner), int(host), realtime)
