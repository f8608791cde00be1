import csv
import dataclasses
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from recordings import EXPERTS, assert_same, bare, make_episode, record

from aateam_core.episode import Episode
from aateam_core.errors import AateamError
from aateam_core.half_field import PAPER_ACTIONS, SPEC
from aateam_core.recording import Layout, RecordingWriter, csv_file, parquet_file, read_episodes, read_layout
from aateam_core.spec import Spec

SUFFIXES = (".parquet", ".csv", ".csv.gz")
SHOP = Spec(("step", "X", "x", "belief_price"), ("buy now", "-1", "wait"), ("won", "=lost"), 2)


@pytest.fixture(params=SUFFIXES)
def path(request, tmp_path):
    return tmp_path / f"match{request.param}"


@pytest.mark.parametrize("spec", [SPEC, SHOP])
def test_episodes_come_back_exactly_with_their_own_layout(path, spec, caplog):
    episodes = [make_episode(0, spec), bare(make_episode(1, spec)), make_episode(2, spec, steps=1)]
    record(path, episodes, spec)
    assert read_layout(path) == Layout(spec, EXPERTS)
    assert_same(read_episodes(path, spec), episodes)
    assert not caplog.text
    assert list(path.parent.iterdir()) == [path]


def test_episodes_may_straddle_the_pieces_in_which_a_file_is_read(path, monkeypatch):
    monkeypatch.setattr(csv_file, "_PIECE_CHARACTERS", 1500)
    monkeypatch.setattr(parquet_file, "_PIECE_ROWS", 3)
    episodes = [make_episode(seed, teammate='two\n"lines"') for seed in range(9)]
    episodes[::3] = map(bare, episodes[::3])
    assert_same(read_episodes(record(path, episodes), SPEC), episodes)


def test_a_recording_with_no_episode_is_valid(path):
    assert list(read_episodes(record(path, []), SPEC)) == []


def test_features_and_actions_are_matched_by_name(path):
    paper = dataclasses.replace(SPEC, actions=PAPER_ACTIONS)
    wider = Spec(SPEC.features[::-1], SPEC.actions[::-1])
    episode = make_episode(0, paper)
    [got] = read_episodes(record(path, [episode], paper), wider)
    np.testing.assert_array_equal(got.state, episode.state[:, ::-1])
    np.testing.assert_array_equal(got.action, len(SPEC.actions) - 1 - episode.action)
    for field in ("legal", "probabilities"):
        expected = np.pad(getattr(episode, field)[:, ::-1], [(0, 0), (len(SPEC.actions) - 4, 0)])
        np.testing.assert_array_equal(getattr(got, field), expected)


def test_a_spec_may_lack_actions_only_if_they_were_not_taken(path):
    paper = dataclasses.replace(SPEC, actions=PAPER_ACTIONS)
    legal = np.ones((2, len(SPEC.actions)), bool)
    episode = make_episode(0, steps=2, action=np.array([3, 1]), legal=legal)
    [got] = read_episodes(record(path, [episode]), paper)
    np.testing.assert_array_equal(got.probabilities, episode.probabilities[:, :4])
    np.testing.assert_array_equal(got.legal, legal[:, :4])
    path.unlink()
    record(path, [dataclasses.replace(episode, action=np.array([3, SPEC.actions.index("support")]))])
    row = 2 if path.suffix == ".parquet" else 3
    with pytest.raises(AateamError, match=f"row {row}, column action: 'support' is not a known action"):
        list(read_episodes(path, paper))


def test_an_existing_file_is_replaced_only_on_request(path):
    path.write_text("mine")
    with pytest.raises(AateamError, match="already exists"):
        RecordingWriter(path, SPEC)
    assert path.read_text() == "mine"
    with RecordingWriter(path, SPEC, EXPERTS, overwrite=True) as writer:
        writer.write(make_episode(0))
        writer.close()
    assert_same(read_episodes(path, SPEC), [make_episode(0)])


def test_an_unknown_suffix_is_refused_before_a_file_is_made(tmp_path):
    with pytest.raises(AateamError, match=r"\.parquet or \.csv"):
        RecordingWriter(tmp_path / "match.txt", SPEC)
    assert not list(tmp_path.iterdir())


