"""Starts and stops a server."""

import asyncio
import gc
import signal
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import grpc
import uvloop

from aateam_core.errors import AateamError
from aateam_proto.policy_pb2_grpc import add_PolicyServicer_to_server
from aateam_server.bundle import read_bundle, shipped_names
from aateam_server.engine import Runtime
from aateam_server.limits import Limits
from aateam_server.roster import Roster
from aateam_server.scheduler import Scheduler
from aateam_server.transport import PolicyService
from aateam_server.version import Version


@dataclass(frozen=True)
class ServerConfig:
    bundles: Sequence[str] = ()
    """Names or folders. Empty: all that ship."""
    listen: str = "127.0.0.1:50051"
    runtime: Runtime = field(default_factory=Runtime)
    limits: Limits = field(default_factory=Limits)


def serve(config: ServerConfig, ready: Callable[[str, Sequence[str]], None]) -> None:
    """Serve until SIGINT or SIGTERM. `ready` gets the address and the bundles' names, after the warm-up."""
    uvloop.run(_serve(config, ready))


def load_rosters(config: ServerConfig) -> dict[str, Roster]:
    rosters: dict[str, Roster] = {}
    for source in config.bundles or shipped_names():
        bundle = read_bundle(source)
        if bundle.name in rosters:
            raise AateamError(f"Two bundles are named {bundle.name!r}. Rename one of the folders.")
        rosters[bundle.name] = Roster(Version(bundle, config.limits.agents, config.runtime), config.limits)
    return rosters


async def _serve(config: ServerConfig, ready: Callable[[str, Sequence[str]], None]) -> None:
    server = grpc.aio.server(
        options=[
            ("grpc.so_reuseport", 0),  # Otherwise a second server would share the port silently.
            ("grpc.max_receive_message_length", config.limits.message_bytes),
            ("grpc.keepalive_time_ms", 30_000),
            ("grpc.http2.min_ping_interval_without_data_ms", 5_000),
            ("grpc.http2.max_pings_without_data", 0),
        ]
    )
    rosters = load_rosters(config)
    service = PolicyService(rosters, Scheduler(time.monotonic), config.limits)
    add_PolicyServicer_to_server(service, server)  # type: ignore[arg-type]
    address = _bind(server, config.listen)
    stopping = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    await server.start()
    gc.freeze()  # A full collection of all that was imported would cost a deadline.
    ready(address, list(rosters))
    expiry = asyncio.create_task(_expire(rosters, config.limits))
    await stopping.wait()
    expiry.cancel()
    await server.stop(None)


def _bind(server: grpc.aio.Server, listen: str) -> str:
    host, _, port = listen.rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65535:
        raise AateamError(f"Cannot listen on {listen!r}. Give HOST:PORT, such as 127.0.0.1:50051.")
    try:
        return f"{host}:{server.add_insecure_port(listen)}"
    except RuntimeError:
        raise AateamError(
            f"Cannot listen on {listen}: the port is in use, or the address is not this machine's. "
            "Choose another with --listen."
        ) from None


async def _expire(rosters: dict[str, Roster], limits: Limits) -> None:
    while True:
        await asyncio.sleep(min(limits.idle_s / 4, 5))
        for roster in rosters.values():
            roster.expire(time.monotonic())
