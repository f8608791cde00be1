import numpy as np
import pytest

from aateam_core.episode import Episode
from aateam_core.policy import Percepts
from aateam_core.spec import Spec
from aateam_training.ppo import PpoConfig
from aateam_training.teachers import Teacher
from aateam_training.teachers.actor_critic import PpoLearner
from aateam_training.teachers.learner import choices
from aateam_training.teachers.sarsa import SarsaConfig, SarsaLearner

SPEC = Spec(("side", "noise"), ("left", "right", "wait"), ("won", "lost"))
CHOICE, FORCED = [True, True, False], [False, False, True]


def guess(policy, rng, count):
    """Play episodes in which the first action must match the side, and the reward comes a step later."""
    state = rng.uniform(-1, 1, (count, 2)).astype(np.float32)
    percepts = Percepts(state, np.tile(CHOICE, (count, 1)), np.full(count, -1), np.zeros((count, 0), int))
    decision = policy.act(np.arange(count), percepts)
    return [
        Episode(
            state=np.stack([seen, seen]),
            action=np.array([action, 2]),
            outcome="won" if action == (seen[0] > 0) else "lost",
            legal=np.array([CHOICE, FORCED]),
            reward=np.array([0, 1 if action == (seen[0] > 0) else -1], np.float32),
            probabilities=np.array([probabilities, FORCED], np.float32),
        )
        for seen, action, probabilities in zip(state, decision.action, decision.probabilities, strict=True)
    ]


def ppo_learner(arrays, rng):
    return PpoLearner(SPEC, arrays, rng, PpoConfig(minibatches=2), 16), 0.01


def sarsa_learner(arrays, rng):
    return SarsaLearner(SPEC, arrays, rng, SarsaConfig()), 0.1


@pytest.mark.parametrize("make", [ppo_learner, sarsa_learner])
def test_a_teacher_learns_and_resumes_from_its_arrays_alone(make):
    rng = np.random.default_rng(0)
    learner, rate = make({}, rng)
    for _ in range(10):
        learner.learn(choices(guess(learner, rng, 200), None), rate)
    played = guess(Teacher(SPEC, learner.arrays), rng, 500)
    assert np.mean([episode.outcome == "won" for episode in played]) > 0.93

    made, other_rng = choices(guess(learner, rng, 50), None), np.random.default_rng()
    resumed, _ = make({name: values.copy() for name, values in learner.arrays.items()}, other_rng)
    other_rng.bit_generator.state = rng.bit_generator.state
    learner.learn(made, rate)
    resumed.learn(made, rate)
    np.testing.assert_equal(resumed.arrays, learner.arrays)


@pytest.mark.parametrize("unit", [2.0**-20, 2.0**20])
def test_ppo_learns_the_same_however_extreme_the_unit_of_rewards(unit):
    def taught(scale):
        learner, rate = ppo_learner({}, rng := np.random.default_rng(0))
        for _ in range(3):
            made = choices(guess(learner, rng, 100), None)
            learner.learn(made._replace(reward=made.reward * scale), rate)
        return learner.arrays["policy.4.weight"]

    assert taught(unit).any()
    np.testing.assert_equal(taught(unit**2), taught(unit))


def test_a_choice_earns_the_rewards_up_to_the_next_one():
    legal = np.array([FORCED, CHOICE, FORCED, CHOICE, CHOICE, FORCED])
    reward = np.array([1, 2, 4, 8, 16, 32], np.float32)
    episode = Episode(
        np.zeros((6, 2)), np.array([2, 0, 2, 1, 0, 2]), "won", legal, reward, probabilities=legal
    )
    made = choices([episode], None)
    assert made.reward.tolist() == [6, 8, 48]
    assert made.last_action.tolist() == [2, 2, 1]
    assert choices([episode, episode], "won").reward.tolist() == [0, 0, 1] * 2
    assert choices([episode], "lost").reward.tolist() == [0, 0, 0]


def test_sarsa_moves_a_value_by_the_learning_rate_and_shares_it_with_near_states():
    learner, _ = sarsa_learner({}, np.random.default_rng(0))
    state, legal = np.zeros((1, 2), np.float32), np.array([CHOICE])
    won = Episode(state, np.array([1]), "won", legal, np.ones(1, np.float32), probabilities=legal)
    learner.learn(choices([won], None), 0.1)
    values = learner.values(np.array([[0, 0], [0.05, 0.05], [0.5, 0], [0.5, 0.5]], np.float32), None)
    np.testing.assert_allclose(values, np.outer([0.1, 0.05, 0.05, 0], [0, 1, 0]), atol=1e-6)
