"""Runs independent jobs. Each is seeded by its arguments, so where and when it runs changes nothing."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from multiprocessing.connection import Connection
from typing import TypeVar
from zlib import crc32

from aateam_core.errors import AateamError

Key = TypeVar("Key")
Result = TypeVar("Result")

Job = tuple[Key, Callable[[], Result]]
"""A key of the caller's, and a `functools.partial` of a module's function over plain values.

A job returns what it made, and counts on no disk that it shares with the caller.
"""


def job_seed(*parts: object) -> int:
    """Return the seed that these names and numbers stand for."""
    return crc32(repr(parts).encode()) >> 1


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_jobs(jobs: deque[Job[Key, Result]], workers: int) -> Iterator[tuple[Key, Result]]:
    """Empty `jobs`, yielding each key and result as it comes. The caller may add jobs meanwhile."""
    if workers > 1:
        yield from _run_in_processes(jobs, workers)
    while jobs:
        key, call = jobs.popleft()
        yield key, call()


def _run_in_processes(jobs: deque[Job[Key, Result]], workers: int) -> Iterator[tuple[Key, Result]]:
    context = multiprocessing.get_context("spawn")
    lifeline, held = context.Pipe(duplex=False)
    running: dict[Future[Result], Key] = {}
    with ProcessPoolExecutor(workers, context, _end_with, (lifeline,)) as pool:
        try:
            while jobs or running:
                while jobs and len(running) < workers:
                    key, call = jobs.popleft()
                    running[pool.submit(call)] = key
                finished = wait(running, return_when=FIRST_COMPLETED).done.pop()
                yield running.pop(finished), finished.result()
        except BrokenProcessPool:
            raise AateamError(
                "A worker was killed, perhaps for memory. Resume with fewer --workers."
            ) from None
        finally:
            held.close()


def _end_with(lifeline: Connection) -> None:
    """Make this worker end as soon as its parent lets go of the pipe, even by being killed."""

    def watch() -> None:
        lifeline.poll(None)
        os.kill(os.getpid(), signal.SIGTERM)

    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is the parent's to answer.
    threading.Thread(target=watch, daemon=True).start()
