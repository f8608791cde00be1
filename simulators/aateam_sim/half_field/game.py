"""One game's state, its random stream and plane geometry.

A point or a vector is a complex number, x + iy, in metres. A direction is one of length 1, so `a / b`,
written `relative(a, b)`, is `a` as seen by someone who faces `b`. The classes only describe the fields
of NumPy records, which compiled code changes in place.
"""

import math
from typing import Any

import numpy as np

from aateam_core.half_field import GOAL_X

GOAL = complex(GOAL_X, 0)


class Ball:
    pos: complex
    vel: complex
    push: complex  # this step's acceleration


class Sighting:
    pos: complex
    age: int


class Player:
    pos: complex
    vel: complex
    push: complex
    body: complex
    next_body: complex  # all decide on the same state, so a turn waits for the step's end
    stamina: float
    resting: bool
    frozen: int  # steps left on the ground after a tackle
    area: float  # how far from itself it controls the ball
    reach: int  # steps to the ball, by its own careful count
    threat: int  # the same, as the others count them
    plan_target: complex  # the dribble under way
    plan_turns: int
    plan_dashes: int
    shot_target: complex  # the last open course, which SHOOT takes again when it finds none
    shot_speed: float
    seen_mate: Sighting
    seen_goalie: Sighting
    seen_defender: Sighting


class Game:
    ball: Ball
    agent: Player
    mate: Player
    goalie: Player
    defender: Player
    last_ball: complex
    steps: int
    untouched: int
    taken: int  # steps with the ball at the defender's feet
    stream: np.uint64


def record(fields: type) -> np.dtype[Any]:
    """Return the NumPy type that has a class's annotated fields."""
    if not hasattr(fields, "__annotations__"):
        return np.dtype(fields)
    return np.dtype([(name, record(kind)) for name, kind in fields.__annotations__.items()], align=True)


def uniform(game: Game) -> float:
    """Draw from [0, 1) with SplitMix64."""
    game.stream += np.uint64(0x9E3779B97F4A7C15)
    bits = (game.stream ^ (game.stream >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) / 2.0**53


def noise(game: Game, largest: float) -> complex:
    return largest * uniform(game) * heading(math.tau * uniform(game))


def heading(radians: float) -> complex:
    return complex(math.cos(radians), math.sin(radians))


def length(vector: complex) -> float:
    return math.sqrt(vector.real * vector.real + vector.imag * vector.imag)


def angle(vector: complex) -> float:
    return math.atan2(vector.imag, vector.real)


def unit(vector: complex) -> complex:
    size = length(vector)
    return vector * (1 / size) if size > 1e-9 else 1 + 0j


def relative(vector: complex, direction: complex) -> complex:
    return vector * direction.conjugate()


def between(vector: complex, direction: complex) -> float:
    """Return the unsigned angle between two vectors."""
    return abs(angle(relative(vector, direction)))


def clamp(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)
