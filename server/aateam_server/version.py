"""One version of a bundle, loaded and warmed up."""

import time
from dataclasses import dataclass

import numpy as np

from aateam_core.errors import AateamError
from aateam_core.policy import Percepts
from aateam_core.spec import NO_ACTION
from aateam_server import wire
from aateam_server.bundle import Bundle, damaged
from aateam_server.engine import Runtime
from aateam_server.methods import load_method

_WARM_UP_ROWS = 48
_COLD = 1.35
"""How much longer real batches take than the warm-up's, whose weights and state stay in the cache."""
_BATCH_S = 0.02
"""The work in one batch, so that a large message cannot hold up everyone else."""
_MOST_BATCH_ROWS = 512
"""Larger batches outgrow the processor's cache."""


@dataclass(frozen=True)
class Cost:
    """The processor time that the method takes."""

    batch_s: float
    """For a batch of any size."""
    decision_s: float
    """For each decision in it."""
    batch_rows: int
    """What fills a batch."""


class Version:
    def __init__(self, bundle: Bundle, slots: int, runtime: Runtime) -> None:
        self.info = wire.describe(bundle)
        self.checksum = bundle.checksum
        try:
            self.method = load_method(bundle, slots, runtime)
            self.cost = self._warm_up(min(slots, _WARM_UP_ROWS))
        except (AateamError, MemoryError):
            raise
        except Exception as error:  # Files that pass their checksums can still disagree with the manifest.
            cause = f"{type(error).__name__}: {' '.join(str(error).split())}"
            raise damaged(bundle.name, f"it does not run ({cause})") from error

    def _warm_up(self, rows: int) -> Cost:
        many_s, one_s = (_COLD * self._time_batch(size) for size in (rows, 1))
        decision_s = max((many_s - one_s) / max(rows - 1, 1), 1e-7)
        batch_rows = min(max(int(_BATCH_S / decision_s), 32), _MOST_BATCH_ROWS)
        return Cost(max(one_s - decision_s, 0), decision_s, batch_rows)

    def _time_batch(self, rows: int) -> float:
        spec, slots = self.method.spec, np.arange(rows)
        self.method.begin(slots)
        times = []
        for step in range(4):
            percepts = Percepts(
                np.full((rows, len(spec.features)), step % 2, np.float32),  # A change opens any gate.
                np.ones((rows, len(spec.actions)), np.bool_),
                np.full(rows, 0 if step else NO_ACTION),
                np.full((rows, spec.visible_teammates), 0 if step else NO_ACTION),
            )
            began = time.thread_time()
            decision = self.method.act(slots, percepts)
            self.method.settle()
            times.append(time.thread_time() - began)
            if not np.isfinite(decision.probabilities).all():
                raise ValueError("its probabilities are not finite")
        return min(times[1:])
