"""What `sweep` returns."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import numpy as np


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Swept:
    """The labels at every point of a grid, and the point chosen without target labels.

    Attributes:
        grid: The values of each axis, in the order of the arrays' leading axes.
        classes: The source's classes.
        predicted: `(*grid lengths, m)` positions in `classes`.
        judge: Makes the `criterion` of those, when it is first needed.
        defaults: The method's own settings.
    """

    grid: dict[str, list[Any]]
    classes: np.ndarray
    predicted: np.ndarray
    judge: Callable[[np.ndarray], np.ndarray]
    defaults: dict[str, Any]

    @functools.cached_property
    def criterion(self) -> np.ndarray:
        """`(*grid lengths,)` the label-free `selection.criterion` that `best` maximises."""
        return self.judge(self.predicted)

    @property
    def labels(self) -> np.ndarray:
        """`(*grid lengths, m)`, in the source's own values."""
        return self.classes[self.predicted]

    @property
    def best_index(self) -> tuple[int, ...]:
        """The chosen point's position in the grid."""
        values = self.criterion
        return tuple(int(i) for i in np.unravel_index(values.argmax(), values.shape))

    @property
    def best(self) -> dict[str, Any]:
        """The chosen hyperparameters, to pass to `adapt`."""
        return {
            name: self.grid[name][i] for name, i in zip(self.grid, self.best_index, strict=True)
        }

    def accuracy(self, y_target: Any, rows: Any = slice(None)) -> np.ndarray:
        """Returns each point's accuracy on the given rows, for evaluation."""
        truth = np.asarray(y_target)[rows, None] == self.classes
        return truth[np.arange(len(truth)), self.predicted[..., rows]].mean(axis=-1)

    def table(self, **columns: np.ndarray) -> list[dict[str, Any]]:
        """Returns one row per point, with its criterion and any further grid-shaped columns."""
        columns, best = {"criterion": self.criterion} | columns, self.best_index
        return [
            {name: self.grid[name][i] for name, i in zip(self.grid, index, strict=True)}
            | {name: round(float(values[index]), 6) for name, values in columns.items()}
            | {"chosen": index == best}
            for index in np.ndindex(self.predicted.shape[:-1])
        ]

    def __repr__(self) -> str:
        return f"<Swept {self.predicted[..., 0].size} points; best: {self.best}>"
