"""Opens a simulator by name, for playing, training and evaluation alike."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from pydantic import Field

from aateam_core.config import Config
from aateam_core.simulator import Simulator

if TYPE_CHECKING:
    from aateam_client.hfo.matches import HfoMatches
from aateam_training.domains import domain_own_pair, domain_teammates, open_domain


class Setting(Config):
    """Where games are played."""

    sim: str = "embedded"
    partial_view: bool = False
    realtime: bool = False
    teams: dict[str, str] = Field(default_factory=dict)
    """Outside HFO teammates: a name, and the command that starts one player."""


def open_simulator(setting: Setting, teammates: Sequence[str], seed: int) -> Simulator:
    """Open one lane beside each of `teammates`. The caller closes it."""
    if setting.sim == "embedded":
        from aateam_sim.half_field.simulator import HalfField

        return HalfField(teammates, seed, setting.partial_view)
    if setting.sim == "hfo":
        return _hfo(setting, teammates, seed)
    return open_domain(setting.sim, teammates, seed)


def play_own_pair(setting: Setting, teammate: str, episodes: int, seed: int) -> Counter[str]:
    """Count the outcomes when a second copy of the teammate plays in the agent's place."""
    if setting.sim == "embedded":
        from aateam_sim.half_field.simulator import own_pair

        return own_pair(teammate, episodes, seed, setting.partial_view)
    if setting.sim == "hfo":
        return _hfo(setting, [teammate], seed).play_own_pair(episodes)
    return domain_own_pair(setting.sim, teammate, episodes, seed)


def _hfo(setting: Setting, teammates: Sequence[str], seed: int) -> "HfoMatches":
    from aateam_client.hfo.matches import HfoMatches
    from aateam_training.hfo_teammate import with_scripted

    teams = with_scripted(setting.teams, teammates)
    return HfoMatches(
        teammates, seed, teams=teams, partial_view=setting.partial_view, realtime=setting.realtime
    )


def default_teammate(setting: Setting) -> str:
    if setting.sim == "embedded":
        from aateam_sim.half_field.teammates import PAST

        return PAST[0]
    return "agent2d" if setting.sim == "hfo" else domain_teammates(setting.sim)[0][0]
