"""The floor for every comparison."""

import numpy as np

from aateam_core.arrays import Ints
from aateam_core.policy import Decision, Percepts
from aateam_core.spec import Spec


class RandomAgent:
    """A `Policy` that picks evenly among the legal actions."""

    experts: tuple[str, ...] = ()

    def __init__(self, spec: Spec, rng: np.random.Generator) -> None:
        self.spec = spec
        self._rng = rng

    def begin(self, agents: Ints) -> None:
        """It remembers nothing."""

    def act(self, agents: Ints, percepts: Percepts) -> Decision:
        legal = percepts.legal
        choices = legal.sum(axis=1, keepdims=True, dtype=np.float32)
        action = (legal * (1 + self._rng.random(legal.shape))).argmax(axis=1)
        return Decision(action, legal / choices, np.zeros((len(agents), 0), np.float32), choices[:, 0] > 1)
