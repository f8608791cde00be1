"""The rules of policy.proto, on a real server."""

import math

import grpc
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from servers import Server, Stream, assert_same, numbers, seen, steps, until

from aateam_proto import policy_pb2 as pb
from aateam_proto.policy_pb2_grpc import PolicyStub
from aateam_server.bundle import SHIPPED, read_bundle
from aateam_server.methods import load_method

BUNDLES = ("embedded", "pursuit", "ecommerce")


@pytest.fixture(scope="module")
def server():
    limits = {
        "agents": 30,
        "agents-per-stream": 20,
        "episode-steps": 80,
        "rows": 500,
        "message-bytes": 200_000,
    }
    with Server(*BUNDLES, *(f"--max-{name}={value}" for name, value in limits.items())) as server:
        yield server


@pytest.fixture
def stream(server):
    with Stream(server.address) as stream:
        yield stream


@pytest.fixture
def unbroken(server):
    with Stream(server.address) as stream:
        yield stream


def failure(call):
    with pytest.raises(grpc.RpcError) as raised:
        call()
    return raised.value.code(), raised.value.details()


def memory(answers):
    return np.array([weight for _, weight in sorted(answers.starts[0].memory.items())])


def test_describe_lists_each_bundle_with_its_names(server):
    with grpc.insecure_channel(server.address) as channel:
        described = PolicyStub(channel).Describe(pb.DescribeRequest()).bundles
    for name, info in zip(BUNDLES, described, strict=True):
        bundle = read_bundle(name)
        assert (info.name, info.checksum) == (name, bundle.checksum)
        for field in ("features", "actions", "experts"):
            assert tuple(getattr(info, field)) == getattr(bundle.manifest, field)


def test_the_first_message_must_open_and_no_later_one_may(server, stream):
    with Stream(server.address, None) as unopened:
        assert failure(lambda: unopened.ask(steps=pb.Steps()))[0] == grpc.StatusCode.INVALID_ARGUMENT
    assert "expected steps" in stream.ask(open=pb.Open(bundle="embedded")).refusal
    assert stream.step(0).status == [pb.OK]


@pytest.mark.parametrize("name", ["", "chess", str(SHIPPED / "pursuit"), "../shipped/pursuit"])
def test_a_client_can_name_only_a_loaded_bundle(server, name):
    code, details = failure(lambda: Stream(server.address, name))
    assert code == grpc.StatusCode.NOT_FOUND
    assert ", ".join(BUNDLES) in details


@pytest.mark.parametrize("name", ["embedded", "pursuit"])
def test_served_answers_equal_the_methods_own_across_episodes(server, name):
    method, slot = load_method(read_bundle(name), 1), np.array([0])
    with Stream(server.address, name) as stream:
        for episode, length in enumerate([70, 3, 10]):
            method.begin(slot)
            expected = [method.act(slot, seen(stream.info, [(0, episode, step)])) for step in range(length)]
            answers = stream.episode(length, episode)
            assert_same(numbers(answers), [[*each.probabilities[0], *each.belief[0]] for each in expected])
            assert answers.action == [each.action[0] for each in expected]


def test_a_reply_echoes_its_rows_and_answers_each_with_a_legal_action(stream):
    rows = [(7, 3, 0), (2**32 - 1, 2**32 - 1, 0), (7, 3, 1)]
    answers = stream.steps(*rows)
    assert list(zip(answers.agent, answers.episode, answers.step, strict=True)) == rows
    assert seen(stream.info, rows).legal[range(3), answers.action[:]].all()
    assert answers.compute_us > 0
    assert (answers.status, answers.attention, answers.predictions) == ([pb.OK] * 3, [], [])


def test_attention_and_predictions_come_on_request(server):
    with Stream(server.address, "embedded", attention=True) as stream:
        attention = np.reshape(stream.episode(3).attention, (3, -1))
    assert_same(attention.sum(axis=1), 1)
    assert not attention[0, 1:].any()
    with Stream(server.address, predictions=True) as stream:
        assert len(stream.episode(3).predictions) == 3


