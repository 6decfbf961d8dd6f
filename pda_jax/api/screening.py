"""What would ruin a fit in silence: wild rows, huge offsets, and columns that unit rows erase."""

from typing import Self

import numpy as np

from pda_jax.data.arrays import spaced
from pda_jax.methods.models import part

WILD = 8.0  # Times as far out as the furthest ordinary rows.


def _upper(values: np.ndarray) -> np.ndarray:
    """Returns about the 98th percentile along the first axis, and never the one largest."""
    return np.sort(values, axis=0)[max(len(values) * 49 // 50 - 1, 0)]


@part
class Usual:
    """Where ordinary rows lie. A sentinel such as -999, or a row in the wrong unit, is far out."""

    centre: np.ndarray
    gain: np.ndarray
    limit: float

    def distances(self, x: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            parts = ((x[i : i + 64] - self.centre) * self.gain for i in range(0, len(x), 64))
            return np.concatenate([np.sqrt(np.einsum("ij,ij->i", z, z)) for z in parts])

    def is_wild(self, x: np.ndarray) -> np.ndarray:
        return self.distances(x) > self.limit

    @classmethod
    def of_source(cls, x: np.ndarray, labels: np.ndarray) -> tuple[Self, np.ndarray, np.ndarray]:
        """Also returns the rows, with a classmate in each wild one's place, and marks those."""
        ordered = np.sort(spaced(x, 256).T.copy())
        margin = (ordered.shape[1] > 9) + ordered.shape[1] // 50
        low, high = ordered[:, margin], ordered[:, -1 - margin]
        quarter, span = ordered.shape[1] // 4, high - low
        # A column that is nearly always zero may show only its small values here.
        is_sparse = 10 * (ordered[:, -1 - quarter] - ordered[:, quarter]) < span
        span = np.where(is_sparse, np.maximum(span, span.mean()), span)
        gain = np.divide(1, span, out=np.zeros_like(span), where=span > 1e-37)
        distances = cls(centre := low / 2 + high / 2, gain, np.inf).distances(x)
        wild = distances > WILD * _upper(distances)
        for label in np.unique(labels[wild]):
            members = labels == label
            if np.mean(wild[members]) >= 0.5:  # The class itself lies far out.
                wild[members] = False
            else:
                x = _replaced(x, wild & members, ~wild & members, distances)
        furthest = max(WILD * _upper(distances), 2 * distances[~wild].max())
        return cls(centre, gain, float(furthest) if len(x) > 9 else np.inf), x, wild

    def of_target(self, x: np.ndarray) -> tuple[Self, np.ndarray, np.ndarray]:
        """The same for a target, which as a whole may lie anywhere."""
        distances = self.distances(x)
        limit = max(self.limit, WILD * float(np.quantile(distances, 0.75, method="lower")))
        wild = distances > limit
        return type(self)(self.centre, self.gain, limit), _replaced(x, wild, ~wild, distances), wild


def _replaced(
    x: np.ndarray, wild: np.ndarray, usable: np.ndarray, distances: np.ndarray
) -> np.ndarray:
    if not wild.any():
        return x
    rows, x = np.flatnonzero(usable)[np.argsort(distances[usable])], x.copy()
    x[wild] = x[rows[((np.arange(wild.sum()) + 0.5) * len(rows) / wild.sum()).astype(int)]]
    return x


def require_directions(x: np.ndarray, labels: np.ndarray) -> None:
    """Refuses a source of very few columns whose classes differ mostly in the rows' lengths."""
    if x.shape[1] > 3 or len(x) < 10:
        return
    x, labels = spaced(x, 1000).astype(float), spaced(labels, 1000)

    def accuracy(z: np.ndarray) -> float:
        distances = np.square(z[:, None] - z).sum(axis=2) + np.diag(np.full(len(z), np.inf))
        nearest = distances <= distances.min(axis=1, keepdims=True) + 1e-12
        return np.mean((labels[:, None] == labels).mean(axis=1, where=nearest))

    directions = x / np.linalg.norm(x, axis=1, keepdims=True).clip(1e-300)
    if accuracy(directions) < accuracy(x / x.std(axis=0).clip(1e-300)) - 0.2:
        raise ValueError(
            f"With {x.shape[1]} feature{'s' * (x.shape[1] > 1)}, scaling rows to length one erases"
            " what tells these classes apart: use method='auto'."
        )
