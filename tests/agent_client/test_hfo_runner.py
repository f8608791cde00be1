"""The runner's handling of mistakes and failures, with shell scripts where HFO's programs would be."""

import signal
import socket
import subprocess
import sys
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest
from hfo_processes import Sandbox, eventually

from aateam_client.hfo import HfoMatches, agent, install, programs
from aateam_client.hfo.plan import REPORT, ROLL_CALL, Plan
from aateam_core.errors import AateamError
from aateam_core.simulator import RUNNING


@pytest.fixture
def sandbox(tmp_path, monkeypatch):
    return Sandbox(tmp_path, monkeypatch)


@pytest.fixture
def home(tmp_path, monkeypatch):
    home = tmp_path / "hfo_py"
    for part in (install.SERVER, install.LIBRARY, install.PLAYERS["agent2d"], install.FORMATIONS):
        (home / part).parent.mkdir(parents=True, exist_ok=True)
        (home / part).touch(0o755)
    monkeypatch.setenv("HFO_HOME", str(home))
    return home


def test_an_installed_hfo_is_found_without_importing_it(home, monkeypatch):
    monkeypatch.delenv("HFO_HOME")
    (home / "__init__.py").write_text("raise SystemExit")
    monkeypatch.syspath_prepend(home.parent)
    assert install.find_hfo() == home


def test_without_hfo_the_error_says_how_to_get_it(monkeypatch):
    monkeypatch.delenv("HFO_HOME", raising=False)
    monkeypatch.setattr(sys, "path", [])
    with pytest.raises(AateamError, match=r"not found.*github.com/LARG/HFO.*HFO_HOME"):
        HfoMatches(["agent2d"])


def test_an_unbuilt_hfo_is_named_with_the_part_it_lacks(home):
    (home / install.SERVER).unlink()
    with pytest.raises(AateamError, match="has no bin/rcssserver"):
        HfoMatches(["agent2d"])


@pytest.mark.parametrize(
    ("teammates", "options", "message"),
    [
        (["nobody"], {}, "no teammate 'nobody'. Use agent2d"),
        (["helios13"], {}, "has no bin/teams/helios"),
        (["mine"], {"teams": {"mine": ""}}, "Cannot run ''"),
        (["mine"], {"teams": {"mine": "/no/such {port}"}}, "Cannot run '/no/such'"),
        (["mine"], {"teams": {"mine": "env -C /no ./such {port}"}}, "Cannot run '/no/such'"),
        (["mine"], {"teams": {"mine": "/bin/sh 'open {port}"}}, "Mend its quotes"),
        (["mine"], {"teams": {"mine": "/bin/sh -p 6000"}}, "has no {port}"),
        (["agent2d"] * 2, {"realtime": True}, "one at a time"),
        (["agent2d"] * 129, {}, "at most 128"),
    ],
)
def test_mistakes_are_refused_before_anything_starts(home, teammates, options, message):
    with pytest.raises(AateamError, match=message):
        HfoMatches(teammates, **options)


def test_a_command_is_filled_in_and_its_other_text_stays_text(home):
    words = programs.teammate_command(home, "mine", {"mine": "/bin/sh '{host}:{port} $(x)' {team} {a} ;"})
    filled = programs.teammate(Plan(str(home), "mine", words, 0), 6000, 7)
    assert filled == ["/bin/sh", "127.0.0.1:6000 $(x)", "base_left", "{a}", ";"]


@pytest.mark.parametrize(("answer", "outcomes"), [(ROLL_CALL, [RUNNING, 0]), (b"", [RUNNING])])
def test_an_outcome_is_reported_only_once_the_host_has_called_the_roll(answer, outcomes):
    scorer = SimpleNamespace(state=np.zeros(18, np.float32), can_kick=True, step=lambda _: 0)
    (runner, to_runner), (host, to_host) = socket.socketpair(), socket.socketpair()
    with runner, to_runner, host, to_host:
        for peer, message in ((runner, b"\0"), (host, answer)):
            peer.sendall(message)
            peer.shutdown(socket.SHUT_WR)
        agent.play(scorer, to_runner.fileno(), to_host.fileno(), realtime=False)
        assert np.frombuffer(runner.recv(1000), REPORT)["outcome"].tolist() == outcomes


def test_repeated_failure_is_an_error_with_the_last_words(home, sandbox, caplog):
    (home / install.SERVER).write_text("#!/bin/sh\necho no such library >&2\nexit 3\n")
    message = "failed 3 times.*the server exited with status 3 after saying 'no such library'"
    with pytest.raises(AateamError, match=message), closing(HfoMatches(["agent2d"])) as matches:
        matches.start()
    assert len(caplog.records) == 2
    assert not sandbox.leftovers()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_nothing_outlives_the_runner(home, sandbox, ending):
    (home / install.SERVER).write_text("#!/bin/sh\n(/usr/bin/setsid /bin/sleep 301 &)\n/bin/sleep 302\n")
    script = "from aateam_client.hfo import HfoMatches; HfoMatches(['agent2d']).start()"
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.DEVNULL) as runner:
        started = eventually(lambda: len(sandbox.processes("sleep 30")) == 2)
        runner.send_signal(ending)
    assert started
    assert eventually(lambda: not sandbox.leftovers()), sandbox.leftovers()
