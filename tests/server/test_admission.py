"""Overload on a simulated clock: the real scheduler and bundle, with batches that take a stated time."""

import asyncio
import heapq
from collections import deque
from concurrent.futures import Future
from dataclasses import dataclass, field

import numpy as np
import pytest

from aateam_proto import policy_pb2 as pb
from aateam_server.admission import Admission
from aateam_server.bundle import read_bundle
from aateam_server.door import Door
from aateam_server.engine import Runtime
from aateam_server.limits import Limits
from aateam_server.roster import Request, Roster
from aateam_server.scheduler import Scheduler
from aateam_server.transport import PolicyService
from aateam_server.version import Cost, Version

BATCH_S, DECISION_S, MESSAGE_S = 0.004, 0.0008, 0.0002
LIMITS = Limits(agents=1000)


@dataclass(eq=False)
class Client:
    agents: list
    begins_s: float
    period_s: float = 0.1
    budget_us: int = 100_000
    resumes: bool = False
    tick: int = 0
    due: deque = field(default_factory=deque)
    delays: list = field(default_factory=list)
    refused: int = 0
    waiting: bool = False


class World:
    def __init__(self, slowness=1.0, decided=1.0):
        """`slowness` is how much longer work takes than the warm-up said. `decided` is the gate's share."""
        self.now_s = self.cpu_s = 0.0
        self.slowness = slowness
        version = Version(read_bundle("hfo"), LIMITS.agents, Runtime())
        version.cost = Cost(BATCH_S, DECISION_S, 32)
        self.roster = Roster(version, LIMITS)
        self.scheduler = Scheduler(lambda: self.now_s, Admission(0, lambda: self.cpu_s, MESSAGE_S))
        self._events, self._streams = [], {}
        act, rng = version.method.act, np.random.default_rng(0)

        def timed_act(slots, percepts):
            decision = act(slots, percepts)
            decision.decided = rng.random(len(slots)) < decided
            self._work(decision.decided.any() * BATCH_S + self.slowness * DECISION_S * decision.decided.sum())
            return decision

        version.method.act = timed_act

    def join(self, streams, agents=1, over_s=0.1, **options):
        clients = [
            Client([*range(agents)], self.now_s + over_s * n / streams, **options) for n in range(streams)
        ]
        for client in clients:
            self._streams[client] = self.roster.open(pb.Open())
            heapq.heappush(self._events, (client.begins_s, id(client), client))
        return clients

    def leave(self, clients):
        for client in clients:
            self.roster.release(self._streams[client], client.agents)
            client.agents = []

    def run(self, seconds):
        until_s = self.now_s + seconds
        while self.now_s < until_s or self.scheduler:
            while self._events and self._events[0][0] <= min(self.now_s, until_s):
                due_s, _, client = heapq.heappop(self._events)
                if client.agents:
                    client.due.append(due_s)
                    heapq.heappush(self._events, (due_s + client.period_s, id(client), client))
                    self._send(client)
            if self.scheduler:
                self.scheduler.run_batch()
                self.scheduler.settle()
            else:
                self.now_s = min(self._events[0][0], until_s) if self._events else until_s

    def _work(self, seconds):
        self.now_s += seconds
        self.cpu_s += seconds

    def _send(self, client):
        if client.waiting or not client.due or not (rows := len(client.agents)):
            return
        steps = pb.Steps(agent=client.agents, episode=[0] * rows, step=[client.tick] * rows)
        steps.state[:], steps.budget_us = [0] * 18 * rows, client.budget_us
        if client.resumes and not client.tick:
            steps.resume.extend(pb.Start(agent=agent) for agent in client.agents)
        ticket, client.waiting = Future(), True
        ticket.add_done_callback(lambda done: self._receive(client, done.result().answers))
        request = Request(self._streams[client], steps, rows, self.roster.columns.complete(steps, rows))
        self.scheduler.submit(request, ticket)
        self._work(MESSAGE_S)

    def _receive(self, client, answers):
        assert set(answers.status) <= ({pb.OK} if client.tick else {pb.OK, pb.OVERLOADED})
        client.agents = [agent for agent, bad in zip(answers.agent, answers.status, strict=True) if not bad]
        client.refused += len(answers.agent) - len(client.agents)
        client.delays.append(self.now_s - client.due.popleft())
        client.tick, client.waiting = client.tick + 1, False
        self._send(client)


def admitted(clients):
    return sum(len(client.agents) for client in clients)


def worst_delay_s(clients):
    return max(max(client.delays) for client in clients)


def capacity(per_stream, slowness=1.0, decided=1.0):
    return 0.1 / (decided * (slowness * DECISION_S + BATCH_S / 32) + MESSAGE_S / per_stream)


@pytest.mark.parametrize("per_stream", [1, 10])
@pytest.mark.parametrize("over_s", [0.1, 3])
def test_at_three_times_capacity_most_of_it_is_used_and_the_admitted_are_never_late(per_stream, over_s):
    world, most = World(), capacity(per_stream)
    clients = world.join(round(3 * most / per_stream), per_stream, over_s)
    world.run(over_s + 2)
    assert 0.7 * most < admitted(clients) < 0.9 * most
    assert max(max(client.delays[1:], default=0) for client in clients) < 0.1
    assert worst_delay_s(clients) < 0.1


