"""The command lines of a match's programs. They set the same game as HFO's own launcher, bin/HFO."""

import re
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path

from aateam_client.hfo import install
from aateam_client.hfo.plan import Plan
from aateam_core.errors import AateamError
from aateam_core.half_field import MAX_STEPS

HOST = "127.0.0.1"
DEFENCE = "base_right"


def offence(plan: Plan) -> str:
    return "HELIOS_left" if plan.teammate == "helios13" else "base_left"


def teammate_command(home: Path, name: str, teams: Mapping[str, str]) -> list[str] | None:
    """Check that a teammate can be started. Return its command, or None if it comes with HFO."""
    if name in teams:
        try:
            words = shlex.split(teams[name])
        except ValueError as error:
            raise AateamError(f"Cannot split the command of {name!r}: {error}. Mend its quotes.") from None
        program = next(iter(words), "")
        if words[:2] == ["env", "-C"] and "/" in "".join(words[3:4]) and "=" not in words[3]:
            program = str(Path(words[2], words[3]).absolute())  # Most teams must start in their own folder.
        if not shutil.which(program):
            raise AateamError(f"Cannot run {program!r}, the program of {name!r}. Give its full path.")
        if not any("{port}" in word for word in words):
            raise AateamError(
                f"The command of {name!r} has no {{port}}. Put it where the server's port goes."
            )
        return words
    if name not in install.PLAYERS:
        known = ", ".join([*install.PLAYERS, *teams])
        raise AateamError(f"There is no teammate {name!r}. Use {known}, or give its command.")
    if not (home / install.PLAYERS[name]).exists():
        raise AateamError(
            f"{home} has no {install.PLAYERS[name]}. Build HFO with INSTALL_ADDITIONAL_TEAMS on, its default."
        )
    return None


def server(plan: Plan, port: int) -> list[str]:
    options = {
        "port": port,
        "coach_port": port + 1,
        "olcoach_port": port + 2,
        "coach": 1,
        "coach_w_referee": 1,
        "game_logging": 0,
        "text_logging": 0,
        "hfo_logging": 0,
        "synch_mode": int(not plan.realtime),
        "synch_micro_sleep": plan.poll_us,
        "fullstate_l": int(not plan.partial_view),
        "fullstate_r": int(not plan.partial_view),
        "random_seed": plan.seed,
        "say_msg_size": 1000,
        "hfo": 1,
        "hfo_max_trial_time": MAX_STEPS,
        "hfo_max_untouched_time": 100,
        "hfo_max_trials": -1,
        "hfo_max_frames": -1,
        "hfo_offense_on_ball": 0,
        "hfo_min_ball_pos_x": 0.0,
        "hfo_max_ball_pos_x": 0.2,
        "hfo_min_ball_pos_y": -0.8,
        "hfo_max_ball_pos_y": 0.8,
    }
    return [f"{plan.home}/{install.SERVER}", *(f"server::{key}={value}" for key, value in options.items())]


def agent2d(plan: Plan, port: int, team: str) -> list[str]:
    options = {
        "config_dir": f"{plan.home}/{install.FORMATIONS}",
        "player-config": f"{plan.home}/{install.BASE}/config/player.conf",
    }
    return _player(plan, "agent2d", port, team, options)


def teammate(plan: Plan, port: int, number: int) -> list[str]:
    team = offence(plan)
    if plan.command is not None:
        values = {"host": HOST, "port": port, "team": team, "seed": plan.seed + number}
        blank = re.compile(r"\{(host|port|team|seed)\}")
        return [blank.sub(lambda found: str(values[found[1]]), word) for word in plan.command]
    if plan.teammate == "agent2d":
        return agent2d(plan, port, team)
    folder = Path(plan.home, install.PLAYERS["helios13"]).parent
    options = {
        "player-config": f"{folder}/player.conf",
        "formation-conf-dir": f"{folder}/data/formations",
        "role-conf": f"{folder}/data/role.conf",
        "ball-table": f"{folder}/data/ball_table.dat",
        "chain-search-method": "BestFirstSearch",
        "evaluator-name": "Default",
        "max-chain-length": "4",
        "max-evaluate-size": "1000",
        "sirm-evaluator-param-dir": f"{folder}/data/sirm_evaluator/",
        "goalie-position-dir": f"{folder}/data/goalie_position/",
        "intercept-conf-dir": f"{folder}/data/intercept_probability/",
        "opponent-data-dir": f"{folder}/data/opponent_data/",
    }
    return _player(plan, "helios13", port, team, options)


def teammate_environment(plan: Plan) -> dict[str, str]:
    if plan.command is None and plan.teammate == "helios13":
        return {"LD_LIBRARY_PATH": f"{plan.home}/{install.HELIOS}/local/lib"}
    return {}


def _player(plan: Plan, name: str, port: int, team: str, options: dict[str, str]) -> list[str]:
    options = options | {"log_dir": ".", "server_wait_seconds": "300"}
    if not plan.realtime:
        # A player of a synchronous match acts only when told to, so it need not wake every 10 ms.
        options["interval_msec"] = "1000"
    words = [word for key, value in options.items() for word in (f"--{key}", value)]
    return [f"{plan.home}/{install.PLAYERS[name]}", "-h", HOST, "-p", str(port), "-t", team, *words]
