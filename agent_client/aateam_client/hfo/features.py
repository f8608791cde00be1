"""Turns HFO's 24 high-level features into the paper's 18."""

from collections.abc import Sequence

from aateam_core.half_field import UNSEEN

RAW_FEATURES = 24
_CAN_KICK = 5
_OPPONENTS = (16, 19)  # each x, y and number, the nearest first
_GOALIE, _DEFENDER = 1, 2


def paper_features(raw: Sequence[float]) -> list[float]:
    """Return the features in the order of `half_field.FEATURES`."""
    goalie = defender = (UNSEEN, UNSEEN)
    for at in _OPPONENTS:
        if raw[at + 2] == _GOALIE:
            goalie = raw[at], raw[at + 1]
        elif raw[at + 2] == _DEFENDER:
            defender = raw[at], raw[at + 1]
    return [*raw[:_CAN_KICK], *raw[_CAN_KICK + 1 : 15], *goalie, *defender]


def can_kick(raw: Sequence[float]) -> bool:
    return raw[_CAN_KICK] > 0
