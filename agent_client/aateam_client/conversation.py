"""The client's side of the protocol: waiting, reconnecting and resuming. It does no I/O of its own.

A task is a generator that yields a deadline and is sent the link's next event, so that the blocking and
the asyncio connections run the same rules.
"""

import logging
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from itertools import cycle
from typing import Generic, TypeVar

import grpc
import numpy as np

from aateam_client.endpoint import Endpoint
from aateam_client.errors import RefusedError, UnreachableError
from aateam_client.journal import Journal
from aateam_client.link import Event, Link, Lost
from aateam_core.arrays import Ints
from aateam_proto import policy_pb2 as pb

_log = logging.getLogger(__name__)

T = TypeVar("T")
L = TypeVar("L", bound=Link)
Task = Generator[float, Event, T]

_SILENT_STEPS = 2
_REPLAY_STEPS = 8
_MOST_SILENT_STEPS = 16
_MOST_LATE_STEPS = 50
"""A server that answers, but stays this far behind, is given up too. It bounds what waits to be sent."""
_RETRY_S = 0.025
_PASSING_FAULTS = (
    grpc.StatusCode.UNAVAILABLE,
    grpc.StatusCode.CANCELLED,
    grpc.StatusCode.DEADLINE_EXCEEDED,  # The stream was idle.
    grpc.StatusCode.INTERNAL,  # A proxy reset it.
)
_MISSING = (pb.GAP, pb.EXPIRED, pb.STALE)


