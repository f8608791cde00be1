import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aateam_core.best_response import best_responses, valuations
from aateam_core.errors import AateamError
from aateam_core.simulator import RUNNING
from aateam_sim.ecommerce import ecommerce
from aateam_sim.matrix_games import PayoffFile, matrix_game, random_game
from aateam_sim.pursuit import MOVES, pursuit
from aateam_sim.task_game import TaskGame

ORIGIN = np.zeros(1, np.int64)
GOOD = {"actions": ["a", "b"], "tasks": {"one": [[1, 0], [0, 2.5]]}}


def test_ecommerce_payoffs_are_the_papers():
    assert ecommerce().spec.actions == ("a_lcd", "b_lcd", "a_motherboard", "b_motherboard")
    assert ecommerce().payoffs[:, 0].tolist() == [
        [[-22, -24, 6, 1], [-24, -19, 4, 6], [4, 2, -16, -21], [-1, 4, -21, -19]],
        [[-22, -24, 4, -1], [-24, -19, 2, 4], [6, 4, -16, -21], [1, 6, -21, -19]],
    ]


@given(agents=st.integers(2, 4), memory=st.integers(1, 4), seed=st.integers(0, 99), data=st.data())
def test_valuations_equal_the_literal_mean(agents, memory, seed, data):
    rng = np.random.default_rng(seed)
    game = random_game(2, agents, 3, rng, memory)
    agent, played = data.draw(st.integers(0, agents - 1)), data.draw(st.integers(1, memory))
    history = rng.integers(3, size=(1, memory, agents))
    history[:, played:] = -1
    payoffs = game.payoffs.reshape(2, *[3] * agents)
    literal = [
        [
            np.mean([payoffs[task, *row[:agent], action, *row[agent + 1 :]] for row in history[0, :played]])
            for action in range(3)
        ]
        for task in range(2)
    ]
    np.testing.assert_allclose(valuations(game, agent, ORIGIN, history)[0], literal)


def test_sums_that_differ_only_by_rounding_are_tied():
    game = matrix_game(["t"], ["a", "b"], np.array([[[0.1, 0.2], [0.3, 0.0]]]), memory=2)
    assert best_responses(game, 0, ORIGIN, np.array([[[0, 0], [0, 1]]])).tolist() == [[[0.5, 0.5]]]


def test_teammate_answers_our_last_action_and_forgets_it_between_episodes():
    simulator = TaskGame(ecommerce(), ["monitor", "desktop"], seed=0)
    assert simulator.start().teammate_actions.tolist() == [[-1], [-1]]
    seen = [simulator.step(np.array([1, 1])) for _ in range(100)]
    assert seen[1].teammate_actions.tolist() == [[3], [3]]
    assert seen[1].reward.tolist() == [6, 4]
    assert all((step.outcome == RUNNING).all() for step in seen[:-1])
    assert [simulator.spec.outcomes[outcome] for outcome in seen[-1].outcome] == [
        "coordinated",
        "miscoordinated",
    ]
    assert seen[-1].teammate_actions.tolist() == [[-1], [-1]]


def test_unknown_teammate_is_refused_with_the_tasks():
    with pytest.raises(AateamError, match=r"'agent2d'.*monitor, desktop"):
        TaskGame(ecommerce(), ["agent2d"], seed=0)


@pytest.mark.parametrize(
    ("state", "ours", "theirs", "lines"),
    [
        ((0, 2, 0, -1), "south", "stay", ["north-south"]),
        ((0, -1, 0, 1), "north", "south", ["north-south"]),  # Both are blocked by the prey.
        ((-1, 1, 1, 0), "south", "stay", ["east-west"]),
        ((1, 1, -1, -1), "stay", "stay", ["northeast-southwest"]),
        ((1, -1, -1, 2), "stay", "south", ["northwest-southeast"]),
        ((0, 2, 0, -2), "stay", "stay", []),
        ((0, 1, 0, 1), "stay", "stay", []),
    ],
)
def test_pursuit_captures_along_the_tasks_line_only(state, ours, theirs, lines):
    game, moves = pursuit(), list(MOVES)
    ends = game.ends[:, game.positions(np.array([state]))[0], moves.index(ours), moves.index(theirs)]
    assert list(itertools.compress(game.tasks, ends)) == lines


def test_pursuit_wraps_and_the_prey_avoids_the_predators():
    game = pursuit()
    after = game.successors[game.positions(np.array([[2, 0, 0, 1]]))[0], list(MOVES).index("east"), 0]
    # The prey stays, is blocked to the north, or goes south, east or west.
    assert game.states[after].tolist() == [
        [-2, 0, 0, 1],
        [-2, 0, 0, 1],
        [-2, 1, 0, 2],
        [2, 0, -1, 1],
        [-1, 0, 1, 1],
    ]
    assert set(game.successors[game.starts].flat) <= set(game.starts)


def test_payoff_file_may_have_three_agents():
    game = PayoffFile.parse(GOOD | {"tasks": {"t": np.arange(8).reshape(2, 2, 2).tolist()}}, "f").game()
    assert game.spec.visible_teammates == 2
    assert game.payoffs[0, 0, 1, game.responses(np.array([[1, 0]]))] == 6


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"tasks": {"t": [[1, 2], [3]]}}, r"tasks.t\[1\] has 1 entries"),
        ({"tasks": {"t": [1, 2]}}, r"tasks.t\[0\] is 1"),
        ({"tasks": {"t": []}}, "tasks.t has 0 entries"),
        ({"tasks": {"t": [[1, "2"], [3, 4]]}}, r"tasks.t\[0\]\[1\] is '2'"),
        ({"tasks": {"t": [[1, float("nan")], [3, 4]]}}, "tasks.t"),
        ({"tasks": {"t": [[1, 2], [3, 4]], "u": [[[1, 2]] * 2] * 2}}, r"tasks.u\[0\]\[0\]"),
        ({"tasks": {}}, "tasks"),
        ({"actions": ["a", "a"]}, "same name"),
        ({"actions": [str(number) for number in range(101)]}, "10,201 joint actions"),
        ({"memory": 0}, "memory"),
        ({"horizon": 2}, "horizon"),
    ],
)
def test_bad_payoff_file_is_refused_with_the_place(change, message):
    with pytest.raises(AateamError, match=message):
        PayoffFile.parse(GOOD | change, "game.toml")
