"""A small GIF of a recording's first episodes, at the speed of the match."""

import io
import math
from collections import Counter
from functools import cache
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from aateam_core.arrays import Floats
from aateam_core.episode import Episode
from aateam_core.errors import AateamError
from aateam_core.recording import Layout, read_episodes, read_layout
from aateam_training.watch import pitch
from aateam_training.watch.rendering import Rendering, require_episodes

MAX_FRAMES = 300
_STEP_MS, _OUTCOME_MS = 100, 1200
_TRAIL_STEPS = 10
_SMOOTHING = 3  # Pillow draws shapes with hard edges, so the pitch is drawn larger and reduced.
_PIXELS_A_METRE = 6
_PITCH_WIDTH, _HEIGHT = (round(_PIXELS_A_METRE * metres) for metres in pitch.VIEW[2:])
_LEFT, _RIGHT = _PITCH_WIDTH + 16, _PITCH_WIDTH + 220
_PANEL, _TRACK, _TEXT, _MUTED, _CHALK, _AGENT = (
    "#161c24",
    "#2a3441",
    "#e8edf2",
    "#93a1b1",
    "#b5d6c3",
    "#ffd23f",
)


def render_gif(path: Path, start: int = 0) -> Rendering:
    """Animate whole episodes from number `start` on, while they fit. A long first one is sped up to fit."""
    layout = read_layout(path)
    if not pitch.has_pitch(layout.spec):
        raise AateamError(f"{path} is not of the half field, so it has no pitch to animate. Leave out --gif.")
    outcomes: Counter[str] = Counter()
    frames: list[Image.Image] = []
    durations: list[int] = []
    shown = 0
    for number, episode in enumerate(read_episodes(path, layout.spec)):
        outcomes[episode.outcome] += 1
        if number == start + shown and (not shown or len(frames) + len(episode) <= MAX_FRAMES):
            steps = np.linspace(0, len(episode) - 1, min(len(episode), MAX_FRAMES)).round().astype(int)
            frames += [_frame(episode, number, step, layout) for step in steps.tolist()]
            durations += [_STEP_MS] * (len(steps) - 1) + [_OUTCOME_MS]
            shown += 1
    require_episodes(path, start, total := outcomes.total())
    gif = io.BytesIO()
    frames[0].save(
        gif,
        "GIF",
        save_all=True,
        append_images=frames[1:],
        duration=durations,
        loop=0,
        optimize=True,
        palette=_palette().palette,
    )
    notice = (
        f"The animation holds {shown} of {total} episodes, from episode {start}." if shown < total else ""
    )
    return Rendering(gif.getvalue(), shown, outcomes, notice)


