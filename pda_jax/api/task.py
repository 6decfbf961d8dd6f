"""A user's inputs, checked on the host and encoded for the pure functions."""

import logging
from typing import Any, NamedTuple, Self

import numpy as np

from pda_jax.api import intake
from pda_jax.api.screening import Usual, require_directions
from pda_jax.data.arrays import (
    as_features,
    as_labels,
    as_matrix,
    is_wide_and_sparse,
    listing,
    offsets,
    require_finite,
)
from pda_jax.host import memory, programs
from pda_jax.methods import Method
from pda_jax.methods.settings import words

_log = logging.getLogger("pda_jax")
EXACT_ROWS = 16_000
EXACT_TARGET_ROWS = 8_000
PATHS = words("auto", "exact", "large")


class Source(NamedTuple):
    features: np.ndarray
    onehot: np.ndarray
    classes: np.ndarray
    width: int  # This and the next four are as on `Result`.
    columns: tuple[str, ...] | None
    reading: dict[str, str]
    kept: np.ndarray | None
    origin: np.ndarray | None
    usual: Usual
    is_wild: np.ndarray

    def target(self, x_target: Any) -> "Target":
        rows = intake.rows(x_target, "x_target", self)
        usual, tamed, wild = self.usual.of_target(rows)
        return Target(tamed, usual, wild, rows[wild])

    def only(self, classes: np.ndarray) -> Self:
        """Returns the rows of the marked classes."""
        rows = self.onehot[:, classes].any(axis=1)
        return self._replace(
            features=self.features[rows],
            onehot=self.onehot[rows][:, classes],
            classes=self.classes[classes],
            is_wild=self.is_wild[rows],
        )

    def screen(self, method: Method, settings: dict[str, Any]) -> None:
        """Refuses a source that this method would spoil, and says which rows are left out."""
        report_wild(self.is_wild, "source", "they are left out")
        if self.origin is not None and not method.ignores_offsets:
            column = int(np.flatnonzero(self.origin)[0])
            raise ValueError(
                f"Column {self.columns[column] if self.columns else column!r} varies too little"
                f" around {self.origin[column]:.6g} for float32, in which {method.name} works:"
                " subtract that from both domains, or use method='auto'."
            )
        if "preprocess" in method.valid and settings["preprocess"] != "none":
            require_directions(self.features, self.onehot.argmax(axis=1))


class Target(NamedTuple):
    features: np.ndarray
    usual: Usual
    is_wild: np.ndarray  # The rows that an ordinary one stands in for.
    wild_rows: np.ndarray


class Task(NamedTuple):
    """What a method's `fit` takes."""

    x_source: np.ndarray
    onehot: np.ndarray
    x_target: np.ndarray

    @property
    def rows(self) -> int:
        return len(self.x_source) + len(self.x_target)

    @property
    def is_large(self) -> bool:
        return self.rows > EXACT_ROWS or len(self.x_target) > EXACT_TARGET_ROWS


def encode_source(inputs: intake.Inputs, method: Method) -> Source:
    """Checks the source, and turns its labels into one-hot rows."""
    x, origin, kept = as_matrix(inputs.x_source, "x_source"), None, None
    rows, width = x.shape
    classes, index = np.unique(as_labels(inputs.y_source, "y_source", rows), return_inverse=True)
    advice = f"y_source has {len(classes)} classes; are they labels?"
    memory.require(16 * rows * len(classes), advice)
    if method.narrows and is_wide_and_sparse(x):
        require_finite(x, "x_source")
        x = x[:, kept := intake.informative_columns(x, index)]
    if (x := as_features(x, "x_source", precise=True)).dtype != np.float32:
        x = as_features(x, "x_source", origin := offsets(x))
    onehot = (index[:, None] == np.arange(len(classes))).astype(np.float32)
    usual, tamed, wild = Usual.of_source(x, index)
    description = width, inputs.columns, inputs.reading, kept, origin
    return Source(tamed, onehot, classes, *description, usual, wild)


def report_wild(is_wild: np.ndarray, domain: str, outcome: str) -> None:
    if is_wild.any():
        rows = listing(np.flatnonzero(is_wild).tolist())
        _log.warning(f"The {domain}'s rows {rows} (from 0) lie far outside the rest: {outcome}.")


def check_path(method: Method, path: str) -> None:
    if PATHS.check("path", path) == "large" and not method.landmarks:
        raise ValueError(f"{method.name} has no separate large-scale path; use path='auto'.")


def choose_path(task: Task, method: Method, path: str) -> str:
    """Returns `"exact"` or `"large"`."""
    if path != "auto":
        return path
    if not (method.landmarks and task.is_large):
        return "exact"
    _log.warning(
        f"Taking the large-scale path for {task.rows:,} rows; path='exact' forces the exact one."
    )
    return "large"


def require_room(task: Task, method: Method, settings: dict[str, Any]) -> None:
    """Refuses at once a fit that would fill the memory only after many small stages."""
    size = task.rows + task.x_source.shape[1]
    if not settings.get("landmarks") and not memory.fits(24 * task.rows * size):
        lowered = programs.lower(lambda *arrays: method(*arrays, **settings), *task)
        memory.require(programs.build(lowered).needs)
