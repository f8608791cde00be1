"""Replays 20 episodes of real HFO, recorded by record_hfo.py."""

from pathlib import Path

import numpy as np
import pytest

from aateam_client.hfo.features import can_kick, paper_features
from aateam_client.hfo.matches import observe
from aateam_client.hfo.plan import report
from aateam_core import half_field
from aateam_core.half_field import BALL, DEFENDER, FEATURES, GOALIE, MATE, SELF, UNSEEN
from aateam_core.simulator import ABANDONED, RUNNING

RECORDED = dict(np.load(Path(__file__).with_name("data") / "hfo_episodes.npz"))
RAW, FULL_VIEW = RECORDED["raw"], ~RECORDED["partial_view"]
STATES = np.array([paper_features(row) for row in RAW.tolist()], np.float32)


def metres(index):
    return STATES[FULL_VIEW, index : index + 2] * (half_field.X_SCALE, half_field.Y_SCALE) + (26.25, 0)


def distance(one, other):
    return np.hypot(*(one - other).T)


def test_the_conversion_gives_the_recorded_states():
    assert (RECORDED["outcome"] != RUNNING).sum() == 20
    np.testing.assert_array_equal(STATES, RECORDED["state"])


@pytest.mark.parametrize(
    ("feature", "expected"),
    [
        ("goal_distance", distance(metres(SELF), (half_field.GOAL_X, 0))),
        ("defender_distance", np.minimum(*(distance(metres(SELF), metres(i)) for i in (GOALIE, DEFENDER)))),
        (
            "mate_defender_distance",
            np.minimum(*(distance(metres(MATE), metres(i)) for i in (GOALIE, DEFENDER))),
        ),
    ],
)
def test_named_distances_agree_with_named_positions(feature, expected):
    found = half_field.MAX_DISTANCE * (STATES[FULL_VIEW, FEATURES.index(feature)] + 1) / 2
    np.testing.assert_allclose(found, expected, atol=0.01)


def test_each_episode_opens_with_the_goalie_in_goal_and_the_ball_near_the_centre_line():
    first = np.r_[0, np.flatnonzero(RECORDED["outcome"][FULL_VIEW] != RUNNING)[:-1] + 1]
    assert distance(metres(GOALIE)[first], (half_field.GOAL_X, 0)).max() < 3
    assert np.abs(metres(BALL)[first, 0] - 5.25).max() < 6


def test_the_agent_can_kick_just_when_the_ball_is_in_reach():
    kicks = np.array([can_kick(row) for row in RAW[FULL_VIEW]])
    reach = distance(metres(SELF), metres(BALL))
    assert reach[kicks].max() < 1.1
    assert reach[~kicks].min() > 1.0


def test_an_unseen_opponent_does_not_take_the_place_of_the_other():
    alone = (RAW[:, 18] != UNSEEN) & (RAW[:, 21] == UNSEEN)
    assert alone.any()
    for raw, state in zip(RAW[alone], STATES[alone], strict=True):
        seen, unseen = (GOALIE, DEFENDER) if raw[18] == 1 else (DEFENDER, GOALIE)
        assert state[seen : seen + 2].tolist() == raw[16:18].tolist()
        assert state[unseen : unseen + 2].tolist() == [UNSEEN, UNSEEN]


def test_reports_become_states_legal_actions_and_rewards():
    outcomes = [RUNNING, ABANDONED, 0, 1, 2, 3]
    seen = observe(b"".join(report(end, i % 2, STATES[i].tobytes()) for i, end in enumerate(outcomes)))
    assert seen.outcome.tolist() == outcomes
    assert seen.reward.tolist() == [0, 0, *half_field.REWARDS]
    assert seen.legal[1].tolist() == (~seen.legal[0]).tolist() == list(half_field.NEEDS_BALL)
    np.testing.assert_array_equal(seen.state, STATES[:6])
