"""Runs several workers on one port. The kernel shares connections out, so they need no shared state."""

import logging
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import TYPE_CHECKING, cast

import uvloop

from aateam_core.errors import AateamError
from aateam_server import logs
from aateam_server.config import ServerConfig, Serving
from aateam_server.worker import Worker

if TYPE_CHECKING:
    from prometheus_client import Metric

_REPORT_S = 1.0
_SILENT_S = 5.0


class Crew:
    """Passes signals on, gathers metrics, and replaces a worker that dies."""

    def __init__(self, config: ServerConfig) -> None:
        self._config = config
        self._workers: dict[Connection, tuple[int, BaseProcess]] = {}
        self._heard_s: dict[int, float] = {}
        self._metrics: dict[int, list[Metric]] = {}
        self._stopping = self._announced = False

    def run(self, ready: Callable[[Serving], None]) -> None:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, self._pass_on)
        try:
            for worker in range(self._config.workers):
                self._start(worker)
            while self._workers:
                for pipe in wait(list(self._workers)):
                    self._hear(cast(Connection, pipe), ready)
        finally:
            for _, process in self._workers.values():
                process.kill()
                process.join()

    def metrics(self) -> "list[Metric]":
        return [metric for report in list(self._metrics.values()) for metric in report]

    def is_ready(self) -> bool:
        return not self._stopping and time.monotonic() - max(self._heard_s.values(), default=0) < _SILENT_S

    def _start(self, number: int) -> None:
        context = multiprocessing.get_context("spawn")  # gRPC does not survive a fork.
        ours, theirs = context.Pipe()
        process = context.Process(target=_work, args=(self._config, number, theirs))
        process.start()
        theirs.close()
        self._workers[ours] = number, process

    def _hear(self, pipe: Connection, ready: Callable[[Serving], None]) -> None:
        number, _ = self._workers[pipe]
        try:
            message = pipe.recv()
        except (EOFError, OSError):
            self._replace(pipe)
            return
        if isinstance(message, Exception):
            if not self._announced:
                raise message
            logs.event("worker_failed", logging.ERROR, worker=number, cause=message)
            return
        self._heard_s[number] = time.monotonic()
        if not isinstance(message, Serving):
            self._metrics[number] = message
        elif not self._announced and len(self._heard_s) == self._config.workers:
            self._announced = True
            ready(message)

    def _replace(self, pipe: Connection) -> None:
        number, process = self._workers.pop(pipe)
        process.join()
        self._metrics.pop(number, None)
        self._heard_s.pop(number, None)
        if self._stopping:
            return
        if not self._announced:
            raise AateamError("A worker ended before it was ready. Try --workers 1 to see why.")
        logs.event("worker_died", logging.ERROR, worker=number, exit_code=process.exitcode)
        time.sleep(1)  # One that cannot start must not take a core from the others.
        if not self._stopping:
            self._start(number)

    def _pass_on(self, signal_number: int, frame: object) -> None:
        self._stopping |= signal_number != signal.SIGHUP
        for number, process in list(self._workers.values()):
            # One that is still starting would die of a SIGHUP, and is about to read the bundles anyway.
            if process.pid and (self._stopping or number in self._heard_s):
                with suppress(ProcessLookupError):
                    os.kill(process.pid, signal_number)


def _work(config: ServerConfig, number: int, pipe: Connection) -> None:
    async def main() -> None:
        worker = Worker(config, number)

        def ready(serving: Serving) -> None:
            pipe.send(serving)
            threading.Thread(target=_report, args=(worker, bool(config.metrics), pipe), daemon=True).start()

        await worker.run(ready)

    logs.configure(config.log_level)
    try:
        uvloop.run(main())
    except (AateamError, OSError) as error:
        pipe.send(error)


def _report(worker: Worker, with_metrics: bool, pipe: Connection) -> None:
    """Report until the crew's process is gone, then drain. It sends nothing, so only its end wakes `poll`."""
    with suppress(OSError):
        while not pipe.poll(_REPORT_S if with_metrics else None):
            with suppress(TimeoutError):
                pipe.send(worker.metrics())
    os.kill(os.getpid(), signal.SIGTERM)
