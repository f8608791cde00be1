"""Real HFO as a simulator: one match a lane."""

import dataclasses
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import closing

import numpy as np

from aateam_client.hfo.install import find_hfo
from aateam_client.hfo.match import Match
from aateam_client.hfo.plan import REPORT, Plan
from aateam_client.hfo.programs import teammate_command
from aateam_core import half_field
from aateam_core.arrays import Ints
from aateam_core.errors import AateamError
from aateam_core.simulator import Observation

_LEGAL = np.array([[needs == has for needs in half_field.NEEDS_BALL] for has in (False, True)])
_REWARDS = np.array([*half_field.REWARDS, 0.0, 0.0], np.float32)  # ABANDONED and RUNNING index from the end
_POLL_US_PER_LANE = 200
MAX_LANES = 128


class HfoMatches:
    """The agent is number 11, beside the lane's teammate and against agent2d's goalie and defender.

    `teams` maps a name to the command that starts one outside player.
    """

    spec = half_field.SPEC

    def __init__(
        self,
        teammates: Sequence[str],
        seed: int = 0,
        *,
        teams: Mapping[str, str] | None = None,
        partial_view: bool = False,
        realtime: bool = False,
        private_network: bool = True,
    ) -> None:
        if realtime and len(teammates) > 1:
            raise AateamError(
                "Real-time matches keep their own clocks, so they cannot step together. Play one at a time."
            )
        if len(teammates) > MAX_LANES:
            raise AateamError(
                f"An HFO lane takes six processes. Use at most {MAX_LANES}, not {len(teammates)}."
            )
        home = find_hfo()
        self.teammates = tuple(teammates)
        self._matches: list[Match] = []
        self._plans = [
            Plan(
                str(home),
                name,
                teammate_command(home, name, teams or {}),
                seed=(seed << 16) + lane,
                partial_view=partial_view,
                realtime=realtime,
                private_network=private_network,
                # A waiting server polls. The more lanes share the cores, the longer each one waits.
                poll_us=min(_POLL_US_PER_LANE * len(teammates), 5000),
            )
            for lane, name in enumerate(teammates)
        ]

    def start(self) -> Observation:
        self.close()
        self._matches.extend(map(Match, self._plans))
        return self._gather()

    def step(self, actions: Ints) -> Observation:
        for match, action in zip(self._matches, actions.tolist(), strict=True):
            match.send(action)
        return self._gather()

    def close(self) -> None:
        for match in self._matches:
            match.hang_up()
        while self._matches:
            self._matches.pop().close()

    def play_own_pair(self, episodes: int) -> Counter[str]:
        """Count the outcomes when a second copy of the first lane's teammate takes the agent's place."""
        outcomes: Counter[str] = Counter()
        with closing(Match(dataclasses.replace(self._plans[0], own_pair=True))) as match:
            while outcomes.total() < episodes:
                if (outcome := np.frombuffer(match.receive(), REPORT)["outcome"][0]) >= 0:
                    outcomes[half_field.OUTCOMES[outcome]] += 1
        return outcomes

    def _gather(self) -> Observation:
        return observe(b"".join([match.receive() for match in self._matches]))


def observe(reports: bytes) -> Observation:
    """Read one REPORT a lane."""
    rows = np.frombuffer(reports, REPORT)
    outcome = rows["outcome"].astype(np.int64)
    no_actions = np.empty((len(rows), 0), np.int64)
    return Observation(rows["state"].copy(), _LEGAL[rows["can_kick"]], _REWARDS[outcome], outcome, no_actions)
