import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from aateam_client.play import play
from aateam_core.errors import AateamError
from aateam_server.local import local_server
from aateam_training.config import load_config
from aateam_training.random_agent import RandomAgent
from aateam_training.simulators import Setting, open_simulator, play_own_pair

SPREAD = Path(__file__).parents[2] / "examples/spread/spread.toml"

MODULE = """
import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

class Echo(ParallelEnv):
    '''Shows the teammate's last action, and pays ours. Actions count from 1, and the first is masked.'''
    possible_agents = ["us", "mate"]

    def __init__(self, length=3, mask="info", fault=None):
        self.length, self.mask, self.fault = length, mask, fault

    def action_space(self, agent):
        return spaces.Box(0, 1) if self.fault == "box" else spaces.Discrete(3, start=1)

    def observation_space(self, agent):
        seen = spaces.Box(0, 9, (1, 2))
        wrapped = spaces.Dict(observation=seen, action_mask=spaces.MultiBinary(3))
        return seen if self.mask == "info" else wrapped

    def reset(self, seed=None, options=None):
        self.agents, self.steps = list(self.possible_agents), 0
        return self.show(0)

    def step(self, actions):
        self.steps += 1
        seen, infos = self.show(actions["mate"])
        each = lambda value: dict.fromkeys(self.agents, value)
        return seen, each(actions["us"]), each(self.steps == self.length), each(False), infos

    def show(self, action):
        state = {"nan": [[np.nan, 0]], "short": [0]}.get(self.fault, [[self.steps, action]])
        mask = {"action_mask": np.array([0, 1, 1], np.int8)}
        seen, info = (state, mask) if self.mask == "info" else ({"observation": state, **mask}, {})
        return dict.fromkeys(self.agents, seen), dict.fromkeys(self.agents, info)

class Counting:
    count = 0

    def __call__(self, agent, observation, rng):
        self.count += 1
        return self.count

def steady(agent, observation, rng):
    return 2

def wild(agent, observation, rng):
    return 7

def broken(agent, observation, rng):
    return 1 / 0
"""

FILE = """
[environment]
make = "echo_game:Echo"
agent = "us"
arguments = {}
past = { counting = "echo_game:Counting" }
new = { steady = "echo_game:steady" }
"""


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "echo_game.py").write_text(MODULE)

    def write(old="", new=""):
        assert old in FILE
        (tmp_path / "echo.toml").write_text(FILE.replace(old, new, 1))
        return Setting(sim=str(tmp_path / "echo.toml"))

    yield write
    sys.modules.pop("echo_game", None)


def episodes(setting, teammate, count=2, seed=0):
    simulator = open_simulator(setting, [teammate], seed)
    return list(play(simulator, RandomAgent(simulator.spec, np.random.default_rng(0)), count))


@pytest.mark.parametrize("mask", ["info", "observation"])
def test_states_masks_and_rewards_pass_through_and_a_class_starts_afresh_each_episode(write, mask):
    for episode in episodes(write("{}", f'{{ mask = "{mask}" }}'), "counting"):
        assert episode.state.tolist() == [[0, 0], [1, 1], [2, 2]]
        assert episode.legal.tolist() == [[False, True, True]] * 3
        assert episode.reward.tolist() == (episode.action + 1).tolist()
        assert episode.outcome == "terminated"


def test_an_endless_environment_is_truncated(write):
    (episode,) = episodes(write("{}", "{ length = 0 }\nmax_steps = 5"), "steady", 1)
    assert (len(episode), episode.outcome) == (5, "truncated")


@pytest.mark.parametrize(("needed", "outcome"), [(6, "success"), (6.5, "failure")])
def test_own_pair_is_judged_by_its_return_where_the_file_says_so(write, needed, outcome):
    assert play_own_pair(write("{}", f"{{}}\nsuccess_return = {needed}"), "steady", 5, 0) == {outcome: 5}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("echo_game:Echo", "no_such_game:Echo", "No module named 'no_such_game'.*module:name"),
        ("echo_game:Echo", "echo_game:np", "not a function or a class"),
        ("echo_game:Echo", "echo_game:Counting", "not a PettingZoo ParallelEnv"),
        ("{}", "{ size = 1 }", "unexpected keyword argument 'size'.*environment.arguments"),
        ('"us"', '"me"', "no agent 'me'.*'us', 'mate'"),
        ("{}", '{ fault = "box" }', "Discrete action space"),
        ("{}", '{ fault = "nan" }', "not finite"),
        ("{}", '{ fault = "short" }', "observation space"),
        ("{}", '{}\nactions = ["a", "b"]', "has 3 actions"),
        ("steady =", "other =", "no teammate 'steady'.*counting, other"),
        ("game:steady", "game:wild", "answered 7"),
        ("game:steady", "game:broken", r"ZeroDivisionError at .*echo_game\.py:\d+"),
        ("game:steady", "game:Counting", "both past and new"),
        ("agent =", "player =", "environment.player"),
        ("[environment]", "[world]", "describes no simulator"),
    ],
)
def test_a_mistake_gets_one_line(write, old, new, message):
    with pytest.raises(AateamError, match=message) as raised:
        episodes(write(old, new), "steady")
    assert "\n" not in str(raised.value)


def test_training_takes_the_past_teammates_and_never_a_new_one(write):
    _, config = load_config(write().sim)
    assert config.teammates == ("counting",)
    assert (config.gating.threshold, config.samples.successes_only) == (None, False)
    assert config.spec().features == ("feature_0", "feature_1")
    with pytest.raises(AateamError, match="held out"):
        load_config(write("[environment]", 'teammates = ["steady"]\n[environment]').sim)


def test_the_example_repeats_with_its_seed():
    first, again, other = (episodes(Setting(sim=str(SPREAD)), "whimsical", 2, seed) for seed in (1, 1, 2))
    np.testing.assert_array_equal(first[1].state, again[1].state)
    assert not np.array_equal(first[1].state[0], other[1].state[0])
    assert not np.array_equal(first[1].state[0], first[0].state[0])


def test_one_file_goes_through_every_command_and_beats_a_random_agent_beside_a_new_teammate(write, tmp_path):
    def aateam(line):
        command = [sys.executable, "-P", "-m", "aateam_cli", *line.split(), "--json"]
        finished = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert finished.returncode == 0, finished.stderr
        return json.loads(finished.stdout)

    sizes = """
    teachers = { shared = [], own = { episodes = 256, update_episodes = 32 } }
    recording.episodes = 20
    network.width = 8
    fitting.updates = 40
    evaluation = { trials = 2, episodes = 20 }
    [environment]
    success_return = 9
    """
    write("[environment]", sizes)
    assert aateam("train echo.toml --workers 1")["experts"] == ["counting"]
    with local_server(tmp_path / "runs/echo") as address:
        played = aateam(f"play --sim echo.toml --teammate steady --server {address} --episodes 5")
        loaded = aateam(
            f"loadtest --server {address} --bundle echo --agents 2 --seconds 1 --deadline-ms 60000"
        )
    assert (played["mean_return"], played["fallbacks"]) == (9, 0)
    assert loaded["decisions"] > loaded["errors"] == 0
    results = aateam("evaluate echo.toml --workers 1")["results"]
    rates = {row["method"]: row["rate"] for row in results if row["teammate"] == "steady"}
    assert rates["random"] < 40 < rates["echo"] == 100
