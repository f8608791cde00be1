"""Starts servers on one core, while the load keeps to another."""

import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

CORES = sorted(os.sched_getaffinity(0))
SERVER_CORE, LOAD_CORE = CORES[-1], CORES[0]
AATEAM = [sys.executable, "-m", "aateam_cli"]


@dataclass(frozen=True)
class Server:
    address: str
    pid: int

    def cpu_s(self) -> float:
        threads = Path(f"/proc/{self.pid}/task").glob("*/schedstat")
        return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9

    def memory_kb(self) -> float:
        return int(Path(f"/proc/{self.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e3


@contextmanager
def pinned(command, environment=None):
    with subprocess.Popen(
        ["taskset", "--cpu-list", str(SERVER_CORE), *command],
        env=os.environ | {"OMP_NUM_THREADS": "1"} | (environment or {}),
        stdout=subprocess.PIPE,
        process_group=0,
    ) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT if environment else signal.SIGKILL)  # Triton must free memory.
            with suppress(subprocess.TimeoutExpired):
                process.wait(10)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def _announcing(command):
    with pinned(command) as process:
        yield Server(json.loads(process.stdout.readline())["address"], process.pid)


def aateam(*bundles):
    return _announcing([*AATEAM, "serve", *bundles, "--listen=127.0.0.1:0", "--log-level=warning", "--json"])


def peer(module):
    return _announcing([sys.executable, "-m", f"{__package__}.{module}"])
