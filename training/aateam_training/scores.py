"""Sums up episodes as they are played."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from aateam_core.episode import Episode


class Scorecard:
    def __init__(self, outcomes: Sequence[str], experts: Sequence[str] = ()) -> None:
        self.outcomes = Counter(dict.fromkeys(outcomes, 0))
        self.by_teammate = defaultdict[str | None, Counter[str]](Counter)
        self._experts = experts
        self._return = 0.0
        self._steps = 0
        self._belief = np.zeros(len(experts))

    def add(self, episode: Episode) -> None:
        self.outcomes[episode.outcome] += 1
        self.by_teammate[episode.teammate][episode.outcome] += 1
        self._steps += len(episode)
        if episode.reward is not None:
            self._return += float(episode.reward.sum())
        if episode.belief is not None and self._experts:
            self._belief += episode.belief.sum(axis=0)

    def report(self) -> dict[str, object]:
        episodes = self.outcomes.total()
        return {
            "episodes": episodes,
            "outcomes": dict(self.outcomes),
            "mean_return": self._return / max(episodes, 1),
            "belief": self.mean_belief(),
        }

    def mean_belief(self) -> dict[str, float]:
        """Each expert's weight, averaged over all steps."""
        return dict(zip(self._experts, (self._belief / max(self._steps, 1)).tolist(), strict=True))


def success_rate(outcomes: Mapping[str, int], success: str) -> tuple[float, float, float]:
    """Return the percentage of episodes that succeeded, and its 95% Wilson interval."""
    from scipy.stats import binomtest

    test = binomtest(outcomes.get(success, 0), sum(outcomes.values()))
    low, high = test.proportion_ci(method="wilson")
    return 100 * float(test.statistic), 100 * float(low), 100 * float(high)
