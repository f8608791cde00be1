"""What the networks derive from two half-field states: where things are and go, relative to each other.

All of it is fixed linear maps with a length or a sine on top, so the exported graph holds it as data.
"""

import math

import numpy as np
import torch
from torch import Tensor

from aateam_core import half_field
from aateam_core.half_field import BALL, DEFENDER, FEATURES, GOAL_X, GOALIE, MATE, SELF, UNSEEN

SOFTENING_M = 0.5
"""Added to each length, so that the direction of a very short vector fades instead of jumping."""
_SPEED_GAIN = 4
_WIDTH = 2 * len(FEATURES) + 1  # The state, the state before, and a one.
_UNIT = np.eye(_WIDTH)
_ONE = _UNIT[-1]


def _position(index: int) -> np.ndarray:
    """Return the map [2, _WIDTH] to a position in metres."""
    return np.stack(
        [
            half_field.X_SCALE * _UNIT[index] + half_field.X_CENTRE * _ONE,
            half_field.Y_SCALE * _UNIT[index + 1],
        ]
    )


def _vectors() -> np.ndarray:
    things = SELF, BALL, MATE, GOALIE, DEFENDER
    own, ball, mate, goalie, defender = map(_position, things)
    goal, left_post, right_post = (np.stack([GOAL_X * _ONE, y * _ONE]) for y in (0, -7, 7))
    between = [other - own for other in (ball, mate, goalie, defender)]
    between += [other - ball for other in (mate, goalie, defender, goal, left_post, right_post)]
    between += [other - mate for other in (goalie, defender, goal)] + [goalie - goal]
    moves = [_SPEED_GAIN * (_position(thing) - _position(thing + len(FEATURES))) for thing in things]
    return np.stack(between + moves, axis=1)  # [x or y, vectors, _WIDTH]


def _angles() -> np.ndarray:
    body, goal = (math.pi * _UNIT[FEATURES.index(name)] for name in ("self_angle", "goal_angle"))
    return np.stack([angle + phase * _ONE for angle in (body, body - goal) for phase in (0, math.pi / 2)])


def _plain() -> np.ndarray:
    """Return the state itself, with the features that stay near -1 spread out."""
    gains = {"goal_opening": 5, "mate_goal_opening": 5, "pass_opening": 3, "goal_distance": 2}
    gains |= {"defender_distance": 3, "mate_defender_distance": 3}
    return np.stack(
        [
            gains[name] * (_UNIT[index] + _ONE) - _ONE if name in gains else _UNIT[index]
            for index, name in enumerate(FEATURES)
        ]
    )


VECTORS, ANGLES = _vectors().shape[1], len(_angles())
_MAP = np.concatenate([*_vectors(), _angles(), _plain()]).astype(np.float32)
WEIGHT, BIAS = torch.tensor(_MAP[:, :-1]), torch.tensor(_MAP[:, -1])
PARTS = (VECTORS, VECTORS, ANGLES, len(FEATURES))
"""What WEIGHT and BIAS give: the vectors' x, their y, the angles and the plain state."""
HIDEABLE = [MATE, GOALIE, DEFENDER]
MOVES = [part * VECTORS - back for part in (1, 2, 3) for back in (4, 3)]
"""Where the inputs hold the last moves of the ball and the teammate."""


SCENE = sum(PARTS) + VECTORS + len(HIDEABLE)
"""How many inputs describe the pitch. The legal actions and the last action follow them."""


def inputs(state: Tensor, before: Tensor, legal: Tensor, last_action: Tensor) -> tuple[Tensor, Tensor]:
    """Return the networks' inputs, and the state with its unseen features filled in from `before`.

    `before` is that second result of the step before, or all UNSEEN on an episode's first step.
    """
    unseen = state == UNSEEN
    state = torch.where(unseen, before, state)
    both = torch.cat([state, torch.where(before == UNSEEN, state, before)], dim=-1)
    x, y, angles, plain = torch.split(torch.nn.functional.linear(both, WEIGHT, BIAS), list(PARTS), dim=-1)
    length = (x * x + y * y).sqrt() + SOFTENING_M
    taken = last_action[..., None] == torch.arange(legal.shape[-1])
    flags = torch.cat([unseen[..., HIDEABLE], legal, taken], dim=-1).float()
    return torch.cat(
        [x / length, y / length, 0.5 * length.log() - 0.5, angles.sin(), plain, flags], -1
    ), state
