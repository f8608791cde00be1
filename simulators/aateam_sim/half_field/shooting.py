"""HFO's SHOOT: the best course that neither opponent seems able to reach."""

import math

from aateam_core.half_field import GOAL_HALF_WIDTH, GOAL_X
from aateam_core.skills import BALL_DECAY, MAX_BALL_SPEED
from aateam_sim.half_field.game import Game, Player, between, length, relative, unit
from aateam_sim.half_field.kicking import kick_to
from aateam_sim.half_field.physics import (
    BOX_HALF_WIDTH,
    KICKABLE,
    drifted,
    fastest_kick,
    is_in_box,
    strongest_kick,
)
from aateam_sim.half_field.running import steps_to

_COURSES = 25
_BLOCKED, _RISKY, _CLEAR = range(3)


def shoot(game: Game, player: Player) -> None:
    target, speed = best_course(game, player)
    if speed == 0:  # HFO then reads a stale entry of its empty list
        target, speed = player.shot_target, player.shot_speed
    kick_to(game, player, target, speed, 0.99)


def best_course(game: Game, player: Player) -> tuple[complex, float]:
    """Return a target and a speed, which is 0 when every course is blocked."""
    ball, strength = game.ball, strongest_kick(game, player)
    edge = GOAL_HALF_WIDTH - min(1.5, 0.6 + 0.042 * length(GOAL_X - ball.pos))
    best, best_speed, best_score = 0j, 0.0, -1.0
    for index in range(_COURSES):
        target = complex(GOAL_X, edge * (2 * index / (_COURSES - 1) - 1))
        distance, direction = length(target - ball.pos), unit(target - ball.pos)
        at_once = fastest_kick(strength, ball.vel, direction)
        speed = min(max((distance + 5) * (1 - BALL_DECAY), at_once, 1.5), MAX_BALL_SPEED)
        if _chances(game, MAX_BALL_SPEED * direction) < 0:
            continue
        clear = _chances(game, speed * direction)
        while clear < 0:
            speed = min(speed + 0.3, MAX_BALL_SPEED)
            clear = _chances(game, speed * direction)
        if best_speed == 0:
            player.shot_target, player.shot_speed = target, speed
        score = 1.0 + 50 * (speed <= at_once + 0.001) + 100 * clear
        score *= 1 - math.exp(-((5.73 * between(game.goalie.pos - ball.pos, direction)) ** 2) / 4)
        if distance > 8:
            score *= math.exp(-(max(0.0, abs(target.imag) - 4) ** 2) / 60)
        if score > best_score:
            best, best_speed, best_score = target, speed, score
    return best, best_speed


def _chances(game: Game, vel: complex) -> int:
    """Return how many opponents are well away from a shot, or -1 if one reaches it."""
    clear = 0
    for opponent in (game.goalie, game.defender):
        verdict = _judge(game, opponent, vel)
        if verdict == _BLOCKED:
            return -1
        clear += verdict == _CLEAR
    return clear


def _judge(game: Game, opponent: Player, vel: complex) -> int:
    pos, verdict, is_goalie = game.ball.pos, _CLEAR, opponent.area > KICKABLE
    local = relative(opponent.pos - pos, unit(vel))
    if opponent.frozen or local.real < 0 or abs(opponent.pos.imag) > BOX_HALF_WIDTH:
        return _CLEAR
    for steps in range(1, 40):
        pos, vel = pos + vel, BALL_DECAY * vel
        if pos.real > GOAL_X:
            break
        if length(pos - opponent.pos) > steps + 3:
            continue
        if is_goalie and is_in_box(pos, 0.0):
            blur = 0.02 * length(local)
            if length(pos - drifted(opponent, steps)) < opponent.area + 0.15 + blur:
                return _BLOCKED
            needed = steps_to(opponent, pos, steps, 0.9 * opponent.area + blur)
        else:
            needed = steps_to(opponent, pos, steps, KICKABLE) + 1
        if needed <= steps:
            return _BLOCKED
        if needed <= steps + (1 if is_goalie else 2):
            verdict = _RISKY
    return verdict
