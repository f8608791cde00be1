import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from aateam_core import half_field
from aateam_core.errors import AateamError
from aateam_core.policy import Decision
from aateam_server.bundle import shipped_names, write_bundle
from aateam_training import pipeline
from aateam_training.evaluation import trial
from aateam_training.evaluation.experiment import Experiment, load_experiment, preset_names
from aateam_training.evaluation.ledger import open_ledger
from aateam_training.evaluation.lives import Lives
from aateam_training.evaluation.players import read_player
from aateam_training.evaluation.report import amended, evaluate
from aateam_training.evaluation.statistics import Score, describe, difference, mean_rate
from aateam_training.evaluation.summary import summarise
from aateam_training.evaluation.tables import Table, markdown, tables
from aateam_training.run import GENERALIST, Run, network_file, teacher_file
from aateam_training.simulators import Setting

PAST = "ball-hog", "quick-passer"
METHODS = {
    "own-pair": {"player": "own-pair"},
    "random": {"player": "random"},
    "aateam": {"source": "tiny", "losses": True},
    "teacher": {"player": "teacher", "source": "tiny", "cross_play_trials": 1},
    "generalist": {"player": "generalist", "source": "tiny", "ablation": True},
}


def tiny_bundle(seed):
    network = {"width": 4, "layers": 1}
    config = pipeline.AateamConfig(
        teammates=PAST, actions=half_field.PAPER_ACTIONS, network=network, seed=seed
    )
    return pipeline.untrained(config)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    write_bundle(tiny_bundle(0), folder / "tiny")
    work = Run(folder / "tiny.work")
    for action, file in enumerate([*map(teacher_file, PAST), GENERALIST]):
        tiles = np.tile(np.eye(4, dtype=np.float32)[action], (18, 1, 1, 1))
        work.write(file, safetensors.numpy.save({"tiles": tiles, "resolution": np.array(1.0)}))
    for number, name in enumerate(PAST):
        work.write(network_file(name), safetensors.numpy.save({"losses": np.full((60, 2), 1.0 + number)}))
    return folder


def experiment(*methods, **changes):
    chosen = {name: METHODS[name] for name in methods}
    sizes = {"trials": 2, "episodes": 8, "life": 2}
    return Experiment(**{"past": PAST, "new": ["zigzagger"], "methods": chosen} | sizes | changes)


def lines(folder):
    return (folder / "counts.jsonl").read_text().splitlines()


def test_an_experiment_gives_its_tables_and_figures_and_is_redrawn_from_its_counts(trained, tmp_path):
    whole = experiment(*METHODS, compare=["aateam"], partial_view=PAST[:1])
    found = evaluate("all", whole, Run(tmp_path), trained)
    assert [row["episodes"] for row in found["results"]] == [16] * 19
    assert {row["method"] for row in found["means"] if row["group"] == "new"} == set(METHODS) - {"teacher"}
    matrix = {(row["teacher"], row["teammate"]): row["trials"] for row in found["cross_play"]}
    assert matrix == {(one, other): 1 + (one == other) for one in PAST for other in PAST}
    assert [(row["method"], row["after_episodes"], row["agents"]) for row in found["naming"]] == [
        ("aateam", 1, 16)
    ]
    assert found["losses"]["aateam"][-1] == (60, 1.5)
    assert len(tables(whole, found)) == 5
    assert {path.name for path in tmp_path.glob("*.png")} == {"all-past.png", "all-new.png", "all-loss.png"}
    assert str(trained) not in "".join(path.read_text() for path in tmp_path.glob("*.json*"))
    assert evaluate("all", whole, Run(tmp_path), tmp_path / "nothing", redraw=True) == found


