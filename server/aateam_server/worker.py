"""One process's server, from loading to draining."""

import asyncio
import gc
import signal
import time
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from aateam_proto.policy_pb2_grpc import add_PolicyServicer_to_server
from aateam_server import logs
from aateam_server.access import Address
from aateam_server.config import ServerConfig, Serving
from aateam_server.door import Door
from aateam_server.scheduler import Scheduler
from aateam_server.shelf import Shelf
from aateam_server.transport import PolicyService

if TYPE_CHECKING:
    from prometheus_client import Metric

T = TypeVar("T")
_SERVICE = "aateam.v1.Policy"


class Worker:
    """Make it on the event loop that will run it."""

    def __init__(self, config: ServerConfig, number: int = 0) -> None:
        self._config, self._number = config, number
        self._loop = asyncio.get_running_loop()
        self._stopping, self._hurrying, self._reloading = asyncio.Event(), asyncio.Event(), asyncio.Event()
        self._loop.add_signal_handler(signal.SIGTERM, self._stopping.set)
        self._loop.add_signal_handler(signal.SIGINT, self._hurry)
        self._loop.add_signal_handler(signal.SIGHUP, self._reloading.set)
        self._tls = config.access.tls()
        self._door = Door(config.access.token(), config.limits)
        self._shelf = Shelf(config)
        self._health = health.aio.HealthServicer()

    async def run(self, ready: Callable[[Serving], None]) -> None:
        server = self._grpc_server()
        address = self._bind(server)
        await self._health.set(_SERVICE, health_pb2.HealthCheckResponse.SERVING)
        await server.start()
        chores = [asyncio.create_task(c) for c in (self._expire(), self._shelf.keep_current(self._reloading))]
        try:
            gc.freeze()  # A full collection of all that was imported would cost a deadline.
            ready(Serving(str(address), list(self._shelf.rosters)))
            await self._stopping.wait()
            await self._drain(server)
        finally:
            for chore in chores:
                chore.cancel()
            await server.stop(None)

    def metrics(self) -> "list[Metric]":
        """For other threads."""
        from aateam_server.metrics import collect

        return self._on_loop(lambda: collect(self._shelf, self._door, self._number))

    def is_ready(self) -> bool:
        """For other threads. It goes through the event loop, so one that is stuck raises TimeoutError."""
        return not self._on_loop(self._stopping.is_set)

    def _on_loop(self, read: Callable[[], T]) -> T:
        async def call() -> T:
            return read()

        return asyncio.run_coroutine_threadsafe(call(), self._loop).result(timeout=5)

    def _grpc_server(self) -> grpc.aio.Server:
        limits = self._config.limits
        server = grpc.aio.server(
            options=[
                # Only workers share a port. Otherwise a second server would join in silently.
                ("grpc.so_reuseport", int(self._config.workers > 1)),
                ("grpc.max_receive_message_length", limits.message_bytes),
                ("grpc.keepalive_time_ms", 30_000),
                ("grpc.http2.min_ping_interval_without_data_ms", 5_000),
                ("grpc.http2.max_pings_without_data", 0),
                ("grpc.max_connection_idle_ms", min(round(max(limits.stream_idle_s, 60) * 1e3), 2**31 - 1)),
            ]
        )
        service = PolicyService(self._shelf.rosters, Scheduler(time.monotonic), limits, self._door)
        add_PolicyServicer_to_server(service, server)  # type: ignore[arg-type]
        health_pb2_grpc.add_HealthServicer_to_server(self._health, server)
        reflection.enable_server_reflection([_SERVICE, health.SERVICE_NAME, reflection.SERVICE_NAME], server)
        return server

    def _bind(self, server: grpc.aio.Server) -> Address:
        address = Address.parse(self._config.listen, "--listen")
        try:
            if self._tls:
                return replace(address, port=server.add_secure_port(str(address), self._tls))
            return replace(address, port=server.add_insecure_port(str(address)))
        except RuntimeError:
            raise address.unusable("gRPC could not bind it") from None

    async def _expire(self) -> None:
        limits = self._config.limits
        while True:
            await asyncio.sleep(min(limits.idle_s / 4, limits.stream_idle_s / 4, 5))
            self._door.dismiss_idle(time.monotonic())
            for roster in self._shelf.rosters.values():
                roster.expire(time.monotonic())

    async def _drain(self, server: grpc.aio.Server) -> None:
        """Free the port at once, and let open streams go on for a while. Health watchers hold nothing up."""
        logs.event("draining", streams=len(self._door.visits))
        await self._health.enter_graceful_shutdown()
        stopped = asyncio.create_task(server.stop(self._config.drain_s))
        while not (self._hurrying.is_set() or stopped.done()):
            await asyncio.wait([stopped], timeout=0.05)
            if not self._door.visits:
                break
        await asyncio.gather(stopped, server.stop(None))
        logs.event("stopped")

    def _hurry(self) -> None:
        self._hurrying.set()
        self._stopping.set()
