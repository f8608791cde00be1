"""What the runner and a match's processes tell each other."""

import struct
import sys
from dataclasses import dataclass

import numpy as np

from aateam_core.half_field import FEATURES

PYTHON = (sys.executable, "-P", "-m")
"""Starts a module with this interpreter, whatever PATH and the working folder hold."""

ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
"""A process with NumPy's threads cannot enter a user namespace."""

ROLL_CALL, PAUSE, RESUME = b"?", b"[", b"]"
"""What the agent asks of its host. A roll call is answered."""

REPORT = np.dtype([("outcome", "i2"), ("can_kick", "i2"), ("state", "f4", len(FEATURES))])
"""One message a step from a match. The answer is one byte, the action."""


def report(outcome: int, can_kick: bool = False, state: bytes = bytes(REPORT["state"].itemsize)) -> bytes:
    return struct.pack("hh", outcome, can_kick) + state


@dataclass(frozen=True, slots=True)
class Plan:
    """One match, as its host is told to run it."""

    home: str
    teammate: str
    command: list[str] | None
    """Starts the teammate, unless it comes with HFO."""
    seed: int
    own_pair: bool = False
    """A second teammate takes the agent's place, and only outcomes are reported."""
    partial_view: bool = False
    realtime: bool = False
    private_network: bool = True
    poll_us: int = 200
    """How long the server sleeps between looks for the players' commands."""
