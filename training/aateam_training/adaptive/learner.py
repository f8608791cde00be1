"""The served networks with a critic beside them, as PPO needs them."""

import numpy as np
import torch
from torch import Tensor, nn

from aateam_core.arrays import Bools, Ints
from aateam_core.half_field import FEATURES, MAX_STEPS, UNSEEN
from aateam_core.simulator import Observation
from aateam_core.spec import NO_ACTION
from aateam_server.methods.window import Window
from aateam_training.adaptive import geometry
from aateam_training.adaptive.network import Network, Trunk


class Learner(nn.Module):
    """An observation is the inputs, the facts that only training knows, then the trunk's summary if any.

    Without a summary the generalist plays. With one, the expert of the teammate's true type does.
    """

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network
        self.half_precision = False
        self._inputs, self._types = network.lower.in_features, len(network.experts)
        self._known = self._inputs + self._types + 2
        width = network.settings.body_width
        self.critic = nn.Sequential(
            nn.Linear(self._known, width),
            nn.ReLU(),
            nn.Linear(width, width // 2),
            nn.ReLU(),
            nn.Linear(width // 2, 1),
        )

    def forward(self, observation: Tensor) -> tuple[Tensor, Tensor]:
        with torch.autocast(observation.device.type, torch.bfloat16, enabled=self.half_precision):
            return self.logits(observation).float(), self.value(observation).float()

    def logits(self, observation: Tensor) -> Tensor:
        inputs, summary = observation[:, : self._inputs], observation[:, self._known :]
        if not summary.shape[1]:
            logits: Tensor = self.network.generalist(self.network.body(inputs))
            return logits
        true_type = observation[:, self._inputs : self._inputs + self._types, None]
        return (self.network.logits(inputs, summary) * true_type).sum(dim=1)

    def value(self, observation: Tensor) -> Tensor:
        value: Tensor = self.critic(observation[:, : self._known])[:, 0]
        return value


class Observer:
    """Turns each step of the lanes into a learner's observation."""

    def __init__(self, true_type: Tensor, partial_view: Bools, trunk: Trunk | None) -> None:
        lanes = len(true_type)
        self._facts = torch.cat([true_type, torch.from_numpy(partial_view)[:, None]], dim=1).float()
        self._before = torch.full((lanes, len(FEATURES)), UNSEEN)
        self._steps = torch.zeros(lanes, 1)
        self._trunk = trunk and _RunningTrunk(trunk, lanes)

    def observe(self, seen: Observation, legal: Tensor, last_action: Ints, began: Ints) -> Tensor:
        """`began` lists the lanes in which this step is an episode's first."""
        taken = torch.tensor(last_action)
        if len(began):
            self._before[began], self._steps[began], taken[began] = UNSEEN, 0, NO_ACTION
        inputs, self._before = geometry.inputs(torch.from_numpy(seen.state), self._before, legal, taken)
        self._steps += 1 / MAX_STEPS
        summary = self._trunk.step(inputs, began) if self._trunk else ()
        return torch.cat([inputs, self._facts, self._steps, *summary], dim=1)


class _RunningTrunk:
    def __init__(self, trunk: Trunk, lanes: int) -> None:
        self._trunk = trunk
        self._lanes = np.arange(lanes)
        self._hidden = torch.zeros(1, lanes, trunk.gru.hidden_size)
        self._window = Window(lanes, trunk.window, 1, trunk.gru.hidden_size)

    def step(self, inputs: Tensor, began: Ints) -> tuple[Tensor, Tensor]:
        if len(began):
            self._hidden[:, began] = 0
            self._window.reset(began)
        _, self._hidden = self._trunk.gru(self._trunk.embedded(inputs)[:, None], self._hidden)
        output = self._hidden[0]
        score = self._trunk.score(output)
        earlier, earlier_log = map(torch.from_numpy, self._window.earlier(self._lanes))
        self._window.push(self._lanes, output[:, None].numpy(), score.numpy())
        return output, torch.lerp(earlier[:, 0], output, (score - earlier_log).sigmoid())
