"""One agent's step and answer, with actions by name."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from aateam_client.errors import BadStepError
from aateam_core.policy import Percepts
from aateam_core.spec import NO_ACTION, Spec
from aateam_proto import policy_pb2 as pb


@dataclass(frozen=True, slots=True)
class Answer:
    action: str
    fallback: bool = False
    """No answer came in time, so the client chose a legal action itself, and the rest is empty."""
    decided: bool = False
    probabilities: dict[str, float] = field(default_factory=dict)
    belief: dict[str, float] = field(default_factory=dict)
    attention: Sequence[float] = ()
    """Over past states, the latest first. On request."""
    predictions: Sequence[str] = ()
    """The teammates' expected next actions. On request."""


def percepts(
    spec: Spec,
    state: ArrayLike,
    legal: Collection[str] | None,
    last_action: str | None,
    teammate_actions: Sequence[str] | None,
) -> Percepts:
    try:
        values = np.array(state, np.float32)
    except (TypeError, ValueError) as error:
        raise _unsent(f"A state is {len(spec.features)} numbers ({error})") from None
    if values.shape != (len(spec.features),):
        raise _unsent(f"Expected a state of {len(spec.features)} numbers, but its shape is {values.shape}")
    mask = [legal is None] * len(spec.actions)
    for name in () if legal is None else legal:
        mask[_index(spec, name)] = True
    if not any(mask):
        raise _unsent("No action is legal")
    seen = [NO_ACTION] * spec.visible_teammates
    if teammate_actions:
        if len(teammate_actions) != len(seen):
            raise _unsent(f"Expected {len(seen)} teammate actions, but got {len(teammate_actions)}")
        seen = [_index(spec, name) for name in teammate_actions]
    taken = NO_ACTION if last_action is None else _index(spec, last_action)
    return Percepts(values[None], np.array([mask]), np.array([taken]), np.array([seen], np.int64))


def answer(info: pb.BundleInfo, answers: pb.Answers) -> Answer:
    actions = info.actions[:]
    return Answer(
        actions[answers.action[0]],
        decided=answers.decided[0],
        probabilities=dict(zip(actions, answers.probabilities[:], strict=True)),
        belief=dict(zip(info.experts[:], answers.belief[:], strict=True)),
        attention=answers.attention[:],
        predictions=[actions[action] for action in answers.predictions],
    )


def _index(spec: Spec, action: str) -> int:
    if action not in spec.actions:
        raise _unsent(f"There is no action {action!r}. The bundle has {', '.join(spec.actions)}")
    return spec.actions.index(action)


def _unsent(cause: str) -> BadStepError:
    return BadStepError(f"{cause}. Nothing was sent.")
