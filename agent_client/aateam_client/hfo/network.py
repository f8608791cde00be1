"""Keeps a match's ports, which rcssserver binds on every interface, away from other machines."""

import ctypes
import fcntl
import os
import random
import socket
import struct
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

from aateam_client.hfo.plan import ONE_THREAD, PYTHON

_CLONE_NEWUSER, _CLONE_NEWNET = 0x10000000, 0x40000000
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1


def go_private() -> bool:
    """Move this single-threaded process to a network with only a loopback, if the system allows it."""
    # Some systems grant the namespace and then refuse its loopback. There is no way back, so a child tries.
    for flags in (_CLONE_NEWNET, _CLONE_NEWUSER | _CLONE_NEWNET):
        if (child := os.fork()) == 0:
            try:
                _unshare(flags)
                os._exit(0)
            finally:
                os._exit(1)
        if os.waitpid(child, 0)[1] == 0:
            _unshare(flags)
            return True
    return False


def can_go_private() -> bool:
    return subprocess.run([*PYTHON, __name__], env=os.environ | ONE_THREAD).returncode == 0


def _unshare(flags: int) -> None:
    user, group = os.geteuid(), os.getegid()
    if ctypes.CDLL(None, use_errno=True).unshare(flags):
        raise OSError(ctypes.get_errno(), "unshare")
    if flags & _CLONE_NEWUSER:
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    with socket.socket(type=socket.SOCK_DGRAM) as control:
        fcntl.ioctl(control, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))


def free_ports() -> int:
    """Return the first of three free UDP ports in a row, below those that Linux hands out by itself."""
    for first in random.sample(range(10_000, 32_000, 3), 100):
        with suppress(OSError), ExitStack() as probes:
            for port in range(first, first + 3):
                probes.enter_context(socket.socket(type=socket.SOCK_DGRAM)).bind(("127.0.0.1", port))
            return first
    raise OSError("No three UDP ports in a row are free.")


if __name__ == "__main__":
    raise SystemExit(not go_private())
