"""Two predators on a torus must enclose a prey along one of four lines, and only the teammate knows which.

In a round the predators move together. Unless they have caught it, the prey then takes a random move.
Nobody enters a cell of the other side, and a blocked move is a stay. Positions are seen from the prey.
"""

from functools import cache

import numpy as np

from aateam_core.arrays import Bools, Ints
from aateam_core.game import Doubles, Game
from aateam_core.spec import Spec

SIDE = 5
ROUNDS = 50
MOVES = {"stay": (0, 0), "north": (0, 1), "south": (0, -1), "east": (1, 0), "west": (-1, 0)}
LINES = {
    "north-south": (0, 1),
    "east-west": (1, 0),
    "northeast-southwest": (1, 1),
    "northwest-southeast": (-1, 1),
}
SPEC = Spec(("self_x", "self_y", "mate_x", "mate_y"), tuple(MOVES), ("captured", "out_of_time"), 1)

_TORUS = (SIDE,) * 4


@cache
def pursuit() -> Game:
    moves = np.array(list(MOVES.values()))
    offsets = np.indices(_TORUS).reshape(4, -1).T.reshape(-1, 2, 2) - SIDE // 2  # [positions, predators, xy]
    joint = np.stack(np.broadcast_arrays(moves[:, None], moves), axis=2)  # [ours, theirs, predators, xy]
    before = offsets[:, None, None]
    moved = _wrap(before + joint)
    moved = np.where(_clear(moved)[..., None], moved, before)

    opposite = ~moved.sum(axis=3).any(axis=3)
    ours = moved[..., 0, :]
    ends = np.stack([opposite & ((ours == line).all(3) | (-ours == line).all(3)) for line in LINES.values()])

    cornered = moved[:, :, :, None]
    fled = _wrap(cornered - moves[:, None])
    fled = np.where(np.expand_dims(_clear(fled).all(axis=-1), (-2, -1)), fled, cornered)
    cells = np.moveaxis(fled.reshape(*fled.shape[:4], 4) + SIDE // 2, -1, 0)
    successors = np.asarray(np.ravel_multi_index(tuple(cells), _TORUS))

    return Game(
        spec=SPEC,
        tasks=tuple(LINES),
        memory=1,
        rounds=ROUNDS,
        torus=_TORUS,
        payoffs=-_rounds_to_capture(ends, successors),
        rewards=np.full(ends.shape, -1.0),
        ends=ends,
        successors=successors,
        starts=np.flatnonzero(_clear(offsets).all(axis=1)),
    )


def _wrap(offsets: Ints) -> Ints:
    return (offsets + SIDE // 2) % SIDE - SIDE // 2


def _clear(offsets: Ints) -> Bools:
    """Whether each predator is off the prey's cell."""
    return np.asarray(offsets.any(axis=-1))


def _rounds_to_capture(ends: Bools, successors: Ints) -> Doubles:
    """Value iteration: the expected rounds after each joint move, if both predators then play their best."""
    rounds = np.zeros(ends.shape)
    for _ in range(ROUNDS):
        rounds = 1 + ~ends * rounds.min(axis=(2, 3))[:, successors].mean(axis=4)
    # Rounded, so that mirror-image moves tie on any machine.
    return rounds.round(6)
