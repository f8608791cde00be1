"""Holds a simulator that could run faster to HFO's real-time pace."""

import time

from aateam_core.arrays import Ints
from aateam_core.simulator import Observation, Simulator

CYCLE_S = 0.1


class Paced:
    def __init__(self, simulator: Simulator) -> None:
        self.spec, self.teammates = simulator.spec, simulator.teammates
        self.close = simulator.close
        self._simulator = simulator
        self._cycle_began_s = 0.0

    def start(self) -> Observation:
        seen = self._simulator.start()
        self._cycle_began_s = time.monotonic()
        return seen

    def step(self, actions: Ints) -> Observation:
        self._cycle_began_s = max(self._cycle_began_s + CYCLE_S, now_s := time.monotonic())
        time.sleep(self._cycle_began_s - now_s)
        return self._simulator.step(actions)
