import json
import signal
import subprocess

import pytest
from servers import AATEAM, free_address, refusal, until

from aateam_core.half_field import OUTCOMES
from aateam_core.recording import read_episodes, read_layout

COUNTS = {"steps", "decisions", "deadline_misses", "fallbacks", "errors", "latency_ms"}
SCORES = {"episodes", "outcomes", "mean_return", "belief"}


def report(*arguments):
    run = subprocess.run([*AATEAM, *map(str, arguments), "--json"], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return json.loads(run.stdout)


def episodes_in(path):
    return list(read_episodes(path, read_layout(path).spec))


def test_the_report_agrees_with_the_recording(tmp_path):
    file = tmp_path / "match.parquet"
    played = report("play", "--teammate", "wing-runner", "--episodes", 7, "--lanes", 3, "--record", file)
    episodes = episodes_in(file)
    assert played.keys() >= COUNTS | SCORES
    assert played["outcomes"] == {name: sum(e.outcome == name for e in episodes) for name in OUTCOMES}
    assert (played["episodes"], played["steps"]) == (7, sum(map(len, episodes)))
    assert played["mean_return"] == pytest.approx(sum(e.reward.sum() for e in episodes) / 7)
    assert sum(played["belief"].values()) == pytest.approx(1, abs=1e-4)
    assert max(played["belief"], key=played["belief"].get) == "wing-runner"
    assert played["fallbacks"] == played["errors"] == played["deadline_misses"] == 0
    assert all(e.attention.sum(axis=1) == pytest.approx(1, abs=1e-3) for e in episodes)


def test_the_demo_beats_both_yardsticks_and_leaves_a_recording(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    demo = report("demo", "--episodes", 30)
    assert demo.keys() >= COUNTS | SCORES
    goals = {
        player: sum(players[player].get("goal", 0) for players in demo["teammates"].values())
        for player in ("aateam", "own_pair", "random")
    }
    assert goals["aateam"] == demo["outcomes"]["goal"] > max(goals["own_pair"], goals["random"])
    assert len(episodes_in(demo["recording"])) == demo["episodes"] == 150


def test_ctrl_c_reports_and_keeps_the_finished_episodes(tmp_path):
    file = tmp_path / "match.csv"
    command = [*AATEAM, "play", "--episodes", "5000", "--record", str(file), "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        until(lambda: file.exists() and file.stat().st_size > 300_000)
        process.send_signal(signal.SIGINT)
        played = json.loads(process.stdout.read())
    assert (process.returncode, played["interrupted"]) == (130, True)
    assert len(episodes_in(file)) >= played["episodes"] > 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--teammate", "nobody"], "'nobody'"),
        (["--sim", "chess"], "no simulator 'chess'"),
        (["--bundle", "missing"], "no bundle 'missing'"),
        (["--bundle", "ecommerce"], "trained for this simulator"),
        (["--teammate-cmd", "player {port}"], "needs --sim hfo"),
        (["--episodes", "0"], "--episodes"),
        (["--record", __file__], "test_play_command.py"),
        (["--server", free_address()], "No server answered"),
    ],
)
def test_a_mistake_gets_one_line(arguments, cause):
    assert cause in refusal("play", *arguments)


@pytest.mark.hfo
def test_real_hfo_is_played_through_a_server():
    played = report("play", "--sim", "hfo", "--teammate", "agent2d", "--episodes", 20)
    assert (played["episodes"], played["fallbacks"]) == (20, 0)
    assert played["outcomes"]["goal"] >= 12
