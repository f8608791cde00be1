import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from literal_aateam import network_step, scripted_steps, sharpen

from aateam_core.episode import Episode
from aateam_core.spec import Spec
from aateam_server.manifest import Gating
from aateam_server.methods.aateam import Settings
from aateam_training import parity
from aateam_training.export import export
from aateam_training.fitting import FittingConfig, fit, padded, summed_losses
from aateam_training.networks import seeded_networks
from aateam_training.samples import Sample, SamplesConfig, cut_samples

SPEC = Spec(("a", "b", "c"), ("x", "y", "z", "wait"), ("won", "lost"))
EVERYTHING = SamplesConfig(successes_only=False, min_length=1)


def random_sample(rng, length):
    state = rng.uniform(-1, 1, (length, 3)).astype(np.float32)
    return Sample(state, np.ones((length, 4), bool), rng.integers(4, size=length))


@pytest.mark.parametrize("attention", ["paper", "additive", "none"])
def test_the_loss_of_a_padded_batch_is_equations_10_and_11_under_teacher_forcing(attention):
    (network,) = seeded_networks(SPEC, Settings(width=8, layers=2, window=4, attention=attention), 1, 0)
    sharpen([network])
    samples = [random_sample(np.random.default_rng(length), length) for length in (9, 1, 3)]
    expected = torch.zeros(2)
    for sample in samples:
        memory, fed = (torch.zeros(1, 0, 8), None, None), torch.tensor([4])
        for state, action in zip(torch.tensor(sample.state), sample.action, strict=True):
            probabilities, distance, _, *memory = network_step(network, state[None], fed, *memory)
            expected += torch.stack([-probabilities[0, action].log(), distance[0] ** 2])
            fed = torch.tensor([action])
    torch.testing.assert_close(torch.stack(summed_losses(network, samples)), expected)


def test_fitting_learns_a_small_difference_of_large_features_seen_a_step_before():
    def draw(rng):
        sample = random_sample(rng, 4)
        sample.state[:, 0] *= 10
        sample.state[:, 1] += sample.state[:, 0]
        return sample._replace(action=np.append(2, sample.state[:-1, 1] > sample.state[:-1, 0]))

    rng = np.random.default_rng(0)
    config = FittingConfig(updates=200, whiten=True, anneal=True)
    network, losses = fit([draw(rng) for _ in range(600)], SPEC, Settings(width=16, layers=1), config, 0)
    state, action, _ = padded([draw(rng) for _ in range(100)])
    assert (network(state, action)[0].argmax(dim=-1) == action).float().mean() > 0.9
    assert (losses[-1] < losses[0]).all()


def test_the_papers_samples_are_changed_states_of_long_possessions_in_won_episodes():
    state = np.repeat([1, 2, 2.1, 4, 8, 16, 32, 64, 128], 3).reshape(-1, 3).astype(np.float32)
    on_ball = np.array([0, 1, 1, 1, 0, 1, 0, 1, 1], bool)
    legal = np.column_stack([on_ball] * 3 + [~on_ball])
    episodes = [Episode(state, legal.argmax(axis=1), outcome, legal) for outcome in SPEC.outcomes]

    def cut(reset, config):
        samples = cut_samples(episodes, SPEC, Gating(threshold=0.2, reset=reset), config)
        return [sample.state[:, 0].tolist() for sample in samples]

    assert cut("possession", SamplesConfig()) == [[2, 4], [64, 128]]
    assert cut("possession", EVERYTHING) == [[2, 4], [16], [64, 128]] * 2
    assert cut("episode", SamplesConfig()) == [[2, 4, 16, 64, 128]]


NETWORKS = seeded_networks(SPEC, Settings(width=8, layers=2, window=4), 2, 0)
sharpen(NETWORKS)
BUNDLES = [
    export(dict(zip("pq", NETWORKS, strict=True)), SPEC, Gating(threshold=threshold, reset=reset))
    for threshold, reset in [(0.2, "possession"), (0.2, "episode"), (None, "possession")]
]


@given(st.sampled_from(BUNDLES), st.lists(st.integers(1, 12), max_size=3), st.integers(0, 999))
def test_the_server_sees_the_sequences_that_training_saw(bundle, lengths, seed):
    episodes = []
    for number, length in enumerate([25, *lengths]):
        _, state, legal, _ = map(
            np.array, zip(*scripted_steps(seed + number, length, 3, 4, 0.3), strict=True)
        )
        action = (np.random.default_rng(seed).random(legal.shape) * legal).argmax(axis=1)
        episodes.append(Episode(state, action, "won", legal))
    expected = parity.torch_votes(NETWORKS, cut_samples(episodes, SPEC, bundle.manifest.gating, EVERYTHING))
    np.testing.assert_allclose(parity.served_votes(bundle, episodes), expected, atol=1e-4)
