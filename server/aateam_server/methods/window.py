"""Attention over the latest outputs, at a cost that does not grow with the window.

Equation 6's query cancels in the softmax, so each output has one fixed score, and any run of outputs can
be summed up by its weighted mean and the log of its total weight. The window is kept as two such runs:
the block that is filling, and a suffix of the block before. Nothing is ever subtracted, so nothing drifts.
"""

import math
import mmap

import numpy as np

from aateam_core.arrays import Floats, Ints

NO_WEIGHT = np.float32(-1e30)
"""The log weight of an empty run. Finite, so that two of them can be subtracted."""
_TURN_BYTES = 125_000
"""Agents that began together fill their blocks together. Larger scratch arrays would each need new pages."""


def untouched_zeros(*shape: int) -> Floats:
    """Return zeros that take memory a small page at a time, as they are written.

    numpy would ask for huge pages, and agents that begin together would stall while those are cleared.
    """
    pages = mmap.mmap(-1, 4 * math.prod(shape) + 4, mmap.MAP_PRIVATE)
    return np.frombuffer(pages, np.float32)[:-1].reshape(shape)


class Window:
    """The last `length` outputs of each slot, for `heads` networks side by side."""

    def __init__(self, slots: int, length: int, heads: int, width: int) -> None:
        self._length = length
        self._turn_rows = max(_TURN_BYTES // (4 * length * heads * max(width, length)), 1)
        self._onwards = np.triu(np.ones((length, length), np.float32))
        self._count = np.zeros(slots, np.int64)
        self._scores = np.zeros((slots, length, heads), np.float32)
        # Up to the write position: this block's outputs. After it: the last block's suffixes.
        # Slots lie side by side in memory, so that a crowd's first steps share their new pages.
        self._ring = untouched_zeros(length, slots, heads, width).swapaxes(0, 1)
        self._ring_log = np.zeros((slots, length, heads), np.float32)
        self._block = np.zeros((slots, heads, width), np.float32)
        self._block_log = np.full((slots, heads), NO_WEIGHT)
        self._earlier = np.zeros((slots, heads, width), np.float32)
        self._earlier_log = np.full((slots, heads), NO_WEIGHT)

    def reset(self, slots: Ints) -> None:
        self._count[slots] = 0
        self._block[slots] = self._earlier[slots] = 0
        self._block_log[slots] = self._earlier_log[slots] = NO_WEIGHT

    def earlier(self, slots: Ints) -> tuple[Floats, Floats]:
        """Return the mean [rows, heads, width] and log weight [rows, heads] of what the next output joins.

        The next context (equation 2) is then `mean + sigmoid(score - log_weight) * (output - mean)`.
        """
        return self._earlier.take(slots, axis=0), self._earlier_log.take(slots, axis=0)

    def push(self, slots: Ints, output: Floats, score: Floats) -> None:
        """Add one output [rows, heads, width] with its score [rows, heads] to each slot."""
        count = self._count[slots]
        at = count % self._length
        self._count[slots] = count + 1
        self._ring[slots, at] = output
        self._scores[slots, at] = score
        mean, log = _join(self._block.take(slots, axis=0), self._block_log.take(slots, axis=0), output, score)
        full = (at == self._length - 1).nonzero()[0]
        if len(full):
            for first in range(0, len(full), self._turn_rows):
                self._turn_into_suffixes(slots[full[first : first + self._turn_rows]])
            mean[full], log[full] = 0, NO_WEIGHT
        self._block[slots], self._block_log[slots] = mean, log
        # The next output overwrites position at + 1, so the suffix that it still sees starts one further.
        suffix = (at + 2) % self._length
        old = ((count >= self._length - 1) & (suffix > 0)).nonzero()[0]
        if len(old):
            where = slots[old], suffix[old]
            mean[old], log[old] = _join(mean[old], log[old], self._ring[where], self._ring_log[where])
        self._earlier[slots], self._earlier_log[slots] = mean, log

    def weights(self, slots: Ints) -> Floats:
        """Return equation 7's weights, [rows, length, heads], the latest output first. Zero if unused."""
        age = self._count[slots, None] - 1 - np.arange(self._length)
        used = (age >= 0)[..., None]
        scores = np.where(used, self._scores[slots[:, None], age % self._length], NO_WEIGHT)
        weights: Floats = np.exp(scores - scores.max(axis=1, keepdims=True)) * used
        weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1)
        return weights

    def _turn_into_suffixes(self, slots: Ints) -> None:
        # [rows, heads, length]. Without the copy, the product below gets strides that BLAS cannot take.
        scores = self._scores[slots].transpose(0, 2, 1).copy()
        logs = np.logaddexp.accumulate(scores[..., ::-1], axis=-1)[..., ::-1]
        shares = np.exp((scores[..., None, :] - logs[..., None]).clip(-60, 0)) * self._onwards
        self._ring[slots] = (shares @ self._ring[slots].transpose(0, 2, 1, 3)).transpose(0, 2, 1, 3)
        self._ring_log[slots] = logs.transpose(0, 2, 1)


def _join(mean: Floats, log: Floats, other: Floats, other_log: Floats) -> tuple[Floats, Floats]:
    total = np.logaddexp(log, other_log)
    return mean + np.exp(other_log - total)[..., None] * (other - mean), total