def test_a_refusal_waits_for_no_batch():
    world = World()
    world.join(12, 10)
    world.run(1)
    world.join(1, 10, resumes=True)
    world.run(0.2)
    steps = pb.Steps(agent=[1, 2], episode=[0, 0], step=[0, 4], state=[0] * 36, budget_us=100_000)
    stream, ticket = world.roster.open(pb.Open(attention=True)), Future()
    world.scheduler.submit(Request(stream, steps, 2, world.roster.columns.complete(steps, 2)), ticket)
    answers = ticket.result(timeout=0).answers
    assert (answers.status, answers.action) == ([pb.OVERLOADED, pb.EXPIRED], [-1, -1])
    assert [len(each) for each in (answers.probabilities, answers.belief, answers.attention)] == [40, 12, 120]
    assert "the server is full" in answers.problems[0].message
    assert stream.turned_away


def test_a_long_refused_message_lets_other_streams_run():
    async def turns_given():
        world = World()
        service = PolicyService({}, world.scheduler, LIMITS, Door(None, LIMITS))
        steps = pb.Steps(agent=[0] * 100, episode=[0] * 100, step=range(1, 101), state=[0] * 1800)
        answering, turns = asyncio.create_task(service._answer(world.roster.open(pb.Open()), steps)), 0
        while not answering.done():
            turns += 1
            await asyncio.sleep(0)
        assert answering.result().answers.status == [pb.EXPIRED] * 100
        return turns

    assert asyncio.run(turns_given()) >= 100


def test_one_stream_may_bring_all_the_agents_that_fit_at_once():
    world = World(slowness=0.5)
    clients = world.join(1, 80)
    world.run(0.5)
    assert admitted(clients) == 80


def test_refused_streams_try_again_in_turns_that_take_little_of_the_servers_time():
    world = World()
    pauses = [world.scheduler.pause_s(1) for _ in range(1000)]
    assert pauses[0] == 0
    assert 1000 * MESSAGE_S / pauses[-1] == pytest.approx(0.05, rel=0.05)
    world.run(5)
    assert world.scheduler.pause_s(1) == 0


def test_a_later_crowd_does_not_delay_those_who_play():
    world = World()
    early = world.join(60)
    world.run(1)
    late = world.join(24, 10)
    world.run(2)
    assert (admitted(early), worst_delay_s(early) < 0.1) == (60, True)
    assert 0 < admitted(late) < 40


@pytest.mark.parametrize("per_stream", [1, 5])
def test_a_server_that_slows_down_keeps_the_deadline_of_those_who_came_first(per_stream):
    world = World()
    early = world.join(45 // per_stream, per_stream)
    world.run(1)
    late = world.join(100 // per_stream, per_stream)
    world.run(1)
    world.slowness = 1.6
    newcomers = world.join(6, over_s=3)[1:]
    world.run(3)
    assert worst_delay_s(early) < 0.1 < worst_delay_s(late)
    assert admitted(newcomers) == 0


@pytest.mark.parametrize("slowness", [0.75, 1.7])
def test_a_wrong_estimate_is_corrected_by_the_time_that_work_takes(slowness):
    world, most = World(slowness), capacity(20, slowness)
    clients = world.join(30, 20 if slowness < 1 else 10, over_s=20)
    world.run(10)
    assert 0.7 * most < admitted([client for client in clients if client.tick]) < most
    assert max(max(client.delays, default=0) for client in clients) < 0.1


def test_gated_steps_and_slow_agents_take_less_room():
    gated, slow = World(decided=0.2), World()
    cheap, rare = gated.join(30, 10), slow.join(30, 10, over_s=10, period_s=0.5)
    gated.run(1)
    slow.run(11)
    assert min(admitted(cheap), admitted(rare)) > 2 * capacity(10)
    assert worst_delay_s(cheap + rare) < 0.1


def test_a_full_server_keeps_room_for_resumes_and_takes_others_once_agents_leave():
    world = World()
    first = world.join(12, 10)
    world.run(1)
    new, resumed = world.join(1, 8), world.join(1, 8, resumes=True)
    world.run(0.5)
    assert (admitted(new) < 8, admitted(resumed)) == (True, 8)
    world.leave(first)
    world.run(0.1)
    second = world.join(6, 10)
    world.run(0.5)
    assert admitted(second) == 60


def test_clients_with_no_budget_are_never_refused_and_take_only_spare_time():
    world = World()
    playing = world.join(70)
    patient = world.join(10, 30, budget_us=0, period_s=0.5)
    world.run(3)
    assert (admitted(playing), admitted(patient)) == (70, 300)
    assert worst_delay_s(playing) < 0.1
    assert min(client.tick for client in patient) >= 6


def test_an_idle_server_tries_a_budget_that_it_cannot_meet():
    world = World(slowness=30)
    world.roster.episodes.current.cost = Cost(0, 30 * DECISION_S, 32)
    clients = world.join(2, budget_us=1000)
    world.run(0.2)
    assert [len(client.agents) for client in clients] == [1, 0]
