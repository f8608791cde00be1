"""Which steps a policy decides on, and when its hidden state starts afresh.

The server and the cutting of training samples both run this gate, so they cannot disagree.
"""

from typing import Literal

import numpy as np

from aateam_core.arrays import Bools, Floats, Ints

ResetRule = Literal["episode", "possession"]
"""A possession is an unbroken run of steps that offer a choice of actions."""


class Gate:
    """Opens on a step that offers a choice, if it follows a reset or differs enough from the step before."""

    def __init__(
        self, threshold: float | None, reset: ResetRule, slots: int, features: int, actions: int
    ) -> None:
        """With no `threshold`, every step that offers a choice is a decision."""
        self._threshold = threshold
        self._per_possession = reset == "possession"
        self._state = np.zeros((slots, features), np.float32)
        self._legal = np.zeros((slots, actions), np.bool_)
        self._fresh = np.zeros(slots, np.bool_)

    def begin(self, slots: Ints) -> None:
        self._fresh[slots] = True

    def step(self, slots: Ints, state: Floats, legal: Bools) -> tuple[Bools, Bools]:
        """Return the rows to decide on, and those of them whose hidden state is reset first."""
        choice = legal.sum(axis=1) > 1
        fresh = self._fresh[slots]
        opened = choice
        if self._threshold is not None:
            before = self._state[slots]
            # |z - z'| / |min(z, z')| > threshold, as a product so that zero is safe.
            moved = np.abs(state - before) > self._threshold * np.abs(np.minimum(state, before))
            opened = choice & (fresh | moved.any(axis=1) | (legal != self._legal[slots]).any(axis=1))
            self._state[slots] = state
            self._legal[slots] = legal
        self._fresh[slots] = ~choice if self._per_possession else fresh & ~choice
        return opened, fresh & choice
