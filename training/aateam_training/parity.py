"""Checks an export on recorded episodes: fp32 against torch, and int8 against fp32."""

from collections.abc import Sequence

import numpy as np
import torch

from aateam_core.arrays import Floats
from aateam_core.episode import Episode
from aateam_server.bundle import Bundle
from aateam_server.methods import load_method
from aateam_training.fitting import padded
from aateam_training.networks import AttentionNetwork
from aateam_training.samples import Replay, Sample

MAX_ERROR = 1e-3
MIN_AGREEMENT = 0.995
_AT_ONCE = 64


def served_votes(bundle: Bundle, episodes: Sequence[Episode]) -> Floats:
    """Return the action probabilities of each decision, when the recorded actions are the ones taken."""
    method = load_method(bundle, _AT_ONCE)
    votes = []
    for first in range(0, len(episodes), _AT_ONCE):
        replay = Replay(episodes[first : first + _AT_ONCE], method.spec)
        method.begin(replay.slots)
        vote, decided = np.zeros(replay.legal.shape, np.float32), np.zeros(len(replay.legal), np.bool_)
        for slots, rows, percepts in replay:
            decision = method.act(slots, percepts)
            vote[rows], decided[rows] = decision.probabilities, decision.decided
        votes.append(vote[decided])
    return np.concatenate(votes)


@torch.no_grad()
def torch_votes(networks: Sequence[AttentionNetwork], samples: Sequence[Sample]) -> Floats:
    """Return the same from the networks as they were trained, given every sample of the episodes."""
    scale = -10 if networks[0].settings.weights == "distance" else 0
    votes = []
    for sample in samples:
        state, action, _ = padded([sample])
        logits, squares = map(torch.cat, zip(*(network(state, action) for network in networks), strict=True))
        vote = (logits.softmax(dim=-1) * (scale * squares.sqrt()).softmax(dim=0)[..., None]).sum(dim=0)
        votes.append(vote.numpy().clip(min=1e-30) * sample.legal)
    joined: Floats = np.concatenate(votes)
    joined /= joined.sum(axis=1, keepdims=True)
    return joined
