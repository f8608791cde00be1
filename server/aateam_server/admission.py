"""Decides whether the server has time for more real-time agents.

Batches grow by themselves under load, so the processor is busy all the time long before it is full. What
counts is the marginal work: each agent's pace times the cost of its messages and decisions. That is
estimated from the warm-up, and corrected by the processor time that busy spells really take.
"""

import time
import timeit
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from aateam_proto import policy_pb2 as pb
from aateam_server.roster import Request, Roster, Stream

NEW_LOAD, RESUMED_LOAD = 0.8, 0.95
"""The share of the server's time that may be promised. The gap is kept for resumes."""
_RETRY_LOAD = 0.05
"""The share that streams with no agent in play may take, once they have been refused."""
_LIGHT_LOAD = 0.3
"""Below this, delays have another cause, which refusals would not mend."""
_REVIEW_S = 0.25
_RECOUNT_S = 0.05
_HALF_LIFE_S = 0.5
_SHORTEST_PERIOD_S = 0.01
_LEAST_DECIDED = 0.15
"""Episodes open with few decisions, so agents that begin together look cheaper than they are."""
_LEAST_CORRECTION = 0.85
"""Steady play is cheaper than a newcomer's first steps, which must fit too."""
_FIRST_STEP, _BEGINNING_ROWS = 1.25, 3
"""An agent's first step touches new pages, and to begin its episode costs as much as these rows do."""
_MOST_BACKLOG = 0.4
"""The share of a newcomer's budget that the first steps ahead of its own may take."""
_ROWS_PER_MESSAGE = 55
"""How many rows cost as much to read, check and answer as one message costs to carry."""


def time_message() -> float:
    """Estimate the cost of carrying a message, as a multiple of building one on this machine."""

    def build() -> None:
        pb.Steps.FromString(pb.Steps(agent=[1], step=[1], state=[0.5] * 18).SerializeToString())

    return 62 * min(timeit.repeat(build, timer=time.thread_time, number=100, repeat=5)) / 100


@dataclass(slots=True)
class _Demand:
    """What a real-time stream has lately asked for. The sums fade together."""

    period_s: float
    """Its budget. An agent that steps faster is waiting for its answers, and slows down under load."""
    counted_s: float
    messages: float
    rows: float
    pace_hz: float
    agent_s: float = 0.0

    def age(self, agents: int, now_s: float) -> None:
        self.agent_s += agents * (now_s - self.counted_s)
        self.counted_s = now_s

    def fade(self, kept: float, behind: bool) -> None:
        pace_hz = self.rows / max(self.agent_s, self.rows * self.period_s)
        # A server that is behind has read fewer steps than were sent.
        self.pace_hz = max(pace_hz, self.pace_hz) if behind else pace_hz
        self.messages *= kept
        self.rows = self.rows * kept + 1e-9  # An idle stream's must not reach zero.
        self.agent_s *= kept


@dataclass(slots=True)
class _Mix:
    """A bundle's recent steps."""

    rows: float = 0.0
    decisions: float = 0.0

    def decided(self) -> float:
        return max((self.decisions + 8) / (self.rows + 8), _LEAST_DECIDED)


@dataclass(slots=True)
class _Spell:
    """The work since the last review."""

    began_s: float
    cpu_s: float
    marginal_s: float = 0.0
    fixed_s: float = 0.0
    rows: int = 0
    newcomers: int = 0
    requests: int = 0
    late: int = 0


