"""HFO's DRIBBLE_TO: running to a point with the ball kept at the feet, round any opponent in the way."""

import math

import numpy as np

from aateam_core.skills import BALL_DECAY
from aateam_sim.half_field.dribbling import touch
from aateam_sim.half_field.game import Game, Player, angle, between, clamp, heading, length, relative, unit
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
    nearest_opponent,
    rolled,
    run,
    strongest_kick,
    turn,
    turns_needed,
    widest_turn,
)
from aateam_sim.half_field.running import steps_to

_FIRST_TOUCHES = np.outer((0.55, 0.7, 0.85, 1.0), np.exp(1j * np.radians(np.arange(-80, 81, 10)))).ravel()


def carry(game: Game, player: Player, target: complex) -> None:
    facing, direction = player.body, unit(target - player.pos)
    is_dodging = _is_blocked(game, player, direction, 3.0, 1.05) or _is_blocked(
        game, player, direction, 1.5, 2.1
    )
    if is_dodging:
        direction = _way_round(game, player, direction)
        target = player.pos + 6 * direction
        if _is_blocked(game, player, direction, 1.385, math.pi / 2):
            kick(game, player, 0.6 * unit(player.pos + 2 * direction - game.ball.pos))
            return
        if between(direction, player.body) > 2.1:
            facing = -player.body  # it backs away
    offset = target - drifted(player, 20)
    backwards = relative(facing, player.body)
    if length(offset) < 1:
        hold(game, player)
    elif between(offset, facing) > max(0.26, math.atan2(1.0, length(offset))):
        _turn_with_ball(game, player, unit(offset), unit(offset) * backwards)
    elif _keeps_ball_after_dash(game, player, facing):
        dash(player, backwards)
    else:
        kick(game, player, _first_touch(game, player, facing, 2 if is_dodging else 1))


def _clearance(game: Game, point: complex) -> float:
    """Return how far a point is outside the nearer opponent's control."""
    return min(
        length(game.goalie.pos - point) - game.goalie.area, length(game.defender.pos - point) - KICKABLE
    )


def _is_blocked(game: Game, player: Player, direction: complex, distance: float, radians: float) -> bool:
    for opponent in (game.goalie, game.defender):
        offset = opponent.pos - player.pos
        gap = length(offset)
        if gap < distance and between(offset, direction) < radians:
            return True
    return False


def _way_round(game: Game, player: Player, direction: complex) -> complex:
    for way in (player.body, -player.body):
        point = player.pos + 4.4 * way
        is_open = _clearance(game, point) > 1.9 and not _is_blocked(game, player, way, 5.0, 0.52)
        if is_open and is_inside(point, 1.8):
            return way
    side = math.copysign(0.628, player.pos.imag)
    for index in range(1, 10):
        way = direction * heading((side if index % 2 else -side) * ((index + 1) // 2))
        point = player.pos + 4.4 * way
        if point.real < min(30.0, player.pos.real - 2) or not is_inside(point, 1.3):
            continue
        if _clearance(game, point) > 3.3 and not _is_blocked(game, player, way, 5.0, 1.09):
            return way
    return unit(player.pos - game.defender.pos)


def _turn_with_ball(game: Game, player: Player, direction: complex, body: complex) -> None:
    """Turn until the body is `body`, to run in `direction`."""
    ball, speed = game.ball, length(player.vel)
    keeps_ball = length(ball_after(game, 1) - drifted(player, 1)) < 0.89
    if angle(relative(body, player.body)) <= widest_turn(speed):
        keeps_ball = keeps_ball and length(ball_after(game, 2) - drifted(player, 2)) < 0.89
    if keeps_ball and min(game.goalie.threat, game.defender.threat) > 1:
        turn(player, body)
        return
    turns = turns_needed(between(body, player.body), PLAYER_DECAY * speed, 0.0)
    for dashes in range(5 if turns <= 2 else 0, 1, -1):
        steps = 1 + turns + dashes
        target, vel = touch(game, player, direction, turns, dashes)
        is_safe = (
            min(steps_to(game.goalie, target, steps, 1.5), steps_to(game.defender, target, steps, 1.285))
            > steps
        )
        if vel != 0 and is_safe:
            kick(game, player, vel)
            return
    # With an opponent near, HFO's choice of where to keep the ball is on that opponent's side.
    side = direction * heading(math.copysign(0.61, relative(ball.pos - player.pos, direction).imag))
    rival = nearest_opponent(game, ball.pos).pos - player.pos
    if length(rival) < 5:
        side = direction * heading(clamp(angle(relative(rival, direction)), -math.pi / 2, math.pi / 2))
    kick(game, player, (drifted(player, 1 + turns) + 0.76 * side - ball.pos) * (1 / rolled(turns + 2)))


def _keeps_ball_after_dash(game: Game, player: Player, facing: complex) -> bool:
    ball = game.ball.pos + game.ball.vel
    offset = relative(ball - player.pos - player.vel, facing) - DASH
    is_near = TOUCHING + 0.06 < length(offset) < 0.82 and offset.real > -0.87 * length(offset)
    return is_near and is_inside(ball, 0.2) and _clearance(game, ball) > 1.35


def _first_touch(game: Game, player: Player, facing: complex, fewest_dashes: int) -> complex:
    """Return the ball's velocity that allows most dashes before the next kick."""
    ball, strength = game.ball, strongest_kick(game, player)
    side = math.copysign(0.585, relative(ball.pos - player.pos, facing).imag)
    kept, rival = complex(0.6, side) * facing, nearest_opponent(game, ball.pos)
    if length(rival.pos - ball.pos) < 3.05:
        across = relative(player.pos + player.vel - rival.pos - rival.vel, rival.body).imag
        kept = complex(0, math.copysign(0.83, across)) * rival.body
    best = (drifted(player, 3) + run(2) * facing + kept - ball.pos) * (1 / rolled(3))
    best_score = float(fewest_dashes)
    for local in _FIRST_TOUCHES:
        first = player.pos + player.vel + local * facing - ball.pos
        if length(first - ball.vel) > strength or _clearance(game, ball.pos + first) < 0.2:
            continue
        pos, vel, score = ball.pos + first, BALL_DECAY * first, 0.01 * length(first)
        here, speed = player.pos + player.vel, PLAYER_DECAY * player.vel
        for _ in range(8):
            speed += DASH * facing
            pos, vel, here, speed = pos + vel, BALL_DECAY * vel, here + speed, PLAYER_DECAY * speed
            offset = relative(pos - here, facing)
            if not (0.52 < length(offset) < 0.885 and abs(offset.imag) < 0.6 and offset.real < 0.8):
                break
            if _clearance(game, pos) < 0.2 or not is_inside(pos, 0.2):
                break
            score += 1
        if score > best_score:
            best, best_score = first, score
    return best
