"""A perceptron that PPO trains into a teacher."""

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor, nn

from aateam_core.arrays import Bools, Floats
from aateam_core.spec import Spec
from aateam_training import ppo
from aateam_training.teachers.learner import Choices, Learner
from aateam_training.teachers.teacher import Arrays
from aateam_training.whitening import whitening

_LARGEST_RETURN = (0.5, 128)


class ActorCritic(nn.Module):
    def __init__(self, inputs: int, width: int, actions: int) -> None:
        super().__init__()
        self.policy, self.value = _perceptron(inputs, width, actions), _perceptron(inputs, width, 1)

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        return self.policy(inputs), self.value(inputs)[:, 0]


def _perceptron(inputs: int, width: int, outputs: int) -> nn.Sequential:
    head = nn.Linear(width, outputs)
    # So the first episodes, which set the whitening, are played evenly whatever the features' scale.
    nn.init.zeros_(head.weight)
    nn.init.zeros_(head.bias)
    return nn.Sequential(nn.Linear(inputs, width), nn.Tanh(), nn.Linear(width, width), nn.Tanh(), head)


class PpoLearner(Learner):
    def __init__(
        self, spec: Spec, arrays: Arrays, rng: np.random.Generator, config: ppo.PpoConfig, width: int
    ) -> None:
        torch.set_num_threads(1)  # The order of sums, and so the result, would vary with the machine.
        torch.manual_seed(int(rng.integers(2**31)))
        features, actions = len(spec.features), len(spec.actions)
        self._config = config
        self._module = ActorCritic(features + actions, width, actions)
        self._optimizer = torch.optim.Adam(self._module.parameters(), eps=1e-5, fused=True)
        tensors = self._module.state_dict()
        for name, weights in self._module.named_parameters():
            moments = {"exp_avg": torch.zeros_like(weights), "exp_avg_sq": torch.zeros_like(weights)}
            self._optimizer.state[weights] = state = {"step": torch.zeros(()), **moments}
            tensors |= {f"adam.{name}.{key}": tensor for key, tensor in state.items()}
        # These arrays share the tensors' memory, so they follow every update.
        live = {name: tensor.numpy() for name, tensor in tensors.items()}
        live |= {"centre": np.zeros(features, np.float32), "whitening": np.eye(features, dtype=np.float32)}
        live["largest_return"] = np.zeros(1, np.float32)
        for name, values in arrays.items():
            live[name][...] = values
        super().__init__(spec, live, rng)

    def learn(self, choices: Choices, learning_rate: float) -> None:
        if not self.arrays["adam.policy.0.weight.step"]:
            self.arrays["centre"][:], self.arrays["whitening"][:] = whitening(choices.state)
        inputs = self.perceptron_inputs(choices.state, choices.last_action)
        with torch.no_grad():
            value = self._module.value(torch.from_numpy(inputs))[:, 0].numpy()
        advantage = ppo.advantages(self._scaled_reward(choices), value, choices.last, self._config)
        taken = choices.legal, choices.action, np.log(choices.probability)
        rollout = ppo.Rollout(*map(torch.from_numpy, (inputs, *taken, advantage, advantage + value)))
        self._optimizer.param_groups[0]["lr"] = learning_rate
        ppo.update(self._module, self._optimizer, rollout, self._config, self._rng)

    def _scaled_reward(self, choices: Choices) -> Floats:
        """Bring rewards in a very small or large unit into the range that the value network can fit."""
        whole = self._config.model_copy(update={"trace_decay": 1})
        returns = ppo.advantages(choices.reward, np.zeros_like(choices.reward), choices.last, whole)
        largest = self.arrays["largest_return"]
        largest[0] = max(largest[0], np.abs(returns).max())
        return choices.reward / np.float32(largest[0] / largest[0].clip(*_LARGEST_RETURN) or 1)

    def _explore(self, values: Floats, legal: Bools) -> Floats:
        probabilities: Floats = softmax(values, axis=1)
        return probabilities
