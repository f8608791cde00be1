"""A linear map that makes correlated features easy to learn from."""

import numpy as np

from aateam_core.arrays import Floats


def whitening(states: Floats) -> tuple[Floats, Floats]:
    """Return `centre` and `matrix` such that `(states - centre) @ matrix` is close to uncorrelated.

    This brings out small differences of large features, such as the ball's offset from its holder.
    """
    centre, spread = states.mean(axis=0, dtype=np.float64), states.std(axis=0, dtype=np.float64)
    spread[spread < 1e-6] = 1
    scaled = (states - centre) / spread
    variances, axes = np.linalg.eigh(scaled.T @ scaled / len(states))
    # No direction grows more than tenfold, however still it was.
    matrix = (axes / np.sqrt(variances + 0.01)) @ axes.T / spread[:, None]
    return centre.astype(np.float32), matrix.astype(np.float32)
