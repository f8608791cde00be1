import json
from pathlib import Path

import pytest
from recordings import make_episode, record


@pytest.fixture
def watch(tmp_path, monkeypatch, aateam):
    monkeypatch.chdir(tmp_path)
    record("match.csv.gz", map(make_episode, range(2)))
    return lambda arguments: aateam("watch", *arguments.split())


def test_the_page_goes_beside_the_recording_and_is_replaced_only_on_request(watch):
    code, out, _ = watch("match.csv.gz --json")
    outcomes = {"goal": 1, "captured": 1}
    report = {
        "page": "match.html",
        "gif": None,
        "episodes": 2,
        "shown": 2,
        "outcomes": outcomes,
        "notice": "",
    }
    assert (code, json.loads(out)) == (0, report)
    Path("match.html").write_text("mine")
    assert "--overwrite" in watch("match.csv.gz")[2]
    assert Path("match.html").read_text() == "mine"
    assert watch("match.csv.gz --overwrite")[0] == 0
    assert Path("match.html").read_bytes().startswith(b"<!doctype html>")


@pytest.mark.parametrize(
    ("options", "files"),
    [
        ("--gif", {"match.gif"}),
        ("--gif --out a.gif", {"a.gif"}),
        ("--gif a.gif", {"a.gif"}),
        ("--gif a.gif --out b.html", {"a.gif", "b.html"}),
    ],
)
def test_a_gif_is_named_in_any_of_the_usual_ways(watch, options, files):
    assert watch(f"match.csv.gz {options}")[0] == 0
    assert {path.name for path in Path().iterdir()} == {"match.csv.gz", *files}
    assert Path(min(files)).read_bytes().startswith(b"GIF89a")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent.csv", "No such file"),
        ("empty.csv", "no finished episode"),
        ("match.csv.gz --start 2", "episodes 0 to 1"),
        ("match.csv.gz --out match.csv.gz --overwrite", "the recording itself"),
        ("match.csv.gz --out absent/a.html", "no folder"),
        ("match.csv.gz empty.csv --gif --overwrite", "Unexpected empty.csv"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_no_file(watch, arguments, message):
    record("empty.csv", [])
    before = {path: path.read_bytes() for path in Path().iterdir()}
    code, out, err = watch(arguments)
    assert (code, out, err.count("\n")) == (1, "", 1)
    assert message in err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
