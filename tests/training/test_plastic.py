from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

import aateam_client
from aateam_client.play import play
from aateam_core import half_field
from aateam_core.errors import AateamError
from aateam_core.half_field import BALL, MATE
from aateam_core.policy import Percepts
from aateam_server.bundle import Bundle, write_bundle
from aateam_server.engine import Graph, Runtime
from aateam_server.local import local_server
from aateam_server.methods import load_method, plastic
from aateam_sim.half_field.simulator import HalfField
from aateam_training.config import load_config
from aateam_training.plastic.export import export_teachers
from aateam_training.plastic.trainer import cut, possession_rule
from aateam_training.run import Run, network_file, teacher_file
from aateam_training.teachers import Teacher

SPEC = replace(half_field.SPEC, actions=half_field.PAPER_ACTIONS)
TYPES = "ball-hog", "wing-runner"
BASE = f"""
teammates = {list(TYPES)}
actions = {list(SPEC.actions)}
teachers = {{ width = 8, own = {{ episodes = 64, lanes = 32, update_episodes = 32 }} }}
recording = {{ episodes = 400, lanes = 100 }}
samples = {{ successes_only = false }}
network = {{ width = 4, layers = 1 }}
fitting = {{ updates = 3 }}
"""


def train(folder, name, text):
    (path := folder / f"{name}.toml").write_text(f'base = "{folder / "base.toml"}"\n{text}')
    trainer, config = load_config(path)
    return trainer.train(config, Run(folder / f"{name}.work"))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    (folder / "base.toml").write_text(BASE)
    return folder


@pytest.fixture(scope="module")
def bundle(folder):
    return train(folder, "plastic", 'method = "plastic"')


def literal_transitions(episode):
    """From the latest kick chance to another player's, or to the last step."""
    start = None
    for state, legal in zip(episode.state, episode.legal, strict=True):
        metres = state.reshape(-1)[[3, 4, 12, 13, 14, 15, 16, 17]].reshape(4, 2) * [31.5, 37.4]
        if legal[0]:
            start = state
        elif start is not None and np.linalg.norm(metres[1:] - metres[0], axis=1).min() <= 1.085:
            yield start, state
            start = None
    if start is not None:
        yield start, episode.state[-1]


def test_the_belief_is_the_papers_update_over_an_agents_whole_life(bundle):
    method, arrays = load_method(bundle, 1), bundle.arrays(plastic.TRANSITIONS)
    eta, width = (bundle.manifest.settings[key] for key in ("eta", "width"))
    episodes = list(play(HalfField(TYPES[1:], 5), method, 12))
    belief, seen = np.full(2, 0.5), []
    for episode in episodes:
        np.testing.assert_allclose(episode.belief[0], belief, atol=1e-4)
        for start, end in literal_transitions(episode):
            seen.append((start, end))
            for expert in range(2):
                stored = arrays[str(expert)]
                nearest = np.square(stored[:, 0] - start).sum(axis=1).argmin()
                gap = stored[nearest, 1] - end
                belief[expert] *= 1 - eta * (1 - np.exp(-(gap @ gap) / (2 * width**2)))
            belief /= belief.sum()
    assert abs(belief[0] - 0.5) > 0.01
    np.testing.assert_array_equal(cut(episodes, SPEC, possession_rule(SPEC), 1000).transitions, seen)


def test_it_follows_the_likeliest_types_teacher_and_learns_which_that_is(folder, bundle):
    teachers = [
        Teacher.load(SPEC, (folder / "base.work" / teacher_file(name)).read_bytes()) for name in TYPES
    ]
    method = load_method(bundle, 200)
    for episode in list(play(HalfField(TYPES * 100, 1), method, 1000))[::20]:
        steps = np.arange(len(episode))
        percepts = Percepts(
            episode.state, episode.legal, np.r_[-1, episode.action[:-1]], steps[:, None][:, :0]
        )
        actions = np.array([teacher.act(steps, percepts).action for teacher in teachers])
        assert np.mean(episode.action == actions[episode.belief.argmax(axis=1), steps]) > 0.95  # near ties
    right = np.sum(method.conclude(np.arange(200)).argmax(axis=1) == np.arange(200) % 2)
    assert binomtest(right, 200, alternative="greater").pvalue < 0.001


