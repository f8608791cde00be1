"""Plays the trials that an experiment asks for and its ledger lacks."""

from collections import deque
from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path

from aateam_core.errors import AateamError
from aateam_training.evaluation.experiment import SWITCH_LIFE, Cell, Experiment
from aateam_training.evaluation.ledger import Ledger
from aateam_training.evaluation.players import Player, UntrainedError, read_player
from aateam_training.evaluation.trial import Counts, Trial, play_trial, teammate_version
from aateam_training.jobs import Job, job_seed
from aateam_training.run import Run
from aateam_training.simulators import open_simulator


def trials(experiment: Experiment, cell: Cell, ledger: Ledger) -> list[Trial]:
    """Every method meets a teammate with the same seeds. A player who was never read has no trials."""
    if (identity := ledger.versions.players.get(cell.player)) is None:
        return []
    setting, episodes, life, before = experiment.setting, experiment.episodes, experiment.life, None
    if cell.group == "partial view":
        setting = setting.model_copy(update={"partial_view": True})
    if cell.group == "switch":
        if identity.belief_lasts != "agent" or not {cell.teammate, cell.other} <= set(identity.experts):
            return []
        episodes, life, before = experiment.switches * SWITCH_LIFE, SWITCH_LIFE, cell.other
    seeds = (job_seed(experiment.seed, "trial", cell.teammate, before, n) for n in range(cell.trials))
    lanes = experiment.methods[cell.method].lanes or experiment.lanes
    return [Trial(setting, cell.teammate, seed, episodes, life, lanes, before) for seed in seeds]


def play_missing(
    experiment: Experiment, only: Collection[str], trained: Path, ledger: Ledger, run: Run
) -> list[str]:
    """Return a note for each method that could not be played."""
    cells = _chosen(experiment, only)
    players, notes = _read_players(experiment, cells, trained)
    ledger.versions.players.update({name: player.identity for name, player in players.items()})
    for teammate in dict.fromkeys(cell.teammate for cell in cells):
        ledger.versions.teammates[teammate] = teammate_version(experiment.setting, teammate)
    wanted = [
        (number, cell.player, trial)
        for cell in cells
        if cell.player in players
        for number, trial in enumerate(trials(experiment, cell, ledger))
    ]
    # Every cell's first trial comes before any second one, so that a run cut short is still balanced.
    wanted.sort(key=lambda each: each[0])
    distinct = {ledger.key(name, trial): (name, trial) for _, name, trial in wanted}
    missing = [each for each in distinct.values() if ledger.get(*each) is None]
    for teammate in dict.fromkeys(trial.teammate for _, trial in missing):
        open_simulator(experiment.setting, [teammate], 0).close()  # Refuses now what would fail in an hour.
    ledger.keep_versions()
    jobs: deque[Job[tuple[str, Trial], Counts]] = deque(
        ((name, trial), partial(play_trial, players[name], trial)) for name, trial in missing
    )
    for done, ((name, trial), counts) in enumerate(run.jobs(jobs), len(distinct) - len(missing) + 1):
        ledger.add(name, trial, counts)
        run.report("trials", done, len(distinct))
    return notes


def _chosen(experiment: Experiment, only: Collection[str]) -> list[Cell]:
    """`only` may name methods, teammates or both."""
    cells = list(experiment.cells())
    methods, teammates = set(experiment.methods), {cell.teammate for cell in cells}
    if unknown := set(only) - methods - teammates:
        known = ", ".join([*experiment.methods, *sorted(teammates)])
        raise AateamError(f"There is no method or teammate {min(unknown)!r}. Use one of: {known}.")
    methods, teammates = methods & set(only) or methods, teammates & set(only) or teammates
    return [cell for cell in cells if cell.method in methods and cell.teammate in teammates]


def _read_players(
    experiment: Experiment, cells: Sequence[Cell], trained: Path
) -> tuple[dict[str, Player], list[str]]:
    players, notes = {}, dict[str, str]()
    for name, cell in {cell.player: cell for cell in cells}.items():
        method = experiment.methods[cell.method]
        try:
            players[name] = read_player(method, cell.other if method.player == "teacher" else None, trained)
        except UntrainedError as error:
            notes.setdefault(cell.method, f"{cell.method} was not played, because {error}")
    return players, list(notes.values())
