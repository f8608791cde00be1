"""Sums up what a ledger holds of an experiment, as the lists of rows that `--json` prints."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from aateam_training.evaluation.experiment import Cell, Experiment
from aateam_training.evaluation.ledger import Ledger
from aateam_training.evaluation.playing import trials
from aateam_training.evaluation.statistics import Row, Score, describe, difference, mean_rate
from aateam_training.evaluation.trial import NAMING_AGES, Counts

Played = Mapping[Cell, Sequence[Counts]]
Scores = Mapping[tuple[str, str], Mapping[str, Score]]
"""By method and group, then by teammate."""


def summarise(experiment: Experiment, ledger: Ledger) -> Row:
    played, lacking = {}, defaultdict[str, int](int)
    for cell in experiment.cells():
        found = [ledger.get(cell.player, trial) for trial in trials(experiment, cell, ledger)]
        lacking[cell.method] += found.count(None)
        if counts := [each for each in found if each]:
            played[cell] = counts
    scored = {cell: counts for cell, counts in played.items() if cell.group not in ("cross-play", "switch")}
    scores = defaultdict[tuple[str, str], dict[str, Score]](dict)
    for cell, counts in scored.items():
        scores[cell.method, cell.group][cell.teammate] = Score.of(counts)
    identities = {name: each for name, each in ledger.versions.players.items() if name in experiment.methods}
    notes = [f"{name} lacks {count} trials." for name, count in lacking.items() if count]
    notes += [
        f"{name} was trained beside {teammate}, which is listed as new."
        for name, identity in identities.items()
        for teammate in experiment.new
        if teammate in identity.experts
    ]
    return {
        "results": [
            {"method": cell.method, "group": cell.group, "teammate": cell.teammate} | describe(counts)
            for cell, counts in scored.items()
        ],
        "means": [
            {"method": method, "group": group} | mean_rate([*each.values()])
            for (method, group), each in scores.items()
            if _whole(experiment, group, each)
        ],
        "comparisons": list(_comparisons(experiment, scores)),
        "cross_play": [
            {"method": cell.method, "teacher": cell.other, "teammate": cell.teammate} | describe(counts)
            for cell, counts in played.items()
            if experiment.methods[cell.method].cross_play_trials and cell.group in ("past", "cross-play")
        ],
        "naming": list(_naming(experiment, played)),
        "switches": list(_switches(experiment, played)),
        "losses": {name: each.losses for name, each in identities.items() if each.losses},
        "versions": {name: each.version for name, each in identities.items()},
        "notes": notes,
    }


def _whole(experiment: Experiment, group: str, scores: Mapping[str, Score]) -> bool:
    """Whether a mean is over the same teammates as every other method's."""
    return tuple(scores) == {"past": experiment.past, "new": experiment.new}.get(group)


def _comparisons(experiment: Experiment, scores: Scores) -> Iterator[Row]:
    """A row with no teammate compares the group's means."""
    for method in experiment.compare:
        for (other, group), theirs in scores.items():
            if other == method:
                continue
            ours, labels = scores.get((method, group), {}), {"method": method, "other": other, "group": group}
            for teammate in (name for name in ours if name in theirs):
                yield labels | {"teammate": teammate} | difference([ours[teammate]], [theirs[teammate]])
            if _whole(experiment, group, ours) and _whole(experiment, group, theirs):
                yield labels | {"teammate": None} | difference([*ours.values()], [*theirs.values()])


def _pooled(played: Played, method: str, group: str) -> list[Counts]:
    return [
        each
        for cell, counts in played.items()
        if (cell.method, cell.group) == (method, group)
        for each in counts
    ]


def _naming(experiment: Experiment, played: Played) -> Iterator[Row]:
    for method in experiment.methods:
        named = [each for counts in _pooled(played, method, "past") for each in counts.named]
        for age in NAMING_AGES:
            if rows := [(right, asked) for reached, asked, right in named if reached == age]:
                score = Score(*np.sum(rows, axis=0).tolist())
                yield {"method": method, "after_episodes": age, "agents": score.episodes} | score.wilson()


def _switches(experiment: Experiment, played: Played) -> Iterator[Row]:
    for method in experiment.methods:
        if counts := _pooled(played, method, "switch"):
            *so_far, agents = np.sum([each.noticed for each in counts], axis=0).cumsum().tolist()
            median = next((age for age, count in enumerate(so_far, 1) if 2 * count >= agents), None)
            within = {str(age): 100 * count / agents for age, count in enumerate(so_far, 1)}
            yield {"method": method, "agents": agents, "median_episodes": median, "noticed_within": within}
