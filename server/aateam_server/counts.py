"""What a server counts as it answers. Plain numbers, which cost nothing until `metrics` reads them."""

from bisect import bisect_left

import numpy as np

from aateam_proto import policy_pb2 as pb
from aateam_server.wire import Results


class Histogram:
    __slots__ = ("bounds", "counts", "total")

    def __init__(self, *bounds: int) -> None:
        self.bounds = bounds
        self.counts = [0] * (len(bounds) + 1)
        self.total = 0

    def add(self, value: int, times: int = 1) -> None:
        self.counts[bisect_left(self.bounds, value)] += times
        self.total += value * times


class Counts:
    """Of one bundle, across its versions."""

    def __init__(self) -> None:
        self.batch_rows = Histogram(1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 4096)
        self.latency_us = Histogram(100, 250, 500, 1000, 2500, 5000, 10_000, 25_000, 50_000, 80_000, 250_000)
        self.decisions = 0
        self.misses = 0
        self.failures = np.zeros(len(pb.Status.keys()), np.int64)
        """By status. The entry for OK is not kept up."""

    def batch(self, results: Results) -> None:
        decided = results.decision.decided
        self.batch_rows.add(len(decided))
        self.decisions += int(np.count_nonzero(decided))
        if results.status is not None:
            self.failures += np.bincount(results.status, minlength=len(self.failures))

    def reply(self, latency_us: int, rows: int, budget_us: int) -> None:
        self.latency_us.add(latency_us, rows)
        if 0 < budget_us < latency_us:
            self.misses += rows
