import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from aateam_client.play import play
from aateam_core.simulator import ABANDONED, RUNNING, Observation
from aateam_core.spec import Spec
from aateam_training.random_agent import RandomAgent


class Countdown:
    """Lane i's episodes last `lengths[i]` steps, and every third one is abandoned."""

    spec = Spec(("step",), ("a", "b", "c"), ("won",))

    def __init__(self, lengths):
        self.teammates = tuple(map(str, range(len(lengths))))
        self._lengths, self._steps = np.array(lengths), 0

    def start(self):
        return self._observe(0)

    def step(self, actions):
        self._steps += 1
        return self._observe(actions)

    def _observe(self, reward):
        episode, step = np.divmod(self._steps, self._lengths)
        outcome = np.where(step, RUNNING, np.where(episode % 3 == 2, ABANDONED, 0))
        lanes = len(step)
        legal, unseen = np.ones((lanes, 3), bool), np.zeros((lanes, 0), int)
        return Observation(step[:, None].astype(np.float32), legal, np.zeros(lanes) + reward, outcome, unseen)


@given(st.lists(st.integers(1, 300), min_size=1, max_size=4), st.integers(1, 6))
def test_each_lane_plays_its_share_of_whole_episodes_whatever_their_length(lengths, episodes):
    agent = RandomAgent(Spec(("step",), ("c", "a")), np.random.default_rng(0))
    played = list(play(Countdown(lengths), agent, episodes))
    shares = np.bincount([int(episode.teammate) for episode in played], minlength=len(lengths))
    assert shares.sum() == episodes
    assert shares.max() - shares.min() <= 1
    for episode in played:
        assert episode.state[:, 0].tolist() == list(range(lengths[int(episode.teammate)]))
        # The simulator pays out the index that it was sent, and actions are matched by name.
        assert episode.reward.tolist() == [(2, 0)[action] for action in episode.action]
