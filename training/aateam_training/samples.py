"""Cuts episodes into the sequences of decisions that the server would see, with the server's own gate."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from pydantic import PositiveInt

from aateam_core.arrays import Bools, Floats, Ints
from aateam_core.config import Config
from aateam_core.episode import Episode
from aateam_core.gating import Gate
from aateam_core.policy import Percepts
from aateam_core.spec import NO_ACTION, Spec
from aateam_server.manifest import Gating

_EPISODES_AT_ONCE = 512


class SamplesConfig(Config):
    """The defaults are the paper's."""

    successes_only: bool = True
    min_length: PositiveInt = 2


class Sample(NamedTuple):
    """The decisions from one reset to the next."""

    state: Floats
    legal: Bools
    action: Ints


class Replay:
    """Steps through recorded episodes side by side. A row is a step of the episodes laid end to end."""

    def __init__(self, episodes: Sequence[Episode], spec: Spec) -> None:
        self._lengths = np.array([len(episode) for episode in episodes])
        self.slots = np.arange(len(episodes))
        self.state = np.concatenate([episode.state for episode in episodes])
        self.action = np.concatenate([episode.action for episode in episodes])
        self.legal = np.concatenate(
            [np.ones((len(e), len(spec.actions)), bool) if e.legal is None else e.legal for e in episodes]
        )

    def __iter__(self) -> Iterator[tuple[Ints, Ints, Percepts]]:
        """Yield the slots that have another step, their rows, and what they saw."""
        starts = self._lengths.cumsum() - self._lengths
        for step in range(self._lengths.max()):
            slots = self.slots[self._lengths > step]
            rows = starts[slots] + step
            last_action = self.action[rows - 1] if step else np.full(len(rows), NO_ACTION)
            no_teammates = np.zeros((len(rows), 0), np.int64)
            yield slots, rows, Percepts(self.state[rows], self.legal[rows], last_action, no_teammates)


def cut_samples(
    episodes: Iterable[Episode], spec: Spec, gating: Gating, config: SamplesConfig
) -> list[Sample]:
    """Return the samples in the order in which they were played."""
    kept = (each for each in episodes if not config.successes_only or each.outcome == spec.outcomes[0])
    samples: list[Sample] = []
    while batch := list(itertools.islice(kept, _EPISODES_AT_ONCE)):
        samples += (each for each in _cut(batch, spec, gating) if len(each.action) >= config.min_length)
    return samples


def _cut(episodes: Sequence[Episode], spec: Spec, gating: Gating) -> Iterator[Sample]:
    replay = Replay(episodes, spec)
    gate = Gate(gating.threshold, gating.reset, len(episodes), len(spec.features), len(spec.actions))
    gate.begin(replay.slots)
    opened, fresh = np.zeros((2, len(replay.action)), np.bool_)
    for slots, rows, percepts in replay:
        opened[rows], fresh[rows] = gate.step(slots, percepts.state, percepts.legal)
    starts = np.flatnonzero(fresh[opened])
    columns = (np.split(column[opened], starts)[1:] for column in (replay.state, replay.legal, replay.action))
    return itertools.starmap(Sample, zip(*columns, strict=True))
