"""The load that a test offers, and what came of it."""

from dataclasses import dataclass, field

from aateam_client.tally import Latencies

_MOST_DEFAULT_STREAMS = 100


@dataclass(frozen=True)
class Load:
    agents: int
    hz: float = 10.0
    seconds: float = 10.0
    streams: int | None = None
    """The agents are shared among them, and those of one stream step together."""
    deadline_ms: float = 100.0
    ramp_s: float = 0.0
    """The streams join one by one over this time, which comes before `seconds`."""
    seed: int = 0
    drain_s: float = 1.0
    """How long past the last deadline a reply is still waited for."""

    @property
    def stream_count(self) -> int:
        return min(self.agents, self.streams or _MOST_DEFAULT_STREAMS)


@dataclass
class Result:
    load: Load
    steps: int = 0
    """All that were due, those of refused agents too."""
    in_time: int = 0
    decisions: int = 0
    errors: int = 0
    """Steps that were answered without an action."""
    unanswered: int = 0
    refused_agents: int = 0
    refused_steps: int = 0
    """A refused agent leaves, and misses all its steps."""
    problem: str = ""
    """The first that the server reported."""
    elapsed_s: float = 0.0
    cpu_s: float = 0.0
    interrupted: bool = False
    latency: Latencies = field(default_factory=Latencies)
    """From when a step was due, for the agents that were let in. The next four are its parts."""
    lag: Latencies = field(default_factory=Latencies)
    network: Latencies = field(default_factory=Latencies)
    queue: Latencies = field(default_factory=Latencies)
    compute: Latencies = field(default_factory=Latencies)
    refusal: Latencies = field(default_factory=Latencies)
    stalls: Latencies = field(default_factory=Latencies)
    """How late the generator's own timer ran. Unlike `lag`, a server cannot add to it."""

    @property
    def misses(self) -> int:
        return self.steps - self.in_time

    @property
    def miss_rate(self) -> float:
        return self.misses / max(self.steps, 1)

    @property
    def admitted_miss_rate(self) -> float:
        return (self.misses - self.refused_steps) / max(self.steps - self.refused_steps, 1)

    @property
    def generator_limited(self) -> bool:
        return self.stalls.summary_ms()["p99"] > self.load.deadline_ms / 4

    @property
    def sustained(self) -> bool:
        """Whether every agent was let in, and 99% of steps were answered in time."""
        return self.miss_rate <= 0.01 and not self.refused_agents

    def report(self) -> dict[str, object]:
        load = self.load
        parts = "latency", "lag", "network", "queue", "compute", "refusal"
        return {
            "agents": load.agents,
            "streams": load.stream_count,
            "hz": load.hz,
            "seconds": load.seconds,
            "deadline_ms": load.deadline_ms,
            "steps": self.steps,
            "decisions": self.decisions,
            "decisions_per_s": self.decisions / max(self.elapsed_s, 1e-9),
            "deadline_misses": self.misses,
            "fallbacks": self.misses - self.refused_steps,  # What a real-time client would have done.
            "errors": self.errors,
            "unanswered": self.unanswered,
            "miss_rate": self.miss_rate,
            "refused_agents": self.refused_agents,
            "admitted_miss_rate": self.admitted_miss_rate,
            "problem": self.problem,
            **{f"{part}_ms": getattr(self, part).summary_ms() for part in parts},
            "generator_cpu": self.cpu_s / max(self.elapsed_s, 1e-9),
            "generator_limited": self.generator_limited,
            "interrupted": self.interrupted,
        }
