"""agent2d's number 2, and the tackle that it shares with the goalie."""

import math

from aateam_core.half_field import GOAL_HALF_WIDTH, GOAL_X
from aateam_core.skills import MAX_BALL_SPEED
from aateam_sim.half_field.formation import CENTRE_BACK, move
from aateam_sim.half_field.game import GOAL, Game, Player, between, length, noise, uniform, unit
from aateam_sim.half_field.kicking import RING
from aateam_sim.half_field.physics import (
    MAX_KICK,
    ball_after,
    can_kick,
    fastest_kick,
    is_in_box,
    kick,
    strongest_kick,
    tackle_chance,
)

_TACKLE_STEPS = 10


def defend(game: Game) -> None:
    player, ball = game.defender, game.ball
    if player.frozen:
        return
    if not can_kick(game, player):
        if not tackle(game, player):
            move(game, player, game.goalie, CENTRE_BACK)
    elif min(game.agent.threat, game.mate.threat) == 0:
        away = unit(-GOAL - ball.pos)
        kick(game, player, away * fastest_kick(strongest_kick(game, player), ball.vel, away))
    else:
        kick(game, player, player.pos + player.vel + 0.6 * player.body - ball.pos)


def crossing(pos: complex, vel: complex) -> float:
    """Return the y at which a rolling ball crosses the goal line, or infinity."""
    if vel.real <= 0 or pos.real + vel.real / 0.06 < GOAL_X:
        return math.inf
    return pos.imag + vel.imag * (GOAL_X - pos.real) / vel.real


def tackle(game: Game, player: Player) -> bool:
    """Tackle if the ball would otherwise be lost and the chance is good. Return whether it tried."""
    ball, attackers = game.ball, min(game.agent.threat, game.mate.threat)
    is_foul = attackers == 0 and not is_in_box(ball.pos, -0.5)
    chance = tackle_chance(player, ball.pos, 10 if is_foul else 6)
    if chance < 0.8:
        return False
    on_target = abs(crossing(ball.pos, ball.vel)) < GOAL_HALF_WIDTH + 1
    is_shot = on_target and ball_after(game, player.reach).real > GOAL_X
    if not (attackers == 0 or is_shot or attackers < min(game.goalie.reach, game.defender.reach) - 3):
        return False
    player.frozen = _TACKLE_STEPS
    if uniform(game) < chance:
        ball.push += _clearance(game, player) + noise(game, 0.2)
        player.frozen = 0 if is_foul else _TACKLE_STEPS
    return True


def _clearance(game: Game, player: Player) -> complex:
    """Return the push that sends the ball fast, wide, and away from the goal and the attackers."""
    ball, best, best_score = game.ball, 0j, -math.inf
    strength = MAX_KICK * (1 - 0.5 * between(ball.pos - player.pos, player.body) / math.pi)
    for local in RING:
        push = strength * (1 - between(local, 1 + 0j) / math.pi) * local * player.body
        vel = ball.vel + push
        speed = min(length(vel), MAX_BALL_SPEED)
        score = speed * (1 - math.exp(-(between(vel, GOAL - ball.pos) ** 2))) * (1 + abs(unit(vel).imag))
        for attacker in (game.agent, game.mate):
            if length(ball.pos + vel - attacker.pos - attacker.vel) < 1.3:
                score *= 0.1
        if abs(crossing(ball.pos, vel)) < GOAL_HALF_WIDTH + 1:
            score = -speed
        if score > best_score:
            best, best_score = push, score
    return best
