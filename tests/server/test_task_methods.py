from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from aateam_client import connect
from aateam_client.play import play
from aateam_core.best_response import response_chances, valuations
from aateam_core.errors import AateamError
from aateam_core.policy import Percepts
from aateam_server.bundle import read_bundle, write_bundle
from aateam_server.local import local_server
from aateam_server.methods import load_method
from aateam_server.methods.task_method import GAME_FILE, game_file
from aateam_sim.ecommerce import ecommerce
from aateam_sim.matrix_games import random_game
from aateam_sim.pursuit import pursuit
from aateam_sim.task_game import TaskGame
from aateam_training.tasks.bundles import make_bundle

A_LCD, B_LCD, A_MB, B_MB = range(4)
SLOT = np.zeros(1, np.int64)


def ask(method, ours=-1, theirs=-1, legal=(True,) * 4):
    return method.act(
        SLOT,
        Percepts(np.zeros((1, 1), np.float32), np.array([legal]), np.array([ours]), np.array([[theirs]])),
    )


def begun(method):
    agent = load_method(make_bundle(method, ecommerce()), 1)
    agent.begin(SLOT)
    return agent


def test_the_papers_worked_example():
    game, forecaster = ecommerce(), begun("forecaster")
    assert ask(forecaster).probabilities.tolist() == [[0.25] * 4]
    expert_loss = 1 - response_chances(game, SLOT, np.full((1, 1, 2), -1))[0, :, A_LCD]
    our_loss = 1 - forecaster.forecast(SLOT)[0, :, A_LCD].sum()
    assert expert_loss.tolist() == [1, 0.5]
    assert our_loss == 0.75
    assert our_loss - expert_loss.min() == 0.25

    history = np.array([[[B_LCD, A_LCD]]])
    assert valuations(game, 0, SLOT, history)[0].tolist() == [[-22, -24, 4, -1], [-22, -24, 6, 1]]
    assert valuations(game, 1, SLOT, history)[0].tolist() == [[-24, -19, 4, 6], [-24, -19, 2, 4]]
    second = ask(forecaster, B_LCD, A_LCD)
    assert second.action.tolist() == [A_MB]
    assert forecaster.predictions(SLOT).tolist() == [[B_MB]]
    weights = np.exp(-np.sqrt(8 * np.log(2)) * expert_loss)
    np.testing.assert_allclose(second.belief[0], weights / weights.sum(), rtol=1e-6)

    expert_loss += 1 - response_chances(game, SLOT, history)[0, :, B_MB]
    our_loss += 1 - forecaster.forecast(SLOT)[0, :, B_MB].sum()
    assert our_loss - expert_loss.min() == pytest.approx(0.25)


@pytest.mark.parametrize(("method", "last_payoffs"), [("forecaster", {-21, -24}), ("pomdp", {6})])
def test_only_the_forecaster_locks_into_miscoordination_though_both_predict_perfectly(method, last_payoffs):
    game, agent = ecommerce(), begun(method)
    ask(agent)
    ours, theirs, payoffs = B_LCD, A_LCD, []
    for _ in range(50):
        answer = ask(agent, ours, theirs).action[0]
        ours, theirs = answer, game.payoffs[1, 0, ours].argmax()
        assert agent.predictions(SLOT) == theirs
        payoffs.append(game.payoffs[1, 0, ours, theirs])
    assert set(payoffs[2:]) == last_payoffs


@pytest.mark.parametrize("method", ["forecaster", "pomdp"])
def test_unseen_or_impossible_rounds_leave_the_belief_alone_and_illegal_actions_are_never_chosen(method):
    agent = begun(method)
    ask(agent)
    assert ask(agent, A_LCD, -1).belief.tolist() == [[0.5, 0.5]]
    for legal in np.eye(4, dtype=bool):
        decision = ask(agent, A_LCD, B_LCD, legal)
        assert decision.probabilities.tolist() == [legal.tolist()]
        np.testing.assert_allclose(decision.belief, 0.5)


@pytest.mark.parametrize("method", ["forecaster", "pomdp"])
def test_answers_do_not_depend_on_the_batch(method):
    rng = np.random.default_rng(0)
    bundle = make_bundle(method, random_game(3, 3, 2, rng, memory=2))
    together, alone, slots = load_method(bundle, 6), load_method(bundle, 6), np.arange(6)
    for _ in range(30):
        fresh = np.flatnonzero(rng.random(6) < 0.15)
        together.begin(fresh)
        alone.begin(fresh)
        joint = rng.integers(-1, 2, (6, 3))
        percepts = Percepts(np.zeros((6, 1), np.float32), np.ones((6, 2), bool), joint[:, 0], joint[:, 1:])
        batch = together.act(slots, percepts)
        for slot in slots[:, None]:
            single = alone.act(slot, percepts.take(slot))
            assert single.action == batch.action[slot]
            np.testing.assert_array_equal(single.belief, batch.belief[slot])


@pytest.mark.parametrize("method", ["forecaster", "pomdp"])
def test_an_empty_batch_is_answered(method):
    none = np.zeros(0, np.int64)
    percepts = Percepts(np.zeros((0, 1), np.float32), np.zeros((0, 4), bool), none, none[:, None])
    assert begun(method).act(none, percepts).probabilities.shape == (0, 4)


def test_pursuit_agent_follows_a_change_of_task():
    game, agent = pursuit(), load_method(read_bundle("pursuit"), 1)
    for task, name in enumerate(game.tasks):
        *_, last = play(TaskGame(game, [name], task), agent, 6)
        assert last.belief[-1, task] > 0.9


@pytest.mark.parametrize(("name", "game"), [("ecommerce", ecommerce), ("pursuit", pursuit)])
def test_shipped_bundles_hold_the_simulators_games(name, game):
    assert read_bundle(name).file(GAME_FILE) == game_file(game())


def test_a_bundle_whose_arrays_do_not_fit_is_refused():
    bundle = read_bundle("ecommerce")
    for change in {"experts": ("one",)}, {"settings": bundle.manifest.settings | {"memory": 2}}:
        with pytest.raises(AateamError, match="does not fit the manifest"):
            load_method(replace(bundle, manifest=bundle.manifest.model_copy(update=change)), 1)


def test_served_agents_play_as_local_ones_do(tmp_path):
    write_bundle(make_bundle("forecaster", ecommerce()), tmp_path / "forecaster")
    cases = [("ecommerce", "ecommerce", ecommerce()), ("pursuit", "pursuit", pursuit())]
    cases.append(("forecaster", tmp_path / "forecaster", ecommerce()))
    with local_server(*(folder for _, folder, _ in cases)) as address:
        for name, folder, game in cases:
            local = list(
                play(TaskGame(game, game.tasks, 0), load_method(read_bundle(folder), 4), 4 * len(game.tasks))
            )
            with closing(connect(address, name, agents=4, deadline_ms=None)) as connection:
                served = list(play(TaskGame(game, game.tasks, 0), connection, len(local)))
            for ours, theirs in zip(local, served, strict=True):
                np.testing.assert_array_equal(ours.action, theirs.action)
                np.testing.assert_allclose(ours.belief, theirs.belief, atol=1e-6)
            assert game.tasks[served[-1].belief[-1].argmax()] == served[-1].teammate
