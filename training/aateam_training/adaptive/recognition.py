"""Teaches the trunk and the heads to tell teammate types apart."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from aateam_core.episode import Episode
from aateam_core.spec import Spec
from aateam_training.adaptive import geometry
from aateam_training.adaptive.config import TrunkConfig
from aateam_training.adaptive.episodes import Padded, pad
from aateam_training.adaptive.network import Network

_TRUNK_STEPS = 160
_EVIDENCE_SCALE = 0.1
"""A step's evidence is summed over about a hundred steps, so the heads learn at a tenth of the rate."""
_AT_ONCE = 64
_WEIGHT_DECAY = 0.3


def fit_trunk(
    network: Network,
    by_type: Sequence[Sequence[Episode]],
    spec: Spec,
    config: TrunkConfig,
    rng: np.random.Generator,
    device: str,
) -> Iterator[int]:
    """Name the type from each step on, yielding the count after each update.

    The trunk also foretells how the ball and the teammate move. That keeps in its summary what a type that
    is added later may differ in.
    """
    foresee = nn.Linear(network.heads.in_features, len(geometry.MOVES))
    learners = nn.ModuleList([network.trunk, network.heads, foresee]).to(device)
    optimizer = torch.optim.AdamW(learners.parameters(), config.learning_rate, weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, config.updates)
    for update in range(config.updates):
        types = rng.integers(len(by_type), size=config.batch).tolist()
        episodes = [by_type[each][int(rng.integers(len(by_type[each])))] for each in types]
        inputs, _, _, real = (column.to(device) for column in pad(episodes, spec, _TRUNK_STEPS))
        summary = network.trunk(inputs)
        evidence = (_EVIDENCE_SCALE * network.heads(summary) * real[..., None]).cumsum(dim=1)
        truth = torch.tensor(types, device=device)[:, None].expand(real.shape)
        surprise = (foresee(summary[:, :-1]) - inputs[:, 1:, geometry.MOVES])[real[:, 1:]].square().mean()
        optimizer.zero_grad()
        torch.autograd.backward(cross_entropy(evidence.mT, truth) + surprise)
        nn.utils.clip_grad_norm_(learners.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        yield update + 1
    learners.cpu()
    with torch.no_grad():
        for parameter in network.heads.parameters():
            parameter.mul_(_EVIDENCE_SCALE)


@torch.no_grad()
def summarise(network: Network, episodes: Sequence[Episode], spec: Spec) -> Iterator[tuple[Padded, Tensor]]:
    """Yield the episodes a few at a time, with the trunk's summary of each step."""
    for first in range(0, len(episodes), _AT_ONCE):
        padded = pad(episodes[first : first + _AT_ONCE], spec)
        yield padded, network.trunk(padded.inputs) * padded.real[..., None]


def totals(network: Network, episodes: Sequence[Episode], spec: Spec) -> Tensor:
    """Return each episode's summaries added up, then its length. Its evidence is linear in these."""
    return torch.cat(
        [
            torch.cat([summary.sum(dim=1), padded.real.sum(dim=1, keepdim=True)], dim=1)
            for padded, summary in summarise(network, episodes, spec)
        ]
    )


def head_matrix(network: Network) -> Tensor:
    """Return [types, summary + 1], which turns `totals` into evidence."""
    return torch.cat([network.heads.weight, network.heads.bias[:, None]], dim=1).detach()


def fit_heads(network: Network, by_type: Sequence[Tensor], frozen: int = 0) -> None:
    """Fit all but the first `frozen` heads to each type's `totals`, keeping them near where they start."""
    start = head_matrix(network)
    change = torch.zeros_like(start[frozen:], requires_grad=True)

    def loss() -> Tensor:
        heads = torch.cat([start[:frozen], start[frozen:] + change])
        # Each type counts the same, so that the evidence is a likelihood and holds no prior.
        errors = [-(rows @ heads.T).log_softmax(dim=1)[:, true].mean() for true, rows in enumerate(by_type)]
        return torch.stack(errors).mean() + _WEIGHT_DECAY * change.square().sum()

    minimise(loss, change, iterations=300)
    with torch.no_grad():
        network.heads.weight[frozen:] += change[:, :-1]
        network.heads.bias[frozen:] += change[:, -1]


def minimise(loss: Callable[[], Tensor], variable: Tensor, iterations: int) -> None:
    optimizer = torch.optim.LBFGS([variable], max_iter=iterations, line_search_fn="strong_wolfe")

    def evaluate() -> Tensor:
        optimizer.zero_grad()
        torch.autograd.backward(value := loss())
        return value

    optimizer.step(evaluate)  # type: ignore[no-untyped-call]
