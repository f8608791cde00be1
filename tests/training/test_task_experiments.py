import json
import subprocess
import sys
from functools import cache, partial
from pathlib import Path

import numpy as np
import pytest

from aateam_core.best_response import response_chances
from aateam_core.errors import AateamError
from aateam_server.bundle import read_bundle
from aateam_sim.ecommerce import ecommerce
from aateam_sim.matrix_games import random_game
from aateam_training.config import load_config
from aateam_training.run import Run
from aateam_training.tasks import experiments
from aateam_training.tasks.agents import Served
from aateam_training.tasks.bundles import make_bundle
from aateam_training.tasks.evaluation import evaluate_tasks
from aateam_training.tasks.trial import run_trial

LIFT = Path(__file__).parents[2] / "examples/payoffs/lift.toml"


def evaluate(config, out, runs=None, overwrite=False, bundles=()):
    return evaluate_tasks(str(config), out, overwrite, runs, 0, bundles, lambda *_: None)


def optimum(game):
    """The best expected payoff of any agent beside one teammate, by exhaustive search over beliefs."""

    @cache
    def chances(ours):
        return response_chances(game, np.zeros(1, np.int64), np.array([[[action, -1] for action in ours]]))[0]

    @cache
    def best(ours, belief, rounds):
        joint = np.array(belief)[:, None] * chances(ours)
        totals = np.einsum("tz,taz->a", joint, game.payoffs[:, 0])
        for action in range(len(totals) * (rounds > 1)):
            for column in joint.T[joint.any(axis=0)]:
                after = tuple((column / column.sum()).round(9))
                totals[action] += column.sum() * best((action, *ours[:-1]), after, rounds - 1)
        return totals.max()

    return best((-1,) * game.memory, (1 / len(game.tasks),) * len(game.tasks), game.rounds)


def test_the_ecommerce_optimum():
    assert optimum(ecommerce()) == 573.25


def test_table_three_from_the_command_line_without_torch(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "aateam_cli", "evaluate", "ecommerce", "--json"]
    finished = subprocess.run([*command, "--out", tmp_path], capture_output=True, text=True, check=True)
    assert " torch\n" not in finished.stderr
    report = json.loads(finished.stdout)
    rows = {(row["agent"], row["horizon"]): row for row in report["results"]}
    assert len(rows) == 15
    for horizon, exact_forecaster in zip((1, 2, 3), (-825, -383.75, -377.5), strict=True):
        for agent, exact in {"pomdp": 573.25, "mdp": 599, "forecaster": exact_forecaster}.items():
            row = rows[agent, horizon]
            assert abs(row["payoff"] - exact) < 3 * row["payoff_sd"] / np.sqrt(1000)
            assert row["loss"] < 1
        assert rows["pomdp", horizon]["coordinated"] == 1
        assert rows["forecaster", horizon]["coordinated"] < 0.5
        assert rows["q-learning", horizon]["loss"] is None
    assert rows["q-learning", 1]["payoff"] > 0
    assert {path.name for path in tmp_path.iterdir()} == {"results.json", "payoff.png", "spread.png"}


def test_pomdp_agent_is_near_the_optimum_of_random_games():
    """It can fall short in one game, because it discounts and its reward also punishes wrong predictions."""
    gaps = []
    for seed in range(12):
        game = random_game(3, 2, 3, np.random.default_rng(seed))
        trial = run_trial(game, partial(Served, make_bundle("pomdp", game), False), runs=3, seed=0)
        gaps.append(optimum(game) - trial.payoff.mean())
    assert min(gaps) > -1e-3
    assert np.mean(gaps) < 1


def test_pursuit_agents_name_the_line_and_near_their_known_task_times(tmp_path):
    rows = {row["agent"]: row for row in evaluate("pursuit", tmp_path, runs=100)["results"]}
    for agent, informed in ("pomdp", "mdp"), ("forecaster", "forecaster-known"):
        assert rows[agent]["named_last"] > 0.97
        assert rows[agent]["capture_time"] < 1.15 * rows[informed]["capture_time"]
    assert rows["pomdp"]["capture_time"] < 4.2 < 20 < rows["random"]["capture_time"]
    assert (tmp_path / "capture-time.png").is_file()


def test_pursuit_refuses_a_bundle_of_another_game(tmp_path):
    with pytest.raises(AateamError, match="not trained in pursuit"):
        evaluate("pursuit", tmp_path, bundles=["ecommerce"])


def test_scaling_goes_on_without_the_solver_where_it_refuses(tmp_path, monkeypatch):
    monkeypatch.setattr(experiments, "SIZES", {"agents": (3, 7)})
    report = evaluate("matrix-games", tmp_path, runs=2)
    assert [row["agents"] for row in report["results"] if row["agent"] == "pomdp"] == [3]
    assert [row["agents"] for row in report["results"] if row["agent"] == "forecaster"] == [3, 7]
    assert "too large" in report["notes"][0]


def test_results_are_never_overwritten_unasked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first, second = (evaluate(LIFT, None, runs=6) for _ in range(2))
    assert first["out"] != second["out"]
    assert first["results"] == second["results"]
    with pytest.raises(AateamError, match="--overwrite"):
        evaluate(LIFT, Path(first["out"]), runs=6)
    assert evaluate(LIFT, Path(first["out"]), runs=3, overwrite=True)["runs"] == 3


def test_the_preset_rebuilds_the_shipped_bundle(tmp_path):
    trainer, config = load_config("ecommerce")
    built, shipped = trainer.train(config, Run(tmp_path)), read_bundle("ecommerce")
    assert built.manifest.model_dump(exclude={"checksums"}) == shipped.manifest.model_dump(
        exclude={"checksums"}
    )
    np.testing.assert_allclose(
        *(bundle.arrays("values.safetensors")["values"] for bundle in (built, shipped)), atol=1e-3
    )


def test_too_large_a_game_is_refused_on_reading_and_the_forecaster_takes_it(tmp_path):
    path, text = tmp_path / "long.toml", LIFT.read_text().replace("memory = 2", "memory = 100")
    path.write_text(text)
    with pytest.raises(AateamError, match=r"4\.82e\+60 states.*forecaster"):
        load_config(path)
    path.write_text('method = "forecaster"\n' + text)
    trainer, config = load_config(path)
    assert trainer.train(config, Run(tmp_path)).manifest.experts == ("red", "green", "blue")
    assert {row["agent"] for row in evaluate(path, tmp_path / "out", runs=3)["results"]} == {
        "forecaster",
        "forecaster-known",
    }
