"""Real HFO's speed, and the CPU time of each of its processes, with a random agent.

python benchmarks/hfo.py --teammate agent2d --lanes 1 2 4 8
"""

import argparse
import os
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

import numpy as np

from aateam_core.half_field import PAPER_ACTIONS
from aateam_training.simulators import Setting, open_simulator

ROLES = {
    "rcssserver": "server",
    "hfo.host": "host",
    "hfo.agent": "agent",
    "base_right": "defence",
    "": "teammate",
}


def cpu_ms(pid: int) -> Counter[str]:
    """Return the CPU time of a process's descendants, by role."""
    spent: Counter[str] = Counter()
    for entry in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            fields = (entry / "stat").read_text().rpartition(")")[2].split()
            if int(fields[1]) == pid:
                command = (entry / "cmdline").read_text()
                role = next(role for word, role in ROLES.items() if word in command)
                spent[role] += 1000 * (int(fields[11]) + int(fields[12])) // os.sysconf("SC_CLK_TCK")
                spent.update(cpu_ms(int(entry.name)))
    return spent


def measure(teammate: str, lanes: int, episodes: int) -> str:
    rng = np.random.default_rng(0)
    with closing(open_simulator(Setting(sim="hfo"), [teammate] * lanes, seed=0)) as matches:
        launched = time.perf_counter()
        seen = matches.start()
        before, runner_before, started = cpu_ms(os.getpid()), time.process_time(), time.perf_counter()
        played = steps = 0
        while played < episodes:
            seen = matches.step(
                (rng.random(seen.legal.shape) * seen.legal)[:, : len(PAPER_ACTIONS)].argmax(1)
            )
            played += int((seen.outcome >= 0).sum())
            steps += lanes
        seconds, runner_s = time.perf_counter() - started, time.process_time() - runner_before
        spent = cpu_ms(os.getpid()) - before + Counter(runner=round(1000 * runner_s))
    shares = ", ".join(f"{role} {ms / played:.1f}" for role, ms in spent.most_common())
    return (
        f"{lanes} lanes: start {started - launched:.1f} s, {played / seconds:.1f} episodes/s, "
        f"{steps / seconds:.0f} steps/s, {spent.total() / played:.0f} CPU ms an episode ({shares})"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--teammate", default="agent2d")
    parser.add_argument("--lanes", type=int, nargs="+", default=[1, 2, 4, 8])
    parser.add_argument("--episodes", type=int, default=200)
    arguments = parser.parse_args()
    for count in arguments.lanes:
        print(measure(arguments.teammate, count, arguments.episodes), flush=True)
