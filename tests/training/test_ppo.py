import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from aateam_training import ppo
from aateam_training.teachers.actor_critic import ActorCritic

numbers = st.floats(-1, 1, width=32)
episodes = st.lists(st.lists(st.tuples(numbers, numbers), min_size=1, max_size=6), min_size=1, max_size=4)


@given(episodes, st.floats(0, 1), st.floats(0, 1))
def test_advantages_are_discounted_sums_of_errors_within_each_episode(episodes, discount, decay):
    expected, last = [], []
    for episode in episodes:
        reward, value = np.array(episode).T
        errors = reward + discount * np.append(value[1:], 0) - value
        expected += [np.polyval(errors[step:][::-1], discount * decay) for step in range(len(episode))]
        last += [False] * (len(episode) - 1) + [True]
    reward, value = np.concatenate(episodes, dtype=np.float32).T
    config = ppo.PpoConfig(discount=discount, trace_decay=decay)
    np.testing.assert_allclose(ppo.advantages(reward, value, np.array(last), config), expected, atol=1e-5)


def rollout(module, rows=300):
    """Action 2 is illegal, and action 1 pays."""
    observation, legal = torch.randn(rows, 2), torch.tensor([True, True, False]).expand(rows, 3)
    with torch.no_grad():
        logs = ppo.log_policy(module(observation)[0], legal)
    action = torch.multinomial(logs.exp(), 1)
    reward = (action[:, 0] == 1).float()
    return ppo.Rollout(observation, legal, action[:, 0], logs.gather(1, action)[:, 0], reward, reward)


def test_updates_move_towards_the_paying_legal_action_no_further_than_the_clip_allows():
    torch.manual_seed(0)
    module = ActorCritic(2, 8, 3)
    optimizer, rng = torch.optim.SGD(module.parameters(), 0.03), np.random.default_rng(0)
    ppo.update(module, optimizer, rollout(module), ppo.PpoConfig(epochs=20, entropy_weight=0), rng)
    after = rollout(module, 3000)
    assert set(after.action.tolist()) == {0, 1}
    assert 0.57 < after.action.float().mean() < 0.68
