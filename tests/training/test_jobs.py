import os
import signal
import subprocess
import sys
import time
from collections import deque
from functools import partial

import pytest

from aateam_core.errors import AateamError
from aateam_training.jobs import run_jobs


@pytest.mark.parametrize("workers", [1, 2])
def test_jobs_added_on_the_way_run_too(workers):
    jobs, results = deque([(base, partial(pow, base, 2)) for base in (2, 3)]), []
    for base, power in run_jobs(jobs, workers):
        results.append((base, power))
        if power < 10:
            jobs.append((base, partial(pow, power, 2)))
    assert sorted(results) == [(2, 4), (2, 16), (3, 9), (3, 81)]


def test_a_failed_job_ends_the_others():
    with pytest.raises(ValueError, match="ten"):
        list(run_jobs(deque([(0, partial(time.sleep, 3600)), (1, partial(int, "ten"))]), 2))


def test_a_killed_worker_is_one_line():
    with pytest.raises(AateamError, match="worker was killed"):
        list(run_jobs(deque([(0, partial(os._exit, 1))]), 2))


def test_workers_end_with_a_killed_parent():
    script = """
import collections, functools, time
from aateam_training.jobs import run_jobs
for _ in run_jobs(collections.deque((0, functools.partial(time.sleep, s)) for s in (3600, 0)), 2):
    print("running", flush=True)
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) as parent:
        assert parent.stdout.readline() == "running\n"
        parent.send_signal(signal.SIGKILL)
        assert parent.stdout.read() == ""  # The pipe ends only once every worker has let go of it.
