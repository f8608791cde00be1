"""Whole episodes as padded tensors of the networks' inputs."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from aateam_core import half_field
from aateam_core.episode import Episode
from aateam_core.half_field import MAX_STEPS, UNSEEN
from aateam_core.spec import NO_ACTION, Spec
from aateam_training.adaptive import geometry


class Padded(NamedTuple):
    inputs: Tensor  # [episodes, steps, inputs]
    legal: Tensor  # [episodes, steps, actions]
    action: Tensor  # [episodes, steps]
    real: Tensor  # [episodes, steps]: false for padding


def pad(episodes: Sequence[Episode], spec: Spec, most_steps: int = MAX_STEPS) -> Padded:
    """The legal actions follow from the one that was taken, since a user's recording may not hold them."""
    state = pad_sequence([torch.tensor(episode.state[:most_steps]) for episode in episodes], True)
    action = pad_sequence([torch.tensor(episode.action[:most_steps]) for episode in episodes], True)
    needs_ball = torch.tensor(half_field.needs_ball(spec.actions))
    legal = needs_ball[action, None] == needs_ball
    steps = torch.arange(state.shape[1])
    last_seen = torch.where(state == UNSEEN, 0, steps[:, None]).cummax(dim=1).values
    before, last_action = state.gather(1, last_seen).roll(1, 1), action.roll(1, 1)
    before[:, 0], last_action[:, 0] = UNSEEN, NO_ACTION
    real = steps < torch.tensor([len(episode) for episode in episodes])[:, None]
    return Padded(geometry.inputs(state, before, legal, last_action)[0], legal, action, real)
