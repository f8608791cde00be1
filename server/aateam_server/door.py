"""Lets streams in, and shows idle ones out. Nothing here runs for each message."""

import asyncio
import hmac
import logging
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any, NoReturn

import grpc

from aateam_server import logs
from aateam_server.limits import Limits

Context = grpc.aio.ServicerContext[Any, Any]

REFUSALS = {
    "token": grpc.StatusCode.UNAUTHENTICATED,
    "streams": grpc.StatusCode.RESOURCE_EXHAUSTED,
    "idle": grpc.StatusCode.DEADLINE_EXCEEDED,
    "not_open": grpc.StatusCode.INVALID_ARGUMENT,
    "bundle": grpc.StatusCode.NOT_FOUND,
}


@dataclass(slots=True, eq=False)
class Visit:
    """One stream's stay."""

    timeout: asyncio.Timeout
    heard: bool = True
    """The stream's handler sets it on each message."""
    heard_s: float = 0.0


class Door:
    def __init__(self, token: str | None, limits: Limits) -> None:
        self.visits: set[Visit] = set()
        self.refusals = Counter(dict.fromkeys([*REFUSALS, "unreadable"], 0))
        self._token = token
        self._limits = limits

    async def authenticate(self, context: Context) -> None:
        if self._token is None:
            return
        header = dict(context.invocation_metadata() or ()).get("authorization", "")
        scheme, _, token = str(header).partition(" ")
        if scheme.lower() != "bearer" or not hmac.compare_digest(token.encode(), self._token.encode()):
            await self.refuse(context, "token", "The token is missing or wrong. Send the server's token.")

    @asynccontextmanager
    async def visit(self, context: Context) -> AsyncIterator[Visit]:
        await self.authenticate(context)
        if len(self.visits) >= self._limits.streams:
            await self.refuse(
                context,
                "streams",
                f"The server holds at most {self._limits.streams} streams. "
                "Put many agents on one stream, or try another replica.",
            )
        visit = Visit(asyncio.timeout(None))
        self.visits.add(visit)
        try:
            with suppress(TimeoutError):
                async with visit.timeout:
                    yield visit
        finally:
            self.visits.remove(visit)
        if visit.timeout.expired():  # Last, because a client that has stopped reading never takes the status.
            idle_s = self._limits.stream_idle_s
            await self.refuse(context, "idle", f"The stream was idle for {idle_s:g} s. Open one and resume.")

    def dismiss_idle(self, now_s: float) -> None:
        for visit in self.visits:
            if visit.heard:
                visit.heard, visit.heard_s = False, now_s
            elif now_s - visit.heard_s >= self._limits.stream_idle_s and visit.timeout.when() is None:
                visit.timeout.reschedule(0)

    async def refuse(self, context: Context, reason: str, message: str) -> NoReturn:
        self.refusals[reason] += 1
        logs.event("stream_refused", logging.DEBUG, reason=reason, peer=context.peer())
        await context.abort(REFUSALS[reason], message)
