"""A cooperative game with several tasks, of which only the teammates know the true one."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from aateam_core.arrays import Bools, Floats, Ints
from aateam_core.spec import Spec

Doubles = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Game:
    """The ad hoc agent is agent 0, and all agents have the same actions.

    A position is a cell of a torus with one axis a feature. A matrix game has a single position.
    A response is the teammates' joint action, numbered in row-major order.
    """

    spec: Spec
    tasks: tuple[str, ...]
    memory: int
    """How many past rounds a teammate best-responds to."""
    rounds: int
    torus: tuple[int, ...]
    payoffs: Doubles  # [tasks, positions, actions, responses]: what the teammates maximise
    rewards: Doubles  # [tasks, positions, actions, responses]: what a round earns
    ends: Bools  # [tasks, positions, actions, responses]
    successors: Ints  # [positions, actions, responses, equally likely next positions]
    starts: Ints  # the equally likely first positions

    @property
    def agents(self) -> int:
        return self.spec.visible_teammates + 1

    @property
    def joint_shape(self) -> tuple[int, ...]:
        return (len(self.spec.actions),) * self.agents

    @cached_property
    def tolerance(self) -> float:
        """Values closer than this are tied, whatever the order in which they were summed."""
        return 1e-9 * float(np.abs(self.payoffs).max())

    @cached_property
    def best_cells(self) -> Bools:
        """[tasks, positions, actions, responses]"""
        return np.asarray(self.payoffs >= self.payoffs.max(axis=(2, 3), keepdims=True) - self.tolerance)

    @cached_property
    def states(self) -> Floats:
        """[positions, features]: coordinates, with zero at the torus's centre."""
        cells = np.stack(np.unravel_index(np.arange(math.prod(self.torus)), self.torus), axis=1)
        return np.asarray(cells - np.array(self.torus) // 2, np.float32)

    def positions(self, state: Floats) -> Ints:
        """Return the position nearest to each state."""
        cells = (np.rint(state) + np.array(self.torus) // 2) % self.torus
        return np.asarray(np.ravel_multi_index(tuple(cells.T.astype(np.int64)), self.torus))

    def responses(self, teammate_actions: Ints) -> Ints:
        """Number each row of [rows, teammates]. Rows that hold NO_ACTION get a number of no meaning."""
        return np.asarray(np.ravel_multi_index(tuple(teammate_actions.T), self.joint_shape[1:], mode="clip"))

    def teammate_actions(self, responses: Ints) -> Ints:
        return np.stack(np.unravel_index(responses, self.joint_shape[1:]), axis=1)
