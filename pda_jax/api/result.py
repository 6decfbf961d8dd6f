"""What `adapt` returns."""

import dataclasses
import weakref
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from pda_jax.api import assessment, storage
from pda_jax.api.screening import Usual
from pda_jax.api.task import require_width
from pda_jax.data import as_features
from pda_jax.host import files, stages
from pda_jax.methods.models import Model

NOT_FINITE = (
    "The scores are not finite, because a system is singular in float32 or a value overflowed:"
    " raise ridge, or scale the features with preprocess='unit'."
)


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Result:
    """The target's labels, and the model that found them.

    Attributes:
        classes: The source's classes, sorted, in the user's own values.
        scores: `(m, C)`, with columns in the order of `classes`.
        confidence: `(m,)`, from 0 to 1: the estimated chance that the label is right.
        model: A pytree that scores raw target rows when called.
        second_opinion: The unadapted model that tempers `confidence`, if the method needs one.
        details: Arrays particular to the method, such as DCDF's projection and history.
        converged: Whether every iteration stopped before its limit.
        method: The method's name.
        settings: All its hyperparameters.
        path: `"exact"` or `"large"`.
        sharpness: The power that makes the positive scores proportional to probabilities.
        width: The number of features.
        columns: Their names, if the source had any.
        backbone: The network that makes them from images, for the command line.
        function: The method, if it is the user's own.
        trust: The chance that the fit as a whole is sound, by which `confidence` is discounted.
        usual: Where ordinary rows lie. The label of a row far outside is only a guess.
        origin: What is taken from each row before `model` sees it, if float32 needs that.
    """

    classes: np.ndarray
    scores: np.ndarray
    confidence: np.ndarray
    model: Model
    second_opinion: Model | None
    details: dict[str, Any]
    converged: bool
    method: str
    settings: dict[str, Any]
    path: str
    sharpness: float
    width: int
    columns: tuple[str, ...] | None = None
    backbone: str = ""
    function: Callable[..., Any] | None = None
    trust: float | None = None
    usual: Usual | None = None
    origin: np.ndarray | None = None

    @property
    def labels(self) -> np.ndarray:
        """`(m,)`, in the source's own values."""
        return self.classes[self.scores.argmax(axis=1)]

    @property
    def class_weights(self) -> np.ndarray:
        """`(C,)`, each class's estimated share of the target."""
        predicted = self.scores.argmax(axis=1)
        return assessment.class_weights(predicted, self.confidence, len(self.classes))

    @property
    def present_classes(self) -> np.ndarray:
        """The source's classes that are judged to be in the target."""
        predicted = self.scores.argmax(axis=1)
        return self.classes[assessment.present(predicted, self.confidence, len(self.classes))]

    @property
    def probabilities(self) -> np.ndarray:
        """`(m, C)`. Each row sums to one, and its label has its `confidence`."""
        return assessment.probabilities(self.scores, self.sharpness, self.confidence)

    @property
    def expected_accuracy(self) -> float:
        """The share of the labels that should be right, judged without the true ones."""
        return float(self.confidence.mean())

    def _rows(self, x: Any) -> np.ndarray:
        if not hasattr(x, "toarray") and np.ndim(x) == 1:
            x = x.to_frame().T if hasattr(x, "to_frame") else np.reshape(x, (1, -1))
        rows = as_features(x, "x_new", self.columns, self.origin)
        require_width(rows, "x_new", self.width)
        return rows

    @property
    def own_functions(self) -> list[str]:
        """The arguments for which the user gave a function."""
        given = {"method": self.function} | self.settings
        return [name for name, value in given.items() if callable(value)]

    def _score(self, model: Any, rows: np.ndarray) -> np.ndarray:
        kept = _padded_models.setdefault(self, {})
        if not isinstance(model, Model):  # A user's own.
            with jax.default_matmul_precision("highest"):
                return finite(model(rows))
        with stages.staged(not self.own_functions, kept.get(id(model))) as kept[id(model)]:
            return finite(model(rows))

    def predict_scores(self, x: Any) -> np.ndarray:
        """Scores new target rows, with the target's statistics as they were at fit time."""
        return self._score(self.model, self._rows(x))

    def _assess(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scores, other = self._score(self.model, rows), self.second_opinion
        opinion = None if other is None else self._score(other, rows)
        confidence = assessment.confidence(scores, self.sharpness, opinion)
        if self.trust is None:  # Format version 1 has none.
            return scores, confidence
        trust = np.float32(self.trust) * ~(self.usual.is_wild(rows) if self.usual else np.False_)
        return scores, assessment.discounted(confidence, trust, len(self.classes))

    def predict_with_confidence(self, x: Any) -> tuple[np.ndarray, np.ndarray]:
        """Returns the labels of new target rows, and the confidence in each."""
        scores, confidence = self._assess(self._rows(x))
        return self.classes[scores.argmax(axis=1)], confidence

    def predict_probabilities(self, x: Any) -> np.ndarray:
        """Returns the `probabilities` of new target rows."""
        scores, confidence = self._assess(self._rows(x))
        return assessment.probabilities(scores, self.sharpness, confidence)

    def predict(self, x: Any) -> np.ndarray:
        """Labels new target rows without refitting. A vector counts as one row."""
        return self.classes[self.predict_scores(x).argmax(axis=1)]

    def save(self, path: files.Path) -> None:
        """Writes an `.npz` for `pda_jax.load`."""
        if names := self.own_functions:
            raise ValueError(
                f"This model cannot be saved: its {' and '.join(names)} is your own function, and"
                " a saved model holds no code. Keep its labels and scores, or fit it again."
            )
        storage.write(path, {k: v for k, v in vars(self).items() if k != "function"})

    def __repr__(self) -> str:
        found = f"{len(self.present_classes)} of {len(self.classes)} classes present"
        return f"<Result of {self.method}: {len(self.scores)} rows, {found}>"


_padded_models: weakref.WeakKeyDictionary[Result, dict] = weakref.WeakKeyDictionary()


def load(path: files.Path) -> Result:
    """Reads a result that `Result.save` wrote."""
    fields = storage.read(path)
    fields["columns"] = fields["columns"] and tuple(fields["columns"])
    return Result(**fields)


def finite(scores: Any) -> np.ndarray:
    """Returns the scores as a NumPy array, or says why they mean nothing."""
    scores = np.asarray(scores)
    if not np.isfinite(scores).all():
        raise FloatingPointError(NOT_FINITE)
    return scores
