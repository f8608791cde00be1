"""Steps copies of a user's environment together."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from aateam_core.arrays import Ints
from aateam_core.simulator import RUNNING, Observation
from aateam_sim.outside.environment import Environment
from aateam_sim.outside.lane import Lane


class OutsideSimulator:
    def __init__(
        self, config: Environment, folder: Path, teammates: Sequence[str], seed: int, own_pair: bool = False
    ) -> None:
        """`folder` is searched first for modules. With `own_pair`, the teammate plays in our place too."""
        self._own_pair = own_pair
        rngs = np.random.default_rng(seed).spawn(len(teammates))
        self._lanes = [Lane(config, folder, name, rng) for name, rng in zip(teammates, rngs, strict=True)]
        self.teammates = tuple(teammates)
        self.spec = self._lanes[0].spec

    def start(self) -> Observation:
        for lane in self._lanes:
            lane.begin()
        return self._observe([(0.0, RUNNING)] * len(self._lanes))

    def step(self, actions: Ints) -> Observation:
        results = []
        for index, lane in enumerate(self._lanes):
            results.append(lane.step(None if self._own_pair else int(actions[index])))
            if results[-1][1] != RUNNING:
                lane.begin()
        return self._observe(results)

    def close(self) -> None:
        for lane in self._lanes:
            lane.close()

    def _observe(self, results: Sequence[tuple[float, int]]) -> Observation:
        states, legal = zip(*(lane.observe() for lane in self._lanes), strict=True)
        rewards, outcomes = zip(*results, strict=True)
        unseen = np.zeros((len(self._lanes), 0), np.int64)
        return Observation(
            np.stack(states), np.stack(legal), np.array(rewards, np.float32), np.array(outcomes), unseen
        )
