"""Starts a server."""

import resource
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import asdict, replace

import uvloop

from aateam_server import logs
from aateam_server.access import Address
from aateam_server.config import ServerConfig, Serving
from aateam_server.crew import Crew
from aateam_server.worker import Worker


def serve(config: ServerConfig, ready: Callable[[Serving], None]) -> None:
    """Serve until SIGTERM has drained the server, or until SIGINT. `ready` is called after the warm-up."""
    logs.configure(config.log_level)
    listen = Address.parse(config.listen, "--listen")
    metrics = Address.parse(config.metrics, "--metrics") if config.metrics else None
    config.access.check(listen, metrics)
    # gRPC does not say why it cannot bind, and workers would share a port that is another server's.
    with listen.listen() as trial:
        if config.workers > 1:
            config = replace(config, listen=str(replace(listen, port=trial.getsockname()[1])))
    with suppress(ValueError, OSError):  # The usual 1,024 files would run out long before the streams do.
        _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))

    def announce(source: Worker | Crew, serving: Serving) -> None:
        if metrics:
            from aateam_server.metrics import expose

            address = stack.enter_context(expose(metrics, source.metrics, source.is_ready))
            serving = replace(serving, metrics=address)
        logs.event("ready", **asdict(serving), workers=config.workers)
        ready(serving)

    async def work_alone() -> None:
        worker = Worker(config)
        with stack:
            await worker.run(lambda serving: announce(worker, serving))

    with ExitStack() as stack:
        if config.workers > 1:
            crew = Crew(config)
            crew.run(lambda serving: announce(crew, serving))
        else:
            uvloop.run(work_alone())
