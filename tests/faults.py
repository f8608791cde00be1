"""Agents that play the `hfo` bundle through a fault, checked against an unbroken run."""

import asyncio
import gc
import os
import shutil
import socket
import subprocess
import time
from contextlib import AsyncExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import uvloop
from servers import Server, free_address, until

from aateam_client import aio
from aateam_core.policy import Percepts
from aateam_server.bundle import read_bundle
from aateam_server.methods import load_method

HAPROXY = shutil.which("haproxy", path=f"{os.environ['PATH']}:/usr/sbin")
needs_haproxy = pytest.mark.skipif(not HAPROXY, reason="HAProxy is not installed")


@contextmanager
def replicas_behind_proxy():
    """Yield the address of HAProxy, which runs the shipped configuration, and its two replicas."""
    with Server("hfo") as first, Server("hfo") as second:
        settings = {"PROXY_LISTEN": (address := free_address())}
        for number, replica in enumerate((first, second), 1):
            settings[f"REPLICA_{number}"] = replica.address
            settings[f"REPLICA_{number}_METRICS_PORT"] = replica.serving["metrics"].split(":")[1]
        command = [HAPROXY, "-db", "-f", Path(__file__).parents[1] / "deploy/haproxy.cfg"]
        with subprocess.Popen(command, env=settings, stdout=subprocess.DEVNULL) as proxy:
            try:
                until(lambda: proxy.poll() is not None or _accepts(address))
                assert proxy.poll() is None
                yield address, first, second
            finally:
                proxy.kill()


def busiest(replicas):
    return max(replicas, key=lambda replica: replica.metric("aateam_streams"))


def _accepts(address):
    with socket.socket() as trial:
        return trial.connect_ex(("127.0.0.1", int(address.split(":")[1]))) == 0


class Script:
    """What every agent sees at every tick, and what an unbroken run answers."""

    def __init__(self, agents, ticks, episode_steps):
        method, random = load_method(read_bundle("hfo"), agents), np.random.default_rng(0)
        features, actions, everyone = len(method.spec.features), len(method.spec.actions), np.arange(agents)
        self.begins = random.random((ticks, agents)) < 1 / episode_steps
        self.percepts, self.expected = [], []
        for tick, begins in enumerate(self.begins):
            state = random.uniform(-1, 1, (agents, features)).astype(np.float32)
            taken, unseen = random.integers(0, actions, agents), np.zeros((agents, 0), np.int64)
            self.percepts.append(Percepts(state, np.ones((agents, actions), bool), taken, unseen))
            method.begin(everyone[begins | (tick == 0)])
            decision = method.act(everyone, self.percepts[-1])
            self.expected.append(np.hstack([decision.probabilities, decision.belief]))


@dataclass
class Outcome:
    fallbacks: np.ndarray  # [ticks, agents]
    call_s: np.ndarray  # [ticks, agents]
    difference: np.ndarray  # [ticks, agents]: from the unbroken run, where the server answered
    resumes: int = 0


def play_through(address, script, streams, fault, fault_tick, deadline_ms, tick_s=0.0):
    """With `tick_s` the streams keep their own clocks, spread over the tick. Without, they move together."""
    ticks, agents = script.begins.shape
    outcome = Outcome(*(np.zeros((ticks, agents), kind) for kind in (bool, float, float)))
    groups = np.split(np.arange(agents), streams)

    async def step(connection, group, tick):
        own = np.arange(len(group))
        connection.begin(own[script.begins[tick, group]])
        began_s = time.monotonic()
        decision = await connection.act(own, script.percepts[tick].take(group))
        outcome.call_s[tick, group] = time.monotonic() - began_s
        outcome.fallbacks[tick, group] = fell_back = ~decision.probabilities.any(axis=1)
        found = np.hstack([decision.probabilities, decision.belief])
        outcome.difference[tick, group] = abs(found - script.expected[tick][group]).max(axis=1) * ~fell_back

    async def keep_time(connection, group, first_s):
        for tick in range(ticks):
            await asyncio.sleep(first_s + tick * tick_s - time.monotonic())
            await step(connection, group, tick)

    async def main():
        options = {"agents": agents // streams, "deadline_ms": deadline_ms, "connect_timeout_s": 60}
        async with AsyncExitStack() as stack:
            opened = [await stack.enter_async_context(aio.connect(address, "hfo", **options)) for _ in groups]
            pairs = list(zip(opened, groups, strict=True))
            if tick_s:
                asyncio.get_running_loop().call_later(fault_tick * tick_s, fault)
                firsts_s = time.monotonic() + np.arange(streams) * tick_s / streams
                await asyncio.gather(*map(keep_time, opened, groups, firsts_s))
            for tick in range(0 if tick_s else ticks):
                if tick == fault_tick:
                    fault()
                await asyncio.gather(*(step(*pair, tick) for pair in pairs))
            outcome.resumes = sum(connection.tally.resumes for connection in opened)

    gc.freeze()  # A full collection of pytest's objects would cost a deadline.
    uvloop.run(main())
    gc.unfreeze()
    return outcome
