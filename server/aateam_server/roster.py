"""The agents that play one bundle: who holds which slot, and the answers to their messages."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import compress, count, islice, repeat

import numpy as np

from aateam_proto import policy_pb2 as pb
from aateam_server import problems, wire
from aateam_server.counts import Counts
from aateam_server.episodes import NO_SLOT, Episodes
from aateam_server.limits import Limits
from aateam_server.version import Version

_EXPLAINED_ROWS = 8


@dataclass(slots=True, eq=False)
class Stream:
    roster: "Roster"
    insights: tuple[str, ...]
    """Which of `attention` and `predictions` the client asked for."""
    described: Version
    """The version that the client was last told about."""
    slots: dict[int, int] = field(default_factory=dict)
    """By agent."""
    expired: dict[int, None] = field(default_factory=dict)
    """Agents that lost their state by idling and have not been told, oldest first."""
    turned_away: bool = False
    """Whether the server was too full for all of its agents, and none has got in since."""
    joined_s: float = 0.0
    """When it last went from no agent to some."""


@dataclass(slots=True, eq=False)
class Request:
    """Complete steps that name each agent once."""

    stream: Stream
    steps: pb.Steps
    rows: int
    fault: str
    """What was wrong with a column's length, if anything."""
    refusals: dict[int, int] | None = None
    """By row, the status of each agent that has no slot."""


Admit = Callable[[Request, int, bool, float], int]
"""Given a request, its number of newcomers, whether they resume, and the time: how many get in."""


class Roster:
    def __init__(self, version: Version, limits: Limits) -> None:
        self.episodes = Episodes(version, limits)
        self.columns = wire.Columns(version.method.spec)
        self.counts = Counts()
        self._limits = limits
        self._free = list(reversed(range(limits.agents)))  # A stack, so that the same pages are reused.
        self._holders: dict[int, tuple[Stream, int]] = {}
        self._seen_s = np.zeros(limits.agents + 1)

    def __len__(self) -> int:
        return len(self._holders)

    def open(self, request: pb.Open) -> Stream:
        insights = tuple(kind for kind in ("attention", "predictions") if getattr(request, kind))
        return Stream(self, insights, self.episodes.current)

    def forget(self, stream: Stream, agents: Sequence[int]) -> None:
        _excuse(stream, agents)
        self.episodes.forget(np.array([stream.slots.get(agent, NO_SLOT) for agent in agents], np.int64))

    def release(self, stream: Stream, agents: Sequence[int]) -> None:
        _excuse(stream, agents)
        slots = [stream.slots.pop(agent) for agent in agents if agent in stream.slots]
        for slot in slots:
            del self._holders[slot]
        self._free += slots
        self.episodes.clear(np.array(slots, np.int64))

    def expire(self, now_s: float) -> None:
        """Release idle agents, and the old versions that nobody plays any more."""
        held = np.fromiter(self._holders, np.int64)
        for slot in held[self._seen_s[held] < now_s - self._limits.idle_s].tolist():
            stream, agent = self._holders[slot]
            self.release(stream, [agent])
            stream.expired[agent] = None
            if len(stream.expired) > self._limits.agents_per_stream:
                del stream.expired[next(iter(stream.expired))]
        self.episodes.drop_unused_versions()

    def admit(self, request: Request, admit: Admit, now_s: float) -> None:
        """Give slots to the agents that begin, resumed ones first, and note why the others have none."""
        stream, steps, agents = request.stream, request.steps, request.steps.agent[:]
        if all(map(stream.slots.__contains__, agents)):
            return
        resumes = {(start.agent, start.episode) for start in steps.resume}
        request.refusals = refusals = {}
        if not stream.slots:
            stream.joined_s = now_s
        resumed: list[int] = []
        new: list[int] = []
        for row, (agent, episode, step) in enumerate(
            zip(agents, steps.episode[:], steps.step[:], strict=True)
        ):
            if agent in stream.slots:
                continue
            refusals[row] = pb.EXPIRED
            if not step and (agent, episode) in resumes:
                resumed.append(row)
            elif not step and agent not in stream.expired:  # A lost belief must not pass in silence.
                new.append(row)
        _excuse(stream, agents)
        for rows in filter(None, (resumed, new)):
            room = self._limits.agents_per_stream - len(stream.slots)
            refusals |= dict.fromkeys(rows[:room], pb.OVERLOADED) | dict.fromkeys(rows[room:], pb.OVER_LIMIT)
            for row in rows[: admit(request, min(len(rows), room, len(self._free)), rows is resumed, now_s)]:
                stream.slots[agents[row]] = slot = self._free.pop()
                self._holders[slot], self._seen_s[slot] = (stream, agents[row]), now_s
                del refusals[row]
        stream.turned_away = not stream.slots and (stream.turned_away or pb.OVERLOADED in refusals.values())

    def answer(self, requests: Sequence[Request], now_s: float) -> list[pb.PlayReply]:
        """Run requests from different streams as one batch."""
        messages = [request.steps for request in requests]
        found: list[int] = []
        refusals: dict[int, int] = {}
        for request in requests:
            if request.refusals:
                refusals |= {len(found) + row: status for row, status in request.refusals.items()}
            found += map(request.stream.slots.get, request.steps.agent[:], repeat(NO_SLOT))
        slots = np.array(found)
        self._seen_s[slots] = now_s
        rows = self.columns.read(messages) if len(refusals) < len(found) else None
        results = self.episodes.step(slots, rows) if rows else self.episodes.unanswered(len(found))
        if refusals and results.status is not None:
            results.status[list(refusals)] = list(refusals.values())
        self.counts.batch(results)
        replies = wire.write(messages, results)
        failed = refusals or (results.status is not None and results.status.any())
        end = 0
        for request, reply in zip(requests, replies, strict=True):
            first, end = end, end + request.rows
            stream = request.stream
            for kind in stream.insights:
                if (values := self.episodes.insight(slots[first:end], kind)) is not None:
                    getattr(reply.answers, kind).extend(values.ravel().tolist())
            if failed:
                self._explain(request, reply.answers, found[first:end])
            if stream.described is not self.episodes.current:
                stream.described = self.episodes.current
                reply.bundle.CopyFrom(stream.described.info)
        return replies

    def _explain(self, request: Request, answers: pb.Answers, slots: list[int]) -> None:
        statuses, percepts = answers.status[:], None
        for row in islice(compress(count(), statuses), _EXPLAINED_ROWS):
            status, agent, episode = statuses[row], answers.agent[row], answers.episode[row]
            cause = request.fault
            if status == pb.BAD_STEP and not cause:
                percepts = percepts or self.columns.read([request.steps]).percepts
                cause = problems.bad_step(percepts, row, self.episodes.current.method.spec)
            reason = problems.explain(
                status, self.episodes.next_step(slots[row], episode), cause, self._limits
            )
            message = f"Agent {agent}, episode {episode}, step {answers.step[row]}: {reason}."
            answers.problems.add(agent=agent, status=status, message=message)


def _excuse(stream: Stream, agents: Sequence[int]) -> None:
    """A client need not hear that an agent expired if it has been told, or has given up the belief."""
    for agent in agents if stream.expired else ():
        stream.expired.pop(agent, None)
