"""The agents that play one bundle: who holds which slot, and the answers to their messages."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, groupby, repeat

import numpy as np

from aateam_core.arrays import Ints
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


@dataclass(slots=True, eq=False)
class Request:
    """Complete steps that name each agent once."""

    stream: Stream
    steps: pb.Steps
    rows: int
    fault: str
    """What was wrong with a column's length, if anything."""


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

    def answer(self, requests: Sequence[Request], now_s: float, admit: Admit) -> list[pb.PlayReply]:
        """Run requests from different streams as one batch."""
        messages = [request.steps for request in requests]
        rows = self.columns.read(messages)
        found: list[int] = []
        for request in requests:
            found += map(request.stream.slots.get, request.steps.agent[:], repeat(NO_SLOT))
        slots = np.array(found)
        refusals = self._admit(requests, slots, rows, admit, now_s) if NO_SLOT in found else None
        self._seen_s[slots] = now_s
        results = self.episodes.step(slots, rows)
        if refusals is not None and results.status is not None:
            results.status = np.where(refusals, refusals, results.status)
        self.counts.batch(results)
        replies = wire.write(messages, results)
        failed = results.status is not None and results.status.any()
        end = 0
        for request, reply in zip(requests, replies, strict=True):
            first, end = end, end + request.rows
            stream = request.stream
            for kind in stream.insights:
                if (values := self.episodes.insight(slots[first:end], kind)) is not None:
                    getattr(reply.answers, kind).extend(values.ravel().tolist())
            if failed and any(reply.answers.status):
                self._explain(request, reply.answers, slots, rows, first)
            if stream.described is not self.episodes.current:
                stream.described = self.episodes.current
                reply.bundle.CopyFrom(stream.described.info)
        return replies

    def _admit(
        self, requests: Sequence[Request], slots: Ints, rows: wire.Rows, admit: Admit, now_s: float
    ) -> Ints:
        """Give slots to agents that begin, resumed ones first. Return each row's refusal, or OK."""
        waiting = (slots == NO_SLOT) & (rows.step == 0)
        refusals = np.where(waiting, pb.OVERLOADED, pb.OK)
        firsts = list(accumulate((request.rows for request in requests), initial=0))
        for request, first in zip(requests, firsts, strict=False):
            if expired := request.stream.expired:  # Even at step 0, a lost belief must not pass in silence.
                for row, agent in enumerate(request.steps.agent, first):
                    if agent in expired and row not in rows.resume:
                        waiting[row], refusals[row] = False, pb.EXPIRED
                    expired.pop(agent, None)
        newcomers = sorted(np.flatnonzero(waiting).tolist(), key=lambda row: row not in rows.resume)
        groups = groupby(newcomers, lambda row: (bisect_right(firsts, row) - 1, row in rows.resume))
        for (owner, resuming), group in groups:
            request, chosen = requests[owner], list(group)
            room = self._limits.agents_per_stream - len(request.stream.slots)
            for row in chosen[room:]:
                refusals[row] = pb.OVER_LIMIT
            for row in chosen[: admit(request, min(len(chosen), room, len(self._free)), resuming, now_s)]:
                agent = request.steps.agent[row - firsts[owner]]
                slots[row] = request.stream.slots[agent] = slot = self._free.pop()
                self._holders[slot] = request.stream, agent
                refusals[row] = pb.OK
        return refusals

    def _explain(
        self, request: Request, answers: pb.Answers, slots: Ints, rows: wire.Rows, first: int
    ) -> None:
        spec = self.episodes.current.method.spec
        for index in np.flatnonzero(answers.status)[:_EXPLAINED_ROWS].tolist():
            row, status, agent = first + index, answers.status[index], answers.agent[index]
            cause = ""
            if status == pb.BAD_STEP:
                cause = request.fault or problems.bad_step(rows.percepts, row, spec)
            expected = self.episodes.next_step(slots[row], rows.episode[row])
            where = f"Agent {agent}, episode {rows.episode[row]}, step {rows.step[row]}"
            message = f"{where}: {problems.explain(status, expected, cause, self._limits)}."
            answers.problems.add(agent=agent, status=status, message=message)


def _excuse(stream: Stream, agents: Sequence[int]) -> None:
    """A client that gives up an agent's belief need not hear that it expired."""
    for agent in agents if stream.expired else ():
        stream.expired.pop(agent, None)
