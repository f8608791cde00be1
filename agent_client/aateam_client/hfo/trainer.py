"""Speaks to rcssserver as its trainer: seats the players, kicks off and listens to the referee."""

import re
import socket
from collections.abc import Iterable
from contextlib import ExitStack

from aateam_client.hfo.attacker import AGENT, TEAMMATE
from aateam_client.hfo.processes import Processes
from aateam_client.hfo.programs import DEFENCE, HOST

_PLAYER = re.compile(r'\(p "([^"]*)" (\d+)')
_CALLS = ("GOAL", "CAPTURED_BY_DEFENSE", "OUT_OF_BOUNDS", "OUT_OF_TIME")  # as in half_field.OUTCOMES
_CALL = re.compile(rf"\(hear referee \d+ ({'|'.join(_CALLS)})")


class Trainer:
    def __init__(self, processes: Processes, port: int) -> None:
        self._processes = processes
        self._port = port
        self._socket = socket.socket(type=socket.SOCK_DGRAM)
        self._address = HOST, port + 1
        while not processes.wait(0.02, self._socket):  # The server may not be listening yet.
            self._send("(init (version 8.0))")
        self._expect("(init ok)")

    def players(self) -> set[tuple[str, int]]:
        """Return the team and number of each player on the pitch."""
        return {(team, int(number)) for team, number in _PLAYER.findall(self._ask("(look)", "(ok look"))}

    def skip(self, team: str, numbers: Iterable[int]) -> None:
        """Use up shirt numbers, which the server deals in order of arrival, with bare sockets."""
        with ExitStack() as stand_ins:
            seats = {(team, number) for number in numbers}
            for _, number in sorted(seats):
                stand_in = stand_ins.enter_context(socket.socket(type=socket.SOCK_DGRAM))
                goalie = " (goalie)" if number == 1 else ""
                stand_in.sendto(f"(init {team} (version 14){goalie})\0".encode(), (HOST, self._port))
            while not seats <= self.players():
                self._processes.wait(0.01)
            for _, number in sorted(seats):
                self._send(f"(disconnect_player {team} {number})")
            while seats & self.players():
                self._processes.wait(0.01)

    def kick_off(self, offence: str, realtime: bool) -> None:
        """Tell HFO's library who plays, and start the first episode.

        In a synchronous match the start must come exactly one cycle later. Sooner, and the referee's
        message replaces ours unread; later, and the library's step() waits for ever. A trainer with
        its eye on is waited for like a player, which holds the server to that.
        """
        self._ask("(eye on)", "(ok eye")
        self._next_cycle(realtime)
        self._ask(
            f"(say HFO_SETUP offense_name {offence} defense_name {DEFENCE} num_offense 2 num_defense 2 "
            f"offense_nums {AGENT} {TEAMMATE} defense_nums 1 2)",
            "(ok say",
        )
        self._send("(done)")
        for _ in range(5 if realtime else 1):
            self._next_cycle(realtime)
        self._send("(change_mode play_on)")
        self._send("(eye off)")
        self._send("(done)")

    def listen(self) -> None:
        self._send("(ear on)")

    def next_outcome(self) -> int:
        """Wait for the end of an episode. Call `listen` first."""
        while not (call := _CALL.match(self._receive())):
            pass
        return _CALLS.index(call[1])

    def _next_cycle(self, realtime: bool) -> None:
        self._expect("(see_global" if realtime else "(think")

    def _ask(self, command: str, answer: str) -> str:
        self._send(command)
        return self._expect(answer)

    def _expect(self, start: str) -> str:
        while not (message := self._receive()).startswith(start):
            pass
        return message

    def _send(self, command: str) -> None:
        self._socket.sendto(f"{command}\0".encode(), self._address)

    def _receive(self) -> str:
        while not self._processes.wait(1.0, self._socket):
            pass
        # The server answers from a port of its own, and wants all later commands there.
        message, sender = self._socket.recvfrom(8192)
        if message.startswith(b"(init ok)"):
            self._address = sender
        return message.decode(errors="replace")
