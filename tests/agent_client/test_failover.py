"""Faults, with deadlines long enough for a busy machine. benchmarks/failover.py holds them to HFO's."""

import json
import signal
import subprocess

import pytest
from faults import Script, busiest, needs_haproxy, play_through, replicas_behind_proxy
from servers import AATEAM, Server, until


def assert_unharmed(outcome):
    assert outcome.resumes > 0
    assert not outcome.fallbacks[-1].any()
    assert outcome.difference.max() < 1e-4


@needs_haproxy
def test_a_hundred_agents_outlive_a_killed_replica():
    with replicas_behind_proxy() as (address, *replicas):
        outcome = play_through(address, Script(100, 20, 8), 100, lambda: busiest(replicas).kill(), 14, 20_000)
        (survivor,) = (replica for replica in replicas if replica.process.poll() is None)
        assert survivor.metric("aateam_failed_steps_total") == 0
    assert_unharmed(outcome)
    assert outcome.fallbacks.sum(axis=0).max() <= 3


@needs_haproxy
def test_agents_leave_a_frozen_replica():
    with replicas_behind_proxy() as (address, *replicas):

        def freeze():
            busiest(replicas).process.send_signal(signal.SIGSTOP)

        outcome = play_through(address, Script(20, 30, 1000), 4, freeze, 10, deadline_ms=1000)
    assert_unharmed(outcome)
    assert outcome.fallbacks[10:12].any()


def test_agents_resume_after_a_restart_at_the_same_address():
    restarted = []
    with Server("hfo") as first:

        def restart():
            first.kill()
            restarted.append(Server("hfo", "--listen", first.address))

        outcome = play_through(first.address, Script(20, 20, 8), 2, restart, 14, deadline_ms=20_000)
    with restarted[0]:
        assert_unharmed(outcome)


@pytest.mark.hfo
def test_a_real_time_hfo_match_goes_on_when_its_server_is_killed():
    with Server("hfo") as doomed, Server("hfo") as survivor:
        command = (
            f"play --sim hfo --realtime --episodes 2 --json --server {doomed.address},{survivor.address}"
        )
        with subprocess.Popen([*AATEAM, *command.split()], stdout=subprocess.PIPE) as match:
            until(lambda: doomed.metric("aateam_steps_total") >= 10 or match.poll() is not None)
            doomed.kill()
            report = json.loads(match.stdout.read())
        assert survivor.metric("aateam_decisions_total") > 0
    print(report)
    assert (report["episodes"], report["resumes"] > 0) == (2, True)
