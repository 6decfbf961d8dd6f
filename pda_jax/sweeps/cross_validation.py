"""The DCDF paper's way to choose hyperparameters: cross-validation on the source alone."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pda_jax.api import intake
from pda_jax.data import as_features, as_labels
from pda_jax.methods import defaults
from pda_jax.sweeps.engine import sweep

DECADES = (0.01, 0.1, 1.0, 10.0)


def _are_sizes(*values: Any) -> bool:
    return all(isinstance(value, int | float) and value >= 0 for value in values)


def cross_validate(
    x_source: Any,
    y_source: Any,
    method: Any = "dcdf",
    grid: Mapping[str, Any] | None = None,
    folds: int = 5,
    **settings: Any,
) -> dict[str, Any]:
    """Returns the grid point that best labels held-out source rows, which play the target.

    They have no shift, so ties are common; the point nearest the defaults wins them.
    The default grid is `alpha_p` and `alpha_c` over the decades from 0.01 to 10.
    """
    x_source, y_source, *_ = intake.resolved(x_source, y_source, None)
    x = as_features(x_source, "x_source", precise=True)
    y = as_labels(y_source, "y_source", len(x))
    if not 2 <= folds <= len(x):
        raise ValueError(f"folds must be from 2 to the source's {len(x)} rows, not {folds}.")
    grid = grid or {"alpha_p": DECADES, "alpha_c": DECADES}
    # Deal the rows out class by class. Equal folds share one compilation, so a few sit out.
    order, size = np.lexsort((x.sum(axis=1), y)), len(x) // folds
    correct = np.zeros([len(values) for values in grid.values()])
    for fold in range(folds):
        held = order[fold::folds][:size]
        swept = sweep(
            np.delete(x, held, 0), np.delete(y, held), x[held], method, grid=grid, **settings
        )
        correct += (swept.labels == y[held]).sum(axis=-1)

    def departure(point: dict[str, Any]) -> float:
        pairs: list = [(value, defaults(method).get(name)) for name, value in point.items()]
        return sum(
            abs(np.log((a + 1e-9) / (b + 1e-9))) if _are_sizes(a, b) else a != b for a, b in pairs
        )

    tied = np.argwhere(correct == correct.max())
    points = [{n: swept.grid[n][i] for n, i in zip(grid, index, strict=True)} for index in tied]
    return min(points, key=departure)
