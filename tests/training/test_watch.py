import html
import io
import json
import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image, ImageColor, ImageSequence
from recordings import bare, make_episode, record

from aateam_core import half_field
from aateam_core.errors import AateamError
from aateam_core.half_field import BALL, GOAL_X, MATE, SELF, UNSEEN, X_CENTRE, X_SCALE, Y_SCALE
from aateam_core.spec import Spec
from aateam_training.watch import animation, page, pitch

SHOP = Spec(("price", "stock"), ("buy", "wait"), ("won", "lost"), 1)
MARKUP = "</script><b id=injected>$style"
# Runs a test's script as a user's hands and eyes, and leaves what it saw in the page.
PROBE = """<script>
const $ = (query) => document.querySelector(query);
const all = (query) => [...document.querySelectorAll(query)];
const scrub = (to) => { $("#scrub").value = to; $("#scrub").dispatchEvent(new Event("input")); };
const press = (key) => document.dispatchEvent(new KeyboardEvent("keydown", { key }));
const wait = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const until = async (done) => { for (let i = 0; i < 500 && !done(); i++) await wait(20); };
const saw = {};
(async () => { %s })().catch((error) => errors.push(error.stack)).then(() => {
  document.body.replaceChildren(Object.assign(document.createElement("samp"),
    { textContent: JSON.stringify({ saw, errors }) }));
});
</script>"""
CATCH = """<script>
const errors = [];
addEventListener("error", (event) => errors.push(event.message));
addEventListener("securitypolicyviolation", (event) => errors.push(event.blockedURI));
</script>"""


@pytest.fixture
def browse(tmp_path):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("chromium is not on PATH")

    def run(episodes, script, spec=half_field.SPEC):
        content = page.render_page(record(tmp_path / "match.parquet", episodes, spec)).content.decode()
        probed = tmp_path / "match.html"
        probed.write_text(content.replace("<head>", "<head>" + CATCH) + PROBE % script, encoding="utf-8")
        flags = (
            "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
            "--disable-component-update --disable-sync --virtual-time-budget=20000 --dump-dom"
        )
        command = [chromium, *flags.split(), f"--user-data-dir={tmp_path / 'profile'}", probed.as_uri()]
        command += ["--no-sandbox"] if os.geteuid() == 0 else []
        dom = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout
        result = json.loads(html.unescape(re.search("<samp>(.*)</samp>", dom)[1]))
        assert result["errors"] == []
        return result["saw"]

    return run


def placed(episode, body, step, x, y):
    episode.state[step, body : body + 2] = (x - X_CENTRE) / X_SCALE, y / Y_SCALE


def test_the_page_plays_pauses_scrubs_and_filters(browse):
    first = make_episode(0, steps=8, teammate=MARKUP)
    placed(first, BALL, 5, GOAL_X - 11, -7)
    placed(first, MATE, 4, GOAL_X - 20, 3)
    first.state[5, MATE : MATE + 2] = UNSEEN
    first.belief[5] = 0.25, 0.75
    first.attention[4], first.attention[5] = (0.8, 0.2, 0, 0), 0
    script = """
        saw.title = [$("#title").textContent, all("#injected").length];
        $("#play").click(); await until(() => $("#scrub").value > 1); $("#play").click();
        const pausedAt = $("#scrub").value; await wait(500);
        saw.paused = pausedAt > 1 && $("#scrub").value === pausedAt;
        scrub(4); press("ArrowRight");
        saw.ball = $("#ball").style.transform;
        saw.mate = [$("#mate").style.transform, $("#unseen").textContent];
        saw.taken = all(".taken").map((row) => row.textContent);
        saw.belief = all("#experts .row").map((row) => row.textContent);
        saw.attention = all("#attention.held rect").map((bar) => bar.getAttribute("height"));
        all("#filters button").find((button) => button.textContent === "captured 2").click();
        saw.listed = all("#episodes .number").map((number) => number.textContent);
        press(" "); await until(() => $("#play").textContent === "Play");
        saw.end = [$("#title").textContent, $("#banner").hidden, $("#play").textContent];
    """
    action = first.action[5]
    assert browse([first, *map(make_episode, range(1, 6))], script) == {
        "title": [f"Episode 0 beside {MARKUP}", 0],
        "paused": True,
        "ball": "translate(-7px, 11px)",
        "mate": ["translate(3px, 20px)", "· Unseen: teammate"],
        "taken": [f"{half_field.ACTIONS[action]}{first.probabilities[5, action]:.0%}"],
        "belief": ["ball hog25%", "Quick-Passer75%"],
        "attention": ["1", "0.25", "0", "0"],
        "listed": ["1", "5"],
        "end": ["Episode 5 beside agent2d", False, "Play"],
    }


