"""Numbers each agent's steps, and keeps those that a new replica would need to take over."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aateam_client.tracks import Tracks
from aateam_core.arrays import Bools, Ints
from aateam_core.policy import Percepts
from aateam_proto import policy_pb2 as pb

Columns = dict[str, NDArray[Any]]
"""The fields of a Steps message but `agent`, one row an agent."""

_REPLAY_VALUES = 16_384
"""Of state in one message of a replay: a few milliseconds of work, so that deadlines still hold."""
_REPLAY_ROWS = 1024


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
        """Return requests that rebuild these agents as they are now. Each is encoded when it is asked for."""
        lengths = self._steps.length[agents]
        # Step by step rather than agent by agent, so that the server can batch them.
        steps, columns = np.nonzero(np.arange(lengths.max(initial=0))[:, None] < lengths)
        if not len(steps):
            return iter(())
        who = agents[columns]
        return _in_parts(who, steps == 0, self._steps.rows(steps, who), dict(self._starts), budget_us)


def _in_parts(
    agents: Ints, first: Bools, columns: Columns, starts: Mapping[int, pb.Start], budget_us: int
) -> Iterator[pb.PlayRequest]:
    rows = min(_REPLAY_VALUES // columns["state"].shape[1] + 1, _REPLAY_ROWS)
    for row in range(0, len(agents), rows):
        part = slice(row, row + rows)
        request = steps_request(agents[part], {name: each[part] for name, each in columns.items()}, budget_us)
        beginning = agents[part][first[part]].tolist()
        request.steps.resume.extend(starts[agent] for agent in beginning if agent in starts)
        yield request
