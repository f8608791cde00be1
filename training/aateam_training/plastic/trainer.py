"""`aateam train` for PLASTIC-Policy: stores transitions, and tunes the update on held-out ones."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Annotated, Literal, NamedTuple

import numpy as np
import safetensors.numpy
from pydantic import Field, PositiveFloat, PositiveInt

from aateam_core import half_field
from aateam_core.arrays import Floats, Ints
from aateam_core.episode import Episode
from aateam_core.errors import AateamError
from aateam_core.spec import Spec
from aateam_server.bundle import Bundle
from aateam_server.manifest import Manifest
from aateam_server.methods import plastic
from aateam_server.methods.plastic import Experience, Possession, Settings, Transitions
from aateam_training.config import Trainer
from aateam_training.derived import DerivedConfig
from aateam_training.plastic.export import export_teachers
from aateam_training.recordings import recorded_episodes
from aateam_training.run import Run
from aateam_training.samples import Replay

_KICKABLE_METRES = 1.085
_HELD_OUT_EVERY = 4
_TUNING_LIFE = 20
_TUNING_LIVES = 500
_TIE = 1e-5
"""A lead in log odds that a float32 belief might round away."""


class PlasticConfig(DerivedConfig):
    method: Literal["plastic"]
    transitions: PositiveInt = 6000
    """The most that are stored for each type."""
    etas: tuple[Annotated[float, Field(gt=0, lt=1)], ...] = Field((0.1, 0.2, 0.3, 0.5, 0.7), min_length=1)
    widths: tuple[PositiveFloat, ...] = Field((0.1, 0.15, 0.2, 0.3, 0.45, 0.7, 1, 1.5, 2.2), min_length=1)
    """As multiples of the features' mean standard deviation."""


class Cut(NamedTuple):
    transitions: Floats  # [rows, 2, features]
    episode: Ints  # [rows]
    episodes: int


def train(config: PlasticConfig, run: Run) -> Bundle:
    teachers, recordings = config.groundwork(run)
    spec = next(iter(teachers.values())).spec
    possession = possession_rule(spec)
    cuts = []
    for name, files in recordings.items():
        cuts.append(cut(recorded_episodes(files, spec), spec, possession, 2 * config.transitions))
        if len(set(cuts[-1].episode % _HELD_OUT_EVERY == 0)) < 2:
            raise AateamError(f"The episodes beside {name} gave too few transitions. Record more.")
        run.report("transitions", len(cuts), len(recordings))
    named = tune(cuts, config)
    eta, width = max(named, key=named.__getitem__)
    stored = [each.transitions[: config.transitions] for each in cuts]
    manifest = Manifest(
        method="plastic",
        features=spec.features,
        actions=spec.actions,
        experts=tuple(teachers),
        visible_teammates=spec.visible_teammates,
        belief_lasts="agent",
        settings=Settings(eta=eta, width=width, possession=possession).model_dump(mode="json"),
        training={
            "transitions": [len(each) for each in stored],
            "named": named[eta, width],
            "worst_named": min(named.values()),
        },
    )
    arrays = {str(expert): each for expert, each in enumerate(stored)}
    contents = {
        plastic.TEACHERS: export_teachers([*teachers.values()]),
        plastic.TRANSITIONS: safetensors.numpy.save(arrays),
    }
    return Bundle.of("plastic", manifest, contents)


def possession_rule(spec: Spec) -> Possession | None:
    if spec.features != half_field.FEATURES:
        return None
    return Possession(
        action=half_field.needs_ball(spec.actions).index(True),
        ball=half_field.BALL,
        others=(half_field.MATE, half_field.GOALIE, half_field.DEFENDER),
        reach=(_KICKABLE_METRES / half_field.X_SCALE, _KICKABLE_METRES / half_field.Y_SCALE),
        unseen=half_field.UNSEEN,
    )


def cut(episodes: Iterable[Episode], spec: Spec, possession: Possession | None, enough: int) -> Cut:
    """Return the transitions in the order of their episodes, reading no further than `enough` needs."""
    found: list[tuple[Ints, Floats]] = []
    episodes, count = iter(episodes), 0
    while sum(len(each) for each, _ in found) < enough and (batch := list(itertools.islice(episodes, 512))):
        replay, follower = Replay(batch, spec), Transitions(possession, len(batch), len(spec.features))
        for slots, _, percepts in replay:
            ended, transitions = follower.step(slots, percepts.state, percepts.legal)
            found.append((count + ended, transitions))
        unfinished, transitions = follower.unfinished(replay.slots)
        found.append((count + replay.slots[unfinished], transitions))
        count += len(batch)
    episode, transitions = map(np.concatenate, zip(*found, strict=True))
    order = episode.argsort(kind="stable")
    return Cut(transitions[order], episode[order], count)


def tune(cuts: Sequence[Cut], config: PlasticConfig) -> dict[tuple[float, float], float]:
    """Return how often each eta and width names the true type, over lives drawn from held-out episodes."""
    held = [each.episode % _HELD_OUT_EVERY == 0 for each in cuts]
    stored = [each.transitions[~rows][: config.transitions] for each, rows in zip(cuts, held, strict=True)]
    experience = Experience(stored)
    spread = float(np.concatenate(stored).std(axis=(0, 1)).mean()) or 1.0
    named = dict.fromkeys(itertools.product(config.etas, [width * spread for width in config.widths]), 0.0)
    rng = np.random.default_rng(0)
    for truth, (each, rows) in enumerate(zip(cuts, held, strict=True)):
        surprise = experience.surprise(each.transitions[rows])
        lives = rng.choice(np.arange(0, each.episodes, _HELD_OUT_EVERY), (_TUNING_LIVES, _TUNING_LIFE))
        for eta, width in named:
            evidence = np.zeros((each.episodes, len(cuts)))
            np.add.at(evidence, each.episode[rows], np.log(plastic.support(surprise, eta, width)))
            totals = evidence[lives].cumsum(axis=1)
            best_other = np.delete(totals, truth, axis=2).max(axis=2, initial=-np.inf)
            named[eta, width] += float(np.mean(totals[..., truth] > best_other + _TIE))
    return {setting: total / len(cuts) for setting, total in named.items()}


TRAINER = Trainer(PlasticConfig, train)
