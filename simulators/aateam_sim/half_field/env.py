"""The embedded half field as a PettingZoo environment."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from aateam_core.errors import AateamError
from aateam_core.half_field import ACTIONS, FEATURES, NEEDS_BALL, OUTCOMES, PAPER_ACTIONS, UNSEEN
from aateam_core.simulator import RUNNING, Observation
from aateam_sim.half_field.simulator import HalfField
from aateam_sim.half_field.teammates import PAST

AGENT = "agent"
Views = dict[str, dict[str, Any]]


class HalfFieldEnv(ParallelEnv):  # type: ignore[misc]
    """One ad hoc agent beside a scripted teammate. A masked action is replaced by the first legal one."""

    def __init__(
        self, teammate: str = PAST[0], actions: Sequence[str] = PAPER_ACTIONS, partial_view: bool = False
    ) -> None:
        self._actions = [ACTIONS.index(name) for name in actions if name in ACTIONS]
        if len(self._actions) < len(actions) or len({NEEDS_BALL[index] for index in self._actions}) < 2:
            raise AateamError(
                f"The actions {', '.join(actions)} cannot be played. "
                f"Choose at least one on the ball and one off it from {', '.join(ACTIONS)}."
            )
        self.metadata = {"name": "half_field_v0", "render_modes": []}
        self.render_mode = None
        self.possible_agents, self.agents = [AGENT], list[str]()
        self._teammate, self._partial_view = teammate, partial_view
        self._simulator = HalfField(
            [teammate], np.random.SeedSequence().generate_state(1).item(), partial_view
        )
        self._action_space = spaces.Discrete(len(actions))
        self._observation_space = spaces.Dict(
            observation=spaces.Box(UNSEEN, 1.0, (len(FEATURES),), np.float32),
            action_mask=spaces.MultiBinary(len(actions)),
        )

    def observation_space(self, agent: str) -> spaces.Dict:
        return self._observation_space

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self._action_space

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Views, Views]:
        if seed is not None:
            self._simulator = HalfField([self._teammate], seed, self._partial_view)
        self.agents, self._seen = [AGENT], self._simulator.start()
        return self._view(self._seen), {AGENT: {}}

    def step(
        self, actions: dict[str, int]
    ) -> tuple[Views, dict[str, float], dict[str, bool], dict[str, bool], Views]:
        """An episode's last step repeats the observation before it, as HFO shows no final state."""
        if not self.agents:
            raise ValueError("No episode is running. Call reset() first.")
        if not self._action_space.contains(actions[AGENT]):
            raise ValueError(f"Expected an action in {self._action_space}, got {actions[AGENT]!r}.")
        legal = self._seen.legal[0, self._actions]
        action = actions[AGENT] if legal[actions[AGENT]] else legal.argmax()
        seen = self._simulator.step(np.array([self._actions[action]]))
        outcome = None if seen.outcome[0] == RUNNING else OUTCOMES[seen.outcome[0]]
        if outcome is None:
            self._seen = seen
        else:
            self.agents = []
        return (
            self._view(self._seen),
            {AGENT: float(seen.reward[0])},
            {AGENT: outcome not in (None, "out_of_time")},
            {AGENT: outcome == "out_of_time"},
            {AGENT: {"outcome": outcome} if outcome else {}},
        )

    def _view(self, seen: Observation) -> Views:
        mask = seen.legal[0, self._actions].astype(np.int8)
        return {AGENT: {"observation": seen.state[0].copy(), "action_mask": mask}}


parallel_env = HalfFieldEnv
