"""Gathers the requests that are waiting into batches. It takes a clock and does no I/O."""

import logging
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from typing import Protocol

from aateam_proto import policy_pb2 as pb
from aateam_server.admission import Admission, time_message
from aateam_server.roster import Request, Roster

_log = logging.getLogger(__name__)

_PATIENCE_S = 0.2
"""How often clients with no budget get a batch, while real-time steps keep coming."""
_LONG_WAIT = 0.4
"""The share of its budget after which a waiting step shows that there may not be time for all."""


class Ticket(Protocol):
    """Where a reply goes: the part of a future that the scheduler needs."""

    def done(self) -> bool: ...
    def set_result(self, reply: pb.PlayReply, /) -> None: ...
    def set_exception(self, error: Exception, /) -> None: ...


@dataclass(slots=True)
class _Waiting:
    request: Request
    ticket: Ticket
    arrived_s: float


def batch_rows(roster: Roster) -> int:
    return roster.episodes.current.cost.batch_rows


class Scheduler:
    """Never waits for a batch to fill: what arrives while one batch runs is the next one.

    A stream has one request here at most, so the queue is no longer than the number of streams.
    """

    def __init__(self, clock: Callable[[], float], admission: Admission | None = None) -> None:
        self._clock = clock
        self.admission = admission or Admission(clock(), time.process_time, time_message())
        self._real_time: deque[_Waiting] = deque()
        self._patient: deque[_Waiting] = deque()
        self._patient_turn_s = 0.0
        self._unsettled: list[tuple[list[Request], int, float]] = []

    def __len__(self) -> int:
        return len(self._real_time) + len(self._patient)

    def submit(self, request: Request, ticket: Ticket) -> None:
        """Queue a request, or answer it now if all its agents are refused, so that a crowd never waits."""
        roster, now_s = request.stream.roster, self._clock()
        roster.admit(request, self.admission.admit, now_s)
        if request.refusals and len(request.refusals) == request.rows:
            ticket.set_result(roster.answer([request], now_s)[0])
        else:
            queue = self._real_time if request.steps.budget_us else self._patient
            queue.append(_Waiting(request, ticket, now_s))

    def pause_s(self, rows: int) -> float:
        return self.admission.pause_s(rows, self._clock())

    def run_batch(self) -> None:
        """Answer the most urgent request, and as many others like it as fit in a batch."""
        queue = self._next_queue()
        oldest = min(queue, key=attrgetter("arrived_s"))
        if 0 < _LONG_WAIT * oldest.request.steps.budget_us / 1e6 < self._clock() - oldest.arrived_s:
            _put_newcomers_last(queue)
        if not (batch := _take(queue)):
            return
        requests = [waiting.request for waiting in batch]
        roster = requests[0].stream.roster
        began_s, decisions = self._clock(), roster.counts.decisions
        try:
            replies = roster.answer(requests, began_s)
        except Exception as error:
            _log.exception("A batch failed")
            for waiting in batch:
                waiting.ticket.set_exception(error)
            return
        ended_s = self._clock()
        self._unsettled.append((requests, roster.counts.decisions - decisions, ended_s - oldest.arrived_s))
        compute_us = round((ended_s - began_s) * 1e6)
        for waiting, reply in zip(batch, replies, strict=True):
            answers = reply.answers
            answers.queue_us, answers.compute_us = round((began_s - waiting.arrived_s) * 1e6), compute_us
            waiting.ticket.set_result(reply)
            request = waiting.request
            roster.counts.reply(answers.queue_us + compute_us, request.rows, request.steps.budget_us)

    def settle(self) -> None:
        """Do the work that was put off until the replies had left."""
        while self._unsettled:
            requests, decisions, delay_s = self._unsettled.pop()
            requests[0].stream.roster.episodes.settle()
            self.admission.note(requests, decisions, delay_s, self._clock())

    def _next_queue(self) -> deque[_Waiting]:
        if not self._patient:
            return self._real_time
        now_s = self._clock()
        if self._real_time and now_s - max(self._patient_turn_s, self._patient[0].arrived_s) < _PATIENCE_S:
            return self._real_time
        self._patient_turn_s = now_s
        return self._patient


def _put_newcomers_last(queue: deque[_Waiting]) -> None:
    """In order of arrival, a server that is a little short of time would make every agent late."""
    ordered = sorted(queue, key=attrgetter("request.stream.joined_s"))
    queue.clear()
    queue.extend(ordered)


def _take(queue: deque[_Waiting]) -> list[_Waiting]:
    """Take the first request, and those after it for the same bundle until the batch is full."""
    roster = queue[0].request.stream.roster
    batch: list[_Waiting] = []
    others = []
    room = batch_rows(roster)
    # Real-time batches may run over, to spread their fixed cost. The others would only delay those.
    may_run_over = queue[0].request.steps.budget_us > 0
    while queue and (not batch or room >= (1 if may_run_over else queue[0].request.rows)):
        waiting = queue.popleft()
        if waiting.request.stream.roster is not roster:
            others.append(waiting)
        elif not waiting.ticket.done():  # Otherwise its stream has gone.
            batch.append(waiting)
            room -= waiting.request.rows
    queue.extendleft(reversed(others))
    return batch
