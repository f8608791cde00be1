"""The generator against a scripted server, whose faults it must not hide."""

import asyncio
import time

import grpc
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aateam_client.endpoint import Endpoint
from aateam_client.loadtest import capacity
from aateam_client.loadtest.dialect import Play
from aateam_client.loadtest.generator import run_load
from aateam_client.loadtest.result import Load, Result
from aateam_client.loadtest.tape import load_tape
from aateam_core.gating import Gate
from aateam_core.half_field import FEATURES, PAPER_ACTIONS
from aateam_core.spec import Spec
from aateam_proto import policy_pb2 as pb

TAPE = load_tape(Spec(FEATURES, PAPER_ACTIONS))
DIALECT = Play("", TAPE, 100)
PATIENT = {"hz": 50, "seconds": 0.2, "deadline_ms": 60_000}


def against(script, load):
    """`script(steps, context)` gives each row's status."""

    async def play(requests, context):
        async for request in requests:
            reply, steps = pb.PlayReply(), pb.PlayRequest.FromString(request).steps
            if steps.agent:
                status = await script(steps, context)
                reply.answers.MergeFrom(
                    pb.Answers(step=steps.step, status=status, decided=np.equal(status, 0).tolist())
                )
                reply.answers.problems.extend([pb.Problem(message="scripted")] * any(status))
            await context.write(reply.SerializeToString())

    async def run():
        server, methods = grpc.aio.server(), {"Play": grpc.stream_stream_rpc_method_handler(play)}
        server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("aateam.v1.Policy", methods)])
        endpoint = Endpoint(f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}")
        await server.start()
        try:
            return await run_load(endpoint, DIALECT, load)
        finally:
            await server.stop(None)

    return asyncio.run(run())


def test_a_stall_counts_against_every_step_that_was_due_during_it():
    async def stall(steps, context):
        await asyncio.sleep(0.6 * (steps.step[0] == 0))
        return [pb.OK]

    result = against(stall, Load(1, **PATIENT))
    assert result.steps == result.decisions == 10
    assert result.latency.summary_ms()["p50"] > 400  # A closed loop would see one slow step.


def test_failed_steps_are_misses():
    async def fail(steps, context):
        return [pb.BAD_STEP * (agent == 1) for agent in steps.agent]

    result = against(fail, Load(4, streams=2, **PATIENT))
    assert (result.steps, result.errors, result.misses, result.problem) == (40, 10, 10, "scripted")


def test_a_lost_stream_misses_all_its_later_steps():
    async def hang_up(steps, context):
        if steps.agent[0] == 0 and steps.step[0] == 3:
            await context.abort(grpc.StatusCode.UNAVAILABLE, "gone")
        return [pb.OK]

    result = against(hang_up, Load(2, **PATIENT))
    assert (result.steps, result.sustained) == (20, False)
    assert result.misses == result.unanswered >= 7


def test_a_silent_server_misses_everything_and_the_run_still_ends():
    async def silence(steps, context):
        await asyncio.Event().wait()

    result = against(silence, Load(3, hz=50, seconds=0.2))
    assert (result.steps, result.unanswered, result.miss_rate) == (30, 30, 1)
    assert result.latency.summary_ms()["p50"] > 100


def test_refused_agents_leave_and_are_counted_apart_from_the_admitted():
    async def refuse(steps, context):
        refusal = pb.EXPIRED if steps.step[0] else pb.OVERLOADED
        return [refusal * (agent > 0) for agent in steps.agent]

    result = against(refuse, Load(4, streams=2, **PATIENT))
    assert (result.refused_agents, result.errors, result.sustained) == (3, 3, False)
    assert (result.miss_rate, result.admitted_miss_rate) == (0.75, 0)


def test_the_generator_says_when_it_fell_behind_itself():
    async def block(steps, context):
        time.sleep(0.08)  # The generator shares this event loop.
        return [pb.OK]

    assert against(block, Load(1, hz=50, seconds=0.2)).generator_limited


@given(st.lists(st.integers(0, 10**6), min_size=1, max_size=4, unique=True))
def test_agents_number_their_steps_by_the_rules_of_the_protocol(agents):
    before = {}
    for tick in range(150):
        steps = pb.PlayRequest.FromString(DIALECT.request(agents, tick)).steps
        assert len(steps.state) == len(agents) * len(FEATURES)
        for agent, episode, step in zip(steps.agent, steps.episode, steps.step, strict=True):
            last_episode, last_step = before.get(agent, (None, None))
            assert step == (last_step + 1 if episode == last_episode else 0)
            before[agent] = episode, step


def test_the_worst_case_opens_the_gate_on_every_step_and_real_play_on_few():
    def decided(tape):
        gate, slot, seen = Gate(0.2, "possession", 1, 18, 4), np.array([0]), tape.percepts
        gate.begin(slot)
        return np.mean([gate.step(slot, seen.state[[r]], seen.legal[[r]])[0] for r in range(len(tape.step))])

    assert 0 < decided(TAPE) < 0.2
    assert decided(TAPE.worst_case()) == 1


@given(st.integers(0, 50_000), st.integers(1, 1000))
def test_the_search_ends_just_below_the_capacity(most, first):
    trials = capacity.search(lambda n: Result(Load(n), steps=100, in_time=100 * (n <= most)), first)
    best = capacity.best(trials)
    assert (best.load.agents if best else 0) == pytest.approx(most, rel=0.05)
    assert len(trials) < 25
