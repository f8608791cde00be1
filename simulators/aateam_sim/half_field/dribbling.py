"""HFO's DRIBBLE: the short touch that gains most ground and that no opponent reaches first."""

import math

from aateam_core.half_field import GOAL_HALF_WIDTH, GOAL_X
from aateam_sim.half_field.game import GOAL, Game, Player, angle, between, heading, length, relative, unit
from aateam_sim.half_field.kicking import hold
from aateam_sim.half_field.physics import (
    KICKABLE,
    PLAYER_DECAY,
    TOUCHING,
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
from aateam_sim.half_field.running import steps_to

_DIRECTIONS = tuple(heading(math.tau * index / 16) for index in range(16))
CAN_SHOOT = 1000.0


def worth(game: Game, point: complex, clearance: float) -> float:
    """Value a place to have the ball. A shot needs `clearance` radians from both opponents."""
    distance = length(GOAL - point)
    value = point.real + max(0.0, 40 - distance)
    if distance > 17:
        return value
    post = complex(GOAL_X, GOAL_HALF_WIDTH - 0.5)
    left, right = angle(post.conjugate() - point), angle(post - point)
    goalie, defender = game.goalie.pos - point, game.defender.pos - point
    goalie_at, goalie_hides = angle(goalie), math.asin(min(game.goalie.area / length(goalie), 1.0))
    defender_at, defender_hides = angle(defender), math.asin(min(KICKABLE / length(defender), 1.0))
    for index in range(11):
        course = left + (right - left) * index / 10
        if (
            min(abs(course - goalie_at) - goalie_hides, abs(course - defender_at) - defender_hides)
            > clearance
        ):
            return value + CAN_SHOOT
    return value


def touch(game: Game, player: Player, direction: complex, turns: int, dashes: int) -> tuple[complex, complex]:
    """Return where a kick, turns and dashes meet the ball again, and its velocity: 0 if no kick does it."""
    ball, steps = game.ball, 1 + turns + dashes
    target = drifted(player, steps) + (run(dashes) + 0.525) * direction
    vel = (target - ball.pos) * (1 / rolled(steps))
    if not is_inside(target, 1.0) or length(ball.pos + vel - player.pos - player.vel) < TOUCHING + 0.1:
        return target, 0j
    return target, vel if length(vel - ball.vel) < strongest_kick(game, player) else 0j


def _is_safe(game: Game, target: complex, steps: int) -> bool:
    way = unit(target - game.ball.pos)
    for opponent in (game.goalie, game.defender):
        if length(opponent.pos - target) > steps + 4 or relative(opponent.pos - game.ball.pos, way).real < -4:
            continue
        caution = -5 if opponent.frozen else 1 if target.real < 30 else 0
        if steps_to(opponent, target, steps, 0.5 * opponent.area + 0.2) - caution <= steps:
            return False
    return True


def plan_dribble(game: Game, player: Player, most_dashes: int) -> tuple[float, complex]:
    """Return the best touch's worth and velocity, which is 0 if none beats staying or the plan under way."""
    best, best_worth = 0j, worth(game, game.ball.pos, 0.35)
    if player.plan_dashes > 0 and player.plan_turns == 0:
        best_worth = max(best_worth, worth(game, player.plan_target, 0.35))
    for local in _DIRECTIONS:
        direction = local * player.body
        if direction.real < -0.17 and player.pos.real < 36:
            continue  # nothing is gained backwards until a shot may open
        turns = turns_needed(between(local, 1 + 0j), PLAYER_DECAY * length(player.vel), 0.17)
        for dashes in range(most_dashes if turns < 3 else 0, 1, -1):
            target, vel = touch(game, player, direction, turns, dashes)
            if vel == 0 or not _is_safe(game, target, 1 + turns + dashes):
                continue
            value = worth(game, target, 0.35)
            if value > best_worth:
                best, best_worth = vel, value
                player.plan_target, player.plan_turns, player.plan_dashes = target, turns, dashes + 1
            if player.pos.real < 30:
                break
    return best_worth, best


def follow_plan(game: Game, player: Player, vel: complex) -> None:
    """Make the touch that `plan_dribble` chose, else go on with the last one, else hold the ball."""
    if vel != 0:
        kick(game, player, vel)
    elif player.plan_dashes > 0 and player.plan_turns == 0:
        dash(player, 1 + 0j)
    else:
        hold(game, player)


def dribble(game: Game, player: Player) -> None:
    forwards = complex(42, 0.5 * player.pos.imag) - player.pos
    space = min(length(game.goalie.pos - player.pos), length(game.defender.pos - player.pos))
    if between(42 - player.pos, player.body) < 1.92 or space < 4:
        follow_plan(game, player, plan_dribble(game, player, 4)[1])
    elif length(game.ball.pos + game.ball.vel - player.pos - player.vel) < 0.85:
        turn(player, forwards)
    else:
        kick(game, player, (drifted(player, 2) + 0.7 * unit(forwards) - game.ball.pos) * (1 / rolled(2)))