def _frame(episode: Episode, number: int, step: int, layout: Layout) -> Image.Image:
    frame = Image.new("RGB", (_RIGHT + 16, _HEIGHT), _PANEL)
    recent = episode.state[max(step - _TRAIL_STEPS, 0) : step + 1]
    frame.paste(_play(pitch.tracks(recent, layout.spec), pitch.headings(recent, layout.spec)[-1]))
    draw = ImageDraw.Draw(frame)
    draw.text((_LEFT, 14), f"Episode {number}, step {step}", _TEXT, _font(14))
    if episode.teammate:
        draw.text((_LEFT, 34), f"beside {_short(episode.teammate)}", _MUTED, _font(12))
    actions = layout.spec.actions
    taken = np.eye(len(actions), dtype=np.float32)[episode.action[step]]
    weights = taken if episode.probabilities is None else episode.probabilities[step]
    likeliest = sorted(np.argsort(-weights - 2 * taken, kind="stable")[:4].tolist())
    rows = [(actions[a], weights[a], _AGENT if taken[a] else _MUTED) for a in likeliest if weights[a] > 0]
    _bars(draw, 66, "Action", rows)
    if episode.belief is not None:
        experts = sorted(np.argsort(-episode.belief.max(axis=0), kind="stable")[:6].tolist())
        colours = pitch.SERIES
        rows = [(layout.experts[e], episode.belief[step, e], colours[e % len(colours)]) for e in experts]
        _bars(draw, 186, "Belief about the teammate", rows)
    if step == len(episode) - 1:
        centre, text = (_PITCH_WIDTH // 2, _HEIGHT - 56), _short(episode.outcome.replace("_", " ")).upper()
        left, top, right, bottom = draw.textbbox(centre, text, _font(22), "mm")
        draw.rounded_rectangle((left - 18, top - 11, right + 18, bottom + 11), 8, _PANEL)
        draw.text(centre, text, _TEXT, _font(22), "mm")
    return frame.quantize(palette=_palette(), dither=Image.Dither.NONE)


def _play(tracks: Floats, heading: float) -> Image.Image:
    image = _empty_pitch().copy()
    draw = ImageDraw.Draw(image)
    bodies = zip(pitch.BODIES, _pixels(tracks), strict=True)
    seen = [(*body, track) for body, track in bodies if not np.isnan(track[-1]).any()]
    for _, _, colour, _, track in seen:
        trail = track[~np.isnan(track).any(axis=1)]
        draw.line(trail.ravel().tolist(), _blend(pitch.GRASS, colour, 0.5), 2 * _SMOOTHING, "curve")
    for name, label, colour, metres, track in seen:
        (x, y), radius = track[-1].tolist(), metres * _PIXELS_A_METRE * _SMOOTHING
        if name == "self" and not math.isnan(heading):
            angle = math.radians(heading)
            nose = x + 1.8 * radius * math.sin(angle), y - 1.8 * radius * math.cos(angle)
            draw.line([(x, y), nose], colour, 2 * _SMOOTHING)
        draw.ellipse((x - radius, y - radius, x + radius, y + radius), colour, _PANEL, _SMOOTHING)
        if name != "ball":
            draw.text((x, y + 1.3 * radius), label, colour, _font(10 * _SMOOTHING), "ma")
    return image.reduce(_SMOOTHING)


def _bars(draw: ImageDraw.ImageDraw, top: int, title: str, rows: list[tuple[str, float, str]]) -> None:
    draw.text((_LEFT, top), title, _MUTED, _font(12))
    for row, (name, weight, colour) in enumerate(rows, 1):
        y, left = top + 22 * row, _LEFT + 118
        draw.text((_LEFT, y), _short(name, 16), _TEXT, _font(12))
        draw.rectangle((left, y + 3, _RIGHT, y + 11), _TRACK)
        if width := round((_RIGHT - left) * min(max(weight, 0), 1)):
            draw.rectangle((left, y + 3, left + width, y + 11), colour)


def _short(text: str, most: int = 22) -> str:
    text = " ".join(text.split())
    return text if len(text) <= most else text[: most - 1] + "\N{HORIZONTAL ELLIPSIS}"


def _pixels(points: Floats) -> Floats:
    return (points - np.array(pitch.VIEW[:2], np.float32)) * np.float32(_PIXELS_A_METRE * _SMOOTHING)


def _blend(under: str, over: str, share: float) -> tuple[int, ...]:
    pairs = zip(ImageColor.getrgb(under), ImageColor.getrgb(over), strict=True)
    return tuple(round(a + share * (b - a)) for a, b in pairs)


@cache
def _empty_pitch() -> Image.Image:
    image = Image.new("RGB", (_PITCH_WIDTH * _SMOOTHING, _HEIGHT * _SMOOTHING), pitch.GRASS)
    for line in pitch.markings():
        ImageDraw.Draw(image).line(_pixels(np.array(line, np.float32)).ravel().tolist(), _CHALK, 4, "curve")
    return image


@cache
def _palette() -> Image.Image:
    """One palette for all frames, so that each stores only the pixels that changed."""
    on_grass = (_CHALK, _PANEL, *(body[2] for body in pitch.BODIES))
    ramps = [(pitch.GRASS, colour) for colour in on_grass] + [(_PANEL, _TEXT), (_PANEL, _MUTED)]
    colours = [_blend(under, over, share / 2) for under, over in ramps for share in range(3)]
    colours += map(ImageColor.getrgb, (_TRACK, *pitch.SERIES))
    palette = Image.new("P", (1, 1))
    palette.putpalette([channel for colour in dict.fromkeys(colours) for channel in colour])
    return palette


@cache
def _font(pixels: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"), pixels)
