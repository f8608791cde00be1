import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pettingzoo.test import parallel_api_test, parallel_seed_test

from aateam_core.errors import AateamError
from aateam_core.half_field import ACTIONS, BALL, MATE, MAX_STEPS, NEEDS_BALL, REWARDS, SELF, UNSEEN
from aateam_core.simulator import RUNNING
from aateam_core.skills import MAX_BALL_SPEED, MOVE_TO, position
from aateam_sim.half_field import teammates
from aateam_sim.half_field.env import parallel_env
from aateam_sim.half_field.simulator import HalfField, own_pair
from aateam_sim.half_field.teammates import NEW, PAST

EVERYONE = (*PAST, *NEW, "varied-7", "planner")


def play(names, seed, steps, partial_view=False):
    """Play random legal actions that, like the games, do not depend on the number of lanes."""
    simulator = HalfField(names, seed, partial_view)
    seen = [simulator.start()]
    for preferences in np.random.default_rng(0).random((steps, len(ACTIONS))):
        seen.append(simulator.step((preferences * seen[-1].legal).argmax(axis=1)))
    return [
        np.array([getattr(one, name) for one in seen]) for name in ("state", "legal", "reward", "outcome")
    ]


@settings(max_examples=8, deadline=None, derandomize=True)
@given(seed=st.integers(0, 2**70), partial_view=st.booleans())
def test_every_step_keeps_the_interface(seed, partial_view):
    state, legal, reward, outcome = play(EVERYONE, seed, 600, partial_view)
    assert state.dtype == reward.dtype == np.float32
    assert ((abs(state) <= 1) | (partial_view & (state == UNSEEN))).all()
    assert (legal == (legal[..., :1] == np.array(NEEDS_BALL))).all()
    assert (reward == np.where(outcome == RUNNING, 0, np.take(REWARDS, outcome))).all()
    assert (outcome[: MAX_STEPS + 1] != RUNNING).any(axis=0).all()
    for first in state[outcome != RUNNING]:
        assert position(first, BALL)[0] < 14


def test_a_lane_depends_on_the_seed_but_not_on_other_lanes():
    many = play(EVERYONE, 5, 400, partial_view=True)[0]
    assert (play(EVERYONE[:2], 5, 400, partial_view=True)[0] == many[:, :2]).all()
    assert (play(EVERYONE[:2], 6, 400, partial_view=True)[0] != many[:, :2]).any()


def test_partial_view_hides_someone_on_a_few_steps():
    assert 0.01 < (play(PAST, 0, 2000, partial_view=True)[0] == UNSEEN).any(axis=2).mean() < 0.08


@pytest.mark.parametrize("actions", [[0], [3 - len(ACTIONS)], [3 + len(ACTIONS)], [3, 3], [3.0]])
def test_a_bad_action_moves_nothing(actions):
    simulator, untouched = HalfField(PAST[:1], 0), HalfField(PAST[:1], 0)
    assert not simulator.start().legal[0, 0]
    untouched.start()
    with pytest.raises(ValueError, match="No lane moved"):
        simulator.step(np.array(actions))
    assert (simulator.step(np.array([3])).state == untouched.step(np.array([3])).state).all()


@pytest.mark.parametrize("name", EVERYONE)
def test_every_pair_scores_and_the_defence_stops_it_too(name):
    counts = own_pair(name, 150, 0)
    assert counts.total() == 150
    assert 0 < counts["goal"] < 135


def test_teammates_differ_on_and_off_the_ball():
    states = play(PAST, 0, 300)[0].reshape(-1, 18)
    for can_kick in (False, True):
        players = [teammates.player(name, 0) for name in PAST + NEW]
        commands = np.array(
            [[(act(state, False), act(state, True))[can_kick] for state in states] for act in players]
        )
        differ = (commands[:, None] != commands).any(axis=3).mean(axis=2)
        assert differ[np.triu_indices(len(players), 1)].min() > 0.1


@settings(max_examples=200, deadline=None, derandomize=True)
@given(
    name=st.sampled_from(EVERYONE[:-1]),
    state=st.lists(st.floats(-1, 1, width=32) | st.just(UNSEEN), min_size=18, max_size=18),
    can_kick=st.booleans(),
)
def test_a_teammate_gives_a_sound_command_whatever_it_sees(name, state, can_kick):
    kind, x, y, speed = teammates.player(name, 0)(np.array(state, np.float32), can_kick)
    assert kind in range(MOVE_TO + 1)
    assert 0 <= x <= 52.5
    assert abs(y) <= 34
    assert 0 <= speed <= MAX_BALL_SPEED


def test_a_teammate_never_passes_to_an_unseen_mate():
    state = np.zeros(18, np.float32)
    state[[SELF, BALL]], state[MATE : MATE + 2] = -0.5, UNSEEN
    assert teammates.player("wall-passer", 0)(state, True)[3] == 0


def test_new_teammates_lie_outside_the_varied_ones():
    low, high = np.array(teammates.VARIED_LOW), np.array(teammates.VARIED_HIGH)
    varied = np.array([teammates.style(f"varied-{number}") for number in range(200)])
    assert ((low <= varied) & (varied <= high)).all()
    assert len(np.unique(varied, axis=0)) == 200
    for name in NEW:
        assert ((teammates.style(name) < low) | (teammates.style(name) > high)).any()


@pytest.mark.parametrize("name", ["nobody", "varied-", "varied-x"])
def test_an_unknown_teammate_lists_the_names(name):
    with pytest.raises(AateamError, match=r"ball-hog.*ball-chaser"):
        HalfField([name], 0)


def test_teammates_load_no_numba():
    code = "import sys, aateam_sim.half_field.teammates; sys.exit('numba' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("options", [{}, {"teammate": "planner", "actions": ACTIONS, "partial_view": True}])
def test_pettingzoo_accepts_the_environment(options):
    parallel_api_test(parallel_env(**options), num_cycles=1000)
    parallel_seed_test(lambda: parallel_env(**options))


def test_the_environment_ends_an_episode_with_its_outcome():
    env = parallel_env()
    env.reset(seed=0)
    while env.agents:
        views, rewards, ended, cut, infos = env.step({"agent": 0})
        assert env.observation_space("agent").contains(views["agent"])
    assert ended["agent"] != cut["agent"]
    assert rewards["agent"] == {"goal": 1, "out_of_time": 0}.get(infos["agent"]["outcome"], -1)
    with pytest.raises(ValueError, match="reset"):
        env.step({"agent": 0})


@pytest.mark.parametrize("actions", [("dribble", "shoot"), ("dribble", "move", "juggle")])
def test_the_environment_refuses_actions_that_cannot_be_played(actions):
    with pytest.raises(AateamError, match="cannot be played"):
        parallel_env(actions=actions)
