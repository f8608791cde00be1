"""One version of a bundle, loaded and warmed up."""

import time

import numpy as np

from aateam_core.errors import AateamError
from aateam_core.policy import Percepts
from aateam_core.spec import NO_ACTION
from aateam_server import wire
from aateam_server.bundle import Bundle, damaged
from aateam_server.engine import Runtime
from aateam_server.methods import load_method

_WARM_UP_ROWS = 64


class Version:
    def __init__(self, bundle: Bundle, slots: int, runtime: Runtime) -> None:
        self.info = wire.describe(bundle)
        self.checksum = bundle.checksum
        try:
            self.method = load_method(bundle, slots, runtime)
            self._time_batch(1)
            rows = min(slots, _WARM_UP_ROWS)
            self.row_cost_s = min(self._time_batch(rows) for _ in range(2)) / rows
            """What one more decision adds to a large batch."""
        except (AateamError, MemoryError):
            raise
        except Exception as error:  # Files that pass their checksums can still disagree with the manifest.
            cause = f"{type(error).__name__}: {' '.join(str(error).split())}"
            raise damaged(bundle.name, f"it does not run ({cause})") from error

    def _time_batch(self, rows: int) -> float:
        spec, slots = self.method.spec, np.arange(rows)
        percepts = Percepts(
            np.zeros((rows, len(spec.features)), np.float32),
            np.ones((rows, len(spec.actions)), np.bool_),
            np.full(rows, NO_ACTION),
            np.full((rows, spec.visible_teammates), NO_ACTION),
        )
        self.method.begin(slots)
        began = time.thread_time()
        decision = self.method.act(slots, percepts)
        self.method.settle()
        elapsed = time.thread_time() - began
        if not np.isfinite(decision.probabilities).all():
            raise ValueError("its probabilities are not finite")
        return elapsed
