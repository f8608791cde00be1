"""Fits one attention network to one type's samples, by equations 10 to 12."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence

from aateam_core.arrays import Floats
from aateam_core.config import Config
from aateam_core.errors import AateamError
from aateam_core.spec import Spec
from aateam_server.methods.aateam import Settings
from aateam_training.networks import AttentionNetwork, Weights
from aateam_training.samples import Sample
from aateam_training.whitening import whitening

_BATCHES_SORTED_TOGETHER = 16


class FittingConfig(Config):
    """The defaults are the paper's, which gives no number of updates."""

    updates: PositiveInt = 2000
    batch_size: PositiveInt = 32
    learning_rate: PositiveFloat = 0.01
    distance_weight: NonNegativeFloat = 0.1
    dropout: float = Field(default=0.1, ge=0, lt=1)
    anneal: bool = False
    """Whether the learning rate falls to zero along the way."""
    whiten: bool = False
    shared_updates: NonNegativeInt = 0
    """Spent first on one network for all types' samples, from which each type's then starts."""


class Fit(NamedTuple):
    network: AttentionNetwork
    losses: Floats  # [updates, 2]: the action loss and the distance loss of a step, on average


def check_device(device: str) -> None:
    try:
        torch.zeros(1, device=device).cpu()
    except Exception as error:  # Each backend fails in its own way.
        cause = str(error).splitlines()[0]
        raise AateamError(
            f"torch cannot use the device {device!r} ({cause:.80}). Try --device cpu."
        ) from None


def fit(
    samples: Sequence[Sample],
    spec: Spec,
    settings: Settings,
    config: FittingConfig,
    seed: int,
    device: str = "cpu",
    start: Weights | None = None,
) -> Fit:
    """Fit a new network, or go on from the weights `start` at a fifth of the learning rate."""
    torch.set_num_threads(1)  # The order of sums, and so the result, would vary with the machine.
    torch.manual_seed(seed)
    network = AttentionNetwork(spec, settings, config.dropout)
    learning_rate = config.learning_rate / 5 if start else config.learning_rate
    if start:
        network.load_arrays(start)
    elif config.whiten:
        states = np.concatenate([sample.state for sample in samples])
        network.centre, network.whitening = map(torch.from_numpy, whitening(states))
    optimizer = torch.optim.Adam(network.to(device).parameters(), learning_rate, fused=True)
    lengths = np.array([len(sample.action) for sample in samples])
    batches = _batches(lengths, config.batch_size, np.random.default_rng(seed))
    losses = np.zeros((config.updates, 2), np.float32)
    for update, batch in zip(range(config.updates), batches, strict=False):
        if config.anneal:
            optimizer.param_groups[0]["lr"] = learning_rate * (1 - update / config.updates)
        action_loss, distance_loss = summed_losses(network, [samples[index] for index in batch])
        optimizer.zero_grad()
        # A fixed divisor gives each step the same weight, in a batch of short samples or of long ones.
        loss = (action_loss + config.distance_weight * distance_loss) / (config.batch_size * lengths.mean())
        torch.autograd.backward(loss)
        optimizer.step()
        losses[update] = np.array([action_loss.item(), distance_loss.item()]) / lengths[batch].sum()
    return Fit(network.cpu().eval(), losses)


def summed_losses(network: AttentionNetwork, samples: Sequence[Sample]) -> tuple[Tensor, Tensor]:
    """Return equations 10 and 11, summed over all steps."""
    state, action, real = (tensor.to(network.centre.device) for tensor in padded(samples))
    logits, squared_distance = network(state, action)
    return cross_entropy(logits[real], action[real], reduction="sum"), squared_distance[real].sum()


def padded(samples: Sequence[Sample]) -> tuple[Tensor, Tensor, Tensor]:
    """Return states and actions [samples, longest, ...], and which of their steps are not padding."""
    state = pad_sequence([torch.from_numpy(sample.state) for sample in samples], batch_first=True)
    action = pad_sequence([torch.from_numpy(sample.action) for sample in samples], True, padding_value=-1)
    return state, action.clamp(min=0), action >= 0


def _batches(lengths: np.ndarray, size: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Yield batches of indices for ever. Samples of like length go together, to spare padding."""
    pool = size * _BATCHES_SORTED_TOGETHER
    while True:
        drawn = rng.choice(len(lengths), pool, replace=len(lengths) < pool)
        yield from rng.permutation(drawn[lengths[drawn].argsort(kind="stable")].reshape(-1, size))
