"""A match's processes: starts them, notices a death at once, and leaves none behind."""

import ctypes
import os
import select
import signal
import socket
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
_LOG_LIMIT_BYTES = 1 << 20
_TAIL_BYTES = 4096
_prctl = ctypes.CDLL(None).prctl


class MatchError(Exception):
    """Why a match cannot go on."""


class Processes:
    """Takes over this process's children and signals. Standard input is the runner's lifeline."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._running: dict[str, subprocess.Popen[bytes]] = {}
        self._frozen: set[int] = set()
        self.waiting_for = "the next step"
        _prctl(_PR_SET_CHILD_SUBREAPER, 1)  # A start script's orphans come to us.
        self._signals, wake = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.set_wakeup_fd(wake)
        for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: None)

    def start(
        self,
        name: str,
        command: Sequence[str],
        environment: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        fds: Sequence[int] = (),
    ) -> None:
        with self._log(len(self._running)).open("ab") as log:
            try:
                self._running[name] = subprocess.Popen(
                    command,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    cwd=cwd or self._folder,
                    env={**os.environ, **(environment or {})},
                    pass_fds=fds,
                    preexec_fn=lambda: _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL),
                )
            except OSError as error:
                raise MatchError(f"{name} cannot be started: {error}") from None

    def wait(self, seconds: float, peer: socket.socket | None = None) -> bool:
        """Return whether `peer` has a message. Raise MatchError if the match is over."""
        watched = [sys.stdin.fileno(), self._signals, *([peer.fileno()] if peer else [])]
        ready = select.select(watched, [], [], seconds)[0]
        if self._signals in ready:
            if set(os.read(self._signals, 4096)) - {signal.SIGCHLD}:
                raise MatchError("its host was told to stop")
            self.check()
        if sys.stdin.fileno() in ready:
            raise MatchError(f"it stalled waiting for {self.waiting_for}{self._stopped()}")
        return peer is not None and peer.fileno() in ready

    def check(self) -> None:
        for name, process in self._running.items():
            if (code := process.poll()) is None:
                continue
            if code == 0 and self._orphans():
                continue  # A start script has left its player running.
            how = f"exited with status {code}" if code >= 0 else f"died ({signal.strsignal(-code)})"
            words = " | ".join(self._output(name).strip().splitlines()[-3:])[-300:]
            raise MatchError(
                f"{name} {how}" + (f" after saying {words!r}" if words else "") + self._stopped()
            )

    @contextmanager
    def frozen(self, but: str) -> Iterator[None]:
        """Suspend all processes but one, with whatever they have started."""
        self._frozen = set(_descendants(os.getpid(), _family())) - {self._running[but].pid}
        _signal_all(self._frozen, signal.SIGSTOP)
        yield
        _signal_all(self._frozen, signal.SIGCONT)
        self._frozen = set()

    def _stopped(self) -> str:
        pids = {name: process.pid for name, process in self._running.items()}
        names = (name for name, pid in pids.items() if pid not in self._frozen and _status(pid)[0] == "T")
        return "".join(f", and {name} is stopped" for name in names)

    def _output(self, name: str) -> str:
        """Return the last that a process has printed."""
        return _tail(self._log(list(self._running).index(name))).decode(errors="replace")

    def trim_logs(self) -> None:
        """Mixed teams complain without end about each other's messages."""
        for log in map(self._log, range(len(self._running))):
            if log.stat().st_size > _LOG_LIMIT_BYTES:
                log.write_bytes(_tail(log))

    def kill_all(self) -> None:
        while children := _family()[os.getpid()]:
            _signal_all(children, signal.SIGKILL)
            for child in children:
                os.waitpid(child, 0)

    def _orphans(self) -> set[int]:
        started = {process.pid for process in self._running.values()}
        return {child for child in _family()[os.getpid()] - started if _status(child)[0] != "Z"}

    def _log(self, index: int) -> Path:
        return self._folder / f"{index}.log"


def _tail(log: Path) -> bytes:
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - _TAIL_BYTES))
        return file.read(_TAIL_BYTES)


def _status(pid: int) -> tuple[str, int]:
    """Return a process's state letter and its parent."""
    with suppress(OSError):
        state, parent = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[:2]
        return state.decode(), int(parent)
    return "X", 0


def _family() -> defaultdict[int, set[int]]:
    """Return each process's children."""
    children = defaultdict(set)
    for pid in (int(entry.name) for entry in Path("/proc").glob("[0-9]*")):
        children[_status(pid)[1]].add(pid)
    return children


def _descendants(pid: int, family: Mapping[int, set[int]]) -> Iterator[int]:
    for child in family[pid]:
        yield child
        yield from _descendants(child, family)


def _signal_all(pids: Iterable[int], number: int) -> None:
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)
