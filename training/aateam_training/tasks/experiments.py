"""Melo and Sardinha's three experiments, and the first of them for a user's own payoffs."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from aateam_core.errors import AateamError
from aateam_core.game import Game
from aateam_server.bundle import Bundle, read_bundle
from aateam_sim.matrix_games import random_game
from aateam_sim.pursuit import SPEC, pursuit
from aateam_training.tasks import plots
from aateam_training.tasks.agents import Random, Served, papers_agents
from aateam_training.tasks.trial import Trial, mean, run_trial, summarise

Progress = Callable[[str, int, int], None]

BASE_SIZE = {"tasks": 4, "agents": 2, "actions": 3}
SIZES = {"tasks": (2, 4, 8, 16), "agents": (2, 3, 4, 7), "actions": (2, 3, 5, 8)}
RUNS_A_GAME = 16
CHASES = 10


@dataclass
class Findings:
    results: list[dict[str, Any]] = field(default_factory=list)
    figures: dict[str, Figure] = field(default_factory=dict)
    """By file name."""
    notes: list[str] = field(default_factory=list)


def repeated_game(games: Sequence[Game], runs: int, seed: int, progress: Progress) -> Findings:
    """Table 3: each agent's payoff and loss in the same game, under teammates of each memory."""
    found = Findings()
    trials: dict[int, dict[str, Trial]] = defaultdict(dict)
    for game in games:
        agents, refusals = papers_agents(game, runs)
        found.notes += refusals
        for done, (name, agent) in enumerate(agents.items(), 1):
            trial = trials[game.memory][name] = run_trial(game, agent, runs, seed)
            found.results.append(
                {"agent": name, "horizon": game.memory}
                | summarise("payoff", trial.payoff)
                | summarise("loss", trial.loss)
                | {"coordinated": trial.success.mean()}
            )
            progress(f"memory {game.memory}", done, len(agents))
    found.figures = {"payoff.png": plots.payoff_by_round(trials), "spread.png": plots.payoff_spread(trials)}
    return found


def scaling(runs: int, seed: int, progress: Progress) -> Findings:
    """Random games that grow in one way at a time. The game is the unit of every interval."""
    found = Findings()
    count = max(2, runs // RUNS_A_GAME)
    measured: dict[tuple[int, ...], Mapping[str, list[Trial]]] = {}
    for varied, values in SIZES.items():
        for done, value in enumerate(values, 1):
            size = BASE_SIZE | {varied: value}
            if (key := tuple(size.values())) not in measured:
                rng = np.random.default_rng([seed, *key])
                games = [
                    random_game(size["tasks"], size["agents"], size["actions"], rng) for _ in range(count)
                ]
                measured[key], refusals = _play_games(games, seed)
                found.notes += [f"With {value} {varied}: {refusal}" for refusal in refusals]
            found.results += [
                {"agent": name, "varied": varied, **size}
                | summarise("payoff", np.array([trial.payoff.mean() for trial in trials]))
                | summarise("loss", np.array([trial.loss.mean() for trial in trials]))
                for name, trials in measured[key].items()
            ]
            progress(f"more {varied}", done, len(values))
    found.figures = {"scaling.png": plots.scaling(found.results)}
    return found


def _play_games(games: Sequence[Game], seed: int) -> tuple[Mapping[str, list[Trial]], list[str]]:
    trials = defaultdict(list)
    for number, game in enumerate(games):
        agents, refusals = papers_agents(game, RUNS_A_GAME)
        for name, agent in agents.items():
            trials[name].append(run_trial(game, agent, RUNS_A_GAME, seed + number))
    return trials, refusals


def chases(others: Sequence[Bundle], runs: int, seed: int, progress: Progress) -> Findings:
    """Rounds to capture over several chases with one teammate. The POMDP agent is the shipped one."""
    game, found = pursuit(), Findings()
    agents, found.notes = papers_agents(game, runs, read_bundle("pursuit"))
    agents["random"] = Random
    for bundle in others:
        made = bundle.manifest
        if (made.features, made.actions, made.experts) != (SPEC.features, SPEC.actions, game.tasks):
            raise AateamError(
                f"Bundle {bundle.name} was not trained in pursuit beside {', '.join(game.tasks)}. "
                "`aateam train pursuit-aateam` makes one."
            )
        name = f"{bundle.name} ({len(agents)})" if bundle.name in agents else bundle.name
        agents[name] = partial(Served, bundle, False)
    trials = {}
    for done, (name, agent) in enumerate(agents.items(), 1):
        trial = trials[name] = run_trial(game, agent, runs, seed, CHASES)
        found.results.append(
            {"agent": name}
            | summarise("capture_time", -trial.payoff.mean(axis=1))
            | summarise("first_chase", -trial.payoff[:, 0])
            | {"captured": trial.success.mean()}
            | {"named_first": mean(trial.identified[:, 0]), "named_last": mean(trial.identified[:, -1])}
        )
        progress("pursuit", done, len(agents))
    found.figures = {"capture-time.png": plots.capture_time(trials)}
    return found
