"""The measurements, in groups that can be run alone. Each returns plain data."""

import statistics
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from aateam_client.endpoint import Endpoint
from aateam_client.loadtest.dialect import Play, describe
from aateam_client.loadtest.result import Load
from aateam_client.loadtest.tape import load_tape
from aateam_client.session import spec_of
from aateam_core.half_field import FEATURES, PAPER_ACTIONS, SPEC
from aateam_core.spec import Spec
from benchmarks.serving import clients, triton
from benchmarks.serving.loads import EACH, Bench, Echo, flat_out, lone_agents
from benchmarks.serving.servers import AATEAM, aateam, peer

BUDGET_MS = 100


@dataclass
class Workshop:
    scratch: Path
    triton_venv: Path
    found: dict
    """What has been measured so far."""

    @cached_property
    def paper_tape(self):
        return load_tape(Spec(FEATURES, PAPER_ACTIONS)).worst_case()

    @cached_property
    def paper(self) -> Path:
        run_aateam("train", "paper", "--untrained", f"--out={self.scratch / 'paper'}")
        return self.scratch / "paper"

    @cached_property
    def plain(self) -> Path:
        path = self.scratch / "plain.onnx"
        code = f"from {__package__}.plain import export_plain; export_plain({str(path)!r})"
        subprocess.run([sys.executable, "-c", code], check=True)  # Keeps torch out of the generator.
        return path


def run_aateam(*arguments) -> float:
    began_s = time.monotonic()
    subprocess.run([*AATEAM, *arguments], check=True, capture_output=True)
    return time.monotonic() - began_s


@contextmanager
def ours(bundle):
    with aateam(bundle) as server:
        info = describe(Endpoint(server.address), None)
        tape = load_tape(spec_of(info)).worst_case()
        yield Bench(server, Play(info.name, tape, BUDGET_MS))


@contextmanager
def _triton(shop, source):
    with triton.triton(triton.install(shop.triton_venv), source, shop.scratch) as server:
        yield Bench(server, triton.Infer(shop.paper_tape))


def paper(shop):
    """The paper's networks on each server. All are up together, and those that wait are idle."""
    with (
        ours(shop.paper) as own,
        _triton(shop, shop.paper) as triton_own,
        _triton(shop, shop.plain) as triton_plain,
        peer("torch_server") as torch_server,
    ):
        pytorch = Bench(torch_server, Play("", shop.paper_tape, BUDGET_MS))
        benches = {"own": own, "triton_own": triton_own, "triton_plain": triton_plain, "pytorch": pytorch}
        first_loads = {"own": 160, "triton_own": 80, "triton_plain": 32, "pytorch": 5}
        return {
            name: {"lone": lone, "capacity": benches[name].capacity(first_loads[name], EACH)}
            for name, lone in lone_agents(benches).items()
        }


def hfo(shop):
    with ours("hfo") as own, peer("echo") as server:
        benches = {"own": own, "echo": Bench(server, Echo("", load_tape(SPEC).worst_case(), BUDGET_MS))}
        return {"lone": lone_agents(benches), "flat_out": flat_out(benches)}


def hfo_capacity(shop):
    with ours("hfo") as bench:
        return {"shared": bench.capacity(3000, 100), "each": bench.capacity(300, EACH)}


def overload(shop):
    """Three times the measured capacity: in one cycle, gradually, or with a third already playing."""
    capacities = shop.found["hfo_capacity"] | {"paper": shop.found["paper"]["own"]["capacity"]}
    found = {}
    for name, bundle, streams in (("shared", "hfo", 100), ("each", "hfo", EACH), ("paper", shop.paper, EACH)):
        agents, reports = capacities[name]["agents"], found.setdefault(name, {})
        for arrival, ramp_s, seconds in (("at once", 0, 5), ("over 3 s", 3, 3)):
            with ours(bundle) as bench:
                load = Load(3 * agents, seconds=seconds, streams=streams, ramp_s=ramp_s)
                reports[arrival] = bench.offer(load).report()
        with ours(bundle) as bench:
            first = Load(agents, seconds=60, streams=streams, ramp_s=1)
            playing, crowd = bench.offer_later(first, 2, Load(2 * agents, seconds=3, streams=streams))
            reports["a third, then the rest at once"] = playing.report() | {
                "agents": 3 * agents,
                "refused_agents": playing.refused_agents + crowd.refused_agents,
                "refusal_ms": crowd.report()["refusal_ms"],
            }
    return found


def scaling(shop):
    found = {}
    for agents in (300, 3000):
        with ours("hfo") as bench:
            server = bench.server
            cpu_s, memory_kb = server.cpu_s(), server.memory_kb()
            result = bench.offer(Load(agents, seconds=6.5, streams=agents // 100))  # Fills the windows.
            found[agents] = {
                "step_us": 1e6 * (server.cpu_s() - cpu_s) / result.decisions,
                "agent_kb": (server.memory_kb() - memory_kb) / agents,
            }
    return found


def startup(shop):
    def ready_s(*bundles):
        began_s = time.monotonic()
        with aateam(*bundles):
            return time.monotonic() - began_s

    return {
        "help_s": statistics.median(run_aateam("--help") for _ in range(5)),
        "shipped_s": statistics.median(ready_s() for _ in range(3)),
        "paper_s": statistics.median(ready_s(shop.paper) for _ in range(3)),
    }


def client(shop):
    with aateam("hfo") as server:
        return clients.round_trips(server.address)


def throughput(shop):
    with aateam("embedded") as server:
        found = clients.evaluation(server.address)
    return found | {"smoke_s": run_aateam("train", "smoke", "--workers=1", f"--out={shop.scratch / 'smoke'}")}


GROUPS = {
    group.__name__: group
    for group in (paper, hfo, hfo_capacity, overload, scaling, startup, client, throughput)
}
