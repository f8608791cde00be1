"""Kicks that take up to three steps, and holding the ball: HFO's KICK_TO."""

import math

from aateam_core.skills import BALL_DECAY, MAX_BALL_SPEED
from aateam_sim.half_field.game import GOAL, Game, Player, heading, length, relative, unit
from aateam_sim.half_field.physics import (
    DASH,
    MAX_KICK,
    TOUCHING,
    awkwardness,
    fastest_kick,
    is_inside,
    kick,
    strongest_kick,
    tackle_chance,
    turn,
)

RING = tuple(heading(math.tau * index / 12) for index in range(12))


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
    """Send the ball off at `speed` if one kick gives the share `tolerance` of it, else set it up."""
    ball, speed = game.ball, min(speed, MAX_BALL_SPEED)
    direction, strength = unit(target - ball.pos), strongest_kick(game, player)
    now, here = min(fastest_kick(strength, ball.vel, direction), speed), player.pos + player.vel
    if now >= tolerance * speed and length(ball.pos + now * direction - here) > TOUCHING:
        kick(game, player, now * direction)
        return
    best, best_score = 0j, -math.inf
    for index in range(3 * len(RING)):
        offset = (0.55 + 0.18 * (index // len(RING))) * RING[index % len(RING)] * player.body
        move = here + offset - ball.pos
        if length(move - ball.vel) > strength or not is_inside(here + offset, 0.2):
            continue
        next_strength = MAX_KICK * (1 - awkwardness(offset, player.body))
        vel = speed * unit(target - here - offset)
        spare = next_strength - length(vel - BALL_DECAY * move)
        # Where two kicks are too few, the ball is drawn back for a longer swing.
        score = 4 + min(spare, 0.3) if spare > 0 else -relative(offset, direction).real - 0.2 * length(move)
        score -= danger(game, here + offset)
        if score > best_score:
            best, best_score = move, score
    kick(game, player, best)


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
