"""Recordings that other programs wrote, or that went through a spreadsheet."""

import csv
import gzip
import random

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from recordings import EXPERTS, assert_same, make_episode, record

from aateam_core import half_field
from aateam_core.episode import Episode
from aateam_core.errors import AateamError
from aateam_core.recording import Layout, csv_file, read_episodes, read_layout, reader
from aateam_core.spec import Spec

SPEC = Spec(("ball_x", "ball_y"), ("pass", "shoot_left"), ("goal", "out_of_time"))
CLEAN = """\
episode,step,ball_x,ball_y,action,outcome
1,0,0.5,-2,pass,
1,1,0.25,1.125,shoot_left,goal
2,0,0,1,pass,out_of_time
"""
HEADER, *ROWS = CLEAN.splitlines(keepends=True)
EPISODES = [
    Episode(np.float32([[0.5, -2], [0.25, 1.125]]), np.array([0, 1]), "goal"),
    Episode(np.float32([[0, 1]]), np.array([0]), "out_of_time"),
]
SAVED_AS = {
    "clean": CLEAN,
    "byte order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "semicolons and decimal commas": "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "padded": CLEAN.replace(",", " , "),
    "title case": CLEAN.replace("_", " ").title(),
    "title and note": f"Match of Tuesday\n\n{CLEAN}\nExported on Friday",
    "empty rows": CLEAN.replace("\n", "\n\n,,,,,\n"),
    "repeated header": HEADER + ROWS[0] + HEADER + ROWS[1] + ROWS[2],
    "ragged": CLEAN.replace("pass,\n", "pass\n").replace("goal", "goal,,"),
    "index column": "".join(f"{i or ''},{line}" for i, line in enumerate([HEADER, *ROWS])),
    "note over two lines": CLEAN.replace("\n", ',"a, ""b""\nc"\n').replace('"a, ""b""\nc"', "note", 1),
    "outcome on every row": CLEAN.replace("pass,\n", "pass,goal\n"),
    "formatted numbers": CLEAN.replace("0.5", "50%").replace("-2", "\u22122.0E+00"),
}
MISTAKES = {
    "no column named ball_y": CLEAN.replace("ball_y", "y"),
    "two columns named ball_x": CLEAN.replace("outcome", "outcome,ball_x"),
    "row 3, column ball_x: 'wide' is not a number": CLEAN.replace("0.25", "wide"),
    "row 6, column ball_x: '#REF!' is not": "Title\n" + CLEAN.replace("\n", "\n\n").replace("0.25", "#REF!"),
    "row 2, column ball_y: an empty cell": CLEAN.replace("-2", ""),
    "row 2, column ball_y: 'nan' is not a number": CLEAN.replace("-2", "nan"),
    "row 2, column ball_y: '1e39' is too large": CLEAN.replace("-2", "1e39"),
    "row 2, column ball_y: '1,234' could mark either": CLEAN.replace("-2", '"1,234"'),
    "row 3, column ball_y: '1.125' could mark either": CLEAN.replace(",", ";").replace("0.", "0,"),
    "row 3, column action: 'lob' is not a known action": CLEAN.replace("shoot_left", "lob"),
    "row 2, column action: an empty cell": CLEAN.replace("1,0,0.5,-2,pass", "1,,0.5,-2,"),
    "row 3, column episode: an empty cell": CLEAN.replace("1,1,", ",1,"),
    "row 3, column outcome: 'won' is not a known outcome": CLEAN.replace("goal", "won"),
    "row 3: episode '1' ends with no outcome": CLEAN.replace("goal", ""),
    "row 3: step 0 follows step 0": HEADER + ROWS[0] + ROWS[0] + ROWS[1],
    "row 3: episode '1' goes on after it ended": HEADER + ROWS[1] + ROWS[0],
    "row 5, column ball_x: 'ball_y' heads": CLEAN + CLEAN.replace("ball_x,ball_y", "ball_y,ball_x"),
    "row 4: episode '1' goes on after it ended": HEADER + ROWS[0][:-1] + "goal\n" + ROWS[2] + ROWS[1],
    "row 3: 7 cells under a header of 6": CLEAN.replace("0.25", "0,25"),
    "row 2, column legal: 'shoot_left' lacks": HEADER[:-1] + ",legal\n1,0,0,0,pass,goal,shoot_left\n",
    "row 2, column attention: '1 x' is not numbers": HEADER[:-1] + ",attention\n1,0,0,0,pass,goal,1 x\n",
    "has no header row": "".join(ROWS),
    "line of over 1 MB": HEADER + "0" * (1 << 21),
}


