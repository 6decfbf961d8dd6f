"""A user's inputs, checked on the host and encoded for the pure functions."""

import logging
from typing import Any, NamedTuple, Self

import numpy as np

from pda_jax.api.screening import Usual, require_directions
from pda_jax.data.arrays import as_features, as_labels, column_names, listing, offsets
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
    columns: tuple[str, ...] | None
    origin: np.ndarray | None  # Taken from every row, if a column is too far from zero for float32.
    usual: Usual
    is_wild: np.ndarray

    def target(self, x_target: Any) -> "Target":
        rows = as_features(x_target, "x_target", self.columns, self.origin)
        require_width(rows, "x_target", self.features.shape[1])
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


def require_width(x: np.ndarray, name: str, width: int) -> None:
    if x.shape[1] != width:
        raise ValueError(f"{name} has {x.shape[1]} features per row, but the source has {width}.")


def encode_source(x_source: Any, y_source: Any) -> Source:
    """Checks the source, and turns its labels into one-hot rows."""
    x, origin = as_features(x_source, "x_source", precise=True), None
    if x.dtype != np.float32:
        x = as_features(x, "x_source", origin=(origin := offsets(x)))
    classes, index = np.unique(as_labels(y_source, "y_source", len(x)), return_inverse=True)
    advice = f"y_source has {len(classes)} classes; are they labels?"
    memory.require(16 * len(x) * len(classes), advice)
    onehot = (index[:, None] == np.arange(len(classes))).astype(np.float32)
    usual, tamed, wild = Usual.of_source(x, index)
    return Source(tamed, onehot, classes, column_names(x_source), origin, usual, wild)


def report_wild(is_wild: np.ndarray, domain: str, outcome: str) -> None:
    if is_wild.any():
        rows = listing(np.flatnonzero(is_wild).tolist())
        _log.warning(f"The {domain}'s rows {rows} (from 0) lie far outside the rest: {outcome}.")


def encode(x_source: Any, y_source: Any, x_target: Any) -> Task:
    source = encode_source(x_source, y_source)
    return Task(source.features, source.onehot, source.target(x_target).features)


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
