"""HFO's DRIBBLE_TO: running to a point with the ball kept at the feet, round any opponent in the way."""

import math

from aateam_core.skills import BALL_DECAY
from aateam_sim.half_field.dribbling import touch
from aateam_sim.half_field.game import Game, Player, between, heading, length, relative, unit
from aateam_sim.half_field.kicking import hold
from aateam_sim.half_field.physics import (
    DASH,
    KICKABLE,
    PLAYER_DECAY,
    TOUCHING,
    ball_after,
    dash,
    drifted,
    is_inside,
    kick,
    rolled,
    run,
    strongest_kick,
    turn,
    turns_needed,
)

_FIRST_TOUCHES = tuple(
    radius * heading(math.radians(degrees))
    for radius in (0.6, 0.8, 1.0, 1.2)
    for degrees in range(-75, 76, 15)
)


def carry(game: Game, player: Player, target: complex) -> None:
    if _is_blocked(game, player, unit(target - player.pos), 3.0, 1.05):
        direction = _way_round(game, player, unit(target - player.pos))
        target = player.pos + 6 * direction
        if _clearance(game, player.pos + 0.1 * direction) < min(0.3, _clearance(game, player.pos)):
            kick(game, player, 0.6 * unit(player.pos + 2 * direction - game.ball.pos))
            return
    offset = target - drifted(player, 20)
    if length(offset) < 1:
        hold(game, player)
    elif between(offset, player.body) > max(0.26, math.atan2(1.0, length(offset))):
        _turn_with_ball(game, player, unit(offset))
    elif _keeps_ball_after_dash(game, player):
        dash(player, 1 + 0j)
    else:
        kick(game, player, _first_touch(game, player))


def _clearance(game: Game, point: complex) -> float:
    """Return how far a point is outside the nearer opponent's control."""
    return min(
        length(game.goalie.pos - point) - game.goalie.area, length(game.defender.pos - point) - KICKABLE
    )


def _is_blocked(game: Game, player: Player, direction: complex, distance: float, radians: float) -> bool:
    for opponent in (game.goalie, game.defender):
        offset = opponent.pos - player.pos
        gap = length(offset)
        if gap < 1 or (gap < distance and between(offset, direction) < (2.1 if gap < 1.5 else radians)):
            return True
    return False


def _way_round(game: Game, player: Player, direction: complex) -> complex:
    ahead = player.pos + 4.4 * player.body
    if (
        is_inside(ahead, 1.8)
        and _clearance(game, ahead) > 1.9
        and not _is_blocked(game, player, player.body, 5.0, 0.52)
    ):
        return player.body
    side = math.copysign(0.628, player.pos.imag)
    for index in range(1, 10):
        way = direction * heading((side if index % 2 else -side) * ((index + 1) // 2))
        point = player.pos + 4.4 * way
        if point.real < min(30.0, player.pos.real - 2) or not is_inside(point, 1.3):
            continue
        if _clearance(game, point) > 3.3 and not _is_blocked(game, player, way, 5.0, 1.09):
            return way
    return unit(player.pos - game.defender.pos)


def _turn_with_ball(game: Game, player: Player, direction: complex) -> None:
    keeps_ball = (
        max(
            length(ball_after(game, 1) - drifted(player, 1)), length(ball_after(game, 2) - drifted(player, 2))
        )
        < 0.89
    )
    if keeps_ball and min(game.goalie.reach, game.defender.reach) > 1:
        turn(player, direction)
        return
    turns = turns_needed(between(direction, player.body), PLAYER_DECAY * length(player.vel), 0.0)
    for dashes in range(5 if turns <= 2 else 0, 1, -1):
        vel = touch(game, player, direction, turns, dashes)[1]
        if vel != 0:
            kick(game, player, vel)
            return
    kept = drifted(player, 1 + turns) + 0.76 * direction
    kick(game, player, (kept - game.ball.pos) * (1 / rolled(turns + 2)))


def _keeps_ball_after_dash(game: Game, player: Player) -> bool:
    ball = game.ball.pos + game.ball.vel
    offset = relative(ball - player.pos - player.vel, player.body) - DASH
    is_near = TOUCHING + 0.06 < length(offset) < 0.82 and offset.real > -0.87 * length(offset)
    return is_near and is_inside(ball, 0.2) and _clearance(game, ball) > 1.35


def _first_touch(game: Game, player: Player) -> complex:
    """Return the ball's velocity that allows most dashes before the next kick."""
    ball, strength = game.ball, strongest_kick(game, player)
    side = math.copysign(0.5, relative(ball.pos - player.pos, player.body).imag)
    best = (drifted(player, 3) + complex(run(2) + 0.6, side) * player.body - ball.pos) * (1 / rolled(3))
    best_score = 0.0
    for local in _FIRST_TOUCHES:
        first = player.pos + player.vel + local * player.body - ball.pos
        if length(first - ball.vel) > strength:
            continue
        pos, vel, score = ball.pos + first, BALL_DECAY * first, 0.0
        here, speed = player.pos + player.vel, PLAYER_DECAY * player.vel
        for _ in range(8):
            speed += DASH * player.body
            pos, vel, here, speed = pos + vel, BALL_DECAY * vel, here + speed, PLAYER_DECAY * speed
            offset = relative(pos - here, player.body)
            if not (0.52 < length(offset) < 0.885 and abs(offset.imag) < 0.6 and offset.real < 0.8):
                break
            if _clearance(game, pos) < 0.2 or not is_inside(pos, 0.2):
                break
            score += 1 + 0.01 * length(first)
        if score > best_score:
            best, best_score = first, score
    return best