def read(tmp_path, content):
    path = tmp_path / "mine.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return list(read_episodes(path, SPEC))


@pytest.mark.parametrize("piece", [60, 1 << 22])
@pytest.mark.parametrize("form", SAVED_AS)
def test_a_saved_form_reads_like_the_clean_file(tmp_path, monkeypatch, form, piece):
    monkeypatch.setattr(csv_file, "_PIECE_CHARACTERS", piece)
    assert_same(read(tmp_path, SAVED_AS[form]), EPISODES)


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_named_with_its_row(tmp_path, message):
    with pytest.raises(AateamError) as error:
        read(tmp_path, MISTAKES[message])
    assert message in str(error.value)
    assert "\n" not in str(error.value)


def test_the_format_is_told_from_the_contents(tmp_path):
    assert_same(read(tmp_path, gzip.compress(CLEAN.encode())), EPISODES)


def test_joined_files_may_use_an_episode_number_again(tmp_path):
    assert_same(read(tmp_path, CLEAN * 2), EPISODES * 2)
    assert_same(read(tmp_path, ("\ufeff" + HEADER + ROWS[0] + ROWS[1]) * 2), EPISODES[:1] * 2)


@pytest.mark.parametrize(
    "content",
    [CLEAN.encode("utf-16"), (HEADER[:-1] + ",teammate\n1,0,0,0,pass,goal,Zoë\n").encode("cp1252")],
    ids=["utf-16", "cp1252"],
)
def test_another_encoding_is_named_as_the_cause(tmp_path, content):
    with pytest.raises(AateamError, match="UTF-8"):
        read(tmp_path, content)


def test_an_unfinished_last_episode_is_dropped_with_a_notice(tmp_path, caplog):
    assert_same(read(tmp_path, CLEAN.replace("out_of_time", "")), EPISODES[:1])
    assert "from row 4, has no outcome" in caplog.text


def test_an_endless_episode_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "MAX_EPISODE_STEPS", 1)
    with pytest.raises(AateamError, match="row 2: episode '1' has more than 1 steps"):
        read(tmp_path, CLEAN)


def test_parquet_columns_may_have_any_fitting_type(tmp_path):
    columns = {
        "Outcome": pa.array([None, "GOAL", "out_of_time"], pa.large_string()),
        "extra": [{"a": 1}] * 3,
        "ball_y": [-2, 1.125, 1],
        "ball_x": ["0.5", "0.25", "0"],
        "action": pa.array(["pass", "shoot_left", "pass"]).dictionary_encode(),
        "legal": [["pass"], ["shoot_left", "pass"], ["pass"]],
        "attention": pa.array([[1, 0], [0.5, 0.5], None], pa.large_list(pa.float64())),
        "teammate": pa.nulls(3),
        "step": pa.array([0, 1, 0], pa.uint8()),
        "episode": ["a", "a", "b"],
    }
    pq.write_table(pa.table(columns), path := tmp_path / "mine.parquet")
    first, second = read_episodes(path, SPEC)
    np.testing.assert_array_equal(first.state, EPISODES[0].state)
    assert (first.outcome, first.action.tolist(), first.teammate) == ("goal", [0, 1], None)
    assert first.legal.tolist() == [[True, False], [True, True]]
    assert (first.attention.tolist(), second.attention) == ([[1, 0], [0.5, 0.5]], None)
    assert read_layout(path) == Layout(half_field.SPEC)


def test_our_own_file_survives_shuffled_columns_and_capitals(tmp_path):
    episodes = [make_episode(seed) for seed in range(3)]
    path = record(tmp_path / "match.csv", episodes)
    header, *rows = csv.reader(path.read_text().splitlines())
    order = random.Random(0).sample(range(len(header)), len(header))
    with path.open("w", newline="") as file:
        table = [[name.upper() for name in header], *rows]
        csv.writer(file, delimiter=";").writerows([row[column] for column in order] for row in table)
    assert read_layout(path) == Layout(half_field.SPEC, EXPERTS)
    assert_same(read_episodes(path, half_field.SPEC), episodes)
