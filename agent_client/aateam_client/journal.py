"""Numbers each agent's steps, and keeps those that a new replica would need to take over."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aateam_client.tracks import Tracks
from aateam_core.arrays import Ints
from aateam_core.policy import Percepts
from aateam_proto import policy_pb2 as pb

Columns = dict[str, NDArray[Any]]
"""The fields of a Steps message but `agent`, one row an agent."""

_REPLAY_ROWS = 4096


def steps_request(agents: Ints, columns: Columns, budget_us: int) -> pb.PlayRequest:
    fields = {name: values.ravel().tolist() for name, values in columns.items()}
    return pb.PlayRequest(steps=pb.Steps(agent=agents.tolist(), budget_us=budget_us, **fields))


class Journal:
    """Holds each agent's steps since the last Start that the server sent for it."""

    def __init__(self, agents: int) -> None:
        self._episode = np.zeros(agents, np.int64)
        self._step = np.zeros(agents, np.int64)
        self._starts: dict[int, pb.Start] = {}
        self._steps = Tracks(agents)
        self._oldest_episode = np.zeros(agents, np.int64)

    def columns(self, agents: Ints, percepts: Percepts) -> Columns:
        """Return the agents' next step, numbered."""
        return {
            "episode": self._episode[agents],
            "step": self._step[agents],
            "state": percepts.state,
            "legal": percepts.legal,
            "last_action": percepts.last_action,
            "teammate_actions": percepts.teammate_actions,
        }

    def commit(self, agents: Ints, columns: Columns) -> None:
        self._steps.add(agents, **columns)
        self._step[agents] += 1

    def begin(self, agents: Ints) -> None:
        for agent in agents[self._step[agents] > 0].tolist():
            start = self._starts.get(agent)
            if start is None or start.episode != self._episode[agent]:
                # No server saw this episode begin. Keeping all such would grow without end in an outage.
                self._steps.length[agent] -= self._step[agent]
            self._episode[agent] += 1
            self._step[agent] = 0

    def erase(self, agents: Ints) -> None:
        """Begin new episodes that owe nothing to the past."""
        self.begin(agents)
        self._steps.length[agents] = 0
        self._oldest_episode[agents] = self._episode[agents]
        for agent in agents.tolist():
            self._starts.pop(agent, None)

    def acknowledge(self, start: pb.Start) -> None:
        """Note that the server has summed up everything before this episode."""
        agent = start.agent
        if start.episode < self._oldest_episode[agent]:
            return
        episodes = self._steps.column("episode", agent) if self._steps.length[agent] else np.zeros(0)
        if start.episode == self._episode[agent] or start.episode in episodes:
            self._starts[agent] = pb.Start.FromString(start.SerializeToString())  # Lets the reply be freed.
            self._oldest_episode[agent] = start.episode
            self._steps.drop_oldest(agent, int((episodes < start.episode).sum()))

    def has_played(self, agent: int) -> bool:
        return agent in self._starts

    def accept_any_version(self, agent: int) -> None:
        if agent in self._starts:
            self._starts[agent].checksum = ""

    def replay(self, agents: Ints, budget_us: int) -> Iterator[pb.PlayRequest]:
        """Yield requests that rebuild these agents, step by step so that the server can batch them."""
        lengths = self._steps.length[agents]
        positions, columns = np.nonzero(np.arange(lengths.max(initial=0))[:, None] < lengths)
        for first in range(0, len(positions), _REPLAY_ROWS):
            steps, who = (
                positions[first : first + _REPLAY_ROWS],
                agents[columns[first : first + _REPLAY_ROWS]],
            )
            request = steps_request(who, self._steps.rows(steps, who), budget_us)
            first_steps = who[steps == 0].tolist()
            request.steps.resume.extend(self._starts[agent] for agent in first_steps if agent in self._starts)
            yield request
