from pathlib import Path

import numpy as np
import pytest
from literal_aateam import LiteralAgent, scripted_steps, sharpen

from aateam_client import connect
from aateam_core import half_field
from aateam_core.policy import Percepts
from aateam_core.spec import Spec
from aateam_server.bundle import write_bundle
from aateam_server.engine import Graph
from aateam_server.local import local_server
from aateam_server.manifest import Gating
from aateam_server.methods import load_method
from aateam_server.methods.aateam import Settings
from aateam_training.export import export
from aateam_training.networks import seeded_networks

SPEC = Spec(half_field.FEATURES, half_field.PAPER_ACTIONS)
PAPER_GATING = Gating(threshold=0.2, reset="possession")
SMALL = {"width": 16, "layers": 2, "window": 5}


def make(settings, gating=PAPER_GATING, count=3):
    networks = seeded_networks(SPEC, settings, count, seed=1)
    sharpen(networks)
    return networks, export({f"type{i}": net for i, net in enumerate(networks)}, SPEC, gating)


def script(seed, steps, eventful=0.1):
    return list(scripted_steps(seed, steps, len(SPEC.features), len(SPEC.actions), eventful))


def serve(policy, scripts, agents):
    """Return each script's rows of (probabilities, belief, attention, decided), played side by side."""
    agents, answers = np.array(agents), []
    for step in zip(*scripts, strict=True):
        new, state, legal, last_action = map(np.array, zip(*step, strict=True))
        policy.begin(agents[new])
        decision = policy.act(agents, Percepts(state, legal, last_action, np.zeros((len(agents), 0), int)))
        assert (decision.action == decision.probabilities.argmax(axis=1)).all()
        assert legal[np.arange(len(agents)), decision.action].all()
        attention = policy.attention(agents) if decision.attention is None else decision.attention
        answers.append(
            np.column_stack([decision.probabilities, decision.belief, attention, decision.decided])
        )
    return np.stack(answers, axis=1)


def transcribe(networks, gating, steps):
    agent, answers = LiteralAgent(networks, gating), []
    for new, *percepts in steps:
        if new:
            agent.begin()
        answers.append([*agent.act(*percepts), *agent.belief, *agent.attention, agent.decided])
    return np.array(answers)


def test_the_papers_size_agrees_with_the_literal_equations_alone_and_in_a_batch(tmp_path):
    networks, bundle = make(Settings(), count=5)
    steps = script(0, 85, eventful=0) + script(1, 25, eventful=0.3)
    expected = transcribe(networks, PAPER_GATING, steps)
    assert expected[:85, -1].sum() > 65
    write_bundle(bundle, tmp_path / "paper")
    with (
        local_server(tmp_path / "paper") as address,
        connect(address, "paper", agents=8, deadline_ms=None, attention=True) as remote,
    ):
        for policy in load_method(bundle, 8), remote:
            np.testing.assert_allclose(serve(policy, [steps], [2])[0], expected, atol=1e-4)
            batch = serve(policy, [script(2, 110), steps, script(3, 110)], [7, 2, 0])
            np.testing.assert_allclose(batch[1], expected, atol=1e-4)


@pytest.mark.parametrize(
    ("attention", "weights", "gating", "count"),
    [
        ("paper", "distance", PAPER_GATING, 3),
        ("paper", "uniform", Gating(threshold=0.2), 3),
        ("additive", "distance", PAPER_GATING, 3),
        ("additive", "distance", Gating(), 1),
        ("none", "distance", Gating(reset="possession"), 2),
    ],
)
def test_variants_agree_with_the_literal_equations(attention, weights, gating, count):
    networks, bundle = make(Settings(**SMALL, attention=attention, weights=weights), gating, count)
    scripts = [script(seed, 70) for seed in range(3)]
    served = serve(load_method(bundle, 5), scripts, [4, 0, 2])
    np.testing.assert_allclose(served, [transcribe(networks, gating, each) for each in scripts], atol=1e-4)


@pytest.mark.parametrize("attention", ["paper", "additive"])
def test_int8_is_close_to_fp32_and_ignores_its_batch(attention):
    settings = {"width": 64, "layers": 3, "window": 5, "attention": attention}
    method = load_method(make(Settings(**settings, precision="int8"))[1], 9)
    scripts = [script(seed, 60) for seed in range(9)]
    together = serve(method, scripts, range(9))
    np.testing.assert_allclose(serve(method, scripts[4:5], [0])[0], together[4], atol=1e-6)
    exact = serve(load_method(make(Settings(**settings))[1], 9), scripts, range(9))
    assert 0 < np.abs(together - exact).mean() < 0.01


@pytest.mark.parametrize("precision", ["fp32", "int8"])
def test_an_agent_may_move_between_deciding_alone_and_in_a_batch(precision):
    bundle = make(Settings(width=64, layers=3, window=5, precision=precision))[1]
    scripts, method = [script(seed, 80) for seed in range(3)], load_method(bundle, 3)
    rng, answers = np.random.default_rng(0), [[], [], []]
    for step in range(80):
        for agents in filter(len, np.split(rng.permutation(3), [rng.integers(3)])):
            rows = serve(method, [scripts[agent][step : step + 1] for agent in agents], agents)
            for agent, row in zip(agents, rows[:, 0], strict=True):
                answers[agent].append(row)
    np.testing.assert_allclose(answers, serve(load_method(bundle, 3), scripts, range(3)), atol=1e-5)


def test_forced_and_unchanged_steps_run_no_network(monkeypatch):
    method = load_method(make(Settings(**SMALL))[1], 1)
    slot, state, on_ball = np.array([0]), np.full((1, 18), 0.5, np.float32), np.array([[1, 1, 1, 0]], bool)
    method.begin(slot)
    first = method.act(slot, Percepts(state, on_ball, np.array([-1]), np.zeros((1, 0), int)))
    method.settle()
    monkeypatch.delattr(Graph, "run")
    repeated = method.act(slot, Percepts(state * 1.1, on_ball, first.action, np.zeros((1, 0), int)))
    forced = method.act(slot, Percepts(-state, ~on_ball, first.action, np.zeros((1, 0), int)))
    assert [first.decided[0], repeated.decided[0], forced.decided[0]] == [True, False, False]
    assert (repeated.probabilities == first.probabilities).all()
    assert forced.probabilities.tolist() == [[0, 0, 0, 1]]


def test_a_legal_action_wins_even_when_the_networks_rule_it_out():
    networks, _ = make(Settings(**SMALL), count=1)
    networks[0].act.bias.data[0] = 500
    method = load_method(export({"only": networks[0]}, SPEC, Gating()), 1)
    steps = [(True, np.zeros(18, np.float32), np.array([False, True, True, False]), -1)]
    assert serve(method, [steps], [0])[0, 0, :4].tolist() == [0, 0.5, 0.5, 0]


@pytest.mark.skipif(not Path("/proc/self/statm").exists(), reason="reads Linux's count of resident pages")
def test_untouched_slots_cost_no_memory():
    def resident_mb():
        return int(Path("/proc/self/statm").read_text().split()[1]) / 256

    bundle = make(Settings(width=64, layers=2))[1]  # Narrow, so that the weights do not count.
    before = resident_mb()
    method = load_method(bundle, 20_000)  # 1 GB, if every slot were used
    serve(method, [script(0, 5), script(1, 5)], [0, 1])
    assert resident_mb() - before < 100