def test_empty_columns_mean_all_legal_and_the_action_that_was_answered(server):
    with Stream(server.address, "embedded") as terse, Stream(server.address, "embedded") as full:
        last = [-1]
        for step in range(4):
            expected = full.step(step, legal=[True] * len(full.info.actions), last_action=last, done=[False])
            assert_same(numbers(terse.step(step, legal=[], last_action=[])), numbers(expected))
            last = expected.action


def test_the_latest_step_may_be_repeated_and_changes_nothing(stream, unbroken):
    expected = numbers(unbroken.episode(4))
    stream.episode(3)
    assert_same(numbers(stream.step(2, state=[math.nan] * 4))[0], expected[2])
    assert_same(numbers(stream.step(3))[0], expected[3])


def test_a_late_step_still_applies(stream, unbroken):
    expected = numbers(unbroken.episode(4))
    stream.step(0)
    stream.steps((0, 0, 1), (0, 0, 2), budget_us=1)
    assert_same(numbers(stream.step(3))[0], expected[3])


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"state": [0] * 3}, "expected 4 values in state"),
        ({"state": []}, "expected 4 values in state"),
        ({"legal": [True]}, "expected 5 values in legal"),
        ({"state": [0, math.nan, 0, 0]}, "self_y is nan"),
        ({"state": [0, 0, 0, -math.inf]}, "mate_y is -inf"),
        ({"state": [3e38, 0, 0, 0]}, "self_x is 3e+38"),
        ({"legal": [False] * 5}, "no action is legal"),
        ({"last_action": [5]}, "from -1 to 4"),
        ({"teammate_actions": [-2]}, "from -1 to 4"),
    ],
)
def test_a_bad_step_names_its_cause_and_uses_up_only_its_number(stream, unbroken, columns, cause):
    stream.episode(2)
    bad = stream.step(2, **columns)
    assert (bad.status, bad.action) == ([pb.BAD_STEP], [-1])
    assert cause in bad.problems[0].message
    assert stream.step(2).status == [pb.BAD_STEP]
    without_it = steps(stream.info, [(0, 0, 0), (0, 0, 1), (0, 0, 3)])
    without_it.step[2] = 2
    assert_same(numbers(stream.step(3))[0], numbers(unbroken.ask(steps=without_it).answers)[2])


def test_a_bad_step_fails_alone(stream, unbroken):
    rows = [(agent, 0, 0) for agent in range(3)]
    message = steps(stream.info, rows)
    message.state[4] = math.nan
    answers = stream.ask(steps=message).answers
    assert answers.status == [pb.OK, pb.BAD_STEP, pb.OK]
    assert_same(numbers(answers)[::2], numbers(unbroken.steps(*rows))[::2])


@pytest.mark.parametrize(
    ("row", "status"),
    [
        ((0, 0, 4), pb.GAP),
        ((0, 1, 1), pb.GAP),
        ((0, 0, 1), pb.STALE),
        ((0, 0, 0), pb.STALE),
        ((1, 0, 1), pb.EXPIRED),
    ],
)
def test_a_step_out_of_order_gets_a_status_and_changes_nothing(stream, unbroken, row, status):
    stream.episode(3)
    answers = stream.steps(row)
    assert (answers.status, answers.action) == ([status], [-1])
    assert "Nothing changed" in answers.problems[0].message
    assert_same(numbers(stream.step(3))[0], numbers(unbroken.episode(4))[3])


def test_done_closes_the_episode_and_needs_no_state(stream):
    stream.episode(2)
    for _ in range(2):
        closing = stream.step(2, done=[True], state=[])
        assert (closing.status, closing.action) == ([pb.OK], [-1])
    assert stream.step(3).status == [pb.STALE]
    assert stream.step(0, episode=1).status == [pb.OK]