def test_a_server_answers_as_the_method_does(bundle, tmp_path):
    write_bundle(bundle, tmp_path / "plastic")
    with (
        local_server(tmp_path / "plastic") as address,
        aateam_client.connect(address, agents=2, deadline_ms=None) as connection,
    ):
        served = list(play(HalfField(TYPES, 2), connection, 8))
    for ours, theirs in zip(play(HalfField(TYPES, 2), load_method(bundle, 2), 8), served, strict=True):
        np.testing.assert_array_equal(ours.action, theirs.action)
        np.testing.assert_allclose(ours.belief, theirs.belief, atol=1e-6)


@given(st.integers(0, 2**32 - 1), st.booleans())
def test_exported_teachers_give_their_own_values(seed, tiled):
    rng = np.random.default_rng(seed)
    shapes = {"centre": (18,), "whitening": (18, 18)}
    for layer, shape in zip("024", [(5, 22), (5, 5), (4, 5)], strict=True):
        shapes |= {f"policy.{layer}.weight": shape, f"policy.{layer}.bias": shape[:1]}
    shapes = {"tiles": (18, 4, 8, 4)} if tiled else shapes
    drawn = [{name: rng.standard_normal(shape, np.float32) for name, shape in shapes.items()} for _ in "ab"]
    teachers = [Teacher(SPEC, arrays | {"resolution": np.array(0.125)}) for arrays in drawn]
    state, last_action = rng.integers(-200, 100, (6, 18)).astype(np.float32) / 101, rng.integers(-1, 4, 6)
    graph = Graph(Bundle("teachers", None, {"graph": export_teachers(teachers)}), "graph", Runtime())
    expected = np.stack([teacher.values(state, last_action) for teacher in teachers], axis=1)
    np.testing.assert_allclose(
        graph.run({"state": state, "last_action": last_action})[0], expected, atol=1e-3
    )


@pytest.mark.parametrize(("position", "ends"), [(0.3, 1), (half_field.UNSEEN, 0)])
def test_an_unseen_ball_is_not_with_an_unseen_player(position, ends):
    follower, slots = plastic.Transitions(possession_rule(SPEC), 1, 18), np.arange(1)
    state = np.zeros((1, 18), np.float32)
    state[0, [BALL, BALL + 1, MATE, MATE + 1]] = position
    follower.step(slots, state, np.array([[True, True, True, False]]))
    assert len(follower.step(slots, state, np.array([[False, False, False, True]]))[0]) == ends


def test_without_a_ball_every_choice_starts_a_transition():
    follower, slots, legal = plastic.Transitions(None, 1, 1), np.arange(1), np.ones((1, 2), bool)
    found = [follower.step(slots, np.float32([[step]]), legal)[1].ravel().tolist() for step in range(3)]
    assert found == [[], [0, 1], [1, 2]]


def test_missing_transitions_are_named_as_damage(bundle):
    manifest = bundle.manifest.model_copy(update={"experts": (*TYPES, "third")})
    with pytest.raises(AateamError, match="damaged"):
        load_method(replace(bundle, manifest=manifest), 1)


def test_a_variant_fits_networks_to_its_bases_recordings(folder, bundle):
    variant = train(folder, "variant", 'method = "variant"\nchanges.network.attention = "none"')
    assert (variant.manifest.settings["attention"], variant.manifest.settings["width"]) == ("none", 4)
    assert (folder / "variant.work" / network_file(TYPES[0])).exists()
    assert not (folder / "variant.work" / "recordings").exists()
    with pytest.raises(AateamError, match=r"\[changes\].*network.atention"):
        train(folder, "typo", 'method = "variant"\nchanges.network.atention = "none"')