def test_only_what_is_new_is_played(trained, tmp_path, monkeypatch):
    monkeypatch.setattr("aateam_training.evaluation.report.figures", lambda *_: {})

    def played(chosen, **options):
        before = len(lines(out)) if out.exists() else 0
        evaluate("e", chosen, Run(out), trained, **options)
        return len(lines(out)) - before

    out, one = tmp_path / "out", {"past": PAST[:1], "new": []}
    assert played(experiment("random", **one)) == 2
    assert played(experiment("random", "aateam", **one)) == 2
    assert played(experiment("random", "aateam", trials=3, **one), only=["random"]) == 1
    assert played(experiment("random", "aateam", trials=3, **one)) == 1
    assert played(experiment(methods={"renamed": {"source": "tiny"}}, **one)) == 0
    write_bundle(tiny_bundle(1), tmp_path / "other")
    retrained = {"aateam": {"source": str(tmp_path / "other")}, "random": METHODS["random"]}
    assert played(experiment(methods=retrained, **one)) == 2
    assert played(experiment("random", setting={"partial_view": True}, **one)) == 2
    monkeypatch.setattr(trial, "_short_game", lambda *_: b"another simulator")
    assert played(experiment("random", **one)) == 2


def test_a_server_gives_the_same_counts(trained, tmp_path):
    local = experiment("aateam", past=PAST[:1], new=[], trials=1, lanes=2)
    runs = local, amended(local, {}, {}, [], served=True)
    found = [evaluate("e", each, Run(tmp_path), trained) for each in runs]
    assert len(lines(tmp_path)) == 2
    assert (found[0]["results"], found[0]["naming"]) == (found[1]["results"], found[1]["naming"])


def test_a_killed_command_resumes_to_the_same_result(trained, tmp_path):
    config = tmp_path / "e.toml"
    config.write_text(
        'past = ["ball-hog"]\ntrials = 20\nepisodes = 20\nlife = 1\nmethods.random.player = "random"'
    )
    command = [sys.executable, "-m", "aateam_cli", "evaluate", config, "--out", tmp_path / "a", "--json"]
    with subprocess.Popen([*command, "--workers", "1"], stderr=subprocess.PIPE, text=True) as first:
        assert first.stderr.readline() == "trials: 2/20\n"
        first.send_signal(signal.SIGKILL)
    with (tmp_path / "a" / "counts.jsonl").open("a") as file:
        file.write('{"key":"cut sho')
    resumed = json.loads(subprocess.check_output([*command, "--workers", "1"], stderr=subprocess.DEVNULL))
    unbroken = evaluate("e", load_experiment(str(config)), Run(tmp_path / "b"), trained)
    assert resumed["results"] == unbroken["results"]
    assert lines(tmp_path / "a") == lines(tmp_path / "b")


def test_a_users_environment_file_is_an_experiment(tmp_path):
    path = str(Path(__file__).parents[2] / "examples" / "spread" / "spread.toml")
    assert list(load_experiment(path).methods) == ["own-pair", "random", "spread"]
    small = amended(load_experiment(path, own_bundle=False), {"trials": 1, "episodes": 2}, {}, [], False)
    found = evaluate("spread", small, Run(tmp_path), tmp_path, only=["polite"])
    assert [(row["method"], row["group"]) for row in found["results"]] == [
        ("own-pair", "new"),
        ("random", "new"),
    ]
    assert found["means"] == []


def test_mistakes_are_named_before_anything_is_played(trained, tmp_path):
    with pytest.raises(AateamError, match="no scripted teammate 'nobody'"):
        evaluate("e", experiment("random", new=["nobody"]), Run(tmp_path), trained)
    with pytest.raises(AateamError, match="no method or teammate 'radnom'"):
        evaluate("e", experiment("random"), Run(tmp_path), trained, only=["radnom"])
    with pytest.raises(AateamError, match=r"There is no .*tiny"):
        evaluate("e", experiment("random", "aateam"), Run(tmp_path), tmp_path)
    with pytest.raises(AateamError, match="Run `aateam train smoke`"):
        evaluate("e", experiment(methods={"ours": {"source": "smoke"}}), Run(tmp_path), tmp_path)
    assert lines(tmp_path) == []
    with pytest.raises(AateamError, match="holds other files"):
        evaluate("e", experiment("random"), Run(trained), trained)
    (tmp_path / "counts.jsonl").write_text("\nnonsense\n")
    with pytest.raises(AateamError, match="Line 2 of"):
        evaluate("e", experiment("random"), Run(tmp_path), trained)


