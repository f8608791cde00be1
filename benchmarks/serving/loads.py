"""The loads that every server is put under. Each step is a decision."""

import asyncio
import time
from contextlib import AsyncExitStack
from dataclasses import dataclass

import uvloop

from aateam_client.endpoint import Endpoint
from aateam_client.loadtest import capacity
from aateam_client.loadtest.dialect import Dialect, Play, Reply
from aateam_client.loadtest.generator import run_load
from aateam_client.loadtest.result import Load, Result
from benchmarks.serving.servers import Server

EACH = 10**6
"""As a number of streams: one for each agent."""
_TURNS = 7


class Echo(Play):
    def read(self, reply, agents):
        return Reply(len(agents))


@dataclass(frozen=True)
class Bench:
    server: Server
    dialect: Dialect

    def offer(self, load: Load) -> Result:
        return uvloop.run(run_load(Endpoint(self.server.address), self.dialect, load))

    def offer_later(self, first: Load, after_s: float, second: Load) -> tuple[Result, Result]:
        """Stop the first load when the second ends. A busy server takes a while to open streams."""

        async def both():
            endpoint = Endpoint(self.server.address)
            playing = asyncio.create_task(run_load(endpoint, self.dialect, first))
            await asyncio.sleep(after_s)
            crowd = await run_load(endpoint, self.dialect, second)
            playing.cancel()
            return await playing, crowd

        return uvloop.run(both())

    def lone_agent(self) -> dict:
        self.offer(Load(1, hz=50, seconds=0.3))
        return self.offer(Load(1, seconds=2)).report()

    def capacity(self, first: int, streams: int) -> dict:
        def trial(agents):
            # Long enough to fill the attention windows. The next trial must not inherit a backlog.
            return self.offer(Load(agents, seconds=7, streams=streams, drain_s=30))

        trials = capacity.search(trial, first, precision=0.07)
        best = capacity.best(trials)
        return {
            "agents": best.load.agents if best else 0,
            "generator_limited": capacity.generator_limited(trials),
            "trials": [each.report() for each in trials],
        }

    def flat_out(self, streams: int = 256, seconds: float = 1.5) -> dict:
        """Closed loop: each agent sends its next step as soon as it has an answer."""
        return uvloop.run(self._flat_out(streams, seconds))

    async def _flat_out(self, streams, seconds):
        async def agent(number, call):
            tick = decisions = 0
            while time.monotonic() < began_s + seconds:
                await call.write(self.dialect.request([number], tick))
                decisions += self.dialect.read(await call.read(), [number]).decisions
                tick += 1
            return decisions

        async with AsyncExitStack() as stack:
            endpoint = Endpoint(self.server.address)
            channels = [await stack.enter_async_context(endpoint.aio_channel()) for _ in range(streams)]
            calls = [await self.dialect.open(channel, ()) for channel in channels]
            began_s, cpu_s = time.monotonic(), self.server.cpu_s()
            decisions = sum(await asyncio.gather(*map(agent, range(streams), calls)))
            elapsed_s, cpu_s = time.monotonic() - began_s, self.server.cpu_s() - cpu_s
        return {"per_s": decisions / elapsed_s, "server_us": 1e6 * cpu_s / decisions}


def lone_agents(benches: dict[str, Bench]) -> dict:
    return _in_turns(benches, Bench.lone_agent, lambda report: report["latency_ms"]["p50"])


def flat_out(benches: dict[str, Bench]) -> dict:
    return _in_turns(benches, Bench.flat_out, lambda report: report["per_s"])


def _in_turns(benches, measure, figure):
    """Return each server's median turn. By taking turns, all meet the machine's fast and slow spells."""
    turns = [{name: measure(bench) for name, bench in benches.items()} for _ in range(_TURNS)]
    return {name: sorted((turn[name] for turn in turns), key=figure)[_TURNS // 2] for name in benches}
