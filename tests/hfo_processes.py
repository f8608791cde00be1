"""Finds the processes of the HFO matches that a test has started, by the temporary folder it gave them."""

import os
import tempfile
import time
from contextlib import suppress
from pathlib import Path


class Sandbox:
    """An empty home, working folder and temporary folder, and no `python` on PATH."""

    def __init__(self, root, monkeypatch):
        self.folders = home, work, self.temporary = [root / name for name in ("home", "work", "t m p")]
        for folder in self.folders:
            folder.mkdir()
        monkeypatch.setenv("HOME", str(home))
        monkeypatch.setenv("TMPDIR", str(self.temporary))
        monkeypatch.setenv("PATH", str(work))
        monkeypatch.setattr(tempfile, "tempdir", None)
        monkeypatch.chdir(work)

    def processes(self, word=""):
        """Return the command line of each one that holds `word`, by process id."""
        found = {}
        for entry in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if os.fsencode(f"TMPDIR={self.temporary}\0") in (entry / "environ").read_bytes():
                    found[int(entry.name)] = (entry / "cmdline").read_text().replace("\0", " ")
        return {pid: command for pid, command in found.items() if word in command}

    def signal(self, word, number):
        (pid,) = self.processes(word)
        os.kill(pid, number)

    def leftovers(self):
        return [*self.processes().values(), *(path for folder in self.folders for path in folder.iterdir())]


def eventually(condition):
    deadline = time.monotonic() + 90
    while not (value := condition()) and time.monotonic() < deadline:
        time.sleep(0.1)
    return value
