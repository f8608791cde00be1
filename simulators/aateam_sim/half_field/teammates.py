"""Scripted teammates for both half fields: one way of playing, and a table of styles.

`decide` and what it calls are plain scalar functions, so the embedded simulator compiles them.
"""

import math
import random
import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from aateam_core.arrays import Floats
from aateam_core.errors import AateamError
from aateam_core.half_field import BALL, FEATURES, GOAL_X, GOALIE, MATE, MAX_DISTANCE, SELF, UNSEEN
from aateam_core.skills import (
    DRIBBLE,
    DRIBBLE_TO,
    INTERCEPT,
    KICK_TO,
    MAX_BALL_SPEED,
    MOVE,
    MOVE_TO,
    Command,
    on_pitch,
    pass_to,
    position,
    towards_goal,
)


class Style(NamedTuple):
    """Lengths are in metres. The mate is the other attacker."""

    shoot_range: float = 14.0
    pass_chance: float = 0.1  # at each touch, when the pass is open
    pressure: float = 4.0  # passes when an opponent is nearer than this
    lead: float = 0.0  # how far beyond the mate a pass is aimed
    lane: float = 0.0  # the |y| along which it carries the ball; 0 leaves the way to HFO's dribble
    cut_in: float = 36.0  # the x at which it leaves its lane for the goal
    weave: float = 0.0  # how far it swerves from its lane
    depth: float = 5.0  # how far ahead of the ball it waits
    width: float = 10.0  # how far across from the ball it waits; 0 keeps HFO's formation
    greed: float = 0.0  # chases a ball that is up to this much nearer to the mate


_PAST = {
    "ball-hog": Style(shoot_range=13, pass_chance=0, pressure=0, depth=-2, width=5, greed=3),
    "quick-passer": Style(shoot_range=13, pass_chance=0.8, pressure=7, lead=2, depth=7, width=11),
    "wing-runner": Style(shoot_range=15, pass_chance=0.02, pressure=5, lane=18, cut_in=40, width=20),
    "long-shooter": Style(shoot_range=24, pass_chance=0.05, pressure=3, lane=3, depth=-6, width=8),
    "goal-poacher": Style(shoot_range=17, pass_chance=0.3, pressure=0, lane=6, depth=20, width=9, greed=-3),
}
# Each has a trait beyond the bounds of the varied styles.
_NEW = {
    "deep-playmaker": Style(shoot_range=16, pass_chance=0.5, pressure=9, lead=7, depth=-12, width=7),
    "zigzagger": Style(shoot_range=16, pass_chance=0.03, pressure=3, lane=5, weave=9, depth=12, width=14),
    "byline-crosser": Style(shoot_range=11, pass_chance=0, lead=3, lane=26, cut_in=47, depth=10, width=27),
    "wall-passer": Style(shoot_range=7, pass_chance=1, pressure=15, lead=1, depth=1, width=7, greed=-6),
    "ball-chaser": Style(shoot_range=19, pass_chance=0.15, pressure=0, lane=10, depth=0, width=3, greed=12),
}
PAST = tuple(_PAST)
NEW = tuple(_NEW)
# The bounds of `varied-<integer>`. A draw below zero for lane, width or the passing traits means zero.
VARIED_LOW = Style(11, -0.2, -2, -1, -14, 28, 0, -7, -4, -3)
VARIED_HIGH = Style(25, 0.8, 7, 4, 20, 42, 0, 20, 21, 4)

MEMORY = 3
_LAST_X, _LAST_Y, _MOOD = range(MEMORY)
_DEFENDER_DISTANCE = FEATURES.index("defender_distance")
_PASS_OPENING = FEATURES.index("pass_opening")
_MATE_DEFENDER_DISTANCE = FEATURES.index("mate_defender_distance")


def style(name: str) -> Style:
    if name in _PAST or name in _NEW:
        return Style(*map(float, (_PAST | _NEW)[name]))
    if not re.fullmatch(r"varied-[0-9]{1,18}", name):
        raise AateamError(
            f"There is no scripted teammate {name!r}. Use {', '.join(PAST + NEW)} or varied-<integer>."
        )
    draws = random.Random(name)
    drawn = Style(*map(draws.uniform, VARIED_LOW, VARIED_HIGH))
    floored = ("pass_chance", "pressure", "lead", "lane", "width")
    return drawn._replace(**{trait: max(getattr(drawn, trait), 0.0) for trait in floored})


def player(name: str, seed: int) -> Callable[[Floats, bool], Command]:
    """Return the teammate as a function of its own state and whether it can kick."""
    traits, memory, draws = style(name), np.zeros(MEMORY, np.float32), random.Random(seed)
    return lambda state, can_kick: decide(traits, state, can_kick, draws.random(), memory)


