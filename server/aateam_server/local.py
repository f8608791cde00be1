"""A private server in a child process, for commands that were given none."""

import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from aateam_core.errors import AateamError


@contextmanager
def local_server(*bundles: str | Path) -> Iterator[str]:
    """Yield the address of a server on a free loopback port. It cannot outlive this process."""
    command = [sys.executable, "-P", "-m", __name__, *map(str, bundles)]
    pipe = subprocess.PIPE
    # Its own session keeps Ctrl-C from reaching it before the client has finished.
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, start_new_session=True) as child:
        assert child.stdout
        try:
            word, _, rest = child.stdout.readline().strip().partition(" ")
            if word != "ready":
                raise AateamError(rest or "The server ended before it was ready. Run `aateam doctor`.")
            yield rest
        finally:
            child.kill()


def _exit_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


def _main(bundles: list[str]) -> None:
    from aateam_server.config import ServerConfig
    from aateam_server.server import serve

    threading.Thread(target=_exit_with_parent, daemon=True).start()
    try:
        serve(
            ServerConfig(bundles, "127.0.0.1:0"), lambda serving: print("ready", serving.address, flush=True)
        )
    except AateamError as error:
        print("failed", error)


if __name__ == "__main__":
    _main(sys.argv[1:])
