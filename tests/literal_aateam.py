"""Equations 2 to 9 of the paper, written as they stand: the reference for every faster form."""

import numpy as np
import torch


def network_step(net, state, last_action, outputs, h, d):
    """Run one network for one step of a batch.

    `outputs` is [batch, earlier steps, width]. `h` and `d` are [layers, batch, width], or None at first.
    Returns the action probabilities, the distance, the attention weights, and the new outputs, h and d.
    """
    o, h = net.encoder(net.embed_state((state - net.centre) @ net.whitening)[:, None], h)
    d = h if d is None else d
    outputs = torch.cat([outputs, o], dim=1)[:, -net.settings.window :]
    v_hd = net.query(torch.cat([h[-1], d[-1]], dim=-1))[:, None].expand_as(outputs)
    v_o = net.key(outputs)
    if net.settings.attention == "paper":
        seeds = net.score(torch.tanh(torch.cat([v_hd, v_o], dim=-1)))  # (6)
    elif net.settings.attention == "additive":
        seeds = net.score(torch.tanh(v_hd + v_o))
    else:
        seeds = torch.zeros_like(outputs[..., :1])
    w = torch.softmax(seeds, dim=1)  # (7)
    c = (w * outputs).sum(dim=1)  # (2)
    decoder_input = torch.relu(net.combine(torch.cat([net.embed_action(last_action), c], dim=-1)))  # (3)
    action_seed, d = net.decoder(decoder_input[:, None], d)
    probabilities = torch.softmax(net.act(action_seed[:, 0]), dim=-1)  # (4)
    return probabilities, torch.linalg.vector_norm(h[-1] - d[-1], dim=-1), w[..., 0], outputs, h, d


class LiteralAgent:
    """One agent, with the gating and reset rules spelled out too."""

    def __init__(self, networks, gating):
        self.networks, self.gating = list(networks), gating
        self.settings = self.networks[0].settings
        self.begin()

    def begin(self):
        self.memory = None
        self.before = None
        self.decided = False
        self.belief = np.full(len(self.networks), 1 / len(self.networks))
        self.attention = np.zeros(self.settings.window)

    def act(self, state, legal, last_action):
        """Return the action probabilities. `belief`, `attention` and `decided` then describe this step."""
        if self.decided:
            self.fed = int(last_action) if last_action >= 0 else int(self.vote.argmax())
        if legal.sum() == 1 and self.gating.reset == "possession":
            self.memory = None
        self.decided = bool(legal.sum() > 1 and (self.memory is None or self._changed(state, legal)))
        self.before = state.copy(), legal.copy()
        if self.decided:
            self._decide(state, legal)
        return self.vote if legal.sum() > 1 else legal.astype(float)

    def _changed(self, state, legal):
        z, legal_before = self.before
        if self.gating.threshold is None or (legal != legal_before).any():
            return True
        with np.errstate(divide="ignore", invalid="ignore"):
            return (np.abs(z - state) / np.abs(np.minimum(z, state)) > self.gating.threshold).any()

    @torch.no_grad()
    def _decide(self, state, legal):
        if self.memory is None:
            self.memory = [(torch.zeros(1, 0, self.settings.width), None, None)] * len(self.networks)
            self.fed = len(legal)  # <SOE>
        steps = [
            network_step(net, torch.tensor(state)[None], torch.tensor([self.fed]), *memory)
            for net, memory in zip(self.networks, self.memory, strict=True)
        ]
        self.memory = [step[3:] for step in steps]
        probabilities, distances, w = (torch.cat([step[i] for step in steps]) for i in range(3))
        if self.settings.weights == "uniform":
            distances = torch.zeros_like(distances)
        v = torch.softmax(-distances * 10, dim=0)  # (8)
        vote = (v @ probabilities).numpy() * legal  # (9)
        self.vote, self.belief = vote / vote.sum(), v.numpy()
        self.attention = np.pad((v @ w).numpy()[::-1], (0, self.settings.window - w.shape[1]))


def sharpen(networks):
    """Scale seeded weights up. As they come, attention and votes are so even that mistakes would hide."""
    with torch.no_grad():
        for net in networks:
            net.centre.copy_(torch.linspace(-0.3, 0.3, len(net.centre)))
            net.whitening.add_(torch.ones_like(net.whitening).triu() * 0.3)
            for name, weight in [*net.encoder.named_parameters(), *net.decoder.named_parameters()]:
                weight.mul_(2.5 if name.startswith("weight_ih") else 1)
            for layer in net.key, net.query, net.score, net.act:
                layer.weight.mul_(6)


def scripted_steps(seed, steps, features, actions, eventful=0.1):
    """Yield (new episode?, state, legal, last action) with forced steps, still states and overruled actions.

    With `eventful` at zero, no step is forced and no episode ends.
    """
    rng = np.random.default_rng(seed)
    state, last_action = None, -1
    for step in range(steps):
        new = step == 0 or rng.random() < eventful / 3
        still = not new and rng.random() < 0.15
        state = (state * 1.01 if still else rng.uniform(-1, 1, features)).astype(np.float32)
        legal = np.arange(actions) != (actions - 1 if rng.random() < 0.9 else 0)
        if rng.random() < eventful:
            legal = ~legal
        yield new, state, legal, -1 if new or rng.random() < 0.1 else last_action
        last_action = int(rng.choice(np.flatnonzero(legal)))
