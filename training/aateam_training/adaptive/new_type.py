"""Adds a teammate type to a bundle from a recording. The other types' heads and experts do not change."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from aateam_core.episode import Episode
from aateam_core.errors import AateamError
from aateam_core.half_field import OUTCOMES
from aateam_core.spec import Spec
from aateam_server.bundle import Bundle
from aateam_training.adaptive import recognition
from aateam_training.adaptive.bundling import from_bundle, parity_error, to_bundle
from aateam_training.adaptive.network import Network
from aateam_training.ppo import log_policy

FEWEST_EPISODES = 20
MOST_EPISODES = 5000
"""Later ones are not read: a head and an expert have learnt all that they can long before."""
_IMITATED_EPISODES = 1000
_ANCHOR = 1.0


@dataclass(frozen=True)
class Learnt:
    bundle: Bundle
    episodes: int
    nearest: str
    recognised: float
    """The share of held-out episodes that name the new type, each from an even belief."""
    mistaken: dict[str, float]
    """For each other type, the share of its episodes in the bundle that now name the new one."""


def _check_extendable(bundle: Bundle, name: str) -> None:
    manifest = bundle.manifest
    if manifest.method != "adaptive" or not manifest.trained:
        raise AateamError(
            f"Bundle {bundle.name} cannot take a new type. Use a trained adaptive one, such as hfo."
        )
    if not name.strip() or not name.isprintable() or name in manifest.experts:
        raise AateamError(f"Give the type a printable name other than {', '.join(manifest.experts)}.")


def add_type(bundle: Bundle, name: str, recording: Iterable[Episode]) -> Learnt:
    _check_extendable(bundle, name)
    episodes, manifest = list(itertools.islice(recording, MOST_EPISODES)), bundle.manifest
    if len(episodes) < FEWEST_EPISODES:
        raise AateamError(f"The recording has {len(episodes)} episodes. Record {FEWEST_EPISODES} or more.")
    if len(names := {episode.teammate for episode in episodes}) > 1:
        raise AateamError(f"The recording has {len(names)} teammates in it. Record beside one.")
    network, known = from_bundle(bundle)
    totals = recognition.totals(network, episodes, manifest.spec)
    nearest = int((totals @ recognition.head_matrix(network).T).softmax(dim=1).mean(dim=0).argmax())
    _copy_type(network, nearest)
    held_out = len(totals) // 5
    recognition.fit_heads(network, [*known, totals[held_out:]], frozen=len(known))
    goals = [episode for episode in episodes if episode.outcome == OUTCOMES[0]]
    _imitate(network, goals[:_IMITATED_EPISODES], manifest.spec)

    def share_named_new(rows: Tensor) -> float:
        return float(((rows @ recognition.head_matrix(network).T).argmax(dim=1) == len(known)).float().mean())

    note = {f"added {name}": {"episodes": len(episodes), "nearest": manifest.experts[nearest]}}
    changes = {"experts": (*manifest.experts, name), "training": manifest.training | note}
    grown = to_bundle(network, manifest.model_copy(update=changes), [*known, totals])
    parity_error(network, grown, episodes[:3])
    mistaken = dict(zip(manifest.experts, map(share_named_new, known), strict=True))
    return Learnt(
        grown, len(episodes), manifest.experts[nearest], share_named_new(totals[:held_out]), mistaken
    )


def _copy_type(network: Network, index: int) -> None:
    def with_copy(parameter: Tensor) -> nn.Parameter:
        return nn.Parameter(torch.cat([parameter, parameter[index : index + 1]]).detach())

    network.experts = with_copy(network.experts)
    network.heads.weight, network.heads.bias = with_copy(network.heads.weight), with_copy(network.heads.bias)


def _imitate(network: Network, goals: Sequence[Episode], spec: Spec) -> None:
    """Move the last expert towards what was done in the episodes that ended in a goal."""
    if not goals:
        return
    columns = []
    with torch.no_grad():
        for padded, summary in recognition.summarise(network, goals, spec):
            inputs, summary = padded.inputs[padded.real], summary[padded.real]
            seen = torch.cat([network.body(inputs), summary], dim=1)
            logits = network.logits(inputs, summary)[:, -1]
            columns.append((seen, logits, padded.legal[padded.real], padded.action[padded.real]))
    seen, logits, legal, action = map(torch.cat, zip(*columns, strict=True))
    change = torch.zeros_like(network.experts[-1], requires_grad=True)
    recognition.minimise(
        lambda: (
            nn.functional.nll_loss(log_policy(logits + seen @ change.T, legal), action)
            + _ANCHOR * change.square().sum()
        ),
        change,
        iterations=30,
    )
    network.experts.data[-1] += change.detach()