def test_a_belief_lasts_as_long_as_the_manifest_says(server, stream):
    stream.episode(20)
    assert memory(stream.step(0, episode=1)).max() > 0.26
    with Stream(server.address, "ecommerce") as brief:
        assert max(brief.episode(9, state=[0] * 9, teammate_actions=[0] * 9).belief) > 0.51
        assert_same(memory(brief.step(0, episode=1, state=[0])), 0.5)


def test_forget_evens_the_belief_from_the_next_episode(stream, unbroken):
    stream.episode(20)
    stream.ask(forget=pb.Agents(agent=[0, 99]))
    assert_same(numbers(stream.step(20))[0], numbers(unbroken.episode(21))[20])
    assert_same(memory(stream.episode(20, episode=1)), 0.25)
    assert memory(stream.step(0, episode=2)).max() > 0.26


def test_a_released_agent_leaves_nothing_to_the_next_in_its_slot(stream, unbroken):
    expected = numbers(unbroken.episode(3, agent=1))
    stream.episode(20)
    stream.ask(release=pb.Agents(agent=[0, 0, 99]))
    assert stream.step(20).status == [pb.EXPIRED]
    assert_same(numbers(stream.episode(3, agent=1)), expected)


def test_state_belongs_to_the_stream_and_ends_with_it(server):
    with Stream(server.address) as first, Stream(server.address) as second:
        first.episode(3)
        assert second.step(3).status == [pb.EXPIRED]
    until(lambda: server.metric("aateam_agents") == 0)


def test_a_resume_counts_no_evidence_twice_even_on_the_same_stream(stream, unbroken):
    stream.episode(20)
    played = stream.episode(5, episode=1)
    assert played.starts[0].checksum == stream.info.checksum
    for replica in (unbroken, stream, stream):
        assert_same(numbers(replica.episode(5, episode=1, resume=played.starts)), numbers(played))


def test_a_resume_on_a_version_that_the_server_lacks_is_a_status(stream):
    answers = stream.episode(2, resume=[pb.Start(checksum="0123456789abcdef")])
    assert answers.status == [pb.UNKNOWN_VERSION, pb.EXPIRED]
    assert stream.episode(2, resume=[pb.Start()]).starts[0].checksum == stream.info.checksum


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (pb.Steps(), "at least one row"),
        (pb.Steps(agent=[0, 1], episode=[0], step=[0, 0]), "have 2, 1 and 2"),
        (pb.Steps(agent=[0] * 501, episode=[0] * 501, step=[0] * 501), "at most 500 rows"),
        (
            pb.Steps(agent=[0], episode=[0], step=[0], resume=[pb.Start(memory={"a": math.nan})]),
            "add up to 1",
        ),
        (
            pb.Steps(agent=[0], episode=[0], step=[0], resume=[pb.Start(memory={"a": -1, "b": 2})]),
            "add up to 1",
        ),
    ],
)
def test_an_unreadable_message_is_refused_and_the_stream_goes_on(stream, message, cause):
    stream.step(0)
    assert cause in stream.ask(steps=message).refusal
    assert stream.step(1).status == [pb.OK]


def test_too_large_a_message_ends_only_its_own_stream(stream, unbroken):
    unbroken.step(0)
    code, details = failure(lambda: stream.step(0, state=[0.0] * 60_000))
    assert (code, "200000" in details) == (grpc.StatusCode.RESOURCE_EXHAUSTED, True)
    assert unbroken.step(1).status == [pb.OK]


def test_an_episode_has_a_longest_length(stream):
    answers = stream.episode(81)
    assert answers.status == [pb.OK] * 80 + [pb.OVER_LIMIT]
    assert "at most 80 steps" in answers.problems[0].message
    assert stream.step(0, episode=1).status == [pb.OK]


