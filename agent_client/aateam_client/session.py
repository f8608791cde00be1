"""What the blocking and asyncio connections share: options, deadlines, fallbacks and counts."""

import logging
import time
from collections.abc import Callable, Collection, Sequence
from typing import Generic

import numpy as np
from numpy.typing import ArrayLike

from aateam_client import single
from aateam_client.conversation import Conversation, L, Task
from aateam_client.endpoint import Endpoint
from aateam_client.errors import BadStepError, RefusedError
from aateam_client.journal import steps_request
from aateam_client.options import Options
from aateam_client.single import Answer
from aateam_client.tally import Tally
from aateam_core.arrays import Ints
from aateam_core.belief import remap
from aateam_core.policy import Decision, Percepts
from aateam_core.spec import NO_ACTION, Spec
from aateam_proto import policy_pb2 as pb

_log = logging.getLogger(__name__)


def spec_of(info: pb.BundleInfo) -> Spec:
    return Spec(tuple(info.features), tuple(info.actions), visible_teammates=info.visible_teammates)


class Session(Generic[L]):
    """Agents numbered from 0 that play one bundle over one stream. One call runs at a time."""

    spec: Spec
    experts: tuple[str, ...]
    """As they were on connecting. `act` keeps its belief to these, even if the bundle is reloaded."""

    def __init__(self, new_link: Callable[[Endpoint], L], options: Options) -> None:
        self._options = options
        self._tally = Tally()
        opening = pb.Open(bundle=options.bundle, attention=options.attention, predictions=options.predictions)
        self._conversation = Conversation(new_link, options.endpoints(), opening, options.agents)
        self._taken = np.full(options.agents, NO_ACTION)
        self._attention_width = 0
        self._busy = False

    @property
    def info(self) -> pb.BundleInfo:
        """The bundle as the server last described it."""
        return self._conversation.info

    @property
    def tally(self) -> Tally:
        self._tally.resumes = self._conversation.resumes
        return self._tally

    def begin(self, agents: Ints) -> None:
        """Make the next step of these agents the first of a new episode."""
        self._conversation.journal.begin(agents)
        self._taken[agents] = NO_ACTION

    def end_episode(self, agent: int = 0) -> None:
        self.begin(self._one(agent))

    def forget(self, agent: int = 0) -> None:
        """End the agent's episode and drop its belief, as when its teammate is replaced."""
        self._erase(agent, pb.PlayRequest(forget=pb.Agents(agent=[agent])))

    def release(self, agent: int = 0) -> None:
        """Free the agent's place on the server. If it steps again, it does so as a new agent."""
        self._erase(agent, pb.PlayRequest(release=pb.Agents(agent=[agent])))

    def _erase(self, agent: int, request: pb.PlayRequest) -> None:
        self.end_episode(agent)
        self._conversation.journal.erase(self._one(agent))
        self._conversation.send(request)

    def _one(self, agent: int) -> Ints:
        if not 0 <= agent < self._options.agents:
            raise ValueError(f"There is no agent {agent}. Connect with agents={agent + 1} or more.")
        return np.array([agent])

    def _open(self) -> Task[None]:
        yield from self._conversation.open(self._options.connect_timeout_s)
        self.spec, self.experts = spec_of(self.info), tuple(self.info.experts)
        self._belief = np.full((self._options.agents, len(self.experts)), 1 / len(self.experts), np.float32)

    def _step(
        self,
        state: ArrayLike,
        legal: Collection[str] | None,
        last_action: str | None,
        teammate_actions: Sequence[str] | None,
        agent: int,
    ) -> Task[Answer]:
        agents = self._one(agent)
        percepts = single.percepts(self.spec, state, legal, last_action, teammate_actions)
        if last_action is None:
            percepts.last_action[:] = self._taken[agent]
        answers = yield from self._exchange(agents, percepts)
        if answers and answers.status[0] == pb.OK:
            self._taken[agent] = answers.action[0]
            return single.answer(self.info, answers)
        if answers and answers.status[0] == pb.BAD_STEP:
            raise BadStepError(answers.problems[0].message)
        self._tally.fallbacks += 1
        self._taken[agent] = _fallback(percepts)[0]
        return Answer(self.spec.actions[self._taken[agent]], fallback=True)

    def _act(self, agents: Ints, percepts: Percepts) -> Task[Decision]:
        self._check(agents, percepts)
        answers = yield from self._exchange(agents, percepts)
        rows = len(agents)
        if answers:
            decision = self._decision(answers, rows)
        else:
            attention = np.zeros((rows, self._attention_width), np.float32) if self._attention_width else None
            probabilities = np.zeros(percepts.legal.shape, np.float32)
            nothing = np.full(rows, NO_ACTION)
            decision = Decision(nothing, probabilities, self._belief[agents], np.zeros(rows, bool), attention)
        if not answers or answers.problems:
            failed = decision.action == NO_ACTION
            decision.action[failed] = _fallback(percepts.take(failed))
            decision.belief[failed] = self._belief[agents[failed]]
            self._tally.fallbacks += int(failed.sum())
            for problem in answers.problems if answers else ():
                _log.warning("%s", problem.message)
        self._belief[agents] = decision.belief
        return decision

    def _check(self, agents: Ints, percepts: Percepts) -> None:
        rows, spec = len(agents), self.spec
        widths = (len(spec.features),), (len(spec.actions),), (), (spec.visible_teammates,)
        for name, width in zip(("state", "legal", "last_action", "teammate_actions"), widths, strict=True):
            if (shape := getattr(percepts, name).shape) != (rows, *width):
                raise BadStepError(
                    f"Expected {name} of shape {(rows, *width)}, not {shape}. Nothing was sent."
                )
        numbers = set(agents.tolist())
        if not rows or len(numbers) < rows or min(numbers) < 0 or max(numbers) >= self._options.agents:
            raise ValueError(f"Expected different agents from 0 to {self._options.agents - 1}.")

    def _exchange(self, agents: Ints, percepts: Percepts) -> Task[pb.Answers | None]:
        if self._conversation.closed:
            raise RuntimeError("The connection is closed.")
        if self._busy:
            raise RuntimeError("A connection takes one call at a time. Use `act` for several agents at once.")
        began_s, conversation, deadline_ms = time.monotonic(), self._conversation, self._options.deadline_ms
        columns = conversation.journal.columns(agents, percepts)
        request = steps_request(agents, columns, round(min(deadline_ms or 0, 4e6) * 1e3))
        wait_s = deadline_ms / 1e3 if deadline_ms else self._options.answer_timeout_s
        self._busy = True
        try:
            answers = yield from conversation.exchange(request, began_s + wait_s)
        finally:  # Even if the caller is interrupted, the server will apply the step.
            self._busy = False
            conversation.journal.commit(agents, columns)
        tally, rows = self._tally, len(agents)
        tally.steps += rows
        tally.latency.add(time.monotonic() - began_s, rows)
        if answers is None:
            tally.deadline_misses += rows
            if not deadline_ms:
                raise conversation.unreachable(wait_s)
            return None
        tally.decisions += sum(answers.decided)
        if answers.problems:
            tally.errors += int(np.count_nonzero(answers.status))
            self._raise_refusal(answers)
        return answers

    def _raise_refusal(self, answers: pb.Answers) -> None:
        """An agent that was never let in gets an error. One that is under way falls back, in real time."""
        journal = self._conversation.journal
        for problem in answers.problems:
            under_way = self._options.deadline_ms and journal.has_played(problem.agent)
            if problem.status == pb.OVER_LIMIT or (problem.status != pb.BAD_STEP and not under_way):
                raise RefusedError(problem.message)

    def _decision(self, answers: pb.Answers, rows: int) -> Decision:
        belief = np.array(answers.belief, np.float32).reshape(rows, -1)
        decision = Decision(
            np.array(answers.action, np.int64),
            np.array(answers.probabilities, np.float32).reshape(rows, -1),
            remap(belief, tuple(self.info.experts), self.experts),
            np.array(answers.decided, np.bool_),
        )
        if answers.attention:
            decision.attention = np.array(answers.attention, np.float32).reshape(rows, -1)
            self._attention_width = decision.attention.shape[1]
        if answers.predictions:
            decision.predictions = np.array(answers.predictions, np.int64).reshape(rows, -1)
        return decision


def _fallback(percepts: Percepts) -> Ints:
    """Go on with the last action where it is still legal, and otherwise take the first legal one."""
    repeatable = percepts.legal & (np.arange(percepts.legal.shape[1]) == percepts.last_action[:, None])
    actions: Ints = (repeatable.astype(np.int64) + percepts.legal).argmax(axis=1)
    return actions