@pytest.mark.parametrize("name", preset_names())
def test_presets_load(name):
    assert list(load_experiment(name).cells())


class Learner:
    """Names the second expert once an agent has finished as many episodes as its number."""

    spec, experts = None, ("other", "truth")

    def __init__(self):
        self.finished = np.full(6, -1)

    def begin(self, agents):
        self.finished[agents] += 1

    def act(self, agents, percepts):
        belief = np.eye(2)[(self.finished[agents] >= agents).astype(int)]
        return Decision(agents, None, belief, np.ones(len(agents), bool))


@pytest.mark.parametrize(
    ("lasts", "first_named"), [("agent", [1, 1, 2, 3, 4, 5]), ("step", [1, 3, 5, 0, 0, 0])]
)
def test_each_life_is_a_new_agent_that_is_asked_after_each_episode(lasts, first_named):
    lives, lanes = Lives(Learner(), 2, 6, 6, lasts), np.arange(2)
    for _ in range(20):  # Two more than planned, as when matches are abandoned.
        lives.begin(lanes)
        lives.act(lanes, None)
    asked, named = lives.named("truth")
    assert asked.all()
    assert ((named.argmax(axis=1) + 1) * named.any(axis=1)).tolist() == first_named
    noticed = trial._recognition(lives, trial.Trial(Setting(), "truth", 0, 36, 6, 2, "other"))["noticed"]
    assert list(noticed) == [first_named.count(age) for age in (1, 2, 3, 4, 5, 0)]


def test_statistics_agree_with_known_values():
    row = describe([trial.Counts(outcomes={"goal": goals, "miss": 100 - goals}) for goals in (40, 50, 60)])
    assert (row["rate"], row["sd"], row["episodes"]) == (50, 10, 300)
    assert row["interval"] == pytest.approx([44.38, 55.62], abs=0.01)
    assert difference([Score(3, 4)], [Score(1, 4)])["p"] == pytest.approx(34 / 70)  # Fisher's tea tasting


scores = st.lists(
    st.builds(Score, st.integers(100, 900), st.sampled_from([1000, 2000])), min_size=1, max_size=5
)


@given(scores, scores)
def test_bootstrap_intervals_agree_with_the_normal_ones(ours, theirs):
    def variance(group):
        return sum(each.rate * (100 - each.rate) / each.episodes for each in group) / len(group) ** 2

    theirs = (theirs * 5)[: len(ours)]
    mean, gap = mean_rate(ours), difference(ours, theirs)
    assert mean["interval"] == pytest.approx(
        norm.interval(0.95, mean["rate"], variance(ours) ** 0.5), abs=0.3
    )
    spread = (variance(ours) + variance(theirs)) ** 0.5
    assert gap["interval"] == pytest.approx(norm.interval(0.95, gap["difference"], spread), abs=0.3)


def test_names_stay_text_in_markdown():
    assert r"| \<b\>a\|b c |" in markdown(Table(["name"], [["<b>a|b\nc"]], "Title"))


@pytest.mark.parametrize("name", ["embedded", "hfo"])
def test_the_committed_counts_are_those_of_the_shipped_bundles(name, tmp_path):
    shutil.copytree(Path(__file__).parents[2] / "results" / name, tmp_path / name)
    published = load_experiment(name)
    with open_ledger(tmp_path / name, overwrite=False) as ledger:
        found = summarise(published, ledger)
    assert "aateam" in {row["method"] for row in found["results"]}
    for method, version in found["versions"].items():
        if (each := published.methods[method]).player == "bundle" and each.source in shipped_names():
            assert read_player(each, None, tmp_path).identity.version == version
