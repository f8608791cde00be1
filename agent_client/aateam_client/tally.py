"""What a client counts as it plays."""

from dataclasses import dataclass, field

from hdrh.histogram import HdrHistogram

_LONGEST_US = 3_600_000_000


class Latencies:
    def __init__(self) -> None:
        self._histogram = HdrHistogram(1, _LONGEST_US, 3)

    def add(self, seconds: float, count: int = 1) -> None:
        self._histogram.record_value(min(max(round(seconds * 1e6), 1), _LONGEST_US), count)

    def summary_ms(self) -> dict[str, float]:
        percentiles = {"p50": 50, "p99": 99, "p99.9": 99.9, "max": 100}
        return {name: self._histogram.get_value_at_percentile(at) / 1e3 for name, at in percentiles.items()}


@dataclass
class Tally:
    steps: int = 0
    decisions: int = 0
    """Steps that ran the policy."""
    deadline_misses: int = 0
    """Steps with no answer in time."""
    fallbacks: int = 0
    """Steps whose action the client chose itself."""
    errors: int = 0
    """Steps that the server answered with a status other than OK."""
    resumes: int = 0
    """Times that agents were rebuilt on a server."""
    latency: Latencies = field(default_factory=Latencies)

    def report(self) -> dict[str, object]:
        counts = {name: value for name, value in vars(self).items() if isinstance(value, int)}
        return {**counts, "latency_ms": self.latency.summary_ms()}
