"""The process that hosts one match, in place of HFO's launcher.

It lives until a player or the server fails, or its standard input closes, as it does however the runner
ends. Then it kills what it started, removes its folder, and prints why the match is over.
"""

import json
import os
import resource
import shutil
import socket
import sys
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from aateam_client.hfo import network, programs
from aateam_client.hfo.attacker import AGENT, TEAMMATE
from aateam_client.hfo.plan import PAUSE, PYTHON, RESUME, ROLL_CALL, Plan, report
from aateam_client.hfo.processes import MatchError, Processes
from aateam_client.hfo.programs import DEFENCE, HOST
from aateam_client.hfo.trainer import Trainer
from aateam_core.simulator import RUNNING


class _Host:
    def __init__(self, plan: Plan, folder: Path, channel: int, processes: Processes) -> None:
        self._plan = plan
        self._channel = channel
        self._processes = processes
        self._port = network.free_ports()
        self._agent, self._agents_end = socket.socketpair()
        self._seats: dict[tuple[str, int], str] = {}
        processes.waiting_for = "the server to start"
        processes.start("the server", programs.server(plan, self._port), {"RCSS_CONF_DIR": str(folder)})
        self._trainer = Trainer(processes, self._port)

    def run(self) -> NoReturn:
        self._seat_offence()
        defender = programs.agent2d(self._plan, self._port, DEFENCE)
        self._processes.start("the goalie", [*defender, "-g"])
        self._await("the goalie", DEFENCE, 1)
        self._processes.start("the defender", defender)
        self._await("the defender", DEFENCE, 2)
        self._trainer.skip(DEFENCE, range(3, 12))
        self._processes.waiting_for = "the next step"
        self._trainer.kick_off(programs.offence(self._plan), self._plan.realtime)
        if self._plan.own_pair:
            self._report_outcomes()
        self._serve_agent()

    def _report_outcomes(self) -> NoReturn:
        self._trainer.listen()
        os.write(self._channel, report(RUNNING))
        while True:
            outcome = self._trainer.next_outcome()
            self._call_roll()
            os.write(self._channel, report(outcome))

    def _serve_agent(self) -> NoReturn:
        while True:
            request = self._request()
            if request == PAUSE:
                # Players give up on a server that is silent for seconds, and a waiting server polls.
                with self._processes.frozen(but="the agent"):
                    while self._request() != RESUME:
                        pass
                continue
            self._call_roll()
            if request == ROLL_CALL:
                self._agent.send(request)

    def _request(self) -> bytes | None:
        return self._agent.recv(1) if self._processes.wait(1.0, self._agent) else None

    def _seat_offence(self) -> None:
        team = programs.offence(self._plan)
        self._trainer.skip(team, range(1, TEAMMATE))
        self._seat_teammate("the teammate", TEAMMATE)
        self._trainer.skip(team, range(TEAMMATE + 1, AGENT))
        if self._plan.own_pair:
            self._seat_teammate("the second teammate", AGENT)
            return
        fds = self._channel, self._agents_end.fileno()
        arguments = map(str, (self._plan.home, *fds, HOST, self._port, team, self._plan.realtime))
        self._processes.start("the agent", [*PYTHON, f"{__package__}.agent", *arguments], cwd=Path(), fds=fds)
        self._await("the agent", team, AGENT)

    def _seat_teammate(self, name: str, number: int) -> None:
        plan = self._plan
        command = programs.teammate(plan, self._port, number)
        # A user's command may hold paths that start from the user's folder.
        self._processes.start(
            name, command, programs.teammate_environment(plan), Path() if plan.command else None
        )
        self._await(name, programs.offence(plan), number)

    def _await(self, name: str, team: str, number: int) -> None:
        self._processes.waiting_for = f"{name} to join"
        while not (joined := self._trainer.players() - self._seats.keys()):
            self._processes.wait(0.02)
        if joined != {(team, number)}:
            who = ", ".join(f"{team} {number}" for team, number in sorted(joined))
            raise MatchError(f"{name} joined as {who}, but must be one player, in the team {{team}}")
        self._seats[team, number] = name

    def _call_roll(self) -> None:
        """The server plays on without a player, and one can leave while its start script lives on."""
        present = self._trainer.players()
        for seat, name in self._seats.items():
            if seat not in present:
                self._processes.check()
                raise MatchError(f"{name} left the pitch")
        self._processes.trim_logs()


def main(plan: Plan, folder: Path, channel: int) -> None:
    if plan.private_network:
        network.go_private()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    processes = Processes(folder)
    folder.mkdir(mode=0o700)
    try:
        _Host(plan, folder, channel, processes).run()
    except (MatchError, OSError) as error:
        with suppress(BrokenPipeError):
            os.write(sys.stdout.fileno(), f"{error}\n".encode())
    finally:
        processes.kill_all()
        shutil.rmtree(folder)


if __name__ == "__main__":
    main(Plan(**json.loads(sys.argv[1])), Path(sys.argv[2]), int(sys.argv[3]))
