"""The client's rules, on real servers. A frozen server stands in for a slow one."""

import asyncio
import math
import signal
import subprocess
import sys
import time
from contextlib import AsyncExitStack, ExitStack, contextmanager

import numpy as np
import pytest
from servers import Server, assert_same, free_address, seen, until, variant

import aateam_client
from aateam_client import AateamError, BadStepError, RefusedError, UnreachableError
from aateam_server.bundle import write_bundle

STATE = [0, 1, 2, 3]
DEADLINE_MS = 300


@pytest.fixture(scope="module")
def server():
    with Server("pursuit", "--max-agents-per-stream=200", "--max-message-bytes=100000") as server:
        yield server


@pytest.fixture(scope="module")
def replica():
    with Server("pursuit") as server:
        yield server


class Awaited:
    """Drives an asyncio connection from a plain test."""

    def __init__(self, runner, connection):
        self._runner, self._connection = runner, connection

    def __getattr__(self, name):
        found = getattr(self._connection, name)
        if name in ("step", "act"):
            return lambda *arguments, **keywords: self._runner.run(found(*arguments, **keywords))
        return found


@pytest.fixture(params=["blocking", "asyncio"])
def connect(request):
    with ExitStack() as stack, asyncio.Runner() as runner:
        entered = AsyncExitStack()

        def connect(address, bundle="", deadline_ms=None, **options):
            options = {"deadline_ms": deadline_ms, "connect_timeout_s": 30} | options
            if request.param == "blocking":
                return stack.enter_context(aateam_client.connect(address, bundle, **options))
            opening = aateam_client.aio.connect(address, bundle, **options)
            return Awaited(runner, runner.run(entered.enter_async_context(opening)))

        yield connect
        runner.run(entered.aclose())


@contextmanager
def frozen(server):
    server.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        server.process.send_signal(signal.SIGCONT)


class Twins:
    """Gives a connection and an undisturbed one the same steps."""

    def __init__(self, connection, undisturbed, agents=1):
        self.both, self._agents, self._step = (connection, undisturbed), np.arange(agents), 0

    def step(self):
        """Return whether the server answered. If it did, the answer is the undisturbed one."""
        self._step += 1
        percepts = seen(self.both[0].info, [(agent, 0, self._step) for agent in self._agents])
        before = self.both[0].tally.fallbacks
        found, expected = (connection.act(self._agents, percepts) for connection in self.both)
        assert percepts.legal[self._agents, found.action].all()
        if answered := self.both[0].tally.fallbacks == before:
            assert_same(found.probabilities, expected.probabilities)
            assert_same(found.belief, expected.belief)
        return answered

    def play(self, *lengths):
        """Play whole episodes, the last of them until an answer comes."""
        for length in lengths:
            self.begin()
            for _ in range(length):
                self.step()
        until(self.step)

    def begin(self):
        for connection in self.both:
            connection.begin(self._agents)


def test_importing_the_client_loads_nothing_heavy():
    heavy = "{'onnxruntime', 'numba', 'torch', 'pydantic', 'pyarrow', 'scipy', 'aateam_server'}"
    code = f"import sys, aateam_client.play; sys.exit(', '.join({heavy} & set(sys.modules)) or None)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_step_takes_and_answers_names(server, connect):
    agent = connect(server.address, predictions=True)
    answer = agent.step(STATE, ["east", "west"], teammate_actions=["north"])
    assert answer.action in ("east", "west")
    assert (answer.fallback, tuple(answer.belief), len(answer.predictions)) == (False, agent.experts, 1)
    assert sum(answer.probabilities.values()) == pytest.approx(1)
    assert (agent.tally.steps, agent.tally.fallbacks) == (1, 0)


def test_a_server_that_was_never_reachable_is_an_error_even_in_real_time(connect):
    address = free_address()
    with pytest.raises(UnreachableError, match=f"{address}.*aateam serve"):
        connect(address, deadline_ms=80, connect_timeout_s=0.2)


def test_an_unknown_bundle_or_a_blank_address_is_named(server, connect):
    with pytest.raises(RefusedError, match="Name one of: pursuit"):
        connect(server.address, "chess")
    with pytest.raises(AateamError, match="HOST:PORT"):
        connect("")


def test_connecting_passes_over_a_replica_that_is_down(server, connect):
    assert not connect(f"{free_address()}, {server.address}").step(STATE).fallback


@pytest.mark.parametrize(
    ("state", "legal", "cause"),
    [
        ([0, 1], None, "4 numbers"),
        (["a"] * 4, None, "4 numbers"),
        (STATE, [], "No action is legal"),
        (STATE, ["fly"], "no action 'fly'"),
        ([math.nan, 0, 0, 0], None, "self_x is nan"),
    ],
)
def test_a_bad_step_raises_and_the_episode_goes_on(server, connect, state, legal, cause):
    agent = connect(server.address)
    agent.step(STATE)
    with pytest.raises(BadStepError, match=cause):
        agent.step(state, legal)
    assert not agent.step(STATE).fallback


def test_a_bad_row_falls_back_alone_and_is_counted(server, connect):
    agents = connect(server.address, agents=3)
    percepts = seen(agents.info, [(agent, 0, 0) for agent in range(3)])
    percepts.state[1, 0] = math.inf
    decision = agents.act(np.arange(3), percepts)
    assert percepts.legal[range(3), decision.action].all()
    assert_same(decision.probabilities.sum(axis=1), [1, 0, 1])
    assert (agents.tally.errors, agents.tally.fallbacks) == (1, 1)


