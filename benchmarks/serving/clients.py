"""Times the client library, and whole games through it."""

import asyncio
import time
from contextlib import closing

import numpy as np

import aateam_client
from aateam_client.loadtest.tape import load_tape
from aateam_client.play import play
from aateam_server.bundle import read_bundle
from aateam_server.methods import load_method
from aateam_training.simulators import Setting, default_teammate, open_simulator

LANES = 500


def round_trips(address: str) -> dict:
    """Return the median time of a call, with one call after another."""
    with aateam_client.connect(address, agents=LANES, deadline_ms=None) as connection:
        percepts = load_tape(connection.spec).percepts
        states, agents, rows = percepts.state[:1500], np.arange(LANES), percepts.take(np.arange(LANES))
        blocking = _median_ms([_timed(connection.step, state) for state in states])
        message = _median_ms([_timed(connection.act, agents, rows) for _ in range(100)])
    return {
        "blocking_ms": blocking,
        "asyncio_ms": asyncio.run(_awaited(address, states)),
        "message_ms": message,
    }


async def _awaited(address, states):
    times = []
    async with aateam_client.aio.connect(address, deadline_ms=None) as connection:
        for state in states:
            began_s = time.perf_counter()
            await connection.step(state)
            times.append(time.perf_counter() - began_s)
    return _median_ms(times)


def evaluation(address: str) -> dict:
    """Return the steps a second of embedded games, with the policy in this process and through a server."""
    local = load_method(read_bundle("embedded"), LANES)
    _steps_per_s(local, 1)  # Compiles the simulator.
    with aateam_client.connect(address, agents=LANES, deadline_ms=None) as served:
        return {
            "local_per_s": _steps_per_s(local, 4 * LANES),
            "served_per_s": _steps_per_s(served, 4 * LANES),
        }


def _steps_per_s(policy, episodes):
    with closing(open_simulator(Setting(), [default_teammate(Setting())] * LANES, 0)) as simulator:
        began_s = time.perf_counter()
        return sum(map(len, play(simulator, policy, episodes))) / (time.perf_counter() - began_s)


def _timed(call, *arguments):
    began_s = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - began_s


def _median_ms(times):
    return 1e3 * float(np.median(times))