def decide(traits: Style, state: Floats, can_kick: bool, luck: float, memory: Floats) -> Command:
    """Choose a command. `luck` is uniform in [0, 1), and `memory` is MEMORY numbers that start at zero."""
    if state[SELF] == UNSEEN or state[BALL] == UNSEEN:
        return MOVE, 0.0, 0.0, 0.0
    ball_x, ball_y = position(state, BALL)
    move_x, move_y = ball_x - float(memory[_LAST_X]), ball_y - float(memory[_LAST_Y])
    memory[_LAST_X], memory[_LAST_Y] = ball_x, ball_y
    if math.hypot(move_x, move_y) > MAX_BALL_SPEED + 0.5:  # a new episode
        move_x = move_y = 0.0
    if can_kick:
        return _on_ball(traits, state, float(memory[_MOOD]))
    # A kick can take three steps, so the mood changes only between touches.
    memory[_MOOD] = luck
    return _off_ball(traits, state, move_x, move_y)


def _on_ball(traits: Style, state: Floats, mood: float) -> Command:
    x, y = position(state, SELF)
    if math.hypot(GOAL_X - x, y) < traits.shoot_range:
        goalie_x, goalie_y = (GOAL_X, 0.0) if state[GOALIE] == UNSEEN else position(state, GOALIE)
        goalie_is_right = (GOAL_X - x) * (goalie_y - y) + y * (goalie_x - x) > 0
        return KICK_TO, GOAL_X, -5.8 if goalie_is_right else 5.8, MAX_BALL_SPEED
    if _wants_to_pass(traits, state, mood):
        mate_x, mate_y = position(state, MATE)
        mate_x, mate_y = towards_goal(mate_x, mate_y, traits.lead, 0.0)
        return pass_to(state, mate_x, mate_y, 1.3 - 0.08 * traits.lead)
    if traits.lane == 0:
        return DRIBBLE, 0.0, 0.0, 0.0
    if x > traits.cut_in:
        x, y = towards_goal(x, y, 8.0, 0.0)
        return on_pitch(DRIBBLE_TO, x, y, 0.0)
    swerve = traits.weave if x % 12 < 6 else -traits.weave
    lane = y + swerve if traits.weave and abs(y) < 20 else math.copysign(traits.lane, y)
    return on_pitch(DRIBBLE_TO, x + 10.0, lane, 0.0)


def _wants_to_pass(traits: Style, state: Floats, mood: float) -> bool:
    if state[MATE] == UNSEEN:
        return False
    x, y = position(state, SELF)
    mate_x, mate_y = position(state, MATE)
    is_open = state[_PASS_OPENING] > -0.45 and _metres(state[_MATE_DEFENDER_DISTANCE]) > 3
    if not (is_open and 4 < math.hypot(mate_x - x, mate_y - y) < 30):
        return False
    return _metres(state[_DEFENDER_DISTANCE]) < traits.pressure or (
        mood < traits.pass_chance and mate_x + traits.lead > x - 4
    )


def _metres(distance: float) -> float:
    return MAX_DISTANCE if distance == UNSEEN else MAX_DISTANCE * (float(distance) + 1) / 2


def _off_ball(traits: Style, state: Floats, move_x: float, move_y: float) -> Command:
    if state[MATE] == UNSEEN:
        return INTERCEPT, 0.0, 0.0, 0.0
    if _reach(state, SELF, move_x, move_y) < _reach(state, MATE, move_x, move_y) + traits.greed:
        return INTERCEPT, 0.0, 0.0, 0.0
    x, y = position(state, SELF)
    ball_x, ball_y = position(state, BALL)
    if math.hypot(ball_x - x, ball_y - y) < 3 and _reach(state, MATE, 0.0, 0.0) > 3:
        return INTERCEPT, 0.0, 0.0, 0.0  # even the least greedy follows its own touch
    if traits.width == 0:
        return MOVE, 0.0, 0.0, 0.0
    # It keeps to its side of the ball, unless that side has no room.
    side = math.copysign(1.0, y - ball_y if abs(ball_y) < 8 else -ball_y)
    return on_pitch(MOVE_TO, min(ball_x + traits.depth, 44.0), ball_y + side * traits.width, 0.0)


def _reach(state: Floats, who: int, move_x: float, move_y: float) -> float:
    """Return roughly how many steps a player needs to reach the rolling ball."""
    x, y = position(state, who)
    ball_x, ball_y = position(state, BALL)
    for steps in range(25):
        if math.hypot(ball_x - x, ball_y - y) < 1.0 + 0.9 * steps:
            return float(steps)
        move_x, move_y = 0.94 * move_x, 0.94 * move_y
        ball_x, ball_y = ball_x + move_x, ball_y + move_y
    return max(25.0, math.hypot(ball_x - x, ball_y - y) / 0.9)
