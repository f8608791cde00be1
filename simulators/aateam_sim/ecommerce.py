"""Melo and Sardinha's e-commerce game: two agents each buy one part of a computer package."""

import numpy as np

from aateam_core.game import Game
from aateam_sim.matrix_games import matrix_game

Order = tuple[str, str]
"""A supplier and a part."""

PRICES = {("a", "lcd"): 10, ("b", "lcd"): 7, ("a", "motherboard"): 7, ("b", "motherboard"): 7}
SHIPPING = {"a": 2, "b": 5}
PACKAGE_PRICE = 25
SWAPPED_ROLES_COST = 2
TASKS = {"monitor": "lcd", "desktop": "motherboard"}
"""What the agent that we replace was built to make, and the part that it buys."""


def ecommerce(memory: int = 1) -> Game:
    payoffs = [
        [[_profit(part, ours, theirs) for theirs in PRICES] for ours in PRICES] for part in TASKS.values()
    ]
    actions = [f"{supplier}_{part}" for supplier, part in PRICES]
    return matrix_game(list(TASKS), actions, np.array(payoffs, np.float64), memory)


def _profit(our_part: str, ours: Order, theirs: Order) -> int:
    cost = PRICES[ours] + PRICES[theirs] + sum(SHIPPING[supplier] for supplier in {ours[0], theirs[0]})
    if ours[1] == theirs[1]:
        return -cost
    return PACKAGE_PRICE - cost - (0 if ours[1] == our_part else SWAPPED_ROLES_COST)
