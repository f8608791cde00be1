"""The interface through which every simulator is played."""

from dataclasses import dataclass
from typing import Protocol

from aateam_core.arrays import Bools, Floats, Ints
from aateam_core.spec import Spec

RUNNING = -1
ABANDONED = -2
"""The simulator failed and was restarted, so the episode has no outcome and must not be counted."""


@dataclass(frozen=True, slots=True)
class Observation:
    """One row a lane. The arrays are the caller's to keep.

    Where `outcome` is not RUNNING, `reward` closes the old episode and the rest opens the next one.
    """

    state: Floats  # [lanes, features]
    legal: Bools  # [lanes, actions]
    reward: Floats  # [lanes]
    outcome: Ints  # [lanes]: an index into Spec.outcomes, RUNNING or ABANDONED
    teammate_actions: Ints  # [lanes, visible teammates]: on the step before, NO_ACTION at first


class Simulator(Protocol):
    """Independent games (lanes) that step together, each with one ad hoc agent in it."""

    @property
    def spec(self) -> Spec: ...

    @property
    def teammates(self) -> tuple[str, ...]:
        """The name of each lane's teammate."""

    def start(self) -> Observation:
        """Begin each lane's first episode. Later ones begin by themselves."""

    def step(self, actions: Ints) -> Observation:
        """Take one legal action in each lane."""

    def close(self) -> None: ...
