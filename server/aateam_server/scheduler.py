"""Gathers the requests that are waiting into batches. It takes a clock and does no I/O."""

import logging
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from aateam_proto import policy_pb2 as pb
from aateam_server.roster import Request, Roster

_log = logging.getLogger(__name__)

_BATCH_S = 0.01
"""The work in one batch, so that a large message cannot hold up everyone else."""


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
    return max(32, int(_BATCH_S / max(roster.episodes.current.row_cost_s, 1e-6)))


class Scheduler:
    """Never waits for a batch to fill: what arrives while one batch runs is the next one.

    A stream has one request here at most, so the queue is no longer than the number of streams.
    """

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._queue: deque[_Waiting] = deque()
        self._unsettled: set[Roster] = set()

    def __len__(self) -> int:
        return len(self._queue)

    def submit(self, request: Request, ticket: Ticket) -> None:
        self._queue.append(_Waiting(request, ticket, self._clock()))

    def run_batch(self) -> None:
        """Answer the oldest request, and as many others for its bundle as fit in a batch."""
        roster = self._queue[0].request.stream.roster
        if not (batch := self._take(roster)):
            return
        began_s = self._clock()
        try:
            replies = roster.answer([waiting.request for waiting in batch], began_s, self._vacancies)
        except Exception as error:
            _log.exception("A batch failed")
            for waiting in batch:
                waiting.ticket.set_exception(error)
            return
        self._unsettled.add(roster)
        compute_us = round((self._clock() - began_s) * 1e6)
        for waiting, reply in zip(batch, replies, strict=True):
            answers = reply.answers
            answers.queue_us, answers.compute_us = round((began_s - waiting.arrived_s) * 1e6), compute_us
            waiting.ticket.set_result(reply)

    def settle(self) -> None:
        """Do the work that was put off until the replies had left."""
        while self._unsettled:
            self._unsettled.pop().episodes.settle()

    def _take(self, roster: Roster) -> list[_Waiting]:
        batch: list[_Waiting] = []
        others = []
        room = batch_rows(roster)
        while self._queue and (not batch or self._queue[0].request.rows <= room):
            waiting = self._queue.popleft()
            if waiting.request.stream.roster is not roster:
                others.append(waiting)
            elif not waiting.ticket.done():  # Otherwise its stream has gone.
                batch.append(waiting)
                room -= waiting.request.rows
        self._queue.extendleft(reversed(others))
        return batch

    def _vacancies(self, request: Request) -> int:
        """Admit agents while one step of them all fits in the budget."""
        roster = request.stream.roster
        if not request.steps.budget_us:
            return request.rows
        fit = 0.8 * request.steps.budget_us / 1e6 / max(roster.episodes.current.row_cost_s, 1e-6)
        return max(max(int(fit), 1) - len(roster), 0)
