"""HFO's PASS: the best safe route to the mate's feet, beside it or ahead of it."""

import math

from aateam_core.skills import BALL_DECAY, MAX_BALL_SPEED
from aateam_sim.half_field.game import Game, Player, heading, length, relative, unit
from aateam_sim.half_field.kicking import kick_to
from aateam_sim.half_field.physics import KICKABLE, is_in_box, is_inside, strongest_kick

_DIRECT, _BESIDE, _AHEAD = 3, 10, 30  # how many routes there are of each kind
ROUTES = _DIRECT + _BESIDE + _AHEAD


def offside_line(game: Game) -> float:
    """The referee calls no offside, but HFO's own skills keep to it."""
    return max(min(game.goalie.pos.real, game.defender.pos.real), game.ball.pos.real)


def pass_ball(game: Game, player: Player, mate: Player) -> None:
    """Kick nothing if no route is safe."""
    best, best_speed, best_score = 0j, 0.0, 0.0
    for index in range(ROUTES if mate.pos.real <= offside_line(game) + 1 else 0):
        target, speed = route(game, mate, index)
        if speed == 0:
            continue
        move = target - game.ball.pos
        space = min(length(game.goalie.pos - target), length(game.defender.pos - target))
        score = 0.99 ** max(0.0, 30 - space) * 0.98 ** (max(0.0, 30 - move.real) + max(5.0, abs(move.imag)))
        if length(speed * unit(move) - game.ball.vel) < strongest_kick(game, player):
            score *= 1.2
        if score > best_score:
            best, best_speed, best_score = target, speed, score
    if best_speed > 0:
        kick_to(game, player, best, best_speed, 0.96)


def route(game: Game, mate: Player, index: int) -> tuple[complex, float]:
    """Return a route's target and speed, which is 0 if the route is unsafe."""
    if index < _DIRECT:
        target, speed = _direct(game, mate, index - 1)
    elif index < _DIRECT + _BESIDE:
        target, speed = _beside(game, mate, index - _DIRECT)
    else:
        target, speed = _ahead(game, mate, index - _DIRECT - _BESIDE)
    if not (0 < speed <= MAX_BALL_SPEED and is_inside(target, 3.0)) or target.real < game.ball.pos.real - 25:
        return target, 0.0
    margin = 3.0 if index < _DIRECT else length(target - mate.pos) + 2
    if index >= _DIRECT and target.real > 28 and target.real > game.ball.pos.real + 20:
        margin = 0.8 * length(target - mate.pos) + 0.5
    if _is_cut_off(game, game.defender, target, speed, margin):
        return target, 0.0
    minds_goalie = index < _DIRECT or is_in_box(target, 2.0)
    return target, 0.0 if minds_goalie and _is_cut_off(game, game.goalie, target, speed, margin) else speed


def _direct(game: Game, mate: Player, side: int) -> tuple[complex, float]:
    move = mate.pos + 2.5 * mate.vel - game.ball.pos
    distance = length(move)
    if not 6 < distance < 35:
        return 0j, 0.0
    speed = min(1.5 + (1 - BALL_DECAY) * distance, 2.95)
    return game.ball.pos + move * heading(side * KICKABLE / distance), speed * (BALL_DECAY if side else 1.0)


def _beside(game: Game, mate: Player, index: int) -> tuple[complex, float]:
    move, rank = mate.pos - game.ball.pos, index // 2
    distance = length(move)
    radians = (rank + 1) * max(0.087, 2 / max(distance, 1.0))
    target = game.ball.pos + move * heading(radians if index % 2 else -radians)
    if not 2 < distance < 35 or radians > 0.54 or target.real < mate.pos.real - 6:
        return 0j, 0.0
    return target, 1.2 - 0.11 * rank + (1 - BALL_DECAY) * distance


def _ahead(game: Game, mate: Player, index: int) -> tuple[complex, float]:
    ball, line, dashes = game.ball.pos, offside_line(game), 5.0 + 4 * (index // 5)
    target = mate.pos + dashes * heading(0.175 * (index % 5 - 2))
    if not (max(ball.real - 10, line - 35) < mate.pos.real < line - 0.5 and ball.real > line - 20):
        return 0j, 0.0
    distance = length(target - ball)
    if target.real < ball.real + 3 or distance < dashes:
        return 0j, 0.0
    for arrival in (0.81, 0.71, 0.61, 0.51):
        speed = arrival + (1 - BALL_DECAY) * distance
        if speed <= MAX_BALL_SPEED and steps_to_roll(speed, distance) > dashes:
            return target, speed
    return 0j, 0.0


def steps_to_roll(speed: float, distance: float) -> float:
    left = 1 - distance * (1 - BALL_DECAY) / speed
    return math.log(left) / math.log(BALL_DECAY) if left > 0 else math.inf


def _is_cut_off(game: Game, opponent: Player, target: complex, speed: float, margin: float) -> bool:
    if length(opponent.pos - target) < margin:
        return True
    move = target - game.ball.pos
    local = relative(opponent.pos - game.ball.pos, unit(move)) - speed
    if not 0 < local.real < length(move):
        return False
    return abs(local.imag) - KICKABLE - 0.1 < steps_to_roll(BALL_DECAY * speed, local.real)
