"""agent2d's goalie: it shuffles along a line in front of the goal, and chases what it can reach first."""

import math

from aateam_core.half_field import GOAL_HALF_WIDTH, GOAL_X
from aateam_sim.half_field.defender import crossing, tackle
from aateam_sim.half_field.game import GOAL, Game, between, clamp, length, relative, uniform, unit
from aateam_sim.half_field.physics import (
    BOX_X,
    CATCHABLE,
    DASH,
    TOUCHING,
    ball_after,
    dash,
    drifted,
    is_in_box,
    turn,
)
from aateam_sim.half_field.running import go_to, intercept

_LINE_X = 49.8


def keep_goal(game: Game) -> None:
    goalie, ball = game.goalie, game.ball
    if goalie.frozen:
        return
    if length(ball.pos - goalie.pos) < CATCHABLE - 0.05 and is_in_box(ball.pos, 1.0):
        # In HFO a catch only moves the goalie to the ball, which stops if rounding makes them collide.
        goalie.pos, goalie.vel = ball.pos - TOUCHING * unit(ball.pos - goalie.pos), 0j
        if uniform(game) < 0.5:
            ball.push -= ball.vel
    elif tackle(game, goalie):
        return
    elif _should_chase(game):
        _chase(game)
    else:
        _guard(game)


def _should_chase(game: Game) -> bool:
    goalie, ball, attackers = game.goalie, game.ball, min(game.agent.threat, game.mate.threat)
    distance, rolling = length(ball.pos - goalie.pos), ball.pos + ball.vel
    if game.defender.threat == 0 and attackers > 0:
        return False
    if rolling.real > GOAL_X - 8 and abs(rolling.imag) < GOAL_HALF_WIDTH + 3:
        return (distance < 3 and goalie.reach <= 3) or goalie.reach <= attackers + 3 or attackers >= 7
    is_shot = abs(crossing(ball.pos, ball.vel)) < GOAL_HALF_WIDTH + 2 and ball.pos.real > 40
    if is_shot and abs(ball.pos.imag) < 15 and goalie.reach < attackers:
        return True
    point = ball_after(game, goalie.reach)
    if not is_in_box(point, 1 + 0.1 * distance) or attackers <= goalie.reach - 2:
        return False
    return (
        min(length(game.agent.pos - point), length(game.mate.pos - point)) >= length(goalie.pos - point) - 2
    )


def _chase(game: Game) -> None:
    goalie, ball = game.goalie, game.ball
    point, distance = ball_after(game, goalie.reach), length(ball.pos - goalie.pos)
    if point.real < GOAL_X + 1 and is_in_box(point, 1 + 0.1 * distance):
        intercept(game, goalie)
        return
    point = ball.pos
    if abs(ball.vel.real) > 0.01:
        passing = ball.pos + ball.vel * ((goalie.pos.real - ball.pos.real) / ball.vel.real)
        point = passing if abs(passing.imag) < GOAL_HALF_WIDTH + 3 else point
    if length(drifted(goalie, 20) - point) < max(0.5, 0.2 + 0.1 * distance):
        _stop(game)
        return
    local = relative(point - goalie.pos, goalie.body)
    way = math.copysign(1.0, local.real)
    if between(way * local, 1 + 0j) < math.atan2(0.9 * CATCHABLE, length(local)):
        dash(goalie, complex(way, 0))
    else:
        turn(goalie, way * (point - goalie.pos))


def _stop(game: Game) -> None:
    dash(game.goalie, complex(-relative(game.goalie.vel, game.goalie.body).real / DASH, 0))


def _post(game: Game) -> complex:
    """Return where to stand: between the ball and a point behind the goal, or at a post."""
    attackers = min(game.agent.threat, game.mate.threat)
    ball = ball_after(game, min(attackers, game.defender.threat))
    side, wide = math.copysign(1.0, ball.imag), abs(ball.imag) - GOAL_HALF_WIDTH
    if wide > 3 and 0 < GOAL_X - ball.real < 1.19 * wide:
        return complex(51.5, side * GOAL_HALF_WIDTH)
    if wide > 2 and ball.real > GOAL_X - 8:
        return complex(_LINE_X, side * 6.9)
    ball += ball_after(game, min(attackers, 5)) - game.ball.pos
    behind = GOAL_X + 7
    return complex(_LINE_X, clamp(ball.imag * (behind - _LINE_X) / max(behind - ball.real, 0.1), -6.5, 6.5))


def _power(game: Game, post: complex) -> float:
    goalie, ball = game.goalie, game.ball
    if abs(goalie.pos.real - post.real) > 3:
        return 1.0
    if ball.pos.real > BOX_X:
        return 1.0 if abs(ball.pos.imag) < 15 or ball.pos.imag * goalie.pos.imag < 0 else 0.45
    if ball.pos.real < 30 or abs(ball.pos.imag) > 20:
        return 0.45
    return 1.0 if min(game.agent.threat, game.mate.threat) <= 3 else 0.6


def _guard(game: Game) -> None:
    goalie, ball, attackers = game.goalie, game.ball, min(game.agent.threat, game.mate.threat)
    post, distance = _post(game), length(ball.pos - goalie.pos)
    offset, power, tolerance = post - goalie.pos, _power(game, post), max(0.5, 0.1 * distance)
    is_deep = between(GOAL - ball.pos, 1 + 0j) > math.pi / 3
    along = complex(0, math.copysign(1.0, ball.pos.imag + ball.vel.imag))
    is_aligned = abs(goalie.body.real) < 0.12
    may_align = not is_deep and relative(along, goalie.body).real < 0.996
    may_align = may_align and not (ball.pos.real > BOX_X and abs(ball.pos.imag) < 15 and length(offset) > 1.5)
    if is_deep and abs(post.imag) > 6.2:
        if not _go_facing_ball(game, post, tolerance, power):
            turn(goalie, complex(-1, -0.18 * along.imag))
    elif length(offset) < tolerance <= length(post - drifted(goalie, 20)):
        _stop(game)
    elif abs(offset.real) > 0.5 and (attackers >= 4 or distance > 18):
        _go_facing_ball(game, post, 0.5, power)
    elif may_align and (attackers > 6 or distance > 20 or (abs(offset.imag) < 1 and attackers > 0)):
        turn(goalie, along)
    elif abs(offset.imag) < max(0.5, 0.08 * distance):
        if may_align:
            turn(goalie, along)
    elif is_aligned:
        dash(goalie, complex(clamp(offset.imag * goalie.body.imag / DASH, -power, power), 0))
    else:
        _go_facing_ball(game, post, max(0.5, 0.08 * distance), power)


def _go_facing_ball(game: Game, point: complex, tolerance: float, power: float) -> bool:
    """Run to a point, backwards if it lies away from the ball. Return False once there."""
    goalie = game.goalie
    offset = point - goalie.pos - goalie.vel
    if between(offset, game.ball.pos - goalie.pos) < 1.48 or length(point - drifted(goalie, 20)) < tolerance:
        return go_to(goalie, point, tolerance, power)
    if between(-offset, goalie.body) > max(0.1, math.atan2(CATCHABLE, length(offset))):
        turn(goalie, -offset)
    else:
        dash(goalie, complex(-power, 0))
    return True
