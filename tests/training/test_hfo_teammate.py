import shlex

import pytest

from aateam_core import half_field
from aateam_core.errors import AateamError
from aateam_training.hfo_teammate import with_scripted
from aateam_training.simulators import Setting, play_own_pair


def test_scripted_teammates_get_a_command_and_a_users_own_comes_first():
    commands = with_scripted({"ball-hog": "mine {port}"}, ["agent2d", "ball-hog", "varied-3"])
    assert commands.keys() == {"ball-hog", "varied-3"}
    assert commands["ball-hog"] == "mine {port}"
    assert shlex.split(commands["varied-3"])[3:5] == ["aateam_training.hfo_teammate", "varied-3"]


def test_an_unknown_teammate_is_answered_with_every_kind():
    with pytest.raises(AateamError, match=r"agent2d, helios13, mine, ball-hog.*varied-"):
        with_scripted({"mine": "mine {port}"}, ["agent3d"])


@pytest.mark.hfo
@pytest.mark.parametrize("teammate", ["agent2d", "helios13", "long-shooter"])
def test_a_team_scores_with_its_own_pair(teammate, caplog):
    outcomes = play_own_pair(Setting(sim="hfo"), teammate, 25, seed=1)
    assert outcomes.total() == 25
    assert outcomes.keys() <= set(half_field.OUTCOMES)
    assert outcomes["goal"] > 0
    assert not caplog.records
