"""The runner's end of one match, which it restarts when it fails."""

import dataclasses
import json
import logging
import os
import random
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from aateam_client.hfo.plan import ONE_THREAD, PYTHON, REPORT, Plan, report
from aateam_core.errors import AateamError
from aateam_core.simulator import ABANDONED, RUNNING

START_S = 90
STALL_S = 30
PAUSE_S = 120
"""A synchronous server waits 125 s for a player, and then plays on without it."""
REALTIME_PAUSE_S = 3
"""A real-time server waits for nobody, and the agent could miss the end of an episode."""
MAX_FAILURES = 3
"""In a row, with no episode finished in between."""

_RUNNING = report(RUNNING)[:2]
_log = logging.getLogger(__name__)


class Match:
    """Starts in the background. The first `receive` waits for the kick-off."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._seeds = random.Random(plan.seed)
        self._failures = 0
        self._pause_s = REALTIME_PAUSE_S if plan.realtime and not plan.own_pair else PAUSE_S
        self._launch()

    def send(self, action: int) -> None:
        with suppress(OSError):  # The next `receive` finds out why.
            self._channel.send(bytes((action,)), socket.MSG_NOSIGNAL)

    def receive(self) -> bytes:
        """Return the next REPORT. After a failure it is a new match's first, marked ABANDONED."""
        was_playing = self._playing
        if (message := self._read()) and message[:2] != _RUNNING:
            self._failures = 0
        if message:
            return message
        while not message:
            self._restart()
            message = self._read()
        return report(ABANDONED)[:2] + message[2:] if was_playing else message

    def hang_up(self) -> None:
        """Let the match begin to close, without waiting."""
        assert self._host.stdin
        self._host.stdin.close()

    def close(self) -> str:
        """End every process of the match, and return the host's last words."""
        assert self._host.stdout
        if self._host.stdout.closed:
            return ""
        self.hang_up()
        with suppress(subprocess.TimeoutExpired):
            self._host.wait(10)
        if self._host.returncode != 0:  # The host has not cleared up after itself.
            with suppress(ProcessLookupError):
                os.killpg(self._host.pid, signal.SIGKILL)
            self._host.wait()
            shutil.rmtree(self._folder, ignore_errors=True)
        self._channel.close()
        with self._host.stdout as output:
            lines = output.read().decode(errors="replace").splitlines()
        return lines[-1] if lines else "its host died"

    def _launch(self) -> None:
        plan = dataclasses.replace(self._plan, seed=self._seeds.randrange(1 << 30))
        self._heard_at = time.monotonic()
        self._playing = self._paused = False
        self._folder = Path(tempfile.gettempdir(), f"aateam-hfo-{secrets.token_hex(8)}")
        self._channel, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._channel.settimeout(1.0)
        arguments = json.dumps(dataclasses.asdict(plan)), str(self._folder), str(theirs.fileno())
        with theirs:
            self._host = subprocess.Popen(
                [*PYTHON, f"{__package__}.host", *arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                env=os.environ | ONE_THREAD,
                pass_fds=[theirs.fileno()],
                process_group=0,  # Ctrl-C is for the runner: any signal ends HFO's library.
            )

    def _read(self) -> bytes:
        """Return nothing if the match has failed."""
        # Counting timeouts, not reading a clock, keeps a suspended run from looking stalled.
        # An own pair reports once an episode, which takes up to 50 s in real time.
        for _ in range(STALL_S if self._playing and not self._plan.own_pair else START_S):
            try:
                message = self._channel.recv(REPORT.itemsize)
            except TimeoutError:
                continue
            except ConnectionError:
                break
            before, self._heard_at = self._heard_at, time.monotonic()
            self._paused = self._heard_at - before > (self._pause_s if self._playing else PAUSE_S)
            self._playing = True
            return b"" if self._paused else message
        return b""

    def _restart(self) -> None:
        cause = self.close()
        if self._paused:
            cause = f"it was kept waiting for more than {self._pause_s} s"
        self._failures += 1
        match = f"The HFO match beside {self._plan.teammate}"
        if self._failures >= MAX_FAILURES:
            raise AateamError(
                f"{match} failed {self._failures} times with no episode finished: {cause}. "
                "Check the teammate's command, and run: aateam doctor"
            )
        _log.warning("%s is restarted, because %s.", match, cause)
        self._launch()
