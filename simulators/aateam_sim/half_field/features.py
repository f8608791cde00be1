"""The 18 features, as HFO computes them for one attacker."""

import math

from aateam_core.arrays import Floats
from aateam_core.half_field import (
    BALL,
    DEFENDER,
    GOAL_HALF_WIDTH,
    GOAL_X,
    GOALIE,
    MATE,
    MAX_DISTANCE,
    SELF,
    UNSEEN,
    X_CENTRE,
    X_SCALE,
    Y_SCALE,
)
from aateam_sim.half_field.game import GOAL, Game, Player, Sighting, angle, clamp, length, noise, uniform
from aateam_sim.half_field.physics import KICKABLE

_POST = complex(GOAL_X, GOAL_HALF_WIDTH)
_GLANCE_CHANCE = 0.4
_FORGOTTEN = 9  # steps
_NOWHERE = -1000 + 0j


def observe(game: Game, player: Player, mate: Player, partial_view: bool, state: Floats) -> None:
    """Write what `player` sees into `state`."""
    here, ball = player.pos, game.ball.pos
    there, goalie, defender = mate.pos, game.goalie.pos, game.defender.pos
    if partial_view:
        here, ball = here + noise(game, 0.1), ball + noise(game, 0.05 * length(ball - here))
        there = _glance(game, here, there, player.seen_mate)
        goalie = _glance(game, here, goalie, player.seen_goalie)
        defender = _glance(game, here, defender, player.seen_defender)
    for index, pos in ((SELF, here), (BALL, ball), (MATE, there), (GOALIE, goalie), (DEFENDER, defender)):
        state[index] = UNSEEN if pos == _NOWHERE else clamp((pos.real - X_CENTRE) / X_SCALE, -1.0, 1.0)
        state[index + 1] = UNSEEN if pos == _NOWHERE else clamp(pos.imag / Y_SCALE, -1.0, 1.0)
    state[2] = angle(player.body) / math.pi
    state[5] = _scaled(length(GOAL - here), MAX_DISTANCE)
    state[6] = angle(GOAL - here) / math.pi
    state[7] = _goal_opening(here, goalie, defender)
    state[8] = _scaled(min(length(goalie - here), length(defender - here)), MAX_DISTANCE)
    if there == _NOWHERE:
        state[9] = state[10] = state[11] = UNSEEN
        return
    state[9] = _goal_opening(there, goalie, defender)
    state[10] = _scaled(min(length(goalie - there), length(defender - there)), MAX_DISTANCE)
    way = angle(there - here)
    state[11] = _opening(
        way - math.pi / 4, way + math.pi / 4, goalie - here, defender - here, length(there - here)
    )


def _glance(game: Game, here: complex, pos: complex, last: Sighting) -> complex:
    """Return where a player was last seen. Every episode starts with a look at everyone."""
    last.age += 1
    if uniform(game) < _GLANCE_CHANCE or last.age > game.steps:
        last.pos, last.age = pos + noise(game, 0.05 * length(pos - here)), 0
    return last.pos if last.age < _FORGOTTEN else _NOWHERE


def _scaled(value: float, largest: float) -> float:
    return clamp(2 * value / largest - 1, -1.0, 1.0)


def _goal_opening(pos: complex, goalie: complex, defender: complex) -> float:
    return _opening(angle(_POST.conjugate() - pos), angle(_POST - pos), goalie - pos, defender - pos, 200.0)


def _opening(low: float, high: float, first: complex, second: complex, within: float) -> float:
    """Return the widest gap that two opponents, at these offsets, leave between two directions."""
    shadows = _shadow(first, within), _shadow(second, within)
    widest = 0.0
    for start, end in shadows if shadows[0][0] < shadows[1][0] else (shadows[1], shadows[0]):
        if start <= high and end >= low:
            widest, low = max(widest, start - low), end
    return _scaled(max(widest, high - low), math.pi)


def _shadow(offset: complex, within: float) -> tuple[float, float]:
    if length(offset) >= within:
        return math.inf, math.inf
    centre, half = angle(offset), math.atan(0.5 * KICKABLE / max(length(offset), 1e-9))
    return centre - half, centre + half
