import json
import shutil
import subprocess
import sys
from contextlib import closing

import pytest

from aateam_client.play import play
from aateam_server.bundle import read_bundle
from aateam_server.methods import load_method
from aateam_training import parity
from aateam_training.config import PRESETS, load_config, preset_names
from aateam_training.run import Run
from aateam_training.simulators import Setting, open_simulator

SMOKE = (PRESETS / "smoke.toml").read_text()
TINY = """
teammates = ["ball-hog"]
actions = ["dribble", "pass", "shoot", "move"]
teachers = { algorithm = "sarsa", own = { episodes = 60, lanes = 30 } }
recording = { episodes = 30, lanes = 30 }
samples = { successes_only = false }
network = { width = 16, layers = 2, precision = "int8" }
fitting = { updates = 20 }
"""


@pytest.fixture
def train(tmp_path, monkeypatch, aateam):
    monkeypatch.chdir(tmp_path)
    return lambda arguments: aateam("train", *arguments.split())


def test_smoke_gives_one_bundle_whether_unbroken_or_killed_and_resumed_on_two_workers(train, tmp_path):
    code, out, _ = train("smoke --workers 1 --json")
    report = json.loads(out)
    assert (code, report["bundle"], report["trained"]) == (0, str(tmp_path / "runs/smoke"), True)
    assert report["training"]["parity_error"] < 1e-4
    with closing(open_simulator(Setting(), ["ball-hog"] * 4, 0)) as simulator:
        episodes = list(play(simulator, load_method(read_bundle("runs/smoke"), 4), 4))
    assert {episode.belief.shape[1] for episode in episodes} == {2}

    command = [sys.executable, "-m", "aateam_cli", "train", "smoke", "--out", "again", "--workers", "1"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as child:
        lines = (line for line in child.stderr if line.startswith("teachers/"))
        next(lines)
        next(lines)  # The first teacher's first checkpoint is kept by now.
        child.kill()
    assert not (tmp_path / "again").exists()
    code, out, _ = train("smoke --out again --workers 2 --json")
    assert json.loads(out)["checksum"] == report["checksum"]


def test_int8_ships_only_if_it_agrees_with_fp32(train, tmp_path, monkeypatch, caplog):
    (tmp_path / "tiny.toml").write_text(TINY)
    assert train("tiny.toml --workers 1")[0] == 0
    manifest = read_bundle("runs/tiny").manifest
    assert manifest.settings["precision"] == "int8"
    assert manifest.training["int8_agreement"] >= 0.995
    assert manifest.training["int8_decisions"] > 100

    monkeypatch.setattr(parity, "MIN_AGREEMENT", 1.1)
    monkeypatch.delattr("aateam_training.teachers.lessons.play_leg")  # Finished stages do not run again.
    monkeypatch.delattr("aateam_training.pipeline.fit")
    assert train("tiny.toml --workers 1 --overwrite")[0] == 0
    assert read_bundle("runs/tiny").manifest.settings["precision"] == "fp32"
    assert "stays fp32" in caplog.text


def test_an_untrained_bundle_is_seeded_marked_and_replaced_only_on_request(train, tmp_path):
    first = json.loads(train("smoke --untrained --out seeded --json")[1])
    assert first["trained"] is False
    assert "--overwrite" in train("smoke --untrained --out seeded")[2]
    assert json.loads(train("smoke --untrained --out seeded --overwrite --json")[1]) == first
    assert [path.name for path in tmp_path.iterdir()] == ["seeded"]


def test_a_work_folder_serves_one_run_of_one_configuration(train, tmp_path):
    with Run(tmp_path / "work").claim(load_config("smoke")[1]):
        assert "Another run is using" in train("smoke --work work")[2]
    (tmp_path / "work/generalist.safetensors").write_text("cut off")
    (tmp_path / "wider.toml").write_text(SMOKE.replace("width = 16", "width = 17"))
    assert "differs in network.width." in train("wider.toml --work work")[2]
    assert "generalist.safetensors is damaged" in train("smoke --work work")[2]
    shutil.move(tmp_path / "work/config.json", tmp_path / "work/notes.txt")
    assert "other files" in train("smoke --work work")[2]


@pytest.mark.parametrize(
    ("text", "arguments", "cause"),
    [
        (SMOKE, "smok", "one of: "),
        ("method = 'other'", "my.toml", "names the method 'other'"),
        (SMOKE.replace("updates", "update"), "my.toml", "fitting.update"),
        (SMOKE.replace("dribble", "header"), "my.toml", "no action 'header'"),
        (SMOKE.replace(', "move"', ""), "my.toml --workers 1", "none of the agent's actions"),
        (SMOKE.replace("ball-hog", "nobody"), "my.toml --workers 1", "'nobody'"),
        (SMOKE, "my.toml --device abacus", "--device cpu"),
        (SMOKE, "my.toml --out b --work b/work", "--work outside"),
        (SMOKE, "my.toml --out my.toml", "not a bundle"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_mistake_gets_one_line(train, tmp_path, text, arguments, cause):
    (tmp_path / "my.toml").write_text(text)
    code, out, err = train(arguments)
    assert (code, out, err.count("\n")) == (1, "", 1)
    assert cause in err


def test_a_run_that_failed_before_it_kept_anything_may_be_mended(train, tmp_path):
    (tmp_path / "my.toml").write_text(TINY.replace("ball-hog", "nobody"))
    assert train("my.toml --workers 1")[0] == 1
    (tmp_path / "my.toml").write_text(TINY)
    assert train("my.toml --workers 1")[0] == 0


@pytest.mark.parametrize("preset", preset_names())
def test_every_preset_loads(preset):
    trainer, config = load_config(preset)
    assert isinstance(config, trainer.config)


def test_the_paper_preset_is_table_1():
    config = load_config("paper")[1]
    network, fitting = config.network, config.fitting
    assert (fitting.distance_weight, config.gating.threshold, len(config.spec().features)) == (0.1, 0.2, 18)
    assert (network.width, network.layers, network.window) == (256, 5, 60)
    assert (fitting.dropout, fitting.learning_rate, fitting.batch_size) == (0.1, 0.01, 32)
    assert (config.teachers.algorithm, len(config.teammates)) == ("sarsa", 5)
