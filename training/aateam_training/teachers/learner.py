"""What the two ways of learning a teacher share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from aateam_core.arrays import Bools, Floats, Ints
from aateam_core.episode import Episode
from aateam_core.spec import NO_ACTION, Spec
from aateam_training.teachers.teacher import Arrays, Teacher


class Choices(NamedTuple):
    """The steps that offered a choice, with whole episodes laid end to end."""

    state: Floats
    last_action: Ints
    legal: Bools
    action: Ints
    probability: Floats  # of the action taken
    reward: Floats  # all that came before the next choice
    last: Bools  # whether no choice follows in the episode


def choices(episodes: Sequence[Episode], success: str | None) -> Choices | None:
    """Gather the choices, if any. With `success`, the only reward is 1 for ending in that outcome."""
    parts = []
    for episode in episodes:
        assert episode.legal is not None
        assert episode.probabilities is not None
        assert episode.reward is not None
        steps = np.flatnonzero(episode.legal.sum(axis=1) > 1)
        if len(steps):
            action, last = episode.action[steps], steps == steps[-1]
            before = np.where(steps > 0, episode.action[steps - 1], NO_ACTION)
            reward = (
                last * (episode.outcome == success) if success else np.add.reduceat(episode.reward, steps)
            )
            chosen = action, episode.probabilities[steps, action], reward.astype(np.float32), last
            parts.append((episode.state[steps], before, episode.legal[steps], *chosen))
    return Choices(*map(np.concatenate, zip(*parts, strict=True))) if parts else None


class Learner(Teacher, ABC):
    """A teacher that explores. Its `arrays` are always all that it needs to resume."""

    def __init__(self, spec: Spec, arrays: Arrays, rng: np.random.Generator) -> None:
        super().__init__(spec, arrays)
        self._rng = rng

    @abstractmethod
    def learn(self, choices: Choices, learning_rate: float) -> None: ...

    @abstractmethod
    def _explore(self, values: Floats, legal: Bools) -> Floats:
        """Return the probability of each action. The `values` of illegal ones are minus infinity."""

    def _choose(self, values: Floats, legal: Bools) -> tuple[Ints, Floats]:
        probabilities = self._explore(values, legal)
        # The first of these exponential clocks to ring is a draw from the probabilities.
        return (probabilities / self._rng.exponential(size=values.shape)).argmax(axis=1), probabilities
