from dataclasses import replace

import numpy as np
import pytest
import torch

from aateam_client.play import play
from aateam_core.errors import AateamError
from aateam_core.half_field import SPEC, UNSEEN
from aateam_core.simulator import RUNNING
from aateam_core.spec import NO_ACTION
from aateam_server.bundle import read_bundle, write_bundle
from aateam_server.methods import load_method
from aateam_sim.half_field.simulator import HalfField
from aateam_training.adaptive import pipeline
from aateam_training.adaptive.bundling import from_bundle, parity_error, to_bundle
from aateam_training.adaptive.config import AdaptiveConfig
from aateam_training.adaptive.episodes import pad
from aateam_training.adaptive.learner import Observer
from aateam_training.adaptive.new_type import add_type
from aateam_training.config import load_config
from aateam_training.random_agent import RandomAgent
from aateam_training.run import Run


@pytest.fixture(scope="module")
def config():
    return load_config("smoke-adaptive")[1]


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    return tmp_path_factory.mktemp("work")


@pytest.fixture(scope="module")
def bundle(config, work):
    return pipeline.train(config, Run(work))


def played(bundle, teammate, episodes, lanes=20, seed=5):
    return list(play(HalfField([teammate] * lanes, seed), load_method(bundle, lanes), episodes))


def test_the_graph_equals_the_networks_on_long_episodes_with_unseen_players(config):
    untrained = pipeline.untrained(config)
    network, _ = from_bundle(untrained)
    torch.manual_seed(0)
    for parameter in (network.experts, network.heads.weight, network.trunk.score.weight):
        torch.nn.init.normal_(parameter, std=0.3)
    agent = RandomAgent(SPEC, np.random.default_rng(0))
    episodes = list(play(HalfField(["ball-hog"] * 4, 0, partial_view=True), agent, 8))
    assert max(map(len, episodes)) > 60
    episodes[0].state[[0, 1, 7, 8], 12:16] = UNSEEN
    assert parity_error(network, to_bundle(network, untrained.manifest), episodes) < 1e-4


def test_an_export_that_is_off_is_refused(bundle):
    network, _ = from_bundle(bundle)
    network.generalist.bias.data[3] += 1
    with pytest.raises(AateamError, match="away from the networks"):
        parity_error(network, bundle, played(bundle, "ball-hog", 1))


def test_reinforcement_sees_step_by_step_what_fitting_sees_in_whole_episodes(bundle):
    network, _ = from_bundle(bundle)
    simulator = HalfField(["wing-runner"], 1, partial_view=True)
    observer = Observer(torch.zeros(1, 0), np.array([True]), network.trunk)
    episodes = list(play(HalfField(["wing-runner"], 1, partial_view=True), load_method(bundle, 1), 2))
    seen, action = simulator.start(), np.array([NO_ACTION])
    with torch.no_grad():
        for episode in episodes:
            inputs = pad([episode], SPEC).inputs
            for step, expected in enumerate(torch.cat([inputs, network.trunk(inputs)], dim=2)[0]):
                row = observer.observe(seen, torch.tensor(seen.legal), action, np.flatnonzero([step == 0]))[0]
                without_facts = torch.cat([row[: inputs.shape[2]], row[inputs.shape[2] + 2 :]])
                torch.testing.assert_close(without_facts, expected, atol=1e-3, rtol=0)
                seen = simulator.step(action := episode.action[step : step + 1])
            assert seen.outcome[0] != RUNNING


def test_the_belief_finds_the_teammate_and_lasts_across_episodes(bundle):
    for teammate in ("ball-hog", "wing-runner"):
        true = bundle.manifest.experts.index(teammate)
        episodes = played(bundle, teammate, 100)
        assert np.mean([episode.belief[-1].argmax() == true for episode in episodes]) > 0.7
        assert np.mean([episode.belief[0, true] for episode in episodes[-20:]]) > 0.6


def test_a_finished_run_resumes_to_the_same_bundle_without_playing(bundle, config, work, monkeypatch):
    monkeypatch.delattr(pipeline, "Lanes")
    assert pipeline.train(config, Run(work)).checksum == bundle.checksum


def test_a_new_type_is_recognised_and_leaves_the_others_as_they_were(tmp_path):
    bundle = read_bundle("embedded")
    learnt = add_type(bundle, "playmaker", played(bundle, "deep-playmaker", 100))
    write_bundle(learnt.bundle, tmp_path / "grown")
    grown = read_bundle(tmp_path / "grown")
    assert grown.manifest.experts == (*bundle.manifest.experts, "playmaker")
    old, new = (from_bundle(each)[0].state_dict() for each in (bundle, grown))
    assert all(torch.equal(values, new[name][: len(values)]) for name, values in old.items())

    def share_named_new(teammate):
        return np.mean([episode.belief[-1, -1] > 0.5 for episode in played(grown, teammate, 100, seed=6)])

    assert share_named_new("deep-playmaker") > 0.9
    assert share_named_new(learnt.nearest.replace("varied", "varied-1")) < 0.1
    assert share_named_new("ball-hog") < 0.1


def test_a_type_is_refused_with_the_cause(bundle, config):
    episodes = played(bundle, "zigzagger", 20)
    with pytest.raises(AateamError, match="name other than"):
        add_type(bundle, "ball-hog", episodes)
    with pytest.raises(AateamError, match="has 19 episodes"):
        add_type(bundle, "new", episodes[1:])
    with pytest.raises(AateamError, match="2 teammates"):
        add_type(bundle, "new", [*episodes, replace(episodes[0], teammate="other")])
    with pytest.raises(AateamError, match="cannot take a new type"):
        add_type(pipeline.untrained(config), "new", episodes)


def test_a_configuration_must_show_the_trunk_every_type(config):
    values = config.model_dump() | {"teammates": ["ball-hog", "long-shooter"]}
    with pytest.raises(AateamError, match="needs a lane beside long-shooter"):
        AdaptiveConfig.parse(values, "test")
