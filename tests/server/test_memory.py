"""A server's memory does not grow with the work that it has done."""

import asyncio

import pytest
from servers import Server, until

from aateam_client.endpoint import Endpoint
from aateam_client.loadtest.dialect import Play, describe
from aateam_client.loadtest.tape import load_tape
from aateam_core.spec import Spec


@pytest.fixture(scope="module")
def server():
    with Server("hfo") as server:
        yield server


def play(server, streams, agents, ticks):
    """Return how many decisions were made. Each stream is then dropped with a step unanswered."""
    endpoint = Endpoint(server.address)
    info = describe(endpoint, "hfo")
    dialect = Play("hfo", load_tape(Spec(tuple(info.features), tuple(info.actions))).worst_case(), 0)

    async def stream(channel):
        call, decisions = await dialect.open(channel, ()), 0
        for tick in range(ticks):
            await call.write(dialect.request(range(agents), tick))
            decisions += dialect.read(await call.read(), range(agents)).decisions
        await call.write(dialect.request(range(agents), ticks))
        call.cancel()
        return decisions

    async def run():
        decisions = 0
        for first in range(0, streams, 100):
            async with endpoint.aio_channel() as channel:
                decisions += sum(
                    await asyncio.gather(*(stream(channel) for _ in range(min(100, streams - first))))
                )
        return decisions

    decisions = asyncio.run(run())
    until(lambda: server.metric("aateam_streams") == 0)
    return decisions


def megabytes(server):
    assert server.metric("aateam_agents") == 0
    return server.metric("process_resident_memory_bytes") / 1e6


def test_a_million_decisions_leave_nothing_behind(server):
    play(server, 1, 500, 150)
    before = megabytes(server)
    assert play(server, 1, 500, 2000) == 1_000_000
    assert megabytes(server) - before < 8  # Eight bytes a decision would show.


def test_ten_thousand_abandoned_streams_leave_nothing_behind(server):
    play(server, 2000, 1, 1)
    before = megabytes(server)
    assert play(server, 10_000, 1, 1) == 10_000
    assert megabytes(server) - before < 8
