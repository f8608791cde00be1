"""Records data/hfo_episodes.npz: random play beside agent2d, with HFO's own 24 features kept.

With HFO_HOME set: python tests/agent_client/record_hfo.py FILE.npz
"""

import os
import shlex
import sys
import tempfile
from pathlib import Path

import numpy as np

from aateam_client.hfo import HfoMatches, install, programs
from aateam_client.hfo.attacker import Attacker
from aateam_client.hfo.plan import Plan
from aateam_core import half_field, skills

EPISODES = {False: 14, True: 6}  # by partial view


def attack(rows, port):
    """Number 7 turns into agent2d, and number 11 keeps a row a step."""
    home = install.find_hfo()
    if not rows.exists():
        rows.touch()
        command = programs.agent2d(Plan(str(home), "agent2d", None, 0), port, "base_left")
        os.execv(command[0], command)
    attacker, rng = Attacker(home, programs.HOST, port, "base_left"), np.random.default_rng(0)
    with rows.open("ab", buffering=0) as file:
        while True:
            raw, state = attacker.raw, attacker.state
            action = int(rng.integers(3)) if attacker.can_kick else half_field.ACTIONS.index("move")
            outcome = attacker.step(skills.command(action, state))
            file.write(np.array([*raw, *state, action, outcome], np.float32).tobytes())


def record(partial_view):
    with tempfile.TemporaryDirectory() as folder:
        teams = {"both": shlex.join([sys.executable, __file__, f"{folder}/rows", "{port}"])}
        HfoMatches(["both"], teams=teams, partial_view=partial_view).play_own_pair(EPISODES[partial_view] + 1)
        rows = np.fromfile(f"{folder}/rows", np.float32).reshape(-1, 44)
    return rows[: np.flatnonzero(rows[:, -1] >= 0)[EPISODES[partial_view] - 1] + 1]


if len(sys.argv) == 3:
    attack(Path(sys.argv[1]), int(sys.argv[2]))
else:
    full, partial = record(False), record(True)
    rows = np.concatenate([full, partial])
    np.savez_compressed(
        sys.argv[1],
        raw=np.asfortranarray(rows[:, :24]),
        state=np.asfortranarray(rows[:, 24:42]),
        action=rows[:, 42].astype(np.int8),
        outcome=rows[:, 43].astype(np.int8),
        partial_view=np.arange(len(rows)) >= len(full),
    )
