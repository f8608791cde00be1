"""The adaptive networks: a shared trunk and body, with one head and one expert for each teammate type."""

import torch
from torch import Tensor, nn

from aateam_server.methods.adaptive import Settings
from aateam_training.adaptive.geometry import SCENE
from aateam_training.networks import attend


class Trunk(nn.Module):
    """A GRU with attention over its last outputs. Its summary is the latest output and the context."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.window = settings.window
        self.embed = nn.Linear(SCENE, settings.trunk_width)
        self.gru = nn.GRU(settings.trunk_width, settings.trunk_width, batch_first=True)
        self.score = nn.Linear(settings.trunk_width, 1)

    def embedded(self, inputs: Tensor) -> Tensor:
        """Our own actions are left out, since they would tell of the policy and not of the teammate."""
        embedded: Tensor = self.embed(inputs[..., :SCENE]).relu()
        return embedded

    def forward(self, inputs: Tensor) -> Tensor:
        """Sum up each step of whole episodes: [episodes, steps, inputs] to [episodes, steps, 2 x width]."""
        outputs, _ = self.gru(self.embedded(inputs))
        return torch.cat([outputs, attend(outputs, self.score(outputs)[..., 0], self.window)], dim=-1)


class Network(nn.Module):
    """An expert is the generalist's logits plus its own correction, which also sees the trunk's summary."""

    def __init__(self, actions: int, types: int, settings: Settings) -> None:
        super().__init__()
        self.settings = settings
        inputs, width, summary = SCENE + 2 * actions, settings.body_width, 2 * settings.trunk_width
        self.trunk = Trunk(settings)
        self.heads = nn.Linear(summary, types)
        """Each step's evidence for each type, as a log likelihood."""
        self.lower, self.upper = nn.Linear(inputs, width), nn.Linear(width, width)
        self.generalist = nn.Linear(width, actions)
        self.experts = nn.Parameter(torch.zeros(types, actions, width + summary))
        for layer, gain in ((self.lower, 2**0.5), (self.upper, 2**0.5), (self.generalist, 0.01)):
            nn.init.orthogonal_(layer.weight, gain)
        nn.init.zeros_(self.heads.weight)
        nn.init.zeros_(self.heads.bias)

    def body(self, inputs: Tensor) -> Tensor:
        features: Tensor = self.upper(self.lower(inputs).relu()).relu()
        return features

    def logits(self, inputs: Tensor, summary: Tensor) -> Tensor:
        """Return every expert's logits, [..., types, actions]."""
        features = self.body(inputs)
        corrections = torch.cat([features, summary], dim=-1) @ self.experts.flatten(0, 1).T
        generalist: Tensor = self.generalist(features)
        return generalist[..., None, :] + torch.unflatten(corrections, -1, self.experts.shape[:2])
