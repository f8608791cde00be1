"""Sends each stream's steps on a fixed schedule, whether or not the earlier ones were answered."""

import asyncio
import gc
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack

import grpc
import numpy as np

from aateam_client.endpoint import Endpoint
from aateam_client.errors import UnreachableError
from aateam_client.loadtest.dialect import Call, Dialect, Reply
from aateam_client.loadtest.result import Load, Result

_MOST_CONNECTIONS = 256
_OPEN_TIMEOUT_S = 30.0
_TIMER_S = 0.001
"""The resolution of the event loop's timers."""
_LIGHT_LOAD_PER_S = 100
"""Up to this many messages a second, the generator spins through the timer's error."""
_WATCH_S = 0.02


class _Stream:
    def __init__(
        self,
        call: Call,
        dialect: Dialect,
        agents: Sequence[int],
        first_due_s: float,
        ticks: int,
        result: Result,
    ) -> None:
        self._call, self._dialect, self._result = call, dialect, result
        self._agents, self._size = agents, len(agents)
        self._first_due_s, self._ticks = first_due_s, ticks
        self._refused: set[int] = set()
        self._sent: deque[tuple[float, Sequence[int]]] = deque()
        self._answered = 0

    async def send(self) -> None:
        load = self._result.load
        spin_s = 2 * _TIMER_S if load.stream_count * load.hz <= _LIGHT_LOAD_PER_S else 0
        for tick in range(self._ticks):
            due_s = self._due_s(tick)
            while (wait_s := due_s - time.monotonic()) > 0:
                await asyncio.sleep(0 if wait_s < spin_s else max(wait_s - spin_s, _TIMER_S))
            if not (agents := self._agents):
                return
            request = self._dialect.request(agents, tick)
            self._sent.append((time.monotonic(), agents))
            try:
                await self._call.write(request)
            except (grpc.RpcError, asyncio.InvalidStateError):
                return  # The reader reports it.

    async def receive(self) -> None:
        try:
            while self._answered < self._ticks and self._agents:
                reply = await self._call.read()
                now_s = time.monotonic()
                if not isinstance(reply, bytes):
                    self._result.problem = self._result.problem or "The server closed a stream."
                    return
                sent_s, agents = self._sent.popleft()
                self._count(self._dialect.read(reply, agents), len(agents), sent_s, now_s)
                self._answered += 1
        except grpc.aio.AioRpcError as error:
            self._result.problem = self._result.problem or f"A stream was lost: {error.details()}"

    def close(self, until_s: float, now_s: float) -> None:
        """Count the steps that were due by `until_s` and never answered."""
        self._call.cancel()
        result, playing = self._result, len(self._agents)
        ticks = self._answered
        while ticks < self._ticks and self._due_s(ticks) <= until_s:
            result.unanswered += playing
            result.latency.add(now_s - self._due_s(ticks), playing)
            ticks += 1
        result.steps += ticks * self._size
        result.refused_agents += len(self._refused)
        result.refused_steps += ticks * len(self._refused)

    def _due_s(self, tick: int) -> float:
        return self._first_due_s + tick / self._result.load.hz

    def _count(self, reply: Reply, rows: int, sent_s: float, now_s: float) -> None:
        result, due_s = self._result, self._due_s(self._answered)
        if reply.failed:
            result.problem = result.problem or reply.problem
            result.errors += len(set(reply.failed) - self._refused)
            result.refusal.add(now_s - due_s, len(set(reply.refused) - self._refused))
            self._refused.update(reply.refused)
            self._agents = [agent for agent in self._agents if agent not in self._refused]
            rows -= len(reply.failed)
        result.decisions += reply.decisions
        if (now_s - due_s) * 1e3 <= result.load.deadline_ms:
            result.in_time += rows
        result.latency.add(now_s - due_s, rows)
        result.lag.add(sent_s - due_s, rows)
        result.network.add(now_s - sent_s - reply.queue_s - reply.compute_s, rows)
        result.queue.add(reply.queue_s, rows)
        result.compute.add(reply.compute_s, rows)


