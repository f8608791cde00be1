"""What `play` and `demo` share: episodes played through a server, and the report of them."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path

import aateam_client
from aateam_cli.output import progress
from aateam_client.endpoint import NO_CREDENTIALS, Credentials
from aateam_client.options import REALTIME_DEADLINE_MS
from aateam_client.paced import Paced
from aateam_client.play import play
from aateam_client.tally import Tally
from aateam_server.bundle import find_bundle
from aateam_server.local import local_server
from aateam_training.scores import Scorecard, success_rate
from aateam_training.simulators import Setting, open_simulator


@dataclass(frozen=True)
class Match:
    setting: Setting
    teammates: Sequence[str]
    """One for each lane."""
    bundle: str
    episodes: int
    seed: int
    server: str | None = None
    record: Path | None = None
    overwrite: bool = False
    credentials: Credentials = NO_CREDENTIALS


@dataclass(frozen=True)
class Result:
    scores: Scorecard
    tally: Tally
    interrupted: bool

    def report(self) -> dict[str, object]:
        return self.scores.report() | self.tally.report() | {"interrupted": self.interrupted}


def play_match(match: Match) -> Result:
    """Play until the episodes are done, or until Ctrl-C, which keeps the finished ones."""
    with ExitStack() as stack:
        simulator = stack.enter_context(closing(open_simulator(match.setting, match.teammates, match.seed)))
        if match.setting.realtime and match.setting.sim != "hfo":
            simulator = Paced(simulator)
        connection = stack.enter_context(
            aateam_client.connect(
                match.server or stack.enter_context(local_server(match.bundle)),
                Path(match.bundle).name if match.server else find_bundle(match.bundle).name,
                agents=len(match.teammates),
                deadline_ms=REALTIME_DEADLINE_MS if match.setting.realtime else None,
                attention=match.record is not None,
                credentials=match.credentials,
            )
        )
        scores = Scorecard(simulator.spec.outcomes, connection.experts)
        keepers = [scores.add]
        if match.record:
            from aateam_core.recording import RecordingWriter

            spec = replace(connection.spec, outcomes=simulator.spec.outcomes)
            writer = RecordingWriter(match.record, spec, connection.experts, match.overwrite)
            keepers.append(stack.enter_context(writer).write)
        show = stack.enter_context(progress())
        try:
            for number, episode in enumerate(play(simulator, connection, match.episodes), 1):
                for keep in keepers:
                    keep(episode)
                show("Episodes", number, match.episodes)
        except KeyboardInterrupt:
            return Result(scores, connection.tally, interrupted=True)
        return Result(scores, connection.tally, interrupted=False)


def describe_rate(outcomes: Mapping[str, int], success: str) -> str:
    return "{:.1f}% (95% interval {:.1f} to {:.1f})".format(*success_rate(outcomes, success))


def describe_service(tally: Tally) -> str:
    latency = tally.latency.summary_ms()
    lines = [
        f"Latency: p50 {latency['p50']:.2f} ms, p99 {latency['p99']:.2f} ms, max {latency['max']:.2f} ms",
        f"Steps: {tally.steps}, with {tally.decisions} decisions, {tally.deadline_misses} deadline misses, "
        f"{tally.fallbacks} fallbacks and {tally.errors} errors",
    ]
    if tally.fallbacks:
        lines.append("The client chose the fallback actions itself, so this score is not the bundle's alone.")
    return "\n".join(lines)
