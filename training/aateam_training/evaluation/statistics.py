"""Turns counts into rates, in percent, with their uncertainty."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.stats import fisher_exact

from aateam_training.evaluation.trial import Counts
from aateam_training.scores import success_rate

Row = dict[str, Any]

_RESAMPLES = 10_000


class Score(NamedTuple):
    successes: int
    episodes: int

    @classmethod
    def of(cls, trials: Sequence[Counts]) -> "Score":
        outcomes = [list(trial.outcomes.values()) for trial in trials]
        return cls(sum(each[0] for each in outcomes), sum(map(sum, outcomes)))

    @property
    def rate(self) -> float:
        return 100 * self.successes / self.episodes

    def wilson(self) -> Row:
        rate, *interval = success_rate({"yes": self.successes, "no": self.episodes - self.successes}, "yes")
        return {"rate": rate, "interval": interval}


def describe(trials: Sequence[Counts]) -> Row:
    """`sd` is the standard deviation of the trials' rates."""
    score, outcomes = Score.of(trials), Counter[str]()
    for trial in trials:
        outcomes.update(trial.outcomes)
    rates = [Score.of([trial]).rate for trial in trials]
    returns = [trial.returns for trial in trials if trial.returns is not None]
    return score.wilson() | {
        "sd": float(np.std(rates, ddof=1)) if len(rates) > 1 else None,
        "trials": len(trials),
        "episodes": score.episodes,
        "outcomes": dict(outcomes),
        "mean_return": sum(returns) / score.episodes if returns else None,
    }


def mean_rate(scores: Sequence[Score]) -> Row:
    """Return the mean of the teammates' rates, with its 95% bootstrap interval."""
    return {"rate": _mean(scores), "interval": _interval(_resampled(scores, np.random.default_rng(0)))}


def difference(ours: Sequence[Score], theirs: Sequence[Score]) -> Row:
    """Likewise for a difference of means. Beside one teammate, `p` tests two binomial rates exactly."""
    rng = np.random.default_rng(0)
    interval = _interval(_resampled(ours, rng) - _resampled(theirs, rng))
    table = [[score.successes, score.episodes - score.successes] for score in (*ours, *theirs)]
    p = float(fisher_exact(table).pvalue) if len(ours) == 1 else None
    return {"difference": _mean(ours) - _mean(theirs), "interval": interval, "p": p}


def _mean(scores: Sequence[Score]) -> float:
    return sum(score.rate for score in scores) / len(scores)


def _resampled(scores: Sequence[Score], rng: np.random.Generator) -> NDArray[np.float64]:
    """Drawing a cell's episodes with replacement gives a binomial count of successes."""
    successes, episodes = np.array(scores).T
    drawn = rng.binomial(episodes, successes / episodes, (_RESAMPLES, len(scores)))
    means: NDArray[np.float64] = (100 * drawn / episodes).mean(axis=1)
    return means


def _interval(resampled: NDArray[np.float64]) -> list[float]:
    return [float(bound) for bound in np.percentile(resampled, [2.5, 97.5])]
