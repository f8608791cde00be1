"""Measures what recordings cost to write and to read: python benchmarks/recordings.py [ROWS]"""

import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from aateam_core.episode import Episode
from aateam_core.half_field import NEEDS_BALL, SPEC
from aateam_core.recording import RecordingWriter, read_episodes

STEPS, WINDOW = 100, 60
EXPERTS = ("a", "b", "c", "d", "e")


def full_episode(rng: np.random.Generator) -> Episode:
    action = rng.integers(len(SPEC.actions), size=STEPS)
    return Episode(
        state=rng.random((STEPS, len(SPEC.features)), np.float32),
        action=action,
        outcome="goal",
        legal=np.equal.outer(np.take(NEEDS_BALL, action), NEEDS_BALL),
        reward=np.zeros(STEPS, np.float32),
        teammate="agent2d",
        probabilities=rng.random((STEPS, len(SPEC.actions)), np.float32),
        belief=rng.random((STEPS, len(EXPERTS)), np.float32),
        attention=rng.random((STEPS, WINDOW), np.float32),
    )


def measure(path: Path, count: int) -> None:
    rng = np.random.default_rng(0)
    episodes = [full_episode(rng) for _ in range(500)]
    start = time.process_time()
    with RecordingWriter(path, SPEC, EXPERTS) as writer:
        for number in range(count):
            writer.write(episodes[number % len(episodes)])
        written = time.process_time()
    closed = time.process_time()
    read = sum(1 for _ in read_episodes(path, SPEC))
    write_ms, close_ms, read_ms = np.diff([start, written, closed, time.process_time()]) * 1000 / read
    print(
        f"{path.name}: CPU ms an episode of {STEPS} steps: write {write_ms:.2f}, close {close_ms:.2f}, "
        f"read {read_ms:.2f}; peak so far {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10} MB"
    )
    path.unlink()


if __name__ == "__main__":
    rows = int(sys.argv[1]) if sys.argv[1:] else 200_000
    with tempfile.TemporaryDirectory() as folder:
        for name in ("match.parquet", "match.csv", "match.csv.gz"):
            measure(Path(folder, name), rows // STEPS)
