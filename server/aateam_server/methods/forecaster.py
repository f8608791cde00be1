"""The exponentially weighted forecaster (Melo and Sardinha, 2016, algorithm 1)."""

import math

import numpy as np

from aateam_core.arrays import Bools, Ints
from aateam_core.best_response import best_responses, response_chances, share_ties
from aateam_core.game import Doubles
from aateam_server.methods.task_method import TaskMethod

_TIE = 1e-6


class Forecaster(TaskMethod):
    """Each task's expert has every agent best-respond. It plays its part in their likeliest joint action."""

    def forecast(self, slots: Ints) -> Doubles:
        """Return P(h, a) = Σ w E(h, a) / Σ w, as [rows, actions, responses]."""
        seen = self._position[slots], self._history[slots]
        ours = self.belief[slots][..., None] * best_responses(self.game, 0, *seen)
        return ours.swapaxes(1, 2) @ response_chances(self.game, *seen)

    def _reweigh(self, slots: Ints, likelihood: Doubles) -> Doubles:
        rate = np.sqrt(8 * np.log(len(self.experts)) / self._rounds[slots])
        weights: Doubles = self.belief[slots] * np.exp(-rate[:, None] * (1 - likelihood))
        return weights

    def _choose(self, slots: Ints, legal: Bools) -> tuple[Doubles, Ints]:
        forecast = self.forecast(slots)
        allowed = np.where(legal[..., None], forecast, -np.inf)
        joint = share_ties(allowed.reshape(len(slots), math.prod(forecast.shape[1:])), _TIE).reshape(
            forecast.shape
        )
        return joint.sum(axis=2), share_ties(forecast.max(axis=1), _TIE).argmax(axis=1)
