"""Sets the measurements beside their targets, as Markdown. A row that was not measured is left out."""

from contextlib import suppress

PAPER_SERVERS = {
    "own": "aateam",
    "triton_own": "Triton, our graphs",
    "triton_plain": "Triton, plain export",
    "pytorch": "PyTorch and gRPC",
}
SHAPES = {
    "shared": "`hfo`, 100 streams",
    "each": "`hfo`, a stream each",
    "paper": "Paper size, a stream each",
}
_LIMITED = " (the generator's limit)"


def markdown(found: dict) -> str:
    tables = (
        _table("Measure | aateam | Peer | Ratio | Target | Met", _targets(found)),
        _table("Paper size on | p50, one agent | Capacity", _peers(found)),
        _table(
            "Overload | Arrival | Offered | Admitted | Their p99 | Their misses | Refusal p99",
            _overload(found),
        ),
        _table("Measure | Result | Target", _others(found)),
    )
    return "\n".join([f"Measured on {found['hardware']}.\n", *filter(None, tables)])


def curves(found: dict) -> dict:
    lines = {
        f"Paper size: {PAPER_SERVERS[key]}": each["capacity"] for key, each in found.get("paper", {}).items()
    }
    lines |= {SHAPES[key].replace("`", ""): each for key, each in found.get("hfo_capacity", {}).items()}
    return {name: capacity["trials"] for name, capacity in lines.items()}


def _table(header, rows):
    lines = [f"| {' | '.join(map(str, row))} |\n" for row in rows]
    return "".join([f"| {header} |\n", "|---" * (header.count("|") + 1) + "|\n", *lines]) if lines else ""


def _p50(report):
    return report["latency_ms"]["p50"]


def _agents(capacity):
    return f"{capacity['agents']:,}" + _LIMITED * capacity["generator_limited"]


def _met(condition):
    return "yes" if condition else "**no**"


def _targets(found):
    for key, times_faster, times_more in (("triton_plain", 4, 4), ("triton_own", 2, 2)):
        with suppress(KeyError):
            own, peer, name = found["paper"]["own"], found["paper"][key], PAPER_SERVERS[key]
            ratio = _p50(peer["lone"]) / _p50(own["lone"])
            cells = (
                f"{_p50(own['lone']):.2f} ms",
                f"{name}: {_p50(peer['lone']):.2f} ms",
                f"{ratio:.1f}x lower",
            )
            yield "Paper size: p50, one agent", *cells, f"{times_faster}x", _met(ratio >= times_faster)
            ratio = own["capacity"]["agents"] / max(peer["capacity"]["agents"], 1)
            cells = _agents(own["capacity"]), f"{name}: {_agents(peer['capacity'])}", f"{ratio:.1f}x"
            yield "Paper size: capacity", *cells, f"{times_more}x", _met(ratio >= times_more)
    with suppress(KeyError):
        own, echo = (_p50(found["hfo"]["lone"][key]) for key in ("own", "echo"))
        cells = f"{own:.2f} ms", f"Echo: {echo:.2f} ms", f"{own / echo:.1f}x higher"
        yield "`hfo`: p50, one agent", *cells, "within 3x", _met(own <= 3 * echo)
        own, echo = (found["hfo"]["flat_out"][key]["per_s"] for key in ("own", "echo"))
        cells = f"{own:,.0f}", f"Echo: {echo:,.0f}", f"{own / echo:.2f}"
        yield "`hfo`: decisions/s, a stream each", *cells, "0.5", _met(own >= echo / 2)
    with suppress(KeyError):
        shared = found["hfo_capacity"]["shared"]
        yield "`hfo`: capacity, 100 streams", _agents(shared), "", "", "5,000", _met(shared["agents"] >= 5000)
    with suppress(KeyError):
        (few, small), (many, large) = found["scaling"].items()
        for key, name, unit in (("step_us", "time a step", "µs"), ("agent_kb", "memory an agent", "kB")):
            cells = f"{large[key]:.0f} {unit}", f"{few} agents: {small[key]:.0f} {unit}"
            ratio = large[key] / small[key]
            yield f"`hfo`: {name}, {many} agents", *cells, f"{ratio:.2f}", "no rise", _met(ratio <= 1.1)


def _peers(found):
    for key, each in found.get("paper", {}).items():
        yield PAPER_SERVERS[key], f"{_p50(each['lone']):.2f} ms", _agents(each["capacity"])


def _overload(found):
    for key, arrivals in found.get("overload", {}).items():
        for arrival, report in arrivals.items():
            agents = f"{report['agents']:,}", f"{report['agents'] - report['refused_agents']:,}"
            p99, refusal = (f"{report[part]['p99']:.0f} ms" for part in ("latency_ms", "refusal_ms"))
            misses = f"{report['admitted_miss_rate']:.2%}" + _LIMITED * report["generator_limited"]
            yield SHAPES[key], arrival, *agents, p99, misses, refusal


def _others(found):
    for name, path, form, target in (
        ("`hfo`: capacity, a stream each", "hfo_capacity each agents", "{:,}", ""),
        ("`hfo`: server time a message, a stream each", "hfo flat_out own server_us", "{:.0f} µs", ""),
        ("Echo: server time a message", "hfo flat_out echo server_us", "{:.0f} µs", ""),
        ("Start to ready, all shipped bundles", "startup shipped_s", "{:.2f} s", "2 s"),
        ("Start to ready, paper size", "startup paper_s", "{:.2f} s", "2 s"),
        ("`aateam --help`", "startup help_s", "{:.2f} s", "0.3 s"),
        ("Blocking `step`, back to back", "client blocking_ms", "{:.2f} ms", ""),
        ("asyncio `step`, back to back", "client asyncio_ms", "{:.2f} ms", ""),
        ("`act` for 500 agents in one message", "client message_ms", "{:.1f} ms", ""),
        ("Evaluation, 500 embedded games, in one process", "throughput local_per_s", "{:,.0f} steps/s", ""),
        ("The same through a server", "throughput served_per_s", "{:,.0f} steps/s", ""),
        ("`aateam train smoke` on one core", "throughput smoke_s", "{:.0f} s", ""),
    ):
        with suppress(KeyError):
            value = found
            for key in path.split():
                value = value[key]
            yield name, form.format(value), target
