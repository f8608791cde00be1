"""Failover in real time: `pytest -s benchmarks/failover.py`, on a quiet machine with HAProxy.

100 agents play the `hfo` bundle at 10 Hz with the client's 80 ms deadline, and one of two replicas fails.
"""

import json
import signal
import time

import pytest
from faults import Script, needs_haproxy, play_through, replicas_behind_proxy

from aateam_client.options import REALTIME_DEADLINE_MS
from aateam_client.paced import CYCLE_S


@needs_haproxy
@pytest.mark.parametrize(
    ("fault", "streams"), [("SIGKILL", 100), ("SIGKILL", 2), ("SIGSTOP", 100), ("pause", 100)]
)
def test_failover(fault, streams):
    script = Script(agents=100, ticks=130, episode_steps=70)
    with replicas_behind_proxy() as (address, doomed, _):

        def fail():
            if fault == "pause":  # Of the clients' process. It must not set off a storm of resumes.
                time.sleep(0.5)
            else:
                doomed.process.send_signal(signal.Signals[fault])

        outcome = play_through(address, script, streams, fail, 90, REALTIME_DEADLINE_MS, CYCLE_S)
    figures = {
        "streams_moved": outcome.resumes,
        "fallbacks": int(outcome.fallbacks.sum()),
        "fallbacks_before_the_fault": int(outcome.fallbacks[:89].sum()),
        "most_fallbacks_of_an_agent": int(outcome.fallbacks.sum(axis=0).max()),
        "longest_call_ms": round(outcome.call_s.max() * 1e3, 1),
        "largest_difference": outcome.difference.max(),
    }
    print(json.dumps({"fault": fault, "streams": streams} | figures))
    assert outcome.resumes or fault == "pause"
    assert not outcome.fallbacks[-1].any()
    assert figures["largest_difference"] < 1e-4
    assert figures["longest_call_ms"] < CYCLE_S * 1e3 or fault == "pause"
    assert figures["most_fallbacks_of_an_agent"] <= 3 or fault == "SIGSTOP"
