"""Runs jobs on a Ray cluster. Ray runs a job again if its machine is lost, and its seed makes that safe."""

import logging
import os
import pickle
import socket
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError

from aateam_core.errors import AateamError
from aateam_training.jobs import Job, Key, Result

_CONNECT_S = 5
_JOBS_PER_CORE = 2
"""One that runs and one that waits, which is also what tells an autoscaler to grow."""


def run_on_cluster(jobs: deque[Job[Key, Result]], address: str) -> Iterator[tuple[Key, Result]]:
    if not jobs:
        return
    _check_reachable(address)
    # Ray reports a lost machine on stdout, which is for results.
    with redirect_stdout(sys.stderr):
        try:
            ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
            yield from _results(jobs)
        except RayTaskError as error:
            raise error.cause from None
        except (RayError, ConnectionError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise AateamError(
                f"The Ray cluster at {address} failed ({cause}). Run again to resume."
            ) from None
        finally:
            ray.shutdown()  # This ends the jobs that still run, and leaves the cluster up.


def _results(jobs: deque[Job[Key, Result]]) -> Iterator[tuple[Key, Result]]:
    running: dict[Any, Key] = {}
    remote = ray.remote(_run)
    while jobs or running:
        room = _JOBS_PER_CORE * max(1, ray.cluster_resources().get("CPU", 0))
        while jobs and len(running) < room:
            key, call = jobs.popleft()
            # Ray's own serialisation would hand out read-only arrays, which local jobs never meet.
            running[remote.remote(pickle.dumps(call), str(Path.cwd()))] = key
        (finished,), _ = ray.wait(list(running))
        yield running.pop(finished), pickle.loads(ray.get(finished))


def _check_reachable(address: str) -> None:
    """Ray itself would keep trying for many minutes."""
    host, _, port = address.rpartition(":")
    try:
        socket.create_connection((host.strip("[]"), int(port)), _CONNECT_S).close()
    except (OSError, ValueError, OverflowError):
        raise AateamError(
            f"No Ray cluster answers at {address!r}. Give the HOST:PORT that `ray start --head` printed."
        ) from None


def _run(call: bytes, folder: str) -> bytes:
    with suppress(OSError):  # Only a user's own environment file needs the folder.
        os.chdir(folder)
    return pickle.dumps(pickle.loads(call)())
