"""Connections to an aateam server: `connect` blocks, and `aio.connect` is for asyncio."""

from aateam_client import aio
from aateam_client.blocking import Connection, connect
from aateam_client.endpoint import Credentials
from aateam_client.errors import BadStepError, RefusedError, UnreachableError
from aateam_client.single import Answer
from aateam_core.errors import AateamError
from aateam_core.policy import Decision, Percepts

__all__ = [
    "AateamError",
    "Answer",
    "BadStepError",
    "Connection",
    "Credentials",
    "Decision",
    "Percepts",
    "RefusedError",
    "UnreachableError",
    "aio",
    "connect",
]
