"""One HTML file that plays a recording, with nothing to fetch."""

import json
from collections import Counter
from importlib import resources
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from aateam_core.arrays import Floats
from aateam_core.episode import Episode
from aateam_core.recording import Layout, read_episodes, read_layout
from aateam_training.watch import pitch
from aateam_training.watch.rendering import Rendering, require_episodes

MAX_EPISODES = 1000
MAX_BYTES = 8_000_000
_MAX_EPISODE_NUMBERS = 400_000


def render_page(path: Path, start: int = 0) -> Rendering:
    """Show as many episodes as fit, from number `start` on, and count them all."""
    layout = read_layout(path)
    outcomes: Counter[str] = Counter()
    shown: list[str] = []
    size = shortened = 0
    for number, episode in enumerate(read_episodes(path, layout.spec)):
        outcomes[episode.outcome] += 1
        if number >= start and size <= MAX_BYTES and len(shown) < MAX_EPISODES:
            steps = _steps_that_fit(episode)
            encoded = _to_json(_episode(episode, number, steps, layout))
            size += len(encoded)
            if size <= MAX_BYTES or not shown:
                shown.append(encoded)
                shortened += steps < len(episode)
    require_episodes(path, start, outcomes.total())
    notice = _notice(start, len(shown), outcomes.total(), shortened)
    recording = {
        "name": path.name,
        "notice": notice,
        "features": layout.spec.features,
        "actions": layout.spec.actions,
        "experts": layout.experts,
        "outcomes": [[name, outcomes[name]] for name in layout.spec.outcomes or sorted(outcomes)],
        "colours": pitch.SERIES,
        "pitch": _pitch() if pitch.has_pitch(layout.spec) else None,
    }
    html = Template(_asset("page.html")).substitute(
        style=_asset("page.css"),
        script=_asset("panels.js") + _asset("player.js"),
        recording=_to_json(recording),
        episodes=f"[{','.join(shown)}]",
    )
    return Rendering(html.encode(), len(shown), outcomes, notice)


def _notice(start: int, shown: int, total: int, shortened: int) -> str:
    sentences = []
    if shown < total:
        sentences.append(f"The page holds episodes {start} to {start + shown - 1}, of {total} in all.")
    if start + shown < total:
        sentences.append(f"For the next ones, add --start {start + shown}.")
    if shortened:
        sentences.append(f"Episodes too long to show to their end: {shortened}.")
    return " ".join(sentences)


def _steps_that_fit(episode: Episode) -> int:
    parts = episode.state, episode.legal, episode.probabilities, episode.belief, episode.attention
    numbers = 12 + sum(part.shape[1] for part in parts if part is not None)
    return min(len(episode), max(_MAX_EPISODE_NUMBERS // numbers, 1))


def _episode(episode: Episode, number: int, steps: int, layout: Layout) -> dict[str, object]:
    state = episode.state[:steps]
    view: dict[str, object] = {
        "number": number,
        "length": len(episode),
        "outcome": episode.outcome,
        "teammate": episode.teammate,
        "action": episode.action[:steps].tolist(),
        "legal": None if episode.legal is None else episode.legal[:steps].astype(int).tolist(),
        "probabilities": _thousandths(episode.probabilities, steps),
        "belief": _thousandths(episode.belief, steps),
        "attention": _thousandths(episode.attention, steps),
    }
    if pitch.has_pitch(layout.spec):
        view["tracks"] = _rounded(pitch.tracks(state, layout.spec))
        view["headings"] = _rounded(pitch.headings(state, layout.spec))
    else:
        view["state"] = [[float(f"{value:.6g}") for value in row] for row in state.tolist()]
    return view


def _pitch() -> dict[str, object]:
    return {"view": pitch.VIEW, "grass": pitch.GRASS, "markings": pitch.markings(), "bodies": pitch.BODIES}


def _thousandths(weights: Floats | None, steps: int) -> Any:
    return None if weights is None else np.rint(1000 * weights[:steps].clip(0, 1)).astype(int).tolist()


def _rounded(values: Floats) -> Any:
    return np.where(np.isnan(values), np.array(None), values.astype(float).round(2)).tolist()


def _to_json(value: object) -> str:
    """With no `<` in it, users' text cannot end the script element that holds it."""
    return json.dumps(value, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")


def _asset(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text(encoding="utf-8")