class Conversation(Generic[L]):
    def __init__(
        self, new_link: Callable[[Endpoint], L], endpoints: Sequence[Endpoint], opening: pb.Open, agents: int
    ) -> None:
        self.journal = Journal(agents)
        self.info = pb.BundleInfo()
        self.resumes = 0
        self.closed = False
        self.lost: Lost | None = None
        self._new_link = new_link
        self._endpoints = endpoints
        self._next_endpoint = cycle(endpoints)
        self._opening = opening
        self._everyone = np.arange(agents)
        self._patience = _SILENT_STEPS
        self._given_up = 0  # Silent streams since the last answer that came in time.
        self._last_fault = ""
        self._refusals = 0  # Streams in a row that a server turned away.
        self._under_way = False
        self._backlog: deque[Iterator[pb.PlayRequest]] = deque()  # A replay, and what must follow it.
        self._unbuilt: set[int] = set()  # Agents whose resume was turned down.
        self._unanswered = self._silent_steps = self._late_steps = 0
        self._dial()

    def open(self, timeout_s: float) -> Task[None]:
        """Wait for a server to accept the stream."""
        deadline_s = time.monotonic() + timeout_s
        while not self._opened:
            if time.monotonic() >= deadline_s:
                raise self.unreachable(timeout_s)
            # A replica that is silent must leave time to try the others.
            turn_s = min(deadline_s, time.monotonic() + timeout_s / len(self._endpoints))
            if (yield from self._last_reply(turn_s)) is None:
                self._raise_if_refused()
                yield from self._redial(deadline_s)
        self._opening.bundle = self.info.name

    def exchange(self, request: pb.PlayRequest, deadline_s: float) -> Task[pb.Answers | None]:
        """Send steps, and return their answers if they come in time, from whichever replica."""
        replays = 0
        if self._silent_steps >= self._patience or self._late_steps >= _MOST_LATE_STEPS:
            self._give_up_stream()
        self._silent_steps += 1
        self._late_steps += 1
        realtime = bool(request.steps.budget_us)
        # With no deadline there is no second step to count, so a silent server gets half of the wait.
        turn_s = deadline_s if realtime else (time.monotonic() + deadline_s) / 2
        while time.monotonic() < deadline_s:
            if self.lost:
                if not (yield from self._redial(deadline_s)):
                    break
                self._replay(self._everyone, request)
            self.send(request)
            reply = yield from self._last_reply(turn_s)
            if reply is None:
                if not (realtime and self._under_way):
                    self._raise_if_refused()
                if not (self.lost or realtime):
                    self.lost, turn_s = Lost(details="the server went silent"), deadline_s
                continue
            self._under_way, self._refusals = True, 0
            self._late_steps, self._given_up, self._patience = 0, 0, _SILENT_STEPS
            if reply.refusal:
                raise RefusedError(reply.refusal)
            answers = reply.answers
            if (answers.problems or self._unbuilt) and replays < 2:
                missing = np.array(answers.agent)[np.isin(answers.status, _MISSING)]
                if agents := self._unbuilt.union(missing.tolist()):
                    replays += 1
                    self._replay(np.array(sorted(agents)), request)
                    continue
            return answers
        if time.monotonic() - deadline_s > request.steps.budget_us / 4e6:
            self._silent_steps = max(self._silent_steps - 1, 0)  # We woke late, so the silence may be ours.
        return None

    def send(self, request: pb.PlayRequest) -> None:
        if self._backlog:
            self._backlog.append(iter([request]))
        else:
            self.link.send(request)
            self._unanswered += 1

    def close(self) -> None:
        self.closed = True
        self.link.close()

    def unreachable(self, waited_s: float) -> UnreachableError:
        addresses = " or ".join(endpoint.address for endpoint in self._endpoints)
        cause = f" ({self._last_fault})" if self._last_fault else ""
        return UnreachableError(
            f"No server answered at {addresses} within {waited_s:g} s{cause}. "
            "Start one with `aateam serve`, or check the address."
        )

    def _give_up_stream(self) -> None:
        """Wait longer each time. A busy server is silent too, and eager resumes would keep it busy."""
        self._given_up += 1
        if self._given_up > 2:
            self._patience = min(2 * self._patience, _MOST_SILENT_STEPS)
        self.lost = Lost(details="the server went silent")

    def _raise_if_refused(self) -> None:
        if self.lost and self._refusals >= len(self._endpoints):
            raise RefusedError(self.lost.details)

    def _dial(self) -> None:
        self._backlog.clear()
        self.link = self._new_link(next(self._next_endpoint))
        self.lost = None
        self._dialled_s = time.monotonic()
        self._opened = False
        self._unanswered = self._silent_steps = self._late_steps = 0
        self.send(pb.PlayRequest(open=self._opening))

    def _redial(self, deadline_s: float) -> Task[bool]:
        """Open a new stream, unless the pause between tries lasts past the deadline."""
        self.link.close()
        until_s = min(self._dialled_s + _RETRY_S, deadline_s)
        while time.monotonic() < until_s:
            yield until_s
        if time.monotonic() >= deadline_s:
            return False
        self._dial()
        self._silent_steps = self._late_steps = 1
        return True

    def _replay(self, agents: Ints, current: pb.PlayRequest) -> None:
        self._unbuilt.clear()
        self._backlog.append(self.journal.replay(agents, current.steps.budget_us))

    def _send_from_backlog(self) -> None:
        while self._backlog:
            if (request := next(self._backlog[0], None)) is not None:
                self.link.send(request)
                self._unanswered += 1
                return
            self._backlog.popleft()

    def _last_reply(self, deadline_s: float) -> Task[pb.PlayReply | None]:
        """Return the reply to the last request sent. Earlier ones are late, so their actions are dropped."""
        while True:
            self._send_from_backlog()
            event = yield 0.0 if self._backlog else deadline_s
            if isinstance(event, Lost):
                self.lost, self._last_fault = event, event.details.rpartition(": ")[2]
                self._refusals = 0 if event.code in _PASSING_FAULTS else self._refusals + 1
                return None
            if event is not None:
                self._note(event)
                if not self._unanswered:
                    self._send_from_backlog()
                if not self._unanswered:
                    return event
            if time.monotonic() >= deadline_s:
                return None

    def _note(self, reply: pb.PlayReply) -> None:
        self._unanswered -= 1
        self._silent_steps = 0
        if reply.HasField("bundle"):
            self._learn(reply.bundle)
        answers = reply.answers
        if answers.problems:
            self._note_refused_resumes(answers)
        for start in answers.starts:
            if start.agent not in self._unbuilt:  # Otherwise the episode began without the agent's memory.
                self.journal.acknowledge(start)

    def _note_refused_resumes(self, answers: pb.Answers) -> None:
        if pb.UNKNOWN_VERSION in answers.status:
            _log.warning("The server lacks the version that these episodes began on, so they move to its own")
        for agent, status in zip(answers.agent, answers.status, strict=True):
            if status == pb.UNKNOWN_VERSION:
                self.journal.accept_any_version(agent)
            if status in (pb.UNKNOWN_VERSION, pb.OVERLOADED) and self.journal.has_played(agent):
                self._unbuilt.add(agent)

    def _learn(self, info: pb.BundleInfo) -> None:
        if self.info.name:
            if (info.features, info.actions) != (self.info.features, self.info.actions):
                raise RefusedError(f"Bundle {info.name} now has other features or actions. Connect again.")
            if not self._opened:  # This server has just shown that it is alive, and has a replay to do.
                self.resumes += 1
                self._patience = max(self._patience, _REPLAY_STEPS)
        self.info, self._opened = info, True
