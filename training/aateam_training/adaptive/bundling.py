"""Between the adaptive networks and their bundle, which also keeps what adding a type needs."""

from collections.abc import Sequence

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from aateam_core.episode import Episode
from aateam_core.errors import AateamError
from aateam_core.half_field import MAX_STEPS
from aateam_server.bundle import Bundle
from aateam_server.manifest import Manifest
from aateam_server.methods import load_method
from aateam_server.methods.adaptive import GRAPH, Settings
from aateam_training import parity
from aateam_training.adaptive.export import step_graph
from aateam_training.adaptive.network import Network
from aateam_training.adaptive.recognition import summarise
from aateam_training.ppo import log_policy
from aateam_training.samples import Replay

_WEIGHTS = "weights.safetensors"
_TOTALS = "totals.safetensors"
_KEPT_EPISODES = 400


def to_bundle(network: Network, manifest: Manifest, totals: Sequence[Tensor] = ()) -> Bundle:
    """`totals` are each type's, as `recognition.totals` gives them."""
    kept = {str(index): rows[:_KEPT_EPISODES].half() for index, rows in enumerate(totals)}
    files = {
        GRAPH: step_graph(network),
        _WEIGHTS: safetensors.torch.save(network.state_dict()),
        _TOTALS: safetensors.torch.save(kept),
    }
    return Bundle.of("adaptive", manifest, files)


def from_bundle(bundle: Bundle) -> tuple[Network, list[Tensor]]:
    manifest = bundle.manifest
    network = Network(
        len(manifest.actions), len(manifest.experts), Settings.parse(manifest.settings, bundle.name)
    )
    network.load_state_dict({name: torch.tensor(array) for name, array in bundle.arrays(_WEIGHTS).items()})
    totals = bundle.arrays(_TOTALS)
    return network, [torch.tensor(totals[str(index)]).float() for index in range(len(totals))]


@torch.no_grad()
def parity_error(network: Network, bundle: Bundle, episodes: Sequence[Episode]) -> float:
    """Return how far the served probabilities are from the networks', and refuse an export that is off."""
    spec = bundle.manifest.spec
    method, slot, error = load_method(bundle, 1), np.zeros(1, np.int64), 0.0
    even = method.belief.copy()
    for episode in episodes:
        ((padded, summary),) = summarise(network, [episode], spec)
        belief = network.heads(summary[0]).cumsum(dim=0).softmax(dim=1)
        choices = log_policy(network.logits(padded.inputs[0], summary[0]), padded.legal[0, :, None]).exp()
        votes = (belief[..., None] * choices).sum(dim=1).numpy()
        method.restart(slot, even)
        played = Episode(episode.state[:MAX_STEPS], episode.action[:MAX_STEPS], "", padded.legal[0].numpy())
        for (_, _, percepts), vote in zip(Replay([played], spec), votes, strict=True):
            error = max(error, float(np.abs(method.act(slot, percepts).probabilities[0] - vote).max()))
    if not error <= parity.MAX_ERROR:
        raise AateamError(
            f"The exported graph is {error:.2g} away from the networks, so nothing was written."
        )
    return error
