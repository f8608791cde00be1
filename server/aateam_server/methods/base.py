"""The shape that all methods share: experts, a belief over them, and a rule that picks an action."""

from abc import ABC, abstractmethod

import numpy as np

from aateam_core.arrays import Floats, Ints
from aateam_core.policy import Decision, Percepts
from aateam_server.bundle import Bundle
from aateam_server.engine import Runtime


class Method(ABC):
    """A bundle's policy for a fixed number of slots, with the state of each in preallocated arrays.

    It is a `Policy` whose agents are the slots. Percepts are trusted: the server checks them first.
    """

    def __init__(self, bundle: Bundle, slots: int, runtime: Runtime) -> None:
        self.manifest = bundle.manifest
        self.spec = bundle.manifest.spec
        self.experts = bundle.manifest.experts
        self.belief = np.full((slots, len(self.experts)), 1 / len(self.experts), np.float32)
        """[slots, experts]. Subclasses keep it current. It is all that outlasts an episode."""

    def begin(self, slots: Ints) -> None:
        self.restart(slots, self.conclude(slots))

    def conclude(self, slots: Ints) -> Floats:
        """Return the belief that these slots would take into a new episode. Changes nothing."""
        forgetting = self.manifest.forgetting if self.manifest.belief_lasts == "agent" else 1.0
        return self._final_belief(slots) * np.float32(1 - forgetting) + np.float32(
            forgetting / len(self.experts)
        )

    def restart(self, slots: Ints, belief: Floats) -> None:
        """Begin an episode from `belief`, and from nothing else that the slots held."""
        self.settle()
        self.belief[slots] = belief
        self._reset(slots)

    @abstractmethod
    def act(self, slots: Ints, percepts: Percepts) -> Decision:
        """Answer one step of each slot. A method that puts work off calls `settle` first."""

    def settle(self) -> None:  # noqa: B027
        """Do the work that `act` put off. The server calls it once the replies have left."""

    def attention(self, slots: Ints) -> Floats | None:
        """Return the latest weights over past states, [rows, window], the latest state first."""
        return None

    def predictions(self, slots: Ints) -> Ints | None:
        """Return the teammates' expected next actions, [rows, visible teammates]."""
        return None

    @abstractmethod
    def _reset(self, slots: Ints) -> None:
        """Clear all that belongs to an episode."""

    def _final_belief(self, slots: Ints) -> Floats:
        """Return the belief, counting any evidence that the end of the episode gives."""
        return self.belief[slots]
