"""The agent's process: it sends each state to the runner, and plays the action that comes back."""

import os
import sys
from pathlib import Path

from aateam_client.hfo.attacker import Attacker
from aateam_client.hfo.plan import report
from aateam_core import skills
from aateam_core.simulator import RUNNING


def main(home: str, channel: int, roll_call: int, host: str, port: int, team: str) -> None:
    attacker = Attacker(Path(home), host, port, team)
    outcome = RUNNING
    while True:
        os.write(channel, report(outcome, attacker.can_kick, attacker.state.tobytes()))
        if not (action := os.read(channel, 1)):
            return
        outcome = attacker.step(skills.command(action[0], attacker.state))
        if outcome != RUNNING:  # It counts only if the host finds all four players still on the pitch.
            os.write(roll_call, b"?")
            os.read(roll_call, 1)


if __name__ == "__main__":
    home, channel, roll_call, host, port, team = sys.argv[1:]
    main(home, int(channel), int(roll_call), host, int(port), team)
