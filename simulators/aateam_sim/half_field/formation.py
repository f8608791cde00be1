"""Where agent2d's players stand, and HFO's MOVE, which goes there unless the ball can be had."""

import math

from aateam_core.half_field import GOAL_X, HALF_WIDTH
from aateam_sim.half_field.game import Game, Player, clamp, length
from aateam_sim.half_field.passing import offside_line
from aateam_sim.half_field.physics import KICKABLE, MAX_STAMINA, ball_after, turn
from aateam_sim.half_field.running import go_to, intercept

# Least-squares fits of each role's position to the terms in `_place`.
# fmt: off
_CENTRE_BACK = (
    12.8+4.5j, 15.7+8.1j, 88.0-32.9j, -70.2+23.4j, 0.9+10.0j,
    0.0-2.0j, 0.1+4.2j, -3.8-1.5j, -1.2+4.8j, 1.2-4.9j,
)
_LEFT_HALF = (
    -0.3-12.2j, 27.2-1.3j, 48.4+16.0j, -35.1-6.6j, 2.9+11.9j,
    0.9+4.6j, 3.7+3.8j, -11.1-13.3j, 3.8+1.9j, -3.8-1.5j,
)
_CENTRE_FORWARD = (
    9.6-0.8j, 50.4+3.0j, -13.8-5.9j, -1.0+3.2j, 0.0+14.5j,
    0.0-4.6j, 5.0+0.7j, -4.7+1.0j, 0.0+6.0j, 0.0-1.7j,
)
# fmt: on
CENTRE_BACK, LEFT_HALF, CENTRE_FORWARD = range(3)
_ROLES = (_CENTRE_BACK, _LEFT_HALF, _CENTRE_FORWARD)


def _place(role: int, ball: complex) -> complex:
    x, y = clamp(ball.real / GOAL_X, 0.0, 1.0), clamp(ball.imag / HALF_WIDTH, -1.0, 1.0)
    side = math.tanh(ball.imag / 8)
    terms = (1.0, x, x * x, x * x * x, y, x * y, y * y, x * y * y, side, x * side)
    place = 0j
    for index in range(len(terms)):
        place += _ROLES[role][index] * terms[index]
    return place


def move(game: Game, player: Player, mate: Player, role: int) -> None:
    attackers, defenders = (
        min(game.agent.threat, game.mate.threat),
        min(game.goalie.threat, game.defender.threat),
    )
    rivals = attackers if role == CENTRE_BACK else defenders
    mate_has_ball = length(game.ball.pos - mate.pos) < KICKABLE
    is_first = player.reach <= mate.threat and player.reach < rivals + 3
    if not mate_has_ball and (player.reach <= 3 or is_first):
        intercept(game, player)
        return
    ball = ball_after(game, min(attackers, defenders))
    place, distance = _place(role, ball), length(game.ball.pos - player.pos)
    power = 0.765
    if role != CENTRE_BACK:
        line = offside_line(game)
        place = complex(min(place.real, max(line, ball.real) - 1), place.imag)
        is_left_behind = game.ball.pos.real > max(25.0, player.pos.real + 10)
        if mate_has_ball and distance < 20:
            power = 0.495
        elif player.pos.real > line:
            power = 1.0
        elif is_left_behind and max(player.reach, mate.threat) < rivals - 6:
            power = 0.225
    player.resting = player.stamina < (0.7 if player.resting else 0.5) * MAX_STAMINA
    if not go_to(player, place, max(1.0, 0.1 * distance), 0.2 if player.resting else power):
        turn(player, game.ball.pos + game.ball.vel - player.pos)
