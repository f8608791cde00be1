"""A teacher as a policy. Playing one needs no torch."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from aateam_core.arrays import Bools, Floats, Ints
from aateam_core.errors import AateamError
from aateam_core.policy import Decision, Percepts
from aateam_core.spec import Spec

Arrays = dict[str, NDArray[Any]]


@dataclass
class Teacher:
    """Takes the legal action of highest value. It has no memory, so any agent numbers will do.

    SARSA's `arrays` hold `tiles` [features, tilings, tiles, actions] and `resolution`. PPO's hold `centre`,
    `whitening` and a tanh perceptron `policy.{0,2,4}.{weight,bias}` over `perceptron_inputs`.
    """

    spec: Spec
    arrays: Arrays
    experts: tuple[str, ...] = ("teacher",)

    @classmethod
    def load(cls, spec: Spec, checkpoint: bytes) -> Self:
        return cls(spec, safetensors.numpy.load(checkpoint))

    def begin(self, agents: Ints) -> None:
        pass

    def act(self, agents: Ints, percepts: Percepts) -> Decision:
        options = percepts.legal.sum(axis=1)
        if not options.all():
            raise AateamError("The simulator allowed none of the agent's actions. Name more in `actions`.")
        choice = options > 1
        action, probabilities = percepts.legal.argmax(axis=1), percepts.legal.astype(np.float32)
        if choice.any():
            legal = percepts.legal[choice]
            values = np.where(
                legal, self.values(percepts.state[choice], percepts.last_action[choice]), -np.inf
            )
            action[choice], probabilities[choice] = self._choose(values, legal)
        return Decision(action, probabilities, np.ones((len(agents), 1), np.float32), choice)

    def values(self, state: Floats, last_action: Ints) -> Floats:
        """Return SARSA's action values or PPO's logits, [rows, actions]."""
        if "tiles" in self.arrays:
            table = self.arrays["tiles"].reshape(-1, len(self.spec.actions))
            values: Floats = table.take(self.active_tiles(state), axis=0).sum(axis=1)
            return values
        values = self.perceptron_inputs(state, last_action)
        for layer in 0, 2, 4:
            values = values @ self.arrays[f"policy.{layer}.weight"].T + self.arrays[f"policy.{layer}.bias"]
            values = np.tanh(values) if layer < 4 else values
        return values

    def perceptron_inputs(self, state: Floats, last_action: Ints) -> Floats:
        """Return the whitened state and the last action, which the decoder of a network is fed too."""
        taken = last_action[:, None] == np.arange(len(self.spec.actions))
        return np.concatenate([(state - self.arrays["centre"]) @ self.arrays["whitening"], taken], axis=1)

    def active_tiles(self, state: Floats) -> Ints:
        """Return flat indices [rows, features * tilings]. Each tiling covers one feature, and wraps round."""
        features, tilings, tiles, _ = self.arrays["tiles"].shape
        position = state[..., None] / self.arrays["resolution"] + np.arange(tilings) / tilings
        tile = np.floor(position).astype(np.int64).reshape(len(state), -1) % tiles
        indices: Ints = tile + tiles * np.arange(features * tilings)
        return indices

    def _choose(self, values: Floats, legal: Bools) -> tuple[Ints, Floats]:
        action = values.argmax(axis=1)
        return action, np.eye(values.shape[1], dtype=np.float32)[action]
