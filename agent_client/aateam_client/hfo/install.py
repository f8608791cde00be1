"""Finds the user's HFO, and checks that it is built."""

import importlib.util
import os
import sys
from pathlib import Path

from aateam_core.errors import AateamError

SERVER = "bin/rcssserver"
LIBRARY = "hfo/libhfo_c.so"
BASE = "bin/teams/base"
HELIOS = "bin/teams/helios"
FORMATIONS = f"{BASE}/config/formations-dt"
PLAYERS = {"agent2d": f"{BASE}/sample_player", "helios13": f"{HELIOS}/helios-13Eindhoven/helios_player"}
"""The teams that come with HFO, and their programs."""

_MEND = "Build it as https://github.com/LARG/HFO#readme says, and set HFO_HOME to its folder."


def find_hfo() -> Path:
    """Return the folder in HFO_HOME, else that of an installed `hfo_py` or `hfo`."""
    if sys.platform != "linux":
        raise AateamError("aateam runs HFO on Linux only. Use a Linux container, or --sim embedded.")
    named = os.environ.get("HFO_HOME")
    home = Path(named).expanduser().resolve() if named else _installed()
    if home is None:
        raise AateamError(f"HFO was not found. {_MEND}")
    for part in (SERVER, LIBRARY, PLAYERS["agent2d"], FORMATIONS):
        if not (home / part).exists():
            raise AateamError(f"{home} is not a built HFO: it has no {part}. {_MEND}")
    return home


def _installed() -> Path | None:
    # An install from source puts the package `hfo` inside the folder, and hfo_py is the folder.
    for package in ("hfo_py", "hfo"):
        spec = importlib.util.find_spec(package)
        for folder in map(Path, (spec and spec.submodule_search_locations) or ()):
            for home in (folder, folder.parent):
                if (home / SERVER).exists():
                    return home
    return None