def test_a_kill_loses_no_finished_episode(tmp_path):
    script = f"""
import os, signal, sys
from recordings import *
writers = [RecordingWriter(sys.argv[1] + suffix, half_field.SPEC, EXPERTS) for suffix in {SUFFIXES}]
for writer in writers:
    for seed in range(3):
        writer.write(make_episode(seed))
os.kill(os.getpid(), signal.SIGKILL)
"""
    killed = subprocess.run([sys.executable, "-c", script, tmp_path / "match"], cwd=Path(__file__).parents[1])
    assert killed.returncode == -signal.SIGKILL
    for suffix in SUFFIXES:
        assert_same(read_episodes(tmp_path / f"match{suffix}", SPEC), map(make_episode, range(3)))


def test_a_kill_in_the_middle_of_a_write_loses_only_that_episode(path, caplog):
    episodes = [make_episode(seed, SHOP, steps=2, teammate="Zoë") for seed in range(3)]
    ends = []
    with RecordingWriter(path, SHOP, EXPERTS) as writer:
        for episode in episodes:
            writer.write(episode)
            ends.append(path.stat().st_size)
        written = path.read_bytes()
    # The last bytes of a write are a line end or a gzip checksum, without which the episode is still whole.
    slack = {".parquet": 0, ".csv": 1, ".gz": 11}[path.suffix]
    for size in [*range(ends[1] + 5, ends[2] - 16, 13), *range(ends[2] - 16, ends[2] - slack)]:
        caplog.clear()
        path.write_bytes(written[:size])
        assert_same(read_episodes(path, SHOP), episodes[:2])
        assert "left out" in caplog.text


@given(name=st.text(st.sampled_from("=+-@'\",;\t\r\n 0aé<"), min_size=1, max_size=5))
def test_names_stay_text_in_a_spreadsheet_and_come_back_unchanged(tmp_path_factory, name):
    episodes = [make_episode(0, teammate=name)]
    path = record(tmp_path_factory.mktemp("names") / "match.csv", episodes)
    assert_same(read_episodes(path, SPEC), episodes)
    with path.open(newline="", encoding="utf-8") as file:
        assert all(row["teammate"][0] in "'aé" for row in csv.DictReader(file))


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_format_version_1_stays_readable(suffix):
    spec = Spec(("price", "stock"), ("buy", "wait"), ("won", "lost"), 1)
    full = Episode(
        state=np.float32([[0.5, -2], [0.25, 1]]),
        action=np.array([1, 0]),
        outcome="won",
        legal=np.array([[False, True], [True, True]]),
        reward=np.float32([0, 1]),
        teammate="=mate",
        teammate_actions=np.array([[-1], [1]]),
        probabilities=np.float32([[0, 1], [0.75, 0.25]]),
        belief=np.float32([[0.5, 0.5], [0.125, 0.875]]),
        attention=np.float32([[1, 0, 0], [0.625, 0.375, 0]]),
    )
    path = Path(__file__).parent / "data" / f"version-1{suffix}"
    assert read_layout(path) == Layout(spec, ("bold", "shy"))
    assert_same(read_episodes(path, spec), [full, Episode(np.float32([[3, 4]]), np.array([0]), "lost")])


def test_a_later_format_version_is_refused(tmp_path):
    path = record(tmp_path / "match.parquet", [make_episode(0)])
    pq.write_table(pq.read_table(path).replace_schema_metadata({"aateam": '{"version": 2}'}), path)
    with pytest.raises(AateamError, match=r"format version 2.*Upgrade"):
        read_layout(path)


@pytest.mark.parametrize("suffix", [".parquet", ".csv.gz"])
def test_damage_is_reported(tmp_path, suffix):
    path = record(tmp_path / f"match{suffix}", [make_episode(0, steps=200)])
    data = bytearray(path.read_bytes())
    data[5000:5200] = reversed(data[5000:5200])
    path.write_bytes(data)
    with pytest.raises(AateamError, match="damaged"):
        list(read_episodes(path, SPEC))


def test_playing_does_not_load_pyarrow():
    script = "import sys, aateam_client.play; sys.exit('pyarrow' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
