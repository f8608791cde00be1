"""Agents of bounded memory that best-respond to the latest rounds (Melo and Sardinha, 2016).

The simulators' teammates act by these rules, and the served methods predict them by the same ones.
A history is [rows, memory, agents], the latest round first, with NO_ACTION for what was not seen.
"""

import numpy as np

from aateam_core.arrays import Bools, Ints
from aateam_core.game import Doubles, Game
from aateam_core.spec import NO_ACTION


def empty_history(game: Game, rows: int) -> Ints:
    return np.full((rows, game.memory, game.agents), NO_ACTION)


def remember(history: Ints, action: Ints, teammate_actions: Ints) -> Ints:
    """Return the history with one more round, and without its oldest."""
    latest = np.column_stack([action, teammate_actions])
    return np.concatenate([latest[:, None], history[:, :-1]], axis=1)


def valuations(game: Game, agent: int, positions: Ints, history: Ints) -> Doubles:
    """Return each action's mean payoff against the others' remembered moves, [rows, tasks, actions]."""
    others, seen = _others(agent, history)
    payoffs = game.payoffs.reshape(*game.payoffs.shape[:2], *game.joint_shape)
    replies = np.moveaxis(payoffs, (0, 2 + agent), (-2, -1))[positions[:, None], *np.moveaxis(others, 2, 0)]
    weights = seen / np.maximum(seen.sum(axis=1, keepdims=True), 1)
    values: Doubles = np.einsum("rm,rmta->rta", weights, replies)
    return values


def best_responses(game: Game, agent: int, positions: Ints, history: Ints) -> Doubles:
    """Return the chance of each action under each task, [rows, tasks, actions]. Ties are equally likely.

    With nothing to respond to, an agent picks among its own actions in the task's best cells.
    """
    chances = share_ties(valuations(game, agent, positions, history), game.tolerance)
    opening = ~_others(agent, history)[1].any(axis=1)
    if opening.any():
        cells = game.best_cells[:, positions[opening]].reshape(len(game.tasks), -1, *game.joint_shape)
        own = cells.any(axis=tuple(2 + other for other in range(game.agents) if other != agent))
        chances[opening] = (own / own.sum(axis=2, keepdims=True)).swapaxes(0, 1)
    return chances


def response_chances(game: Game, positions: Ints, history: Ints) -> Doubles:
    """Return the chance of each joint action of the teammates, [rows, tasks, responses]."""
    joint = best_responses(game, 1, positions, history)
    for agent in range(2, game.agents):
        chances = best_responses(game, agent, positions, history)
        pairs = joint[..., None] * chances[:, :, None]
        joint = pairs.reshape(*joint.shape[:2], joint.shape[2] * chances.shape[2])
    return joint


def share_ties(values: Doubles, tolerance: float) -> Doubles:
    """Spread a chance of 1 evenly over the greatest values of the last axis."""
    best = values >= values.max(axis=-1, keepdims=True) - tolerance
    chances: Doubles = best / best.sum(axis=-1, keepdims=True)
    return chances


def draw(chances: Doubles, rng: np.random.Generator) -> Ints:
    """Draw one column for each row."""
    bounds = chances.cumsum(axis=1)
    drawn: Ints = (bounds > rng.random((len(bounds), 1)) * bounds[:, -1:]).argmax(axis=1)
    return drawn


def _others(agent: int, history: Ints) -> tuple[Ints, Bools]:
    others = np.delete(history, agent, axis=2)
    return others, np.asarray((others != NO_ACTION).all(axis=2))