def test_the_page_needs_no_optional_column_and_no_seen_position(browse):
    episode = bare(make_episode(0, steps=1))
    episode.state[:] = UNSEEN
    script = """
        saw.hints = all("aside p").map((hint) => hint.textContent.split(" ").slice(0, 2).join(" "));
        saw.bodies = all(".body").filter((body) => getComputedStyle(body).display !== "none").length;
        saw.taken = $(".taken").textContent;
    """
    assert browse([episode], script) == {
        "hints": ["No belief", "No attention", "No probabilities"],
        "bodies": 0,
        "taken": half_field.ACTIONS[episode.action[0]],
    }


def test_another_domain_shows_its_features_in_place_of_a_pitch(browse):
    episode = make_episode(0, SHOP, steps=2, state=np.float32([[1, 2], [30.5, -2]]))
    script = 'scrub(1); saw.rows = all("#features .row").map((row) => row.textContent);'
    saw = browse([episode], script + 'saw.pitch = !$("#stage").hidden;', SHOP)
    assert saw == {"rows": ["price30.5", "stock-2"], "pitch": False}


def test_a_page_is_bounded_and_says_what_it_left_out(tmp_path, monkeypatch):
    monkeypatch.setattr(page, "MAX_BYTES", 20_000)
    path = record(tmp_path / "match.parquet", [make_episode(seed, steps=10) for seed in range(60)])
    rendering = page.render_page(path, start=5)
    assert len(rendering.content) < 45_000
    assert rendering.outcomes == dict.fromkeys(half_field.OUTCOMES, 15)
    assert f"episodes 5 to {4 + rendering.shown}, of 60" in rendering.notice
    assert f"--start {5 + rendering.shown}." in rendering.content.decode()
    assert not re.search(rb"https?:|src=|href=", rendering.content)


def test_an_overlong_episode_is_shortened(tmp_path, monkeypatch):
    monkeypatch.setattr(page, "_MAX_EPISODE_NUMBERS", 1000)
    rendering = page.render_page(record(tmp_path / "match.parquet", [make_episode(0, steps=500)]))
    assert len(rendering.content) < 30_000
    assert "too long" in rendering.notice


def test_the_gif_draws_whole_episodes_with_the_agent_in_its_place(tmp_path, monkeypatch):
    monkeypatch.setattr(animation, "MAX_FRAMES", 8)
    episodes = [make_episode(0, steps=4), bare(make_episode(1, steps=3)), *[make_episode(2, steps=2)] * 2]
    episodes[0].state[:] = UNSEEN
    placed(episodes[0], SELF, 2, GOAL_X - 20, 10)
    rendering = animation.render_gif(record(tmp_path / "match.csv", episodes))
    frames = [
        frame.convert("RGB") for frame in ImageSequence.Iterator(Image.open(io.BytesIO(rendering.content)))
    ]
    assert (rendering.shown, len(frames)) == (2, 7)
    pixel = 6 * (10 - pitch.VIEW[0]), 6 * (20 - pitch.VIEW[1])
    colours = [ImageColor.getrgb(colour) for colour in (pitch.GRASS, "#ffd23f", pitch.GRASS)]
    assert [frame.getpixel(pixel) for frame in frames[1:4]] == colours


def test_there_is_no_gif_without_a_pitch(tmp_path):
    with pytest.raises(AateamError, match="no pitch to animate"):
        animation.render_gif(record(tmp_path / "shop.csv", [make_episode(0, SHOP)], SHOP))
