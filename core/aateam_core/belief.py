"""Carries a belief from one list of experts to another."""

from collections.abc import Sequence

import numpy as np

from aateam_core.arrays import Floats


def remap(belief: Floats, experts: Sequence[str], onto: Sequence[str]) -> Floats:
    """Match experts by name in [rows, experts]. A new one gets an even share; the rest keep their odds."""
    if experts == onto:
        return belief
    kept = [column for column, name in enumerate(onto) if name in experts]
    odds = belief[:, [experts.index(onto[column]) for column in kept]]
    result = np.full((len(belief), len(onto)), 1 / len(onto), np.float32)
    if set(experts) != set(onto):
        odds = odds + np.float32(1e-30)  # All the belief may have been on an expert that is gone.
        odds = odds / odds.sum(axis=1, keepdims=True) * np.float32(len(kept) / len(onto))
    result[:, kept] = odds
    return result
