"""Judging a labelling without target labels, by its modularity on the target's own graph.

A good labelling keeps neighbours together, and does not do so by giving every row one label.
"""

import numpy as np
from jaxtyping import Float, Int

from pda_jax.methods.models import pad_rows
from pda_jax.ops._linalg import padding
from pda_jax.ops.preprocessing import standardize
from pda_jax.ops.search import search


def target_neighbors(x_target: np.ndarray, count: int = 10) -> Int[np.ndarray, "m k"]:
    """Returns each standardized row's nearest other rows, and fewer of them in a tiny target."""
    rows, x = len(x_target), pad_rows(standardize(x_target))
    found = search(x, min(count, max(rows // 4, 1), rows - 1) + 1, real=padding.real(rows, len(x)))
    return np.asarray(found.index)[:rows, int(rows > 1) :]


def criterion(
    labels: Int[np.ndarray, "*grid m"], neighbors: Int[np.ndarray, "m k"]
) -> Float[np.ndarray, "*grid"]:
    """Returns the labels' modularity plus a tenth of their entropy. Higher is better.

    Modularity is the share of edges that join equal labels, minus what chance would give.
    Alone it is content to merge classes when there are many, which the entropy resists.

    >>> round(float(criterion(np.array([0, 0, 1, 1]), np.array([[1], [0], [3], [2]]))), 3)
    0.569
    """

    def judge(labels: np.ndarray) -> float:
        shares = np.bincount(labels) / len(labels)
        shares = shares[shares > 0]
        modularity = np.mean(labels[neighbors] == labels[:, None]) - shares @ shares
        return modularity - shares @ np.log(shares) / 10

    return np.apply_along_axis(judge, -1, labels)
