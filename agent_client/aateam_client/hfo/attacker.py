"""One attacker, played through HFO's library.

The library connects once in a process's life and calls exit() on errors, so each needs its own process.
"""

import ctypes
import os
import select
import socket
import sys
from pathlib import Path

import numpy as np

from aateam_client.hfo import features, install
from aateam_core import skills
from aateam_core.half_field import X_CENTRE, X_SCALE, Y_SCALE
from aateam_core.simulator import RUNNING

TEAMMATE, AGENT = 7, 11
"""The attackers' shirt numbers."""

# The library's own numbers.
_ACTIONS = {
    skills.KICK_TO: 4,
    skills.MOVE_TO: 5,
    skills.DRIBBLE_TO: 6,
    skills.INTERCEPT: 7,
    skills.MOVE: 8,
    skills.SHOOT: 9,
    skills.PASS: 10,
    skills.DRIBBLE: 11,
}
_NOOP = 13
_HIGH_LEVEL_FEATURES = 1
_OUTCOMES = (RUNNING, 0, 1, 2, 3)  # by the library's status; the next means that the server is down


class Attacker:
    """`state` and `can_kick` describe the step to play: after an episode's end, the next one's first."""

    def __init__(self, home: Path, host: str, port: int, team: str, realtime: bool = False) -> None:
        self._library = library = ctypes.CDLL(str(home / install.LIBRARY))
        library.HFO_new.restype = ctypes.c_void_p
        self._player = ctypes.c_void_p(library.HFO_new())
        self._raw = (ctypes.c_float * features.RAW_FEATURES)()
        self._parameters = (ctypes.c_float * 3)()
        formations = os.fsencode(home / install.FORMATIONS)
        library.connectToServer(
            self._player, _HIGH_LEVEL_FEATURES, formations, port, host.encode(), team.encode(), False, b""
        )
        if (size := library.getStateSize(self._player)) != features.RAW_FEATURES:
            sys.exit(f"Expected the {features.RAW_FEATURES} features of a 2v2 match, but got {size}.")
        if realtime:
            _see_as_cycles_begin()
        self._mate = TEAMMATE + AGENT - library.getUnum(self._player)
        self._advance(_NOOP)  # The state that comes with connecting is from before the players were placed.

    def step(self, command: skills.Command) -> int:
        """Play one step, and return the outcome or RUNNING."""
        kind, x, y, speed = command
        first = self._mate if kind == skills.PASS else (x - X_CENTRE) / X_SCALE
        self._parameters[:] = [first, y / Y_SCALE, speed]
        return self._advance(_ACTIONS[kind])

    def _advance(self, hfo_action: int) -> int:
        self._library.act(self._player, hfo_action, self._parameters)
        status: int = self._library.step(self._player)
        if status >= len(_OUTCOMES):
            sys.exit("No step has come from the server for 5 s.")
        self._library.getState(self._player, self._raw)
        self.raw: list[float] = self._raw[:]
        self.state = np.array(features.paper_features(self.raw), np.float32)
        self.can_kick = features.can_kick(self.raw)
        return _OUTCOMES[status]


def _see_as_cycles_begin() -> None:
    """Ask the server for synchronous sight, which agent2d uses and the library has no setting for.

    The library holds each state back until the cycle's sight has come. By default that is up to 75 ms
    into the 100, which would leave no time to answer.
    """
    for entry in list(Path("/proc/self/fd").iterdir()):
        if entry.is_socket():
            with socket.socket(fileno=os.dup(int(entry.name))) as link:
                if link.type == socket.SOCK_DGRAM:  # the library's connection
                    select.select([link], [], [])
                    link.sendto(b"(synch_see)\0", link.recvfrom(1, socket.MSG_PEEK)[1])
