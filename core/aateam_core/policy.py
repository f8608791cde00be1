"""The interface that local and remote policies share."""

from dataclasses import dataclass
from typing import Protocol

from aateam_core.arrays import Bools, Floats, Ints
from aateam_core.spec import Spec


@dataclass(slots=True)
class Percepts:
    """One step of several agents, one row each."""

    state: Floats  # [rows, features]
    legal: Bools  # [rows, actions]
    last_action: Ints  # [rows]: what was really taken on the step before, NO_ACTION at first
    teammate_actions: Ints  # [rows, visible teammates]: likewise

    def take(self, rows: Ints | Bools) -> "Percepts":
        return Percepts(
            self.state[rows], self.legal[rows], self.last_action[rows], self.teammate_actions[rows]
        )


@dataclass(slots=True)
class Decision:
    """The answers to `Percepts`, row for row."""

    action: Ints  # [rows]
    probabilities: Floats  # [rows, actions]
    belief: Floats  # [rows, experts]
    decided: Bools  # [rows]: whether the policy ran, or the action was forced or carried over
    attention: Floats | None = None  # [rows, window], the latest state first; on request
    predictions: Ints | None = None  # [rows, visible teammates]: their next actions; on request


class Policy(Protocol):
    """Chooses for numbered agents, and remembers each one's past."""

    @property
    def spec(self) -> Spec: ...

    @property
    def experts(self) -> tuple[str, ...]: ...

    def begin(self, agents: Ints) -> None:
        """Make the next step of these agents the first of a new episode."""

    def act(self, agents: Ints, percepts: Percepts) -> Decision:
        """Answer one step of each agent. No agent is named twice."""
