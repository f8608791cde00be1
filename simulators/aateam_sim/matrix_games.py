"""Repeated games with one payoff matrix a task: given, random, or read from a user's file."""

from collections.abc import Sequence
from typing import Literal, Self

import numpy as np
from pydantic import Field, JsonValue, model_validator

from aateam_core.config import Config
from aateam_core.game import Doubles, Game
from aateam_core.spec import Spec

MAX_JOINT_ACTIONS = 10_000
MAX_PAYOFF = 1e30


def matrix_game(
    tasks: Sequence[str], actions: Sequence[str], payoffs: Doubles, memory: int = 1, rounds: int = 100
) -> Game:
    """`payoffs` is [tasks, the ad hoc agent's actions, each teammate's actions...]."""
    cells = payoffs.reshape(len(tasks), 1, len(actions), -1)
    return Game(
        # The protocol needs one feature, though there is nothing to see but the teammates' actions.
        spec=Spec(("zero",), tuple(actions), ("coordinated", "miscoordinated"), payoffs.ndim - 2),
        tasks=tuple(tasks),
        memory=memory,
        rounds=rounds,
        torus=(1,),
        payoffs=cells,
        rewards=cells,
        ends=np.zeros(cells.shape, np.bool_),
        successors=np.zeros((*cells.shape[1:], 1), np.int64),
        starts=np.zeros(1, np.int64),
    )


def random_game(tasks: int, agents: int, actions: int, rng: np.random.Generator, memory: int = 1) -> Game:
    """Draw payoffs uniformly, and scale each task's so that its best cell pays 1."""
    payoffs = rng.random((tasks, *[actions] * agents))
    payoffs /= payoffs.max(axis=tuple(range(1, agents + 1)), keepdims=True)
    names = [f"task-{task}" for task in range(tasks)], [f"action-{action}" for action in range(actions)]
    return matrix_game(*names, payoffs, memory)


class PayoffFile(Config):
    """A user's game."""

    method: Literal["pomdp", "forecaster"] = "pomdp"
    """Which agent `aateam train` makes for it."""
    actions: tuple[str, ...] = Field(min_length=2)
    tasks: dict[str, list[JsonValue]] = Field(min_length=1, max_length=64)
    memory: int = Field(default=1, ge=1, le=100)
    rounds: int = Field(default=100, ge=1, le=10_000)

    def game(self) -> Game:
        payoffs = np.array(list(self.tasks.values()), np.float64)
        return matrix_game(list(self.tasks), self.actions, payoffs, self.memory, self.rounds)

    @model_validator(mode="after")
    def _payoffs_fit_the_actions(self) -> Self:
        actions = len(self.actions)
        if len(set(self.actions)) < actions:
            raise ValueError("two actions have the same name")
        agents, inner = 1, next(iter(self.tasks.values()))
        while inner and isinstance(first := inner[0], list):
            agents, inner = agents + 1, first
        agents = max(agents, 2)
        if actions**agents > MAX_JOINT_ACTIONS:
            raise ValueError(
                f"{agents} agents with {actions} actions make {actions**agents:,} joint actions, "
                f"and the limit is {MAX_JOINT_ACTIONS:,}"
            )
        for task, payoffs in self.tasks.items():
            _check_payoffs(payoffs, agents, actions, f"tasks.{task}")
        return self


def _check_payoffs(value: JsonValue, depth: int, actions: int, place: str) -> None:
    if not depth:
        if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) <= MAX_PAYOFF:
            raise ValueError(f"{place} is {value!r}, but must be a number within ±{MAX_PAYOFF}")
    elif not isinstance(value, list) or len(value) != actions:
        found = f"has {len(value)} entries" if isinstance(value, list) else f"is {value!r}"
        raise ValueError(f"{place} {found}, but must list {actions}, one for each action")
    else:
        for index, inner in enumerate(value):
            _check_payoffs(inner, depth - 1, actions, f"{place}[{index}]")
