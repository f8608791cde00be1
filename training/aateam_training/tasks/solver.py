"""Point-based value iteration for the POMDP agent."""

from decimal import Decimal

import numpy as np

from aateam_core.errors import AateamError
from aateam_core.game import Doubles, Game
from aateam_server.methods.pomdp import VisibleStates, look_ahead

MAX_TERMS = 10**8
MAX_SWEEPS = 60
_CHUNK_TERMS = 10**6


def check_size(game: Game) -> int:
    """Return how many terms one sweep sums, or refuse the game."""
    tasks, states = len(game.tasks), VisibleStates(game).count
    terms: int = states * game.successors[0].size * (tasks + 1) ** 2 * tasks
    if terms > MAX_TERMS:
        raise AateamError(
            f"This game is too large for the POMDP solver: its {Decimal(states * tasks):.3g} states make "
            f"{Decimal(terms):.3g} terms a sweep, and the limit is {Decimal(MAX_TERMS):.3g}. "
            'Use method = "forecaster", which solves nothing, or a shorter memory.'
        )
    return terms


def solve(game: Game) -> Doubles:
    """Return [visible states, plans, tasks]: one plan for total doubt, and one for each task being true."""
    terms, tasks, states = check_size(game), len(game.tasks), VisibleStates(game).count
    # A trace of doubt makes each task's plan say what to do if that task is refuted.
    points = np.vstack([np.ones(tasks), np.eye(tasks) + 1e-6])
    points /= points.sum(axis=1, keepdims=True)
    chunks = np.array_split(np.arange(states), min(states, 1 + terms // _CHUNK_TERMS))
    values = np.zeros((states, *points.shape))
    for _ in range(MAX_SWEEPS):
        before, values = values, np.empty_like(values)
        for chunk in chunks:
            worth = look_ahead(game, before, chunk, np.broadcast_to(points, (len(chunk), *points.shape)))
            best = np.einsum("rbat,bt->rba", worth, points).argmax(axis=2)
            values[chunk] = np.take_along_axis(worth, best[..., None, None], axis=2)[:, :, 0]
        # A change that is the same everywhere changes no choice.
        if np.ptp(((values - before) * points).sum(axis=2)) <= 1e-3 * np.ptp(values):
            break
    return values
