"""Opens a simulator by name, for playing, training and evaluation alike."""

from collections import Counter
from collections.abc import Sequence

from aateam_core.config import Config
from aateam_core.errors import AateamError
from aateam_core.simulator import Simulator


class Setting(Config):
    """Where games are played."""

    sim: str = "embedded"
    partial_view: bool = False
    realtime: bool = False
    teams: dict[str, str] = {}
    """Outside HFO teammates: a name, and the command that starts one player."""


def open_simulator(setting: Setting, teammates: Sequence[str], seed: int) -> Simulator:
    """Open one lane beside each of `teammates`. The caller closes it."""
    if setting.sim == "embedded":
        from aateam_sim.half_field.simulator import HalfField

        return HalfField(teammates, seed, setting.partial_view)
    raise AateamError(f"There is no simulator {setting.sim!r}. Use embedded or hfo.")


def play_own_pair(setting: Setting, teammate: str, episodes: int, seed: int) -> Counter[str]:
    """Count the outcomes when a second copy of the teammate plays in the agent's place."""
    if setting.sim == "embedded":
        from aateam_sim.half_field.simulator import own_pair

        return own_pair(teammate, episodes, seed, setting.partial_view)
    raise AateamError(f"There is no simulator {setting.sim!r}. Use embedded or hfo.")
