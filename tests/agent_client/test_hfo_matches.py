"""Real HFO matches, with real kills."""

import os
import shlex
import signal
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from hfo_processes import Sandbox, eventually

from aateam_client.hfo import HfoMatches, install, match, network, programs
from aateam_client.hfo.plan import Plan
from aateam_core import half_field
from aateam_core.errors import AateamError
from aateam_core.simulator import ABANDONED, RUNNING

pytestmark = pytest.mark.hfo


@pytest.fixture(autouse=True)
def sandbox(tmp_path, monkeypatch):
    monkeypatch.setenv("HFO_HOME", str(install.find_hfo()))
    sandbox = Sandbox(tmp_path, monkeypatch)
    yield sandbox
    assert eventually(lambda: not sandbox.leftovers()), sandbox.leftovers()


def next_end(matches, seen):
    """Play at random until some lane's episode is over."""
    rng = np.random.default_rng(0)
    for _ in range(half_field.MAX_STEPS + 10):
        seen = matches.step((rng.random(seen.legal.shape) * seen.legal).argmax(axis=1))
        if (seen.outcome != RUNNING).any():
            return seen
    pytest.fail("No episode ended.")


def agent2d_script(script):
    """Return a command that runs agent2d as "$@" in a shell script."""
    player = programs.agent2d(Plan(str(install.find_hfo()), "agent2d", None, 0), "{port}", "{team}")
    return shlex.join(["/bin/sh", "-c", script, "script", *player])


def test_lanes_play_beside_their_own_teammates(sandbox, caplog):
    teams = {"detached": agent2d_script('"$@" &')}
    with closing(HfoMatches(["agent2d", "helios13", "detached"], teams=teams)) as matches:
        seen = matches.start()
        assert np.abs(seen.state).max() <= 1
        assert (seen.state[:, half_field.GOALIE] > 0.75).all()
        assert len(sandbox.processes("helios_player")) == 1
        networks = {Path(f"/proc/{pid}/ns/net").readlink() for pid in sandbox.processes("rcssserver")}
        if network.can_go_private():
            assert len(networks - {Path("/proc/self/ns/net").readlink()}) == 3
        for _ in range(5):
            seen = next_end(matches, seen)
            ended = seen.outcome != RUNNING
            assert seen.reward[ended].tolist() == [half_field.REWARDS[end] for end in seen.outcome[ended]]
    assert not caplog.records
    assert not sandbox.leftovers()


def test_a_dead_process_is_named_and_costs_one_episode(sandbox, caplog):
    victims = {
        "rcssserver": "the server died (Killed)",
        "-t base_left": "the teammate died",
        " -g ": "the goalie died",
        "hfo.agent": "the agent died",
        "hfo.host": "its host died",
    }
    with closing(HfoMatches(["agent2d"])) as matches:
        seen = matches.start()
        for word, cause in victims.items():
            sandbox.signal(word, signal.SIGKILL)
            seen = next_end(matches, seen)
            assert (seen.outcome[0], seen.reward[0]) == (ABANDONED, 0)
            assert cause in caplog.messages[-1]
            seen = next_end(matches, seen)
            assert seen.outcome[0] >= 0


def test_no_episode_counts_once_a_player_has_gone_from_under_its_script(sandbox, caplog):
    with closing(HfoMatches(["mine"], teams={"mine": agent2d_script('"$@"; /bin/sleep 300')})) as matches:
        seen = matches.start()
        (player,) = sandbox.processes("-t base_left").keys() - sandbox.processes("/bin/sh").keys()
        os.kill(player, signal.SIGKILL)
        assert next_end(matches, seen).outcome[0] == ABANDONED
    # The server notices only when it next writes to the player. Until then it waits, and the agent gives up.
    assert "the teammate left the pitch" in caplog.text or "No step has come" in caplog.text


def test_a_stalled_match_is_restarted(sandbox, caplog, monkeypatch):
    with closing(HfoMatches(["agent2d"])) as matches:
        seen = matches.start()
        monkeypatch.setattr(match, "STALL_S", 2)
        sandbox.signal("-t base_left", signal.SIGSTOP)
        assert next_end(matches, seen).outcome[0] == ABANDONED
    assert "the teammate is stopped" in caplog.text


def test_a_pause_or_a_suspension_costs_nothing(sandbox, caplog):
    teams = {"impatient": agent2d_script('"$@"; exit').replace("wait_seconds 300", "wait_seconds 5")}
    with closing(HfoMatches(["impatient"], teams=teams)) as matches:
        seen = matches.start()
        time.sleep(8)
        seen = matches.step(seen.legal.argmax(axis=1))
        for number in (signal.SIGSTOP, signal.SIGCONT):
            for pid in sandbox.processes():
                os.kill(pid, number)
            time.sleep(6 if number == signal.SIGSTOP else 0)
        assert next_end(matches, seen).outcome[0] >= 0
    assert not caplog.records


def test_a_real_time_match_keeps_its_own_clock_and_does_not_wait(caplog):
    with closing(HfoMatches(["agent2d"], realtime=True)) as matches:
        started, seen = time.monotonic(), matches.start()
        for _ in range(30):
            seen = matches.step(seen.legal.argmax(axis=1))
        assert time.monotonic() - started > 3
        time.sleep(match.REALTIME_PAUSE_S + 0.5)
        assert matches.step(seen.legal.argmax(axis=1)).outcome[0] == ABANDONED
    assert "kept waiting for more than 3 s" in caplog.text


def test_a_teammate_in_the_wrong_team_is_an_error():
    teams = {"mine": agent2d_script('exec "$@"').replace("{team}", "others")}
    with pytest.raises(AateamError, match="the teammate joined as others 1"):
        HfoMatches(["mine"], teams=teams).play_own_pair(1)


def test_matches_share_a_network_on_free_ports():
    script = """if True:
        from aateam_client.hfo import HfoMatches, network
        assert network.go_private()
        assert HfoMatches(["agent2d"] * 2, private_network=False).start().state.shape == (2, 18)"""
    if not network.can_go_private():
        pytest.skip("The shared network would be the machine's own.")
    subprocess.run([sys.executable, "-c", script], env=os.environ | match.ONE_THREAD, check=True)


def test_the_game_is_the_one_that_hfos_own_launcher_sets():
    home = install.find_hfo()
    flags = "--headless --no-logging --fullstate --frames-per-trial 500 --seed 5 --offense-agents 1"
    script = f"""if True:
        import runpy, subprocess, sys
        subprocess.Popen = lambda command, **_: sys.exit(" ".join(command))
        sys.argv[1:] = {flags.split()}
        runpy.run_path({str(home / "bin/HFO")!r}, run_name="__main__")"""
    launched = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr.split()

    def options(words):
        pairs = (word.split("=") for word in words if word.startswith("server::"))
        return {key: float(value) for key, value in pairs if not key.endswith("_dir")}

    ours = options(programs.server(Plan(str(home), "agent2d", None, 5), 6000))
    del ours["server::synch_micro_sleep"]
    assert options(launched) == ours | {"server::record_messages": 0}
