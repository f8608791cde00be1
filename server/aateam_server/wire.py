"""Between the protocol's messages and the arrays that the server works on."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aateam_core.arrays import Bools, Ints
from aateam_core.policy import Decision, Percepts
from aateam_core.spec import NO_ACTION, Spec
from aateam_proto import policy_pb2 as pb
from aateam_server.bundle import Bundle


@dataclass(slots=True)
class Rows:
    """The steps of one batch."""

    episode: Ints
    step: Ints
    percepts: Percepts
    done: Bools
    resume: dict[int, pb.Start] = field(default_factory=dict)
    """By row."""


class Start(NamedTuple):
    """What an episode began with. The protocol's message would take several times the memory."""

    checksum: str
    experts: tuple[str, ...]
    memory: list[float]


@dataclass(slots=True)
class Results:
    """The answers to `Rows`."""

    decision: Decision
    status: Ints | None = None
    """None when every row is OK."""
    starts: Mapping[int, Start] = field(default_factory=dict)
    """By row."""


def describe(bundle: Bundle) -> pb.BundleInfo:
    manifest = bundle.manifest
    return pb.BundleInfo(
        name=bundle.name,
        checksum=bundle.checksum,
        method=manifest.method,
        features=manifest.features,
        actions=manifest.actions,
        experts=manifest.experts,
        visible_teammates=manifest.visible_teammates,
        belief_lasts=manifest.belief_lasts,
        trained=manifest.trained,
    )


class Columns:
    """The shape of one bundle's Steps."""

    def __init__(self, spec: Spec) -> None:
        self._features, self._actions = len(spec.features), len(spec.actions)
        self._teammates = spec.visible_teammates
        # Each column's width, and what an empty one means.
        self._shape: dict[str, tuple[int, object]] = {
            "state": (self._features, math.nan),
            "legal": (self._actions, True),
            "last_action": (1, NO_ACTION),
            "done": (1, False),
            "teammate_actions": (self._teammates, NO_ACTION),
        }

    def complete(self, steps: pb.Steps, rows: int) -> str:
        """Give every column its full length, so that messages can be joined.

        Return what was wrong with a length, if anything. The states are then NaN, and each row fails.
        """
        fault = ""
        for name, (width, default) in self._shape.items():
            column = getattr(steps, name)
            if (length := len(column)) == rows * width:
                continue
            if length or name == "state":
                fault = fault or f"expected {rows * width} values in {name} ({width} a row), but got {length}"
            column[:] = [default] * (rows * width)
        if fault:
            steps.state[:] = [math.nan] * (rows * self._features)
        return fault

    def split(self, steps: pb.Steps, most_rows: int) -> Iterator[pb.Steps]:
        """Cut complete steps into consecutive parts that each name an agent once."""
        agents = steps.agent[:]
        resumes = {(start.agent, start.episode): start for start in steps.resume}
        widths = {"agent": 1, "episode": 1, "step": 1} | {name: w for name, (w, _) in self._shape.items()}
        for first, end in _distinct_runs(agents, most_rows):
            part = pb.Steps(budget_us=steps.budget_us)
            for name, width in widths.items():
                getattr(part, name).extend(getattr(steps, name)[first * width : end * width])
            if resumes:
                keys = zip(part.agent, part.episode, strict=True)
                part.resume.extend(resumes.pop(key) for key in keys if key in resumes)
            yield part

    def read(self, messages: Sequence[pb.Steps]) -> Rows:
        """Join complete steps into one batch."""
        steps = messages[0]
        if len(messages) > 1:
            steps = pb.Steps()
            for message in messages:
                steps.MergeFrom(message)
        rows = len(steps.agent)
        array: Callable[..., NDArray[Any]] = _short_array if rows == 1 else np.array
        percepts = Percepts(
            array(steps.state, np.float32).reshape(rows, self._features),
            array(steps.legal, np.bool_).reshape(rows, self._actions),
            array(steps.last_action, np.int64),
            array(steps.teammate_actions, np.int64).reshape(rows, self._teammates),
        )
        batch = Rows(
            array(steps.episode, np.int64), array(steps.step, np.int64), percepts, array(steps.done, np.bool_)
        )
        if steps.resume:
            batch.resume = dict(_resumes_by_row(messages))
        return batch


def write(messages: Sequence[pb.Steps], results: Results) -> list[pb.PlayReply]:
    """Share a batch's results out among the messages that it was read from."""
    decision = results.decision
    action, decided = decision.action.tolist(), decision.decided.tolist()
    status = [pb.OK] * len(action) if results.status is None else results.status.tolist()
    probabilities, belief = decision.probabilities.ravel().tolist(), decision.belief.ravel().tolist()
    actions, experts = decision.probabilities.shape[1], decision.belief.shape[1]
    starts = sorted(results.starts.items(), reverse=True)
    replies = []
    end = 0
    for steps in messages:
        agents = steps.agent[:]
        first, end = end, end + len(agents)
        replies.append(reply := pb.PlayReply())
        answers = reply.answers  # Filled in place, which saves a copy.
        answers.agent.extend(agents)
        answers.episode.extend(steps.episode[:])
        answers.step.extend(steps.step[:])
        answers.status.extend(status[first:end])
        answers.action.extend(action[first:end])
        answers.decided.extend(decided[first:end])
        answers.probabilities.extend(probabilities[first * actions : end * actions])
        answers.belief.extend(belief[first * experts : end * experts])
        while starts and starts[-1][0] < end:
            row, (checksum, names, weights) = starts.pop()
            answers.starts.add(
                agent=agents[row - first],
                episode=steps.episode[row - first],
                checksum=checksum,
                memory=dict(zip(names, weights, strict=True)),
            )
    return replies


def _short_array(column: Sequence[float], dtype: type[np.generic]) -> NDArray[Any]:
    """For a few values, a list is quicker than the column's own conversion."""
    return np.array(column[:], dtype)


def _distinct_runs(agents: list[int], most_rows: int) -> Iterator[tuple[int, int]]:
    distinct = len(set(agents)) == len(agents)
    first = 0
    while first < len(agents):
        end = min(first + most_rows, len(agents))
        if not distinct:
            seen = set()
            for row in range(first, end):
                if agents[row] in seen:
                    end = row
                    break
                seen.add(agents[row])
        yield first, end
        first = end


def _resumes_by_row(messages: Sequence[pb.Steps]) -> Iterator[tuple[int, pb.Start]]:
    first = 0
    for steps in messages:
        if steps.resume:
            rows = {
                key: row for row, key in enumerate(zip(steps.agent, steps.episode, steps.step, strict=True))
            }
            for start in steps.resume:
                if (row := rows.get((start.agent, start.episode, 0))) is not None:
                    yield first + row, start
        first += len(steps.agent)
