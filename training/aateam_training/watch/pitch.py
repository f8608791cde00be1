"""The half field as both viewers draw it: in metres, with the goal at the top and x to the right."""

import math

import numpy as np

from aateam_core.arrays import Floats
from aateam_core.half_field import GOAL_HALF_WIDTH, GOAL_X, HALF_WIDTH, UNSEEN, X_CENTRE, X_SCALE, Y_SCALE
from aateam_core.spec import Spec

Line = list[tuple[float, float]]

# Each body's name in the features, its label, its colour and its radius. Later ones are drawn on top.
BODIES = (
    ("goalie", "goalie", "#d98cf5", 1.1),
    ("defender", "defender", "#ff6b6b", 1.1),
    ("mate", "teammate", "#6cc4ff", 1.1),
    ("self", "agent", "#ffd23f", 1.1),
    ("ball", "ball", "#ffffff", 0.6),
)
VIEW = (-HALF_WIDTH - 3, -4.5, 2 * HALF_WIDTH + 6, GOAL_X + 8.5)
"""Left, top, width and height."""
GRASS = "#23724a"
SERIES = (
    *("#4cc9f0", "#f9a03f", "#b392f0", "#7bd88f", "#ff7aa2"),
    *("#e6d85c", "#4f83ff", "#c8a27c", "#2ec4b6", "#c5ccd6"),
)
"""The experts' colours."""


def has_pitch(spec: Spec) -> bool:
    return {"self_angle", *(f"{body[0]}_{axis}" for body in BODIES for axis in "xy")} <= set(spec.features)


def tracks(state: Floats, spec: Spec) -> Floats:
    """Return [bodies, steps, 2], with NaN where a body is unseen."""
    x, y = (state[:, [spec.features.index(f"{body[0]}_{axis}") for body in BODIES]].T for axis in "xy")
    points = np.stack([Y_SCALE * y.clip(-2, 2), GOAL_X - (X_CENTRE + X_SCALE * x.clip(-2, 2))], axis=-1)
    points[(x == UNSEEN) | (y == UNSEEN)] = np.nan
    return points


def headings(state: Floats, spec: Spec) -> Floats:
    """Return the agent's direction in degrees, clockwise from straight up, with NaN where it is unseen."""
    angle = state[:, spec.features.index("self_angle")]
    return np.where(np.abs(angle) > 1, np.nan, 180 * angle.clip(-1, 1))


def markings() -> list[Line]:
    arc = math.acos(5.5 / 9.15)
    return [
        [*_box(HALF_WIDTH, GOAL_X), (-HALF_WIDTH, 0.0)],
        _box(20.16, 16.5),
        _box(9.16, 5.5),
        _box(GOAL_HALF_WIDTH, -2.44),
        _arc(11.0, 9.15, -arc, arc),
        _arc(11.0, 0.12, -math.pi, math.pi),
        _arc(GOAL_X, 9.15, math.pi / 2, 3 * math.pi / 2),
    ]


def _box(half_width: float, depth: float) -> Line:
    return [(-half_width, 0.0), (-half_width, depth), (half_width, depth), (half_width, 0.0)]


def _arc(depth: float, radius: float, start: float, stop: float) -> Line:
    angles = np.linspace(start, stop, 33)
    return [(round(radius * math.sin(a), 2), round(depth + radius * math.cos(a), 2)) for a in angles]
