"""A lineup's games, with and without the full view, as one simulator."""

from contextlib import ExitStack, closing
from dataclasses import fields

import numpy as np

from aateam_core import half_field
from aateam_core.arrays import Ints
from aateam_core.simulator import Observation
from aateam_training.adaptive.config import VARIED, Lineup
from aateam_training.simulators import Setting, open_simulator

_FIRST_VARIED = 10**6
"""Training draws varied teammates from here up. Lower numbers are kept for validation."""


class Lanes:
    spec = half_field.SPEC

    def __init__(self, lineup: Lineup, teams: dict[str, str], rng: np.random.Generator) -> None:
        self._open = ExitStack()
        self._simulators = []
        partial: list[bool] = []
        for partial_view, counts in ((False, lineup.full_view), (True, lineup.partial_view)):
            names = [name for name, count in counts.items() for _ in range(count)]
            names = [f"varied-{rng.integers(_FIRST_VARIED, 2**40)}" if n == VARIED else n for n in names]
            if names:
                setting = Setting(sim=lineup.sim, partial_view=partial_view, teams=teams)
                simulator = open_simulator(setting, names, int(rng.integers(2**30)))
                self._simulators.append(self._open.enter_context(closing(simulator)))
                partial += [partial_view] * len(names)
        self.teammates = tuple(name for simulator in self._simulators for name in simulator.teammates)
        self.partial_view = np.array(partial)
        self._ends = np.cumsum([len(simulator.teammates) for simulator in self._simulators])[:-1]

    def start(self) -> Observation:
        return _join([simulator.start() for simulator in self._simulators])

    def step(self, actions: Ints) -> Observation:
        parts = zip(self._simulators, np.split(actions, self._ends), strict=True)
        return _join([simulator.step(part) for simulator, part in parts])

    def close(self) -> None:
        self._open.close()


def _join(parts: list[Observation]) -> Observation:
    return Observation(
        *(np.concatenate([getattr(p, each.name) for p in parts]) for each in fields(Observation))
    )
