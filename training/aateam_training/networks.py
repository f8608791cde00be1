"""The paper's attention network, arranged to learn from whole sequences at once."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from aateam_core.arrays import Floats
from aateam_core.spec import Spec
from aateam_server.methods.aateam import Settings

Weights = Mapping[str, Floats]


def attend(outputs: Tensor, scores: Tensor, window: int) -> Tensor:
    """Equations 2 and 7 at each step of `outputs` [batch, steps, width], given `scores` [batch, steps]."""
    steps = torch.arange(outputs.shape[1], device=outputs.device)
    age = steps[:, None] - steps
    return torch.where((age >= 0) & (age < window), scores[:, None], -torch.inf).softmax(dim=-1) @ outputs


class AttentionNetwork(nn.Module):
    """One teammate type's encoder, attention and decoder (the paper's Figure 3)."""

    centre: Tensor
    whitening: Tensor

    def __init__(self, spec: Spec, settings: Settings, dropout: float = 0.0) -> None:
        super().__init__()
        self.settings = settings
        features, actions, width = len(spec.features), len(spec.actions), settings.width
        # A fixed map ahead of the first linear layer, which absorbs it on export. It only eases learning.
        self.register_buffer("centre", torch.zeros(features))
        self.register_buffer("whitening", torch.eye(features))
        self.embed_state = nn.Linear(features, width)
        self.encoder = nn.GRU(width, width, settings.layers, batch_first=True)
        self.query = nn.Linear(2 * width, width)
        self.key = nn.Linear(width, width)
        self.score = nn.Linear(width if settings.attention == "additive" else 2 * width, 1)
        self.embed_action = nn.Embedding(actions + 1, width)
        self.dropout = nn.Dropout(dropout)
        self.combine = nn.Linear(2 * width, width)
        self.decoder = nn.GRU(width, width, settings.layers, batch_first=True)
        self.act = nn.Linear(width, actions)

    def forward(self, state: Tensor, action: Tensor) -> tuple[Tensor, Tensor]:
        """Return the logits and squared distances of sequences [batch, steps, ...] that start afresh.

        Each step's decoder is fed the `action` of the step before: this is teacher forcing.
        """
        embedded = self.embed_state((state - self.centre) @ self.whitening)
        outputs, first = self.encoder(embedded[:, :1])
        if state.shape[1] > 1:
            outputs = torch.cat([outputs, self.encoder(embedded[:, 1:], first)[0]], dim=1)
        start = torch.full_like(action[:, :1], self.act.out_features)
        fed = self.dropout(self.embed_action(torch.cat([start, action[:, :-1]], dim=1)))
        if self.settings.attention == "additive":
            decoded = self._decode_additively(outputs, fed, first)
        else:
            decoded, _ = self._decode(fed, self._contexts(outputs), first)
        return self.act(decoded), (decoded - outputs).square().sum(dim=-1)

    def load_arrays(self, arrays: Weights) -> None:
        """Take the weights from a checkpoint, which may hold other arrays too."""
        self.load_state_dict({name: torch.from_numpy(arrays[name]) for name in self.state_dict()})

    def key_scorer(self) -> Tensor:
        """Return the weights that score a key. In equation 6 those of the query cancel in the softmax."""
        weights = self.score.weight[0, -self.settings.width :]
        return torch.zeros_like(weights) if self.settings.attention == "none" else weights

    def _contexts(self, outputs: Tensor) -> Tensor:
        return attend(outputs, self.key(outputs).tanh() @ self.key_scorer(), self.settings.window)

    def _decode(self, fed: Tensor, context: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor]:
        decoded, hidden = self.decoder(self.combine(torch.cat([fed, context], dim=-1)).relu(), hidden)
        return decoded, hidden

    def _decode_additively(self, outputs: Tensor, fed: Tensor, hidden: Tensor) -> Tensor:
        keys = self.key(outputs)
        decoded = []
        for step in range(outputs.shape[1]):
            window = slice(max(0, step + 1 - self.settings.window), step + 1)
            query = self.query(torch.cat([outputs[:, step], hidden[-1]], dim=-1))
            weights = ((keys[:, window] + query[:, None]).tanh() @ self.key_scorer()).softmax(dim=-1)
            output, hidden = self._decode(fed[:, step, None], weights[:, None] @ outputs[:, window], hidden)
            decoded.append(output)
        return torch.cat(decoded, dim=1)


def seeded_networks(
    spec: Spec, settings: Settings, count: int, seed: int, dropout: float = 0.0
) -> list[AttentionNetwork]:
    """Return untrained networks in evaluation mode, the same ones for the same seed."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        return [AttentionNetwork(spec, settings, dropout).eval() for _ in range(count)]
