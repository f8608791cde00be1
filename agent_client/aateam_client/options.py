"""How a connection behaves."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypedDict

from aateam_client.endpoint import NO_CREDENTIALS, Credentials, Endpoint
from aateam_core.errors import AateamError

REALTIME_DEADLINE_MS = 80.0
"""Leaves a fifth of HFO's cycle for acting."""


@dataclass(frozen=True)
class Options:
    address: str | Sequence[str]
    """HOST:PORT, or several replicas as a list or with commas between."""
    bundle: str
    """May be empty if the server has only one."""
    agents: int = 1
    deadline_ms: float | None = REALTIME_DEADLINE_MS
    """When a step falls back. None waits for every answer."""
    connect_timeout_s: float = 3.0
    answer_timeout_s: float = 60.0
    """With no deadline, when waiting becomes an error."""
    attention: bool = False
    predictions: bool = False
    credentials: Credentials = NO_CREDENTIALS

    def __post_init__(self) -> None:
        if self.agents < 1 or (self.deadline_ms is not None and not self.deadline_ms > 0):
            raise ValueError(f"agents and deadline_ms must be positive: {self.agents}, {self.deadline_ms}")

    def endpoints(self) -> list[Endpoint]:
        addresses = self.address.split(",") if isinstance(self.address, str) else self.address
        if not addresses or not all(address.strip() for address in addresses):
            raise AateamError(f"The server's address {self.address!r} has a blank. Give HOST:PORT.")
        return [Endpoint(address.strip(), self.credentials) for address in addresses]


class Keywords(TypedDict, total=False):
    """The options that `connect` takes by name."""

    agents: int
    deadline_ms: float | None
    connect_timeout_s: float
    answer_timeout_s: float
    attention: bool
    predictions: bool
    credentials: Credentials
