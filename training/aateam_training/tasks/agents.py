"""The agents that the experiments compare. Each plays every lane of one simulator."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial

import numpy as np

from aateam_core.arrays import Floats, Ints
from aateam_core.best_response import draw, empty_history, remember, share_ties
from aateam_core.errors import AateamError
from aateam_core.game import Game
from aateam_core.policy import Percepts
from aateam_core.spec import NO_ACTION
from aateam_server.bundle import Bundle
from aateam_server.methods import load_method
from aateam_server.methods.pomdp import DISCOUNT, VisibleStates
from aateam_server.methods.task_method import TaskMethod
from aateam_sim.task_game import TaskGame
from aateam_training.tasks.bundles import make_bundle

MAX_Q_VALUES = 10**8


class Agent(ABC):
    predictions: Ints | None = None  # [lanes, teammates], made with the latest actions
    belief: Floats | None = None  # [lanes, tasks], likewise

    def begin(self, lanes: Ints) -> None:  # noqa: B027
        """Make the next round of these lanes the first of an episode."""

    @abstractmethod
    def act(self, percepts: Percepts, reward: Floats) -> Ints:
        """Only Q-learning may look at the `reward` of the round before."""


AgentFactory = Callable[[TaskGame, np.random.Generator], Agent]


class Served(Agent):
    """A bundle's method, as the server runs it. An informed one begins each episode sure of the task."""

    def __init__(self, bundle: Bundle, informed: bool, simulator: TaskGame, rng: np.random.Generator) -> None:
        self._lanes = np.arange(len(simulator.tasks))
        self._method = load_method(bundle, len(self._lanes))
        self._truth = (
            np.eye(len(simulator.game.tasks), dtype=np.float32)[simulator.tasks] if informed else None
        )
        self._rng = rng

    def begin(self, lanes: Ints) -> None:
        if self._truth is None:
            self._method.begin(lanes)
        else:
            self._method.restart(lanes, self._truth[lanes])

    def act(self, percepts: Percepts, reward: Floats) -> Ints:
        decision = self._method.act(self._lanes, percepts)
        self.predictions = self._method.predictions(self._lanes)
        self.belief = decision.belief
        if isinstance(self._method, TaskMethod):
            # The paper's agents break ties at random, where the server takes the first.
            return draw(decision.probabilities.astype(np.float64), self._rng)
        return decision.action


class Random(Agent):
    def __init__(self, simulator: TaskGame, rng: np.random.Generator) -> None:
        self._rng = rng

    def act(self, percepts: Percepts, reward: Floats) -> Ints:
        return draw(percepts.legal.astype(np.float64), self._rng)


class QLearning(Agent):
    """Learns from rewards, from nothing in each lane, over the POMDP agent's visible states."""

    RATE = 0.5
    EXPLORATION = 0.05

    def __init__(self, simulator: TaskGame, rng: np.random.Generator) -> None:
        self._game, self._rng = simulator.game, rng
        self._lanes = np.arange(len(simulator.tasks))
        self._visible = VisibleStates(self._game)
        self._q = np.zeros((len(self._lanes), self._visible.count, len(self._game.spec.actions)), np.float32)
        self._history = empty_history(self._game, len(self._lanes))
        self._taken: tuple[Ints, Ints, Ints] | None = None

    def begin(self, lanes: Ints) -> None:
        self._history[lanes] = NO_ACTION

    def act(self, percepts: Percepts, reward: Floats) -> Ints:
        self._history = remember(self._history, percepts.last_action, percepts.teammate_actions)
        states = self._visible.number(self._game.positions(percepts.state), self._history)
        if self._taken is not None:
            later = self._q[self._lanes, states].max(axis=1) * (percepts.last_action != NO_ACTION)
            self._q[self._taken] += self.RATE * (reward + DISCOUNT * later - self._q[self._taken])
        greedy = share_ties(self._q[self._lanes, states].astype(np.float64), 0)
        actions = draw((1 - self.EXPLORATION) * greedy + self.EXPLORATION / greedy.shape[1], self._rng)
        self._taken = self._lanes, states, actions
        return actions


def papers_agents(
    game: Game, runs: int, pomdp: Bundle | None = None
) -> tuple[dict[str, AgentFactory], list[str]]:
    """Return those of the paper's five agents that can play this game, and why any other cannot.

    With the task known, the POMDP is an MDP, and its plan for that task is the MDP's solution.
    """
    agents: dict[str, AgentFactory] = {}
    refusals = []
    try:
        pomdp = pomdp or make_bundle("pomdp", game)
        agents |= {"pomdp": partial(Served, pomdp, False), "mdp": partial(Served, pomdp, True)}
    except AateamError as error:
        refusals.append(str(error))
    forecaster = make_bundle("forecaster", game)
    agents["forecaster"] = partial(Served, forecaster, False)
    agents["forecaster-known"] = partial(Served, forecaster, True)
    if runs * VisibleStates(game).count * len(game.spec.actions) <= MAX_Q_VALUES:
        agents["q-learning"] = QLearning
    else:
        refusals.append(f"Q-learning is left out: its tables would hold over {MAX_Q_VALUES:,} values.")
    return agents, refusals
