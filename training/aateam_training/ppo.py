"""Proximal policy optimisation (Schulman et al., 2017), for any module that gives (logits, value)."""

from typing import NamedTuple

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from aateam_core.arrays import Bools, Floats
from aateam_core.config import Config


class PpoConfig(Config):
    epochs: PositiveInt = 4
    minibatches: PositiveInt = 8
    clip: PositiveFloat = 0.2
    entropy_weight: NonNegativeFloat = 0.01
    value_weight: NonNegativeFloat = 0.5
    max_gradient_norm: PositiveFloat = 0.5
    discount: float = Field(default=0.998, ge=0, le=1)
    trace_decay: float = Field(default=0.9, ge=0, le=1)


class Rollout(NamedTuple):
    """One row a decision."""

    observation: Tensor  # [rows, ...]
    legal: Tensor  # [rows, actions]
    action: Tensor  # [rows]
    log_probability: Tensor  # [rows]: of the action, under the policy that took it
    advantage: Tensor  # [rows]
    value_target: Tensor  # [rows]


def advantages(reward: Floats, value: Floats, last: Bools, config: PpoConfig) -> Floats:
    """Return generalised advantage estimates of whole episodes laid end to end, `last` marking each end."""
    goes_on = config.discount * ~last
    errors = (reward + goes_on * np.roll(value, -1) - value).tolist()
    decays = (config.trace_decay * goes_on).tolist()
    for row in reversed(range(len(errors) - 1)):
        errors[row] += decays[row] * errors[row + 1]
    return np.array(errors, np.float32)


def log_policy(logits: Tensor, legal: Tensor) -> Tensor:
    return logits.masked_fill(~legal, -1e9).log_softmax(dim=-1)


def update(
    module: nn.Module,
    optimizer: torch.optim.Optimizer,
    rollout: Rollout,
    config: PpoConfig,
    rng: np.random.Generator,
) -> None:
    """Take clipped steps. `module` maps observations to logits [rows, actions] and values [rows]."""
    rows, advantage = len(rollout.action), rollout.advantage
    rollout = rollout._replace(
        advantage=(advantage - advantage.mean()) / (advantage.std(correction=0) + 1e-8)
    )
    for _ in range(config.epochs):
        for part in torch.from_numpy(rng.permutation(rows)).chunk(config.minibatches):
            optimizer.zero_grad()
            torch.autograd.backward(loss(module, Rollout(*(column[part] for column in rollout)), config))
            nn.utils.clip_grad_norm_(module.parameters(), config.max_gradient_norm, foreach=True)
            optimizer.step()


def loss(module: nn.Module, batch: Rollout, config: PpoConfig) -> Tensor:
    logits, value = module(batch.observation)
    logs = log_policy(logits, batch.legal)
    ratio = (logs.gather(1, batch.action[:, None])[:, 0] - batch.log_probability).exp()
    clipped = ratio.clamp(1 - config.clip, 1 + config.clip)
    gain = torch.minimum(ratio * batch.advantage, clipped * batch.advantage)
    entropy = -(logs.exp() * logs).sum(dim=-1)
    value_error: Tensor = (value - batch.value_target).square()
    return (config.value_weight * value_error - gain - config.entropy_weight * entropy).mean()