async def run_load(
    endpoint: Endpoint, dialect: Dialect, load: Load, show: Callable[[float], None] | None = None
) -> Result:
    """Offer the load. `show` gets the seconds so far. If cancelled, return what was measured until then."""
    result = Result(load)
    async with AsyncExitStack() as stack:
        connections = min(load.stream_count, _MOST_CONNECTIONS)
        channels = [await stack.enter_async_context(endpoint.aio_channel()) for _ in range(connections)]
        calls = await _open(endpoint, dialect, channels, load.stream_count)
        gc.freeze()  # A full collection would stall the schedule.
        stack.callback(gc.unfreeze)
        began_s, cpu_s = time.monotonic() + 0.01 + 2e-5 * len(calls), time.process_time()
        streams = _schedule(calls, dialect, began_s, result)
        readers = [asyncio.create_task(stream.receive()) for stream in streams]
        others = [asyncio.create_task(stream.send()) for stream in streams]
        others.append(asyncio.create_task(_watch(began_s, result, show)))
        until_s = began_s + load.ramp_s + load.seconds + 1 / load.hz
        try:
            await asyncio.wait(
                readers, timeout=until_s + load.deadline_ms / 1e3 + load.drain_s - time.monotonic()
            )
        except asyncio.CancelledError:
            result.interrupted, until_s = True, time.monotonic() - load.deadline_ms / 1e3
        now_s = time.monotonic()
        result.elapsed_s, result.cpu_s = now_s - began_s, time.process_time() - cpu_s
        for stream in streams:
            stream.close(until_s, max(now_s, until_s + load.deadline_ms / 1e3))
        for task in readers + others:
            task.cancel()
        for outcome in await asyncio.gather(*readers, *others, return_exceptions=True):
            if isinstance(outcome, Exception):
                raise outcome
    return result


async def _open(
    endpoint: Endpoint, dialect: Dialect, channels: Sequence[grpc.aio.Channel], streams: int
) -> list[Call]:
    calls: list[Call] = []
    try:
        while some := channels[: streams - len(calls)]:
            opening = [dialect.open(channel, endpoint.metadata) for channel in some]
            calls += await asyncio.wait_for(asyncio.gather(*opening), _OPEN_TIMEOUT_S)
    except (grpc.aio.AioRpcError, asyncio.InvalidStateError, TimeoutError) as error:
        cause = error.details() if isinstance(error, grpc.aio.AioRpcError) else "no answer"
        raise UnreachableError(
            f"Cannot open {streams} streams to {endpoint.address} ({cause}). Try fewer with --streams."
        ) from None
    return calls


def _schedule(calls: Sequence[Call], dialect: Dialect, began_s: float, result: Result) -> list[_Stream]:
    """Give each stream its agents, and a random phase, as independent simulators would have."""
    load = result.load
    phases = np.random.default_rng(load.seed).random(len(calls)).tolist()
    ticks = max(round((load.ramp_s + load.seconds) * load.hz), 1)
    streams = []
    for number, (call, phase) in enumerate(zip(calls, phases, strict=True)):
        skipped = int(load.ramp_s * load.hz * number / len(calls))
        agents = list(range(number, load.agents, len(calls)))
        first_due_s = began_s + (skipped + phase) / load.hz
        streams.append(_Stream(call, dialect, agents, first_due_s, ticks - skipped, result))
    return streams


async def _watch(began_s: float, result: Result, show: Callable[[float], None] | None) -> None:
    while True:
        due_s = time.monotonic() + _WATCH_S
        await asyncio.sleep(_WATCH_S)
        stall_s = time.monotonic() - due_s
        result.stalls.add(stall_s, 1 + int(max(stall_s, 0) / _WATCH_S))
        if show:
            show(max(due_s - began_s, 0))
