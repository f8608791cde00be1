"""The steps that a load test plays back: recorded episodes, or seeded ones for a domain with no recording."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from aateam_core import half_field
from aateam_core.arrays import Ints
from aateam_core.episode import Episode
from aateam_core.errors import AateamError
from aateam_core.policy import Percepts
from aateam_core.spec import NO_ACTION, Spec

SHIPPED = Path(__file__).with_name("hfo.parquet")
"""Real HFO: a random agent beside agent2d."""
_MOST_STEPS = 200_000


@dataclass(frozen=True)
class Tape:
    """Two or more episodes end to end, one row a step."""

    source: str
    episode: Ints
    step: Ints
    percepts: Percepts

    def worst_case(self) -> "Tape":
        """Offer a choice on every step, and another one than on the step before, which opens any gate."""
        legal = np.ones_like(self.percepts.legal)
        if legal.shape[1] > 2:
            legal[1::2, -1] = False
        return replace(self, percepts=replace(self.percepts, legal=legal))


def load_tape(spec: Spec, states: Path | None = None, seed: int = 0) -> Tape:
    if states:
        return _join(str(states), _recorded(states, spec))
    if _is_football(spec):
        return _join("real HFO", _recorded(SHIPPED, spec))
    return _join("synthetic", _synthetic(spec, np.random.default_rng(seed)))


def _is_football(spec: Spec) -> bool:
    return spec.features == half_field.FEATURES and set(spec.actions) <= set(half_field.ACTIONS)


def _join(source: str, episodes: Iterable[Percepts]) -> Tape:
    kept, steps = [], 0
    for episode in episodes:
        kept.append(episode)
        if (steps := steps + len(episode.state)) >= _MOST_STEPS:
            break
    if not kept:
        raise AateamError(f"{source} holds no finished episode. Record one with `aateam play --record`.")
    if len(kept) == 1:  # Only another number begins an episode.
        kept *= 2
    lengths = [len(episode.state) for episode in kept]
    names = "state", "legal", "last_action", "teammate_actions"
    percepts = Percepts(*(np.concatenate([getattr(episode, name) for episode in kept]) for name in names))
    step = np.concatenate([np.arange(length) for length in lengths])
    return Tape(source, np.repeat(np.arange(len(kept)), lengths), step, percepts)


def _recorded(path: Path, spec: Spec) -> Iterator[Percepts]:
    from aateam_core.recording import read_episodes  # Thin installs lack pyarrow.

    football = _is_football(spec)
    # A half-field recording suits any bundle, because who has the ball settles what is legal.
    recorded = half_field.SPEC if football else spec
    ours = np.array([spec.actions.index(a) if a in spec.actions else NO_ACTION for a in recorded.actions])
    for episode in read_episodes(path, recorded):
        yield _percepts(_offer(episode, spec) if football else episode, spec, ours[episode.action])


def _offer(episode: Episode, spec: Spec) -> Episode:
    had_ball = np.array(half_field.NEEDS_BALL)[episode.action, None]
    return replace(episode, legal=had_ball == half_field.needs_ball(spec.actions))


def _percepts(episode: Episode, spec: Spec, taken: Ints) -> Percepts:
    legal, seen = episode.legal, episode.teammate_actions
    return Percepts(
        episode.state,
        np.ones((len(episode), len(spec.actions)), np.bool_) if legal is None else legal,
        np.append(NO_ACTION, taken[:-1]),
        np.full((len(episode), spec.visible_teammates), NO_ACTION) if seen is None else seen,
    )


def _synthetic(spec: Spec, rng: np.random.Generator) -> Iterator[Percepts]:
    for steps in rng.integers(50, 150, 20):
        state = rng.uniform(-1, 1, (steps, len(spec.features))).astype(np.float32)
        actions = rng.integers(len(spec.actions), size=(steps, 1 + spec.visible_teammates))
        yield _percepts(
            Episode(state, actions[:, 0], "", teammate_actions=actions[:, 1:]), spec, actions[:, 0]
        )
