"""Judging a labelling without target labels: by `auto`'s probabilities, and by its modularity."""

import numpy as np
from jaxtyping import Float, Int

from pda_jax.api.task import Task
from pda_jax.host import machine, stages
from pda_jax.methods import auto
from pda_jax.methods.models import pad_rows
from pda_jax.ops._linalg import padding
from pda_jax.ops.preprocessing import standardize
from pda_jax.ops.search import search

MODULARITY = 0.1


def target_neighbors(x_target: np.ndarray, count: int = 10) -> Int[np.ndarray, "m k"]:
    """Returns each standardized row's nearest other rows, and fewer of them in a tiny target."""
    rows, x = len(x_target), pad_rows(standardize(x_target))
    found = search(x, min(count, max(rows // 4, 1), rows - 1) + 1, real=padding.real(rows, len(x)))
    return np.asarray(found.index)[:rows, int(rows > 1) :]


def modularity(labels: Int[np.ndarray, " m"], neighbors: Int[np.ndarray, "m k"]) -> float:
    """Returns the share of edges that join equal labels, minus what chance would give.

    >>> modularity(np.array([0, 0, 1, 1]), np.array([[1], [0], [3], [2]]))
    0.5
    """
    shares = np.bincount(labels) / len(labels)
    return float(np.mean(labels[neighbors] == labels[:, None]) - shares @ shares)


def criterion(
    labels: Int[np.ndarray, "*grid m"], chances: Float[np.ndarray, "m c"], neighbors: np.ndarray
) -> Float[np.ndarray, "*grid"]:
    """Returns the labels' mean probability, plus a little of their modularity. Higher is better."""

    def of(labels: np.ndarray) -> float:
        expected = chances[np.arange(len(labels)), labels].mean(dtype=float)
        return expected + MODULARITY * modularity(labels, neighbors)

    return np.apply_along_axis(of, -1, labels)


def judge(task: Task, labels: Int[np.ndarray, "*grid m"]) -> Float[np.ndarray, "*grid"]:
    settings = auto.fit.on_path("large" if task.is_large else "exact", auto.fit.defaults)
    with machine.quiet_blas(), stages.staged():
        chances = np.asarray(auto.fit(*task, **settings).scores)
        return criterion(labels, chances, target_neighbors(task.x_target))
