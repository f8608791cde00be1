"""Getting to a point or to the ball: HFO's MOVE_TO and INTERCEPT."""

import math

from aateam_core.skills import BALL_DECAY
from aateam_sim.half_field.game import Game, Player, between, clamp, length, relative, unit
from aateam_sim.half_field.physics import (
    DASH,
    KICKABLE,
    SIDE_DASH,
    ball_after,
    can_kick,
    dash,
    drifted,
    run,
    turn,
    turns_needed,
)

NEVER = 60  # steps
_SHORT = 5  # up to this many steps, a player also dashes backwards
_FORWARDS, _BACKWARDS, _SIDEWAYS, _TURN, _TURN_BACK, _TOO_FAR = range(6)


def go_to(player: Player, target: complex, tolerance: float, power: float) -> bool:
    """Run to a point. Return False if the player is already there."""
    offset = target - drifted(player, 20)
    distance, local = length(offset), relative(offset, player.body)
    if distance < tolerance:
        return False
    if local.real < 0 or abs(local.imag) > max(tolerance, 0.26 * distance):
        turn(player, offset)
    else:
        dash(player, complex(min(power, local.real), 0))
    return True


def steps_to(player: Player, point: complex, steps: int, area: float) -> int:
    """Return how long others expect a player to need to come within `area` of a point.

    `steps` is when the ball will be there, which sets how far the player has drifted.
    """
    offset = point - drifted(player, steps)
    distance = length(offset)
    if distance < area:
        return 0
    dashes = math.ceil(distance - area + 0.6)
    if dashes > steps + 2:
        return dashes
    radians = between(offset, player.body)
    if distance < 5:
        radians = min(radians, math.pi - radians)
    turns = turns_needed(radians, length(player.vel), max(0.26, math.asin(area / distance)))
    return dashes + turns + (turns > 0)


def time_the_ball(game: Game, player: Player) -> None:
    """Set the player's `reach` and `threat`."""
    pos, vel = game.ball.pos, game.ball.vel
    # From afar, the defence gives a player the benefit of the doubt.
    doubt = min(0.5, 0.04 * length(player.pos - game.defender.pos))
    player.threat = 0 if length(pos - player.pos) < KICKABLE + doubt else NEVER
    player.reach = 0 if can_kick(game, player) else NEVER
    for steps in range(1, player.reach):
        pos, vel, free = pos + vel, BALL_DECAY * vel, steps - player.frozen
        if free < 0 or length(pos - player.pos) > steps + 2:
            continue
        local = relative(pos - drifted(player, steps), player.body)
        if player.threat == NEVER:
            is_ahead = local.real > 0 or length(local) < 5
            turns = not (is_ahead and abs(local.imag) < max(player.area, 0.21 * length(local)))
            if length(local) - player.area < run(free - turns):
                player.threat = steps
        if _way(player, pos, free) != _TOO_FAR:
            player.reach = steps
            return


def _way(player: Player, point: complex, steps: int) -> int:
    """Return how to start, so as to have `point` under control after `steps`."""
    local = relative(point - drifted(player, steps), player.body)
    distance, area = length(local), player.area - (0.075 if steps <= 1 else 0.15 if steps <= _SHORT else 0.25)
    if distance - area > run(steps):
        return _TOO_FAR
    is_agile = steps <= _SHORT or (player.area > KICKABLE and steps < 15)
    if abs(local.imag) < area and abs(local.real) - math.sqrt(area * area - local.imag**2) < run(steps):
        if local.real > -area:
            return _FORWARDS
        if is_agile:
            return _BACKWARDS
    radians, tolerance = between(local, 1 + 0j), max(0.22, math.asin(min(area / distance, 1.0)))
    if distance - area < run(steps - turns_needed(radians, length(player.vel), tolerance)):
        return _FORWARDS if radians < tolerance else _TURN
    if is_agile and distance - area < run(steps - 1) and math.pi - radians < 1.2:
        return _TURN_BACK
    if steps <= 2 and distance - area < SIDE_DASH * run(steps):
        return _SIDEWAYS
    return _TOO_FAR


def intercept(game: Game, player: Player) -> None:
    steps = max(player.reach, 1)
    point = ball_after(game, steps)
    way, offset = _way(player, point, steps), point - drifted(player, steps)
    local = relative(offset, player.body)
    if way == _TOO_FAR:
        go_to(player, point, 1.0, 1.0)
    elif way in (_TURN, _TURN_BACK):
        turn(player, offset if way == _TURN else -offset)
    elif way == _SIDEWAYS:
        dash(player, unit(local))
    elif steps > 1 and length(local) < 0.7:
        turn(player, complex(50.5, 0.75 * player.pos.imag) - player.pos)
    else:
        # It aims to stop with the ball just in front, where a kick is strongest.
        gap = local.real - (0.5 if abs(local.imag) < 0.5 else 0.3)
        dash(player, complex(clamp(gap / (DASH if steps == 1 else 1.0), -1.0, 1.0), 0))
