"""The demo's games: the served agent and two yardsticks, beside each new teammate."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from aateam_cli.match import Match, Result, play_match
from aateam_client.play import play
from aateam_core.half_field import PAPER_ACTIONS, SPEC
from aateam_sim.half_field.teammates import NEW
from aateam_training.random_agent import RandomAgent
from aateam_training.simulators import Setting, open_simulator, play_own_pair


@dataclass(frozen=True)
class Demo:
    result: Result
    outcomes: dict[str, dict[str, Counter[str]]]
    """By teammate, then by who played beside it."""

    def total(self, player: str) -> Counter[str]:
        return sum((players[player] for players in self.outcomes.values()), Counter())


def run_demo(episodes: int, seed: int, recording: Path) -> Demo:
    setting = Setting(sim="embedded")
    result = play_match(Match(setting, NEW, "embedded", episodes * len(NEW), seed, record=recording))
    if result.interrupted:
        raise KeyboardInterrupt
    random_agent = RandomAgent(replace(SPEC, actions=PAPER_ACTIONS), np.random.default_rng(seed))
    outcomes = {}
    for teammate in NEW:
        random_games = play(open_simulator(setting, [teammate] * 32, seed), random_agent, episodes)
        outcomes[teammate] = {
            "aateam": result.scores.by_teammate[teammate],
            "own_pair": play_own_pair(setting, teammate, episodes, seed),
            "random": Counter(episode.outcome for episode in random_games),
        }
    return Demo(result, outcomes)