class Admission:
    def __init__(self, now_s: float, cpu_clock: Callable[[], float], message_s: float) -> None:
        self._cpu_clock = cpu_clock
        self._message_s, self._row_s = message_s, message_s / _ROWS_PER_MESSAGE
        self._demands: dict[Stream, _Demand] = {}
        self._mixes: defaultdict[Roster, _Mix] = defaultdict(_Mix)
        self._spell = _Spell(now_s, cpu_clock())
        self._correction = 1.0
        self._behind = False
        self._begun_s = now_s
        """When the newcomers so far should have their answers."""
        self._retry_s = now_s
        self._recount(now_s)

    def load(self) -> float:
        """Return the share of the server's time that is promised to real-time agents."""
        steps = sum(rate * self._step_s(roster) for roster, rate in self._rows_per_s.items())
        return self._correction * (steps + self._messages_per_s * self._message_s)

    def admit(self, request: Request, wanted: int, resuming: bool, now_s: float) -> int:
        """Return how many of a request's newcomers get in, and promise them their time."""
        self._review(now_s)
        self._spell.newcomers += wanted
        if not (budget_us := request.steps.budget_us):
            return wanted  # They take only the time that is left over.
        if now_s - self._counted_s > _RECOUNT_S:
            self._recount(now_s)
        stream, load = request.stream, self.load()
        period_s, backlog_s = max(budget_us / 1e6, _SHORTEST_PERIOD_S), max(self._begun_s - now_s, 0)
        # A stream that plays waits for its own answers, so its newcomers cannot pile up.
        crowded = backlog_s > _MOST_BACKLOG * period_s and not stream.slots
        most = RESUMED_LOAD if resuming else _LIGHT_LOAD if crowded or self._behind else NEW_LOAD
        message_s = self._message_s / request.rows
        step_s = self._correction * (self._step_s(stream.roster) + message_s)
        room = int((most - load) * period_s / step_s)
        granted = min(wanted, max(room, 0 if load else 1))  # An idle server tries even a hopeless budget.
        backlog_s += granted * (_FIRST_STEP * step_s + _BEGINNING_ROWS * self._row_s)
        backlog_s += (wanted - granted) * (self._row_s + message_s)
        self._begun_s = now_s + min(backlog_s, period_s)
        if granted:
            if stream not in self._demands:
                self._demands[stream] = _Demand(period_s, now_s, 1 / request.rows, 1, 1 / period_s)
            self._demands[stream].age(len(stream.slots), now_s)
            self._promise(stream.roster, granted / period_s, 1 / request.rows)
        return granted

    def pause_s(self, request_rows: int, now_s: float) -> float:
        """Return how long a refused stream must wait for its next try, so that tries take little time."""
        turn_s = max(self._retry_s, now_s)
        self._retry_s = turn_s + (self._message_s + request_rows * self._row_s) / _RETRY_LOAD
        return turn_s - now_s

    def note(self, requests: Sequence[Request], decisions: int, delay_s: float, now_s: float) -> None:
        """Count a batch. By its end, the oldest request in its queue had waited `delay_s`."""
        roster, spell, rows = requests[0].stream.roster, self._spell, 0
        for request in requests:
            played = min(request.rows, len(request.stream.slots))  # Refused rows would dilute the decisions.
            rows += played
            if demand := self._demands.get(request.stream):
                demand.messages += 1
                demand.rows += played
        if budget_us := requests[0].steps.budget_us:
            mix = self._mixes[roster]
            mix.rows += rows
            mix.decisions += decisions
            spell.requests += len(requests)
            spell.late += len(requests) * (delay_s > 0.75 * max(budget_us / 1e6, _SHORTEST_PERIOD_S))
        cost = roster.episodes.current.cost
        spell.rows += rows
        spell.marginal_s += len(requests) * self._message_s + rows * self._row_s + decisions * cost.decision_s
        spell.fixed_s += 2 * self._message_s + (cost.batch_s if decisions else 0)
        self._review(now_s)

    def _step_s(self, roster: Roster) -> float:
        cost = roster.episodes.current.cost
        return self._row_s + self._mixes[roster].decided() * (
            cost.decision_s + cost.batch_s / cost.batch_rows
        )

    def _promise(self, roster: Roster, rows_per_s: float, messages_per_row: float) -> None:
        self._rows_per_s[roster] += rows_per_s
        self._messages_per_s += rows_per_s * messages_per_row

    def _recount(self, now_s: float) -> None:
        self._counted_s = now_s
        self._rows_per_s: defaultdict[Roster, float] = defaultdict(float)
        self._messages_per_s = 0.0
        for stream, demand in self._demands.items():
            if stream.slots:
                self._promise(
                    stream.roster, len(stream.slots) * demand.pace_hz, demand.messages / demand.rows
                )

    def _review(self, now_s: float) -> None:
        spell = self._spell
        if (elapsed_s := now_s - spell.began_s) < _REVIEW_S:
            return
        self._spell = _Spell(now_s, self._cpu_clock())
        unbroken = elapsed_s < 2 * _REVIEW_S
        self._behind = unbroken and spell.late > 0.01 * spell.requests
        # Small batches would measure the cost of waking up, and a crowd that of arriving. Neither lasts.
        steady = unbroken and spell.newcomers < 0.1 * spell.rows
        if steady and spell.marginal_s > max(_LIGHT_LOAD * elapsed_s / self._correction, 3 * spell.fixed_s):
            ratio = (self._spell.cpu_s - spell.cpu_s - spell.fixed_s) / spell.marginal_s / self._correction
            # A promise outlasts a shared machine's fast spell, so good news counts for less than bad.
            change = min(ratio, 1.33) ** 0.5 if ratio > 1 else max(ratio, 0.75) ** 0.2
            self._correction = max(self._correction * change, _LEAST_CORRECTION)
        else:
            self._correction **= 0.97
        self._fade(max(0.5 ** (elapsed_s / _HALF_LIFE_S), 1e-3), now_s)

    def _fade(self, kept: float, now_s: float) -> None:
        self._demands = {stream: demand for stream, demand in self._demands.items() if stream.slots}
        for stream, demand in self._demands.items():
            demand.age(len(stream.slots), now_s)
            demand.fade(kept, self._behind)
        for mix in self._mixes.values():
            mix.rows *= kept
            mix.decisions *= kept
