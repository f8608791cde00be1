"""Turns each named action into a command of HFO's, the same way for both simulators.

These are plain scalar functions, so that the embedded simulator can compile them with Numba.
"""

import math

from aateam_core import half_field
from aateam_core.arrays import Floats
from aateam_core.half_field import BALL, GOAL_X, MATE, SELF, UNSEEN, X_CENTRE, X_SCALE, Y_SCALE

# HFO's high-level commands take no target. Its mid-level ones follow.
DRIBBLE, PASS, SHOOT, MOVE, INTERCEPT, KICK_TO, DRIBBLE_TO, MOVE_TO = range(8)

Command = tuple[int, float, float, float]
"""The kind, the target's x and y in metres, and a kick's speed in metres a step."""

MAX_BALL_SPEED = 3.0
BALL_DECAY = 0.94

_SHOOT_LEFT = half_field.ACTIONS.index("shoot_left")
_SHOOT_RIGHT = half_field.ACTIONS.index("shoot_right")
_PASS_TO_FEET = half_field.ACTIONS.index("pass_to_feet")
_THROUGH_BALL = half_field.ACTIONS.index("through_ball")
_CARRY_AHEAD = half_field.ACTIONS.index("carry_ahead")
_CARRY_TURN = 0.55  # radians between each carry and the next, three to each side
_INTERCEPT = half_field.ACTIONS.index("intercept")
_RUN_LEFT = half_field.ACTIONS.index("run_left")
_RUN_CENTRE = half_field.ACTIONS.index("run_centre")
_SUPPORT = half_field.ACTIONS.index("support")


def position(state: Floats, index: int) -> tuple[float, float]:
    """Return, in metres, the position whose x is at `index`."""
    return X_CENTRE + X_SCALE * float(state[index]), Y_SCALE * float(state[index + 1])


def on_pitch(kind: int, x: float, y: float, speed: float) -> Command:
    """Return a command whose target is pulled inside the lines."""
    return kind, min(max(x, 2.0), 50.0), min(max(y, -31.0), 31.0), speed


def pass_to(state: Floats, x: float, y: float, arrival_speed: float) -> Command:
    ball_x, ball_y = position(state, BALL)
    speed = arrival_speed + (1 - BALL_DECAY) * math.hypot(x - ball_x, y - ball_y)
    return on_pitch(KICK_TO, x, y, min(speed, MAX_BALL_SPEED))


def towards_goal(x: float, y: float, metres: float, turn: float) -> tuple[float, float]:
    """Return the point `metres` away, `turn` radians to the right of the way to the goal."""
    direction = math.atan2(-y, GOAL_X - x) + turn
    return x + metres * math.cos(direction), y + metres * math.sin(direction)


def command(action: int, state: Floats) -> Command:
    """Return the command for an index into `half_field.ACTIONS`."""
    if action <= MOVE:
        return action, 0.0, 0.0, 0.0
    if action == _INTERCEPT:
        return INTERCEPT, 0.0, 0.0, 0.0
    if action in (_SHOOT_LEFT, _SHOOT_RIGHT):
        return KICK_TO, GOAL_X, -6.0 if action == _SHOOT_LEFT else 6.0, MAX_BALL_SPEED
    if action in (_PASS_TO_FEET, _THROUGH_BALL):
        if state[MATE] == UNSEEN:
            return PASS, 0.0, 0.0, 0.0
        x, y = position(state, MATE)
        if action == _PASS_TO_FEET:
            return pass_to(state, x, y, 1.3)
        x, y = towards_goal(x, y, 6.0, 0.0)
        return pass_to(state, x, y, 0.8)
    if abs(action - _CARRY_AHEAD) <= 3:
        x, y = position(state, SELF)
        x, y = towards_goal(x, y, 8.0, _CARRY_TURN * (action - _CARRY_AHEAD))
        return on_pitch(DRIBBLE_TO, x, y, 0.0)
    x, y = position(state, BALL)
    if action == _SUPPORT:
        return on_pitch(MOVE_TO, x - 2.0, y - math.copysign(9.0, y), 0.0)
    lane = 0.0 if action == _RUN_CENTRE else -9.0 if action == _RUN_LEFT else 9.0
    return on_pitch(MOVE_TO, min(x + 15.0, 44.0), lane, 0.0)
