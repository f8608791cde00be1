"""The 2v2 half field as HFO describes it: names, sizes and scaling."""

import math
from collections.abc import Sequence

from aateam_core.spec import Spec

FEATURES = (
    "self_x",
    "self_y",
    "self_angle",
    "ball_x",
    "ball_y",
    "goal_distance",
    "goal_angle",
    "goal_opening",
    "defender_distance",
    "mate_goal_opening",
    "mate_defender_distance",
    "pass_opening",
    "mate_x",
    "mate_y",
    "goalie_x",
    "goalie_y",
    "defender_x",
    "defender_y",
)
# Where each position's x is in a state. Its y follows.
SELF, BALL, MATE, GOALIE, DEFENDER = (
    FEATURES.index(f"{name}_x") for name in ("self", "ball", "mate", "goalie", "defender")
)
UNSEEN = -2.0

# Each action, and whether it is taken on the ball. The paper's four come first.
_ON_BALL = {
    "dribble": True,
    "pass": True,
    "shoot": True,
    "move": False,
    "shoot_left": True,
    "shoot_right": True,
    "pass_to_feet": True,
    "through_ball": True,
    "carry_hard_left": True,
    "carry_left": True,
    "carry_half_left": True,
    "carry_ahead": True,
    "carry_half_right": True,
    "carry_right": True,
    "carry_hard_right": True,
    "intercept": False,
    "run_left": False,
    "run_centre": False,
    "run_right": False,
    "support": False,
}
ACTIONS = tuple(_ON_BALL)
PAPER_ACTIONS = ACTIONS[:4]
NEEDS_BALL = tuple(_ON_BALL.values())
"""An action is legal exactly when its entry equals whether the agent can kick."""

OUTCOMES = ("goal", "captured", "out_of_bounds", "out_of_time")
REWARDS = (1.0, -1.0, -1.0, 0.0)
"""The reward of an episode's last step, by outcome. Other steps give none."""

SPEC = Spec(FEATURES, ACTIONS, OUTCOMES)
MAX_STEPS = 500

# Metres, with the origin on the centre spot. Left, for an attacker facing the goal, is negative y.
GOAL_X = 52.5
GOAL_HALF_WIDTH = 7.01
HALF_WIDTH = 34.0

# x = X_CENTRE + X_SCALE f, y = Y_SCALE f, direction = pi f, opening = pi (f + 1) / 2,
# distance = MAX_DISTANCE (f + 1) / 2
X_CENTRE = GOAL_X / 2
X_SCALE = 0.6 * GOAL_X
Y_SCALE = 1.1 * HALF_WIDTH
MAX_DISTANCE = math.hypot(GOAL_X, 2 * HALF_WIDTH)


def needs_ball(actions: Sequence[str]) -> list[bool]:
    return [_ON_BALL[action] for action in actions]