def test_a_full_stream_refuses_more_agents_and_a_full_server_admits_resumes_first(server, stream, unbroken):
    until(lambda: server.metric("aateam_agents") == 0)
    assert stream.steps(*[(agent, 0, 0) for agent in range(21)]).status == [pb.OK] * 20 + [pb.OVER_LIMIT]
    unbroken.steps(*[(agent, 0, 0) for agent in range(9)])
    assert unbroken.steps((9, 0, 0), (10, 0, 0), resume=[pb.Start(agent=10)]).status == [pb.OVERLOADED, pb.OK]
    assert stream.step(1).status == [pb.OK]


def test_a_stream_that_was_turned_away_gets_in_once_there_is_room(server, stream, unbroken):
    until(lambda: server.metric("aateam_agents") == 0)
    unbroken.steps(*[(agent, 0, 0) for agent in range(20)])
    with Stream(server.address) as filler:
        filler.steps(*[(agent, 0, 0) for agent in range(10)])
        assert [stream.step(step).status for step in (0, 1, 0)] == [
            [pb.OVERLOADED],
            [pb.EXPIRED],
            [pb.OVERLOADED],
        ]
    until(lambda: stream.step(0).status == [pb.OK])
    assert stream.step(1).status == [pb.OK]


MOVES = st.lists(
    st.tuples(
        st.integers(0, 3),
        st.sampled_from(["step"] * 6 + ["repeat", "bad", "gap", "episode", "resume", "send"]),
    ),
    min_size=10,
    max_size=60,
)


class Player:
    """Makes one agent's rows, and keeps its good steps by episode."""

    def __init__(self, agent):
        self.agent, self.episodes, self.start, self.answers = agent, [[]], None, {}

    def row(self, step):
        return self.agent, len(self.episodes) - 1, step

    def rows(self, move):
        """Return the move's rows, each with the status that it must get."""
        played = self.episodes[-1]
        if move == "episode" and played:
            self.episodes.append(played := [])
        if move == "repeat" and played:
            return [(self.row(len(played) - 1), played[-1])]
        if move == "gap" and played:
            return [(self.row(len(played) + 1), pb.GAP)]
        played.append(pb.BAD_STEP if move == "bad" and played else pb.OK)
        return [(self.row(len(played) - 1), played[-1])]


def exchange(stream, players, rows, resume=()):
    message = steps(stream.info, [row for row, _ in rows], resume=resume)
    for index, (_, status) in enumerate(rows):
        if status == pb.BAD_STEP:
            message.state[index * len(stream.info.features)] = math.inf
    answers = stream.ask(steps=message).answers
    assert answers.status == [status for _, status in rows]
    for start in answers.starts:
        players[start.agent].start = start
    for (row, status), answer in zip(rows, numbers(answers), strict=True):
        if status == pb.OK:
            players[row[0]].answers.setdefault(row, []).append(answer)


@pytest.mark.parametrize("name", ["embedded", "pursuit"])
@given(moves=MOVES)
def test_interleavings_repeats_bad_steps_and_resumes_answer_as_a_lone_unbroken_run(server, name, moves):
    players, waiting = [Player(agent) for agent in range(4)], []
    stream = Stream(server.address, name)
    for agent, move in [*moves, (0, "send")]:
        if move not in ("send", "resume"):
            waiting += players[agent].rows(move)
        elif waiting:
            exchange(stream, players, waiting)
            waiting = []
        if move == "resume" and (begun := [player for player in players if player.start]):
            stream.close()
            stream = Stream(server.address, name)
            replay = [(p.row(step), status) for p in begun for step, status in enumerate(p.episodes[-1])]
            exchange(stream, players, replay, [player.start for player in begun])
    stream.close()
    for player in players:
        with Stream(server.address, name) as alone:
            for episode, played in enumerate(player.episodes):
                rows = [
                    (player.agent, episode, step) for step, status in enumerate(played) if status == pb.OK
                ]
                for number, row in enumerate(rows):
                    message = steps(alone.info, [row])
                    message.step[0] = number
                    expected = numbers(alone.ask(steps=message).answers)[0]
                    for answer in player.answers[row]:
                        assert_same(answer, expected)
