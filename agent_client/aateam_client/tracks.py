"""Growing columns of steps, one track for each agent."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from aateam_core.arrays import Ints


class Tracks:
    def __init__(self, agents: int) -> None:
        self.length = np.zeros(agents, np.int64)
        self._columns: dict[str, NDArray[Any]] = {}  # each [steps, agents, ...]

    def add(self, agents: Ints, **rows: NDArray[Any] | None) -> None:
        """Add one step to each agent's track."""
        step = self.length[agents]
        longest = max(step.tolist())
        # A lone agent's place as a slice, which is several times quicker than arrays of indices.
        where = (longest, slice(agents[0], agents[0] + 1)) if len(agents) == 1 else (step, agents)
        for name, values in rows.items():
            if values is None:
                continue
            if name not in self._columns:
                self._columns[name] = np.zeros((128, len(self.length), *values.shape[1:]), values.dtype)
            if longest == len(column := self._columns[name]):
                self._columns[name] = np.zeros((2 * longest, *column.shape[1:]), column.dtype)
                self._columns[name][:longest] = column
            self._columns[name][where] = values
        self.length[agents] = step + 1

    def rows(self, steps: Ints, agents: Ints) -> dict[str, NDArray[Any]]:
        return {name: column[steps, agents] for name, column in self._columns.items()}

    def column(self, name: str, agent: int) -> NDArray[Any]:
        return self._columns[name][: self.length[agent], agent]

    def pop(self, agent: int) -> dict[str, Any]:
        """Return the agent's whole track, and empty it."""
        track = {name: self.column(name, agent).copy() for name in self._columns}
        self.length[agent] = 0
        return track

    def drop_oldest(self, agent: int, steps: int) -> None:
        for name in self._columns:
            track = self.column(name, agent)
            track[: len(track) - steps] = track[steps:]
        self.length[agent] -= steps
