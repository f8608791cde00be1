"""SARSA with tile coding, as in the paper. The defaults are those of HFO's own example agent."""

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from aateam_core.arrays import Bools, Floats
from aateam_core.config import Config
from aateam_core.spec import Spec
from aateam_training.teachers.learner import Choices, Learner
from aateam_training.teachers.teacher import Arrays


class SarsaConfig(Config):
    tilings: PositiveInt = 32
    resolution: PositiveFloat = 0.1
    tiles: PositiveInt = 64
    """A tiling repeats after this many tiles."""
    exploration: float = Field(default=0.01, ge=0, le=1)
    discount: float = Field(default=1.0, ge=0, le=1)
    trace_decay: float = Field(default=0.9, ge=0, le=1)


class SarsaLearner(Learner):
    def __init__(self, spec: Spec, arrays: Arrays, rng: np.random.Generator, config: SarsaConfig) -> None:
        shape = len(spec.features), config.tilings, config.tiles, len(spec.actions)
        start = {"tiles": np.zeros(shape, np.float32), "resolution": np.array(config.resolution)}
        super().__init__(spec, start | arrays, rng)
        self._config = config

    def learn(self, choices: Choices, learning_rate: float) -> None:
        """Move each value towards its lambda-return, from the end of each episode back to its start."""
        table = self.arrays["tiles"].reshape(-1)
        decay = self._config.trace_decay
        cells = self.active_tiles(choices.state) * len(self.spec.actions) + choices.action[:, None]
        ahead = 0.0
        for row in reversed(range(len(cells))):
            target = choices.reward[row] + (0.0 if choices.last[row] else self._config.discount * ahead)
            value = table[cells[row]].sum()
            table[cells[row]] += learning_rate * (target - value) / cells.shape[1]
            ahead = decay * target + (1 - decay) * value

    def _explore(self, values: Floats, legal: Bools) -> Floats:
        best = values == values.max(axis=1, keepdims=True)
        greedy, uniform = (mask / mask.sum(axis=1, keepdims=True) for mask in (best, legal))
        probabilities: Floats = (greedy + self._config.exploration * (uniform - greedy)).astype(np.float32)
        return probabilities
