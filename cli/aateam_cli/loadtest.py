"""Runs the trials of `aateam loadtest`, and words what they found."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import uvloop

from aateam_cli.output import print_table, progress
from aateam_client.endpoint import Credentials, Endpoint
from aateam_client.loadtest import capacity
from aateam_client.loadtest.dialect import Play, describe
from aateam_client.loadtest.generator import run_load
from aateam_client.loadtest.result import Load, Result
from aateam_client.loadtest.tape import load_tape
from aateam_client.session import spec_of
from aateam_core.errors import AateamError


@dataclass(frozen=True)
class Plan:
    server: str | None
    credentials: Credentials
    bundle: str | None
    load: Load
    states: Path | None
    worst_case: bool
    find_capacity: bool
    sweep: bool
    """Try a few lighter loads first, for a plot."""


@dataclass(frozen=True)
class Findings:
    plan: Plan
    bundle: str
    states: str
    trials: list[Result]

    @property
    def main(self) -> Result:
        return (self.plan.find_capacity and capacity.best(self.trials)) or self.trials[-1]

    @property
    def capacity(self) -> int:
        return best.load.agents if (best := capacity.best(self.trials)) else 0

    @property
    def generator_limited(self) -> bool:
        searched = self.plan.find_capacity
        return capacity.generator_limited(self.trials) if searched else self.main.generator_limited

    def report(self) -> dict[str, object]:
        report = {"bundle": self.bundle, "states": self.states, "worst_case": self.plan.worst_case}
        report |= self.main.report() | {"generator_limited": self.generator_limited}
        if self.plan.find_capacity:
            report["capacity"] = self.capacity
        if self.plan.find_capacity or self.plan.sweep:
            report["trials"] = [trial.report() for trial in self.trials]
        return report


@dataclass(frozen=True)
class Thresholds:
    p99_ms: float | None
    miss_rate: float | None
    capacity: int | None

    def breaches(self, findings: Findings) -> list[str]:
        result, breaches = findings.main, []
        p99_ms = result.latency.summary_ms()["p99"]
        if self.p99_ms is not None and p99_ms > self.p99_ms:
            breaches.append(f"p99 is {p99_ms:g} ms, above {self.p99_ms:g}.")
        elif (
            self.p99_ms is not None
            and result.errors + result.unanswered + result.refused_steps > result.steps / 100
        ):
            breaches.append("p99 is unbounded: over 1% of the steps got no action.")
        if self.miss_rate is not None and result.miss_rate > self.miss_rate:
            breaches.append(f"The miss rate is {result.miss_rate:.4g}, above {self.miss_rate:g}.")
        if self.capacity is not None and findings.capacity < self.capacity:
            breaches.append(f"The capacity is {findings.capacity} agents, below {self.capacity}.")
        return breaches


def check_plot(path: Path, overwrite: bool) -> None:
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise AateamError(f"Cannot tell the format of {path}. End its name in .png, .svg or .pdf.")
    if not path.parent.is_dir():
        raise AateamError(f"There is no folder {path.parent}. Make it, or choose another file.")
    if path.exists() and not overwrite:
        raise AateamError(f"{path} exists. Choose another file, or pass --overwrite.")


def run_plan(plan: Plan) -> Findings:
    with ExitStack() as stack:
        endpoint = Endpoint(plan.server or _own_server(plan.bundle or "hfo", stack), plan.credentials)
        info = describe(endpoint, plan.bundle if plan.server else None)
        tape = load_tape(spec_of(info), plan.states, plan.load.seed)
        tape = tape.worst_case() if plan.worst_case else tape
        dialect = Play(info.name, tape, plan.load.deadline_ms, plan.load.seed)
        show = stack.enter_context(progress())

        def trial(agents: int) -> Result:
            load = replace(plan.load, agents=agents)
            label, total_s = f"{agents} agents, seconds", max(round(load.ramp_s + load.seconds), 1)
            return uvloop.run(
                run_load(endpoint, dialect, load, lambda at_s: show(label, min(int(at_s), total_s), total_s))
            )

        return Findings(plan, info.name, tape.source, _trials(plan, trial))


def print_findings(findings: Findings) -> None:
    result, load = findings.main, findings.main.load
    if len(findings.trials) > 1:
        rows = [
            (t.load.agents, f"{t.latency.summary_ms()['p99']:.2f}", f"{t.miss_rate:.2%}", t.refused_agents)
            for t in findings.trials
        ]
        print_table(["Agents", "p99 (ms)", "Misses", "Refused"], rows)
    if findings.plan.find_capacity:
        print(f"Capacity: {findings.capacity} agents")
    print(
        f"{load.agents} agents on {load.stream_count} streams at {load.hz:g} Hz, "
        f"with bundle {findings.bundle} and {findings.states} states"
    )
    print(
        f"Steps: {result.steps}, with {result.decisions} decisions, {result.errors} errors and "
        f"{result.misses} misses of the {load.deadline_ms:g} ms deadline ({result.miss_rate:.2%})"
    )
    if result.refused_agents:
        print(f"Refused: {result.refused_agents} agents. The others missed {result.admitted_miss_rate:.2%}.")
    parts = {"latency": result.latency, "  generator's lag": result.lag, "  network": result.network}
    parts |= {"  queue": result.queue, "  compute": result.compute}
    print_table(
        ["ms", *result.latency.summary_ms()],
        [(name, *(f"{ms:.2f}" for ms in part.summary_ms().values())) for name, part in parts.items()],
    )
    if result.problem:
        print("First problem:", result.problem)
    if findings.generator_limited:
        print(
            "The generator fell behind, so the server may do better. Give it a free core, or fewer --streams."
        )


def _own_server(bundle: str, stack: ExitStack) -> str:
    from aateam_server.local import local_server

    return stack.enter_context(local_server(bundle))


def _trials(plan: Plan, trial: Callable[[int], Result]) -> list[Result]:
    if plan.find_capacity:
        return capacity.search(trial, plan.load.agents)
    shares = (8, 4, 2, 1) if plan.sweep else (1,)
    trials = []
    for agents in sorted({max(plan.load.agents // share, 1) for share in shares}):
        trials.append(trial(agents))
        if trials[-1].interrupted:
            break
    return trials