@pytest.mark.parametrize(("agents", "cause"), [(201, "at most 200 agents"), (5000, "larger than max")])
@pytest.mark.parametrize("deadline_ms", [None, 30_000])
def test_agents_past_a_limit_are_refused_rather_than_left_to_fall_back(
    server, connect, agents, cause, deadline_ms
):
    many = connect(server.address, agents=agents, deadline_ms=deadline_ms)
    with pytest.raises(RefusedError, match=cause):
        many.act(np.arange(agents), seen(many.info, [(0, 0, 0)]).take(np.zeros(agents, int)))


def test_at_the_deadline_the_last_action_goes_on_if_it_is_still_legal(server, connect):
    agent = connect(server.address, deadline_ms=DEADLINE_MS)
    until(lambda: not agent.step(STATE, ["west"]).fallback)
    before = agent.tally.fallbacks
    with frozen(server):
        began_s = time.monotonic()
        answers = agent.step(STATE), agent.step(STATE, ["south", "east"])
        assert time.monotonic() - began_s >= 2 * DEADLINE_MS / 1e3
    assert [(answer.action, answer.fallback) for answer in answers] == [("west", True), ("south", True)]
    report = agent.tally.report()
    assert report["fallbacks"] == report["deadline_misses"] == before + 2


def test_a_late_reply_is_dropped_but_its_step_counts(server, replica, connect):
    twins = Twins(connect(server.address, deadline_ms=DEADLINE_MS), connect(replica.address))
    twins.play(5)
    with frozen(server):
        assert not twins.step()
    until(twins.step)


def test_with_no_deadline_a_step_waits_and_never_falls_back(server, connect):
    agent = connect(server.address, answer_timeout_s=0.3)
    with frozen(server), pytest.raises(UnreachableError, match=server.address):
        agent.step(STATE)
    assert agent.tally.fallbacks == 0


def test_after_two_silent_steps_the_agents_resume_on_another_replica(server, replica, connect):
    moving = connect([server.address, replica.address], agents=3, deadline_ms=DEADLINE_MS)
    twins = Twins(moving, connect(replica.address, agents=3), agents=3)
    twins.play(9, 9, 4)
    if moving.tally.resumes:
        pytest.skip("the machine is so busy that the agents have moved already")
    with frozen(server):
        assert [twins.step(), twins.step()] == [False, False]
        until(twins.step)
        assert moving.tally.resumes >= 1


def test_with_no_deadline_a_frozen_replica_is_given_up_too(server, replica, connect):
    twins = Twins(connect([server.address, replica.address], answer_timeout_s=4), connect(replica.address))
    twins.play(9, 4)
    with frozen(server):
        assert twins.step()


@pytest.mark.parametrize("limit", ["--agent-idle-s", "--stream-idle-s"])
def test_idling_loses_no_belief_within_an_episode_or_between_two(replica, limit):
    with (
        Server("pursuit", limit, 0.2) as forgetful,
        aateam_client.connect(forgetful.address, deadline_ms=None) as idle,
        aateam_client.connect(replica.address, deadline_ms=None) as undisturbed,
    ):
        twins = Twins(idle, undisturbed)
        for between_episodes in (False, True):
            twins.play(9, 9)
            until(lambda: forgetful.metric("aateam_agents") == 0)
            if between_episodes:
                twins.begin()
            assert twins.step()


def test_a_replica_with_another_version_keeps_the_belief_even_as_an_episode_begins(replica, tmp_path):
    write_bundle(variant("pursuit", training={"note": "the same but for its checksum"}), tmp_path / "pursuit")
    with (
        Server(tmp_path / "pursuit") as doomed,
        aateam_client.connect([doomed.address, replica.address], deadline_ms=None) as moving,
        aateam_client.connect(replica.address, deadline_ms=None) as undisturbed,
    ):
        twins = Twins(moving, undisturbed)
        twins.play(9, 9)
        twins.begin()
        doomed.kill()
        assert twins.step()
        assert moving.info.checksum == undisturbed.info.checksum


@pytest.mark.parametrize("erase", ["forget", "release"])
def test_a_forgotten_belief_stays_forgotten_after_a_resume(server, replica, connect, erase):
    agent = connect([server.address, replica.address], answer_timeout_s=4)
    for _ in range(9):
        learnt = agent.step(STATE, teammate_actions=["north"]).belief
    assert max(learnt.values()) > 0.26
    with frozen(server):
        getattr(agent, erase)()
        assert_same(list(agent.step(STATE).belief.values()), 0.25)


def test_a_long_replay_is_spread_over_steps_and_ends_in_the_same_state(replica):
    with (
        Server("pursuit") as doomed,
        aateam_client.connect(
            [doomed.address, replica.address], agents=100, deadline_ms=DEADLINE_MS
        ) as moving,
        aateam_client.connect(replica.address, agents=100, deadline_ms=None) as undisturbed,
    ):
        twins = Twins(moving, undisturbed, agents=100)
        twins.play(5, 40)
        doomed.kill()
        until(twins.step)
        assert moving.tally.resumes >= 1
