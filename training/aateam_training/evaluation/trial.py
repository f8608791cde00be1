"""One job: a player beside one teammate, for some episodes, from one seed."""

import hashlib
import math
from collections import Counter
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from aateam_client.play import play
from aateam_core.config import Config
from aateam_training.evaluation.lives import Lives
from aateam_training.evaluation.players import Identity, Player
from aateam_training.simulators import Setting, open_simulator, play_own_pair

NAMING_AGES = 1, 5


@dataclass(frozen=True)
class Trial:
    setting: Setting
    teammate: str
    seed: int
    episodes: int
    life: int
    lanes: int
    before: str | None = None
    """The teammate beside whom each agent has already played one life."""


class Counts(Config):
    outcomes: dict[str, int]
    """Success first."""
    returns: float | None = None
    """Summed. A teammate's own pair reports none."""
    named: tuple[tuple[int, int, int], ...] = ()
    """An age in episodes, the agents that reached it, and those of them that named the teammate."""
    noticed: tuple[int, ...] = ()
    """The agents that first named the teammate 1, 2, ... episodes after a switch. The last never did."""


def play_trial(player: Player, trial: Trial) -> Counts:
    identity = player.identity
    lanes = min(trial.lanes, math.ceil(trial.episodes / trial.life))
    agents = lanes * math.ceil(trial.episodes / lanes / trial.life)
    simulator = open_simulator(trial.setting, [trial.teammate] * lanes, trial.seed)
    outcomes, returns = Counter(dict.fromkeys(simulator.spec.outcomes, 0)), 0.0
    if identity.version == "own-pair":
        simulator.close()
        outcomes.update(play_own_pair(trial.setting, trial.teammate, trial.episodes, trial.seed))
        return Counts(outcomes=outcomes)
    with closing(simulator), player.policy(simulator.spec, agents, trial.seed) as policy:
        if trial.before:
            with closing(open_simulator(trial.setting, [trial.before] * lanes, trial.seed + 1)) as earlier:
                for _ in play(earlier, Lives(policy, lanes, agents, trial.life, "agent"), trial.episodes):
                    pass
        lives = Lives(policy, lanes, agents, trial.life, identity.belief_lasts)
        for episode in play(simulator, lives, trial.episodes):
            assert episode.reward is not None
            outcomes[episode.outcome] += 1
            returns += float(episode.reward.sum())
    counts = Counts(outcomes=outcomes, returns=round(returns, 4))
    return (
        counts.model_copy(update=_recognition(lives, trial)) if trial.teammate in identity.experts else counts
    )


def _recognition(lives: Lives, trial: Trial) -> dict[str, object]:
    asked, named = lives.named(trial.teammate)
    if trial.before:
        first = np.column_stack([named, np.ones(len(named))])[asked[:, -1]].argmax(axis=1)
        return {"noticed": tuple(np.bincount(first, minlength=trial.life).tolist())}
    ages = [age for age in NAMING_AGES if asked[:, age - 1 : age].any()]
    return {"named": tuple((age, int(asked[:, age - 1].sum()), int(named[:, age - 1].sum())) for age in ages)}


def teammate_version(setting: Setting, teammate: str) -> str:
    """Name the simulator and the teammate by how they play, so that counts do not outlive a change.

    No two games of real HFO are alike, so there, and in any environment that ignores its seed, names must do.
    """
    if setting.sim == "hfo":
        return "hfo"
    views = [setting.model_copy(update={"partial_view": partial}) for partial in (False, True)]
    first, again = (b"".join(_short_game(view, teammate) for view in views) for _ in range(2))
    return hashlib.sha256(first).hexdigest()[:16] if first == again else "unseeded"


def _short_game(setting: Setting, teammate: str) -> bytes:
    with (
        closing(open_simulator(setting, [teammate] * 8, 0)) as simulator,
        Player(Identity(version="random")).policy(simulator.spec, 8, 0) as policy,
    ):
        episodes = play(simulator, policy, 8)
        return b"".join(
            e.state.tobytes() + f"{e.outcome} {np.asarray(e.reward).sum()}".encode() for e in episodes
        )
