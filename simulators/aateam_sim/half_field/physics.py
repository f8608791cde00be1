"""The soccer server's default player and ball: dashes, turns, kicks, noise and collisions."""

import math

from aateam_core.half_field import GOAL_X, HALF_WIDTH
from aateam_core.skills import BALL_DECAY, MAX_BALL_SPEED
from aateam_sim.half_field.game import (
    Ball,
    Game,
    Player,
    angle,
    between,
    clamp,
    heading,
    length,
    noise,
    relative,
    uniform,
    unit,
)

PLAYER_DECAY = 0.4
MAX_PLAYER_SPEED = 1.05
DASH = 0.6  # the acceleration of a dash at full power
SIDE_DASH = 0.4  # the share of it that is left sideways
MAX_KICK = 2.7
TOUCHING = 0.385  # a player's radius plus the ball's
KICKABLE = 1.085
SURELY_KICKABLE = 1.03  # players allow for error, and HFO's feature follows them
CATCHABLE = 1.3
MAX_STAMINA = 8000.0
STAMINA_GAIN = 45.0
STAMINA_RESERVE = 2400.0  # below this, recovery would slow for good, so no player spends it
BOX_X = 36.0
BOX_HALF_WIDTH = 20.16


def can_kick(game: Game, player: Player) -> bool:
    return length(game.ball.pos - player.pos) <= SURELY_KICKABLE


def nearest_opponent(game: Game, point: complex) -> Player:
    return (
        game.goalie if length(game.goalie.pos - point) < length(game.defender.pos - point) else game.defender
    )


def is_inside(point: complex, margin: float) -> bool:
    return point.real < GOAL_X - margin and abs(point.imag) < HALF_WIDTH - margin


def is_in_box(point: complex, margin: float) -> bool:
    return point.real > BOX_X + margin and abs(point.imag) < BOX_HALF_WIDTH - margin


def rolled(steps: int) -> float:
    """Return how far a ball rolls in `steps`, as a multiple of its first speed."""
    return (1 - BALL_DECAY**steps) / (1 - BALL_DECAY)


def ball_after(game: Game, steps: int) -> complex:
    return game.ball.pos + game.ball.vel * rolled(steps)


def drifted(player: Player, steps: int) -> complex:
    """Return where a player would be after `steps` without a dash."""
    return player.pos + player.vel * ((1 - PLAYER_DECAY**steps) / (1 - PLAYER_DECAY))


def run(dashes: int) -> float:
    """Return what full dashes add to the drift."""
    return dashes - (1 - PLAYER_DECAY**dashes) * PLAYER_DECAY / (1 - PLAYER_DECAY) if dashes > 0 else 0.0


def widest_turn(speed: float) -> float:
    return math.pi / (1 + 5 * speed)


def turns_needed(radians: float, speed: float, tolerance: float) -> int:
    turns = 0
    while radians > tolerance:
        radians -= widest_turn(speed)
        speed *= PLAYER_DECAY
        turns += 1
    return turns


def dash(player: Player, power: complex) -> None:
    """Dash with a share of full power, in the body's frame. Backwards costs twice the stamina."""
    cost = 100 * length(power) * (2 if power.real < 0 else 1)
    share = clamp((player.stamina - STAMINA_RESERVE) / max(cost, 1e-9), 0.0, 1.0)
    player.stamina -= share * cost
    player.push = share * DASH * complex(power.real, SIDE_DASH * power.imag) * player.body


def turn(player: Player, towards: complex) -> None:
    widest = widest_turn(length(player.vel))
    radians = clamp(angle(relative(towards, player.body)), -widest, widest)
    player.next_body = player.body * heading(radians)


def awkwardness(offset: complex, body: complex) -> float:
    """Return the share of a kick that is lost because the ball is far off or not in front."""
    return 0.25 * (between(offset, body) / math.pi + (length(offset) - TOUCHING) / (KICKABLE - TOUCHING))


def strongest_kick(game: Game, player: Player) -> float:
    return MAX_KICK * (1 - awkwardness(game.ball.pos - player.pos, player.body))


def fastest_kick(strength: float, ball_vel: complex, direction: complex) -> float:
    """Return the top speed in `direction` that one kick can give."""
    vel = relative(ball_vel, direction)
    if abs(vel.imag) > strength:
        return 0.0
    return clamp(vel.real + math.sqrt(strength * strength - vel.imag * vel.imag), 0.0, MAX_BALL_SPEED)


def kick(game: Game, player: Player, vel: complex) -> None:
    """Give the ball the velocity `vel`, or come as near to it as one kick can."""
    lost = awkwardness(game.ball.pos - player.pos, player.body)
    strength, change = MAX_KICK * (1 - lost), vel - game.ball.vel
    power = min(length(change) / strength, 1.0)
    difficulty = 1 + lost + 0.5 * length(game.ball.vel) / (MAX_BALL_SPEED * BALL_DECAY)
    game.ball.push += power * strength * unit(change) + noise(game, 0.1 * power * difficulty)


def tackle_chance(player: Player, ball: complex, exponent: int) -> float:
    offset = relative(ball - player.pos, player.body)
    if not (0 < offset.real < 2 and abs(offset.imag) < 1.25):
        return 0.0
    return 1 - (offset.real / 2) ** exponent - (offset.imag / 1.25) ** exponent


def advance(game: Game) -> None:
    """Move everything by one step."""
    ball, players = game.ball, (game.agent, game.mate, game.goalie, game.defender)
    vel = _limited(ball.vel + _limited(ball.push, MAX_KICK), MAX_BALL_SPEED)
    vel += noise(game, 0.05 * length(vel))
    ball.pos, ball.vel, ball.push = ball.pos + vel, BALL_DECAY * vel, 0j
    for player in players:
        _move(game, player)
    for first in range(4):
        _hit_ball(ball, players[first])
        for second in range(first):
            _hit_player(players[first], players[second])


def _limited(vector: complex, largest: float) -> complex:
    return vector if length(vector) <= largest else largest * unit(vector)


def _move(game: Game, player: Player) -> None:
    vel = _limited(player.vel + player.push, MAX_PLAYER_SPEED)
    vel += noise(game, 0.1 * length(vel))
    player.pos, player.vel, player.push = player.pos + vel, PLAYER_DECAY * vel, 0j
    if player.next_body != player.body:
        turned = angle(relative(player.next_body, player.body)) * (0.9 + 0.2 * uniform(game))
        player.body = player.next_body = unit(player.body * heading(turned))
    player.stamina = min(player.stamina + STAMINA_GAIN, MAX_STAMINA)
    player.frozen = max(player.frozen - 1, 0)


def _hit_ball(ball: Ball, player: Player) -> None:
    offset = ball.pos - player.pos
    if length(offset) < TOUCHING:
        apart = 0.5 * (TOUCHING * unit(offset) - offset)
        ball.pos, ball.vel = ball.pos + apart, -0.1 * ball.vel
        player.pos, player.vel = player.pos - apart, -0.1 * player.vel


def _hit_player(first: Player, second: Player) -> None:
    offset = first.pos - second.pos
    if length(offset) < 0.6:
        apart = 0.5 * (0.6 * unit(offset) - offset)
        first.pos, first.vel = first.pos + apart, -0.1 * first.vel
        second.pos, second.vel = second.pos - apart, -0.1 * second.vel
