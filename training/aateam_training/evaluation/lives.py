"""Gives each lane a new agent every few episodes, and notes whom each agent takes its teammate for."""

import numpy as np

from aateam_core.arrays import Bools, Ints
from aateam_core.policy import Decision, Percepts, Policy


class Lives:
    """A `Policy` over lanes. Agent `lane + lanes * n` of `policy` plays the lane's n-th life."""

    def __init__(self, policy: Policy, lanes: int, agents: int, life: int, belief_lasts: str) -> None:
        self.spec, self.experts = policy.spec, policy.experts
        self._policy, self._life, self._belief_lasts = policy, life, belief_lasts
        self._lanes, self._last_turn = lanes, agents // lanes - 1
        self._played = np.full(lanes, -1)
        self._agent, self._age = np.zeros((2, lanes), np.int64)
        self._first_step = np.zeros(lanes, np.bool_)
        # Abandoned episodes can stretch a lane's last life. They all go to a spare last age.
        self._begun = np.zeros((agents, life + 1), np.bool_)
        self._belief = np.zeros((agents, life + 1, len(self.experts)))

    def begin(self, lanes: Ints) -> None:
        self._played[lanes] += 1
        turn = np.minimum(self._played[lanes] // self._life, self._last_turn)
        self._agent[lanes] = lanes + self._lanes * turn
        self._age[lanes] = np.minimum(self._played[lanes] - turn * self._life, self._life)
        self._begun[self._agent[lanes], self._age[lanes]] = self._first_step[lanes] = True
        self._policy.begin(self._agent[lanes])

    def act(self, lanes: Ints, percepts: Percepts) -> Decision:
        decision = self._policy.act(self._agent[lanes], percepts)
        rows = self._first_step[lanes] if self._belief_lasts == "agent" else decision.decided
        if rows.any():
            noted = lanes[rows]
            self._first_step[noted] = False
            where = self._agent[noted], self._age[noted]
            earlier = self._belief[where] if self._belief_lasts == "step" else 0
            self._belief[where] = earlier + decision.belief[rows]
        return decision

    def named(self, teammate: str) -> tuple[Bools, Bools]:
        """Return who was asked after each episode but a life's last, and who put `teammate` alone on top.

        Both are [agents, life - 1]. A lasting belief is read on the next episode's first step, so that it
        includes what the end showed. Any other is summed over the life so far.
        """
        lasting = self._belief_lasts == "agent"
        belief = self._belief[:, 1:-1] if lasting else self._belief[:, :-2].cumsum(axis=1)
        truth = self.experts.index(teammate)
        best_other = np.delete(belief, truth, axis=2).max(axis=2, initial=0)
        asked = self._begun[:, 1:-1]
        return asked, asked & (belief[..., truth] > best_other)
