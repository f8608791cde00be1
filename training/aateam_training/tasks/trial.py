"""Plays many independent runs of one agent in one game, a lane each."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from aateam_core.best_response import share_ties
from aateam_core.game import Doubles, Game
from aateam_core.policy import Percepts
from aateam_core.simulator import RUNNING
from aateam_core.spec import NO_ACTION
from aateam_sim.task_game import TaskGame
from aateam_training.tasks.agents import AgentFactory


@dataclass(frozen=True)
class Trial:
    """All but `by_round` are [runs, episodes]. What the agent does not offer is NaN."""

    payoff: Doubles
    loss: Doubles
    """The rounds in which the teammates' actions were predicted wrongly."""
    success: Doubles
    identified: Doubles
    """The true task's share of the top place in the belief, at the episode's last action."""
    by_round: Doubles  # [rounds]: the mean payoff in each round of the first episode


def run_trial(game: Game, make_agent: AgentFactory, runs: int, seed: int, episodes: int = 1) -> Trial:
    """The runs take the tasks in turn. A run keeps its task and its agent through all its episodes."""
    simulator = TaskGame(game, [game.tasks[run % len(game.tasks)] for run in range(runs)], seed)
    agent = make_agent(simulator, np.random.default_rng([seed, 1]))
    lanes, episode = np.arange(runs), np.zeros(runs, np.int64)
    # Lanes that have finished play on into a spare last column.
    payoff, loss, success, identified = np.zeros((4, runs, episodes + 1))
    by_round = []
    seen, action = simulator.start(), np.full(runs, NO_ACTION)
    agent.begin(lanes)
    while episode.min() < episodes:
        action = agent.act(Percepts(seen.state, seen.legal, action, seen.teammate_actions), seen.reward)
        seen = simulator.step(action)
        now = lanes, np.minimum(episode, episodes)
        payoff[now] += seen.reward
        success[now] = seen.outcome == 0
        predicted = agent.predictions
        loss[now] += np.nan if predicted is None else game.responses(predicted) != simulator.responses
        if agent.belief is None:
            identified[now] = np.nan
        else:
            identified[now] = share_ties(agent.belief.astype(np.float64), 1e-6)[lanes, simulator.tasks]
        if not episode.all():
            by_round.append((seen.reward * (episode == 0)).mean())
        ended = seen.outcome != RUNNING
        episode += ended
        action = np.where(ended, NO_ACTION, action)
        agent.begin(lanes[ended])
    return Trial(payoff[:, :-1], loss[:, :-1], success[:, :-1], identified[:, :-1], np.array(by_round))


def mean(runs: Doubles) -> float | None:
    return None if np.isnan(runs).any() else float(runs.mean())


def summarise(name: str, runs: Doubles) -> dict[str, float | None]:
    """Return the mean over runs, their standard deviation, and the half-width of the mean's 95% interval."""
    if np.isnan(runs).any():
        return dict.fromkeys([name, f"{name}_sd", f"{name}_ci"])
    deviation = float(runs.std(ddof=1))
    interval = stats.t.ppf(0.975, len(runs) - 1) * deviation / np.sqrt(len(runs))
    return {name: mean(runs), f"{name}_sd": deviation, f"{name}_ci": float(interval)}
