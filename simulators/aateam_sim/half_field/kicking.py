"""Kicks that take up to three steps, and holding the ball: HFO's KICK_TO."""

import math

import numpy as np

from aateam_core.skills import BALL_DECAY, MAX_BALL_SPEED
from aateam_sim.half_field.game import GOAL, Game, Player, heading, length, relative, unit
from aateam_sim.half_field.physics import (
    DASH,
    MAX_KICK,
    TOUCHING,
    awkwardness,
    drifted,
    fastest_kick,
    is_inside,
    kick,
    strongest_kick,
    tackle_chance,
    turn,
)

RING = tuple(heading(math.tau * index / 12) for index in range(12))
# Where the ball may rest between kicks, in the body's frame, and the strongest kick from each place.
_SPOTS = np.array(
    [
        -radius * heading(math.tau * index / count)
        for radius, count in ((0.595, 8), (0.735, 12), (0.875, 15))
        for index in range(count)
    ]
)
_NEAR_SPOTS = 20
_STRENGTHS = np.array([MAX_KICK * (1 - awkwardness(spot, 1 + 0j)) for spot in _SPOTS])


def danger(game: Game, point: complex) -> float:
    """Return how easily an opponent takes a ball that is at `point` after this step; 0 is safe."""
    total = 0.0
    for opponent in (game.goalie, game.defender):
        offset = relative(point - opponent.pos - opponent.vel, opponent.body)
        if length(offset) > 3 or opponent.frozen:
            continue
        total += 5.0 * (length(offset) < opponent.area + 0.1) + 2.5 * (length(offset) < 1.8)
        total += 3.0 * (tackle_chance(opponent, point - opponent.vel, 6) > 0.7)
        total += 2.0 * (length(offset - DASH) < opponent.area + 0.1) + (abs(offset.imag) < opponent.area)
    return total


def kick_to(game: Game, player: Player, target: complex, speed: float, tolerance: float) -> None:
    """Send the ball off at `speed` if one kick gives the share `tolerance` of it, else set it up.

    Like HFO, it waits with the ball drawn back for as long as an opponent stands one step down the course.
    """
    ball, speed = game.ball, min(speed, MAX_BALL_SPEED)
    direction, strength = unit(target - ball.pos), strongest_kick(game, player)
    now = min(fastest_kick(strength, ball.vel, direction), speed)
    if now >= tolerance * speed and not _is_smothered(game, ball.pos + speed * direction, 1):
        kick(game, player, now * direction)
        return
    move = _first_of_two(game, player, target, speed)
    if move == 0:
        move = _first_of_three(game, player, target, speed)
    if move == 0:
        behind = player.pos + player.vel - 0.875 * direction
        move = behind - ball.pos
        if length(move - ball.vel) > strength or danger(game, behind) > 0:
            hold(game, player)
            return
    kick(game, player, move)


def _is_smothered(game: Game, point: complex, steps: int) -> bool:
    for opponent in (game.goalie, game.defender):
        if length(point - drifted(opponent, steps)) < (TOUCHING if opponent.frozen else opponent.area + 0.1):
            return True
    return False


def _first_of_two(game: Game, player: Player, target: complex, speed: float) -> complex:
    """Return the ball's first move, or 0."""
    ball, here, strength = game.ball, player.pos + player.vel, strongest_kick(game, player)
    best, best_score = 0j, -math.inf
    for index in range(len(_SPOTS)):
        spot = here + _SPOTS[index] * player.body
        move, vel = spot - ball.pos, speed * unit(target - spot)
        if _is_smothered(game, spot + vel, 2):
            break
        power = length(vel - BALL_DECAY * move) / _STRENGTHS[index]
        if power < 1 and length(move - ball.vel) < strength and is_inside(spot, 0.0):
            score = -power - danger(game, spot)
            if score > best_score and not _is_smothered(game, spot, 1):
                best, best_score = move, score
    return best


def _first_of_three(game: Game, player: Player, target: complex, speed: float) -> complex:
    ball, here, strength = game.ball, player.pos + player.vel, strongest_kick(game, player)
    best, best_score, there = 0j, -math.inf, drifted(player, 2)
    vel = speed * unit(target - there)
    if _is_smothered(game, there + 0.7 * unit(vel) + vel, 3):
        return 0j
    for first in range(len(_SPOTS)):
        spot = here + _SPOTS[first] * player.body
        move = spot - ball.pos
        if length(move - ball.vel) > strength or not is_inside(spot, 0.0) or _is_smothered(game, spot, 1):
            continue
        risk = danger(game, spot)
        for second in range(_NEAR_SPOTS):
            swing = there + _SPOTS[second] * player.body - spot
            if length(swing - BALL_DECAY * move) < 0.95 * _STRENGTHS[first]:
                power = length(vel - BALL_DECAY * swing) / _STRENGTHS[second]
                if power < 1 and -power - risk > best_score:
                    best, best_score = move, -power - risk
    return best


def hold(game: Game, player: Player) -> None:
    """Keep the ball, as far from the opponents as it can be."""
    ball, here = game.ball, player.pos + player.vel
    rolling = ball.pos + ball.vel
    facing = relative(unit(GOAL - here), player.body).real > 0.99
    if not facing and length(rolling - here) < 0.85 and danger(game, rolling) == 0:
        turn(player, GOAL - here)
        return
    best, best_score, strength = 0j, -math.inf, strongest_kick(game, player)
    for index in range(2 * len(RING)):
        offset = (0.6 if index < len(RING) else 0.9) * RING[index % len(RING)] * player.body
        move = here + offset - ball.pos
        if length(move - ball.vel) < strength and is_inside(here + offset, 0.2):
            score = -danger(game, here + offset) - 0.01 * length(offset - 0.4 * player.body)
            if score > best_score:
                best, best_score = move, score
    kick(game, player, best)
