"""Seeded episodes for the tests of recordings and of the viewer."""

import dataclasses

import numpy as np

from aateam_core import half_field
from aateam_core.episode import Episode
from aateam_core.recording import RecordingWriter

EXPERTS = ("ball hog", "Quick-Passer")


def make_episode(seed, spec=half_field.SPEC, steps=None, experts=EXPERTS, **changes):
    rng = np.random.default_rng(seed)
    steps = steps or int(rng.integers(1, 9))

    def weights(width):
        return rng.dirichlet(np.ones(width), steps).astype(np.float32)

    action = rng.integers(len(spec.actions), size=steps)
    legal = rng.random((steps, len(spec.actions))) < 0.5
    legal[np.arange(steps), action] = True
    teammate_actions = rng.integers(-1, 3, (steps, spec.visible_teammates))
    episode = Episode(
        state=rng.uniform(-0.8, 0.8, (steps, len(spec.features))).astype(np.float32),
        action=action,
        outcome=spec.outcomes[seed % len(spec.outcomes)],
        legal=legal,
        reward=rng.normal(size=steps).astype(np.float32),
        teammate="agent2d",
        teammate_actions=teammate_actions if spec.visible_teammates else None,
        probabilities=weights(len(spec.actions)),
        belief=weights(len(experts)),
        attention=weights(4),
    )
    return dataclasses.replace(episode, **changes)


def record(path, episodes, spec=half_field.SPEC):
    with RecordingWriter(path, spec, EXPERTS) as writer:
        for episode in episodes:
            writer.write(episode)
    return path


def bare(episode):
    return Episode(episode.state, episode.action, episode.outcome)


def assert_same(episodes, expected):
    for got, wanted in zip(episodes, expected, strict=True):
        for field in dataclasses.fields(Episode):
            np.testing.assert_array_equal(
                getattr(got, field.name), getattr(wanted, field.name), field.name, strict=True
            )
