"""What `adapt` returns."""

import dataclasses
import functools
import numbers
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import jax
import numpy as np

from pda_jax.api import assessment, checked, frames, intake, storage
from pda_jax.api.knowledge import together
from pda_jax.api.screening import Usual
from pda_jax.api.survey import Survey
from pda_jax.host import files, stages
from pda_jax.methods.models import Model

NOT_FINITE = (
    "The scores are not finite, because a system is singular in float32 or a value overflowed:"
    " raise ridge, or scale the features with preprocess='unit'."
)


class Judgement(NamedTuple):
    """How far to trust each row's label. Format version 1 has only the first field."""

    confidence: np.ndarray  # If the row is of one of the classes.
    stray: np.ndarray | None = None  # The chance that it is not.
    survey: Survey | None = None


class Later:
    """A `Judgement` that is made when first needed, so that labels alone do not wait for it."""

    def __init__(self, function: Callable[..., Judgement], *arguments: Any) -> None:
        self.held: Any = functools.partial(function, *arguments)

    def __call__(self) -> Judgement:
        self.held = held() if callable(held := self.held) else held
        return self.held


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Result:
    """The target's labels, and the model that found them.

    Attributes:
        classes: The source's classes and any others among the known rows, sorted.
        scores: `(m, C)`, with columns in the order of `classes`.
        model: The method's own rule: a pytree that scores raw target rows when called.
        second_opinion: The unadapted model that tempers `confidence`, if the method needs one.
        details: Arrays particular to the method, such as DCDF's projection and history.
        converged: Whether every iteration stopped before its limit.
        method: The method's name.
        settings: All its hyperparameters.
        path: `"exact"` or `"large"`.
        sharpness: The power that makes the model's positive scores proportional to probabilities.
        width: The number of features.
        columns: Their names, if the source had any.
        reading: The `data.Options` that new rows are read with, such as the images' backbone.
        kept: The columns that `model` takes, if not all.
        function: The method, if it is the user's own.
        trust: The chance that the fit as a whole is sound, by which `confidence` is discounted.
        usual: Where ordinary rows lie. The label of a row far outside is only a guess.
        origin: What is taken from each row before `model` sees it, if float32 needs that.
        in_source: Marks the `classes` that the source has, unless it has all.
        possible: Marks those that can occur, likewise. `model` scores the classes with both marks.
        known_rows: The rows whose labels were given.
        unknown: The label for rows of none of the `classes`, if they get one.
        corrected: Whether known rows or groups have changed the scores, to probabilities.
        index: The target's own, if it was a data frame.
    """

    classes: np.ndarray
    scores: np.ndarray
    judged: Later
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
    reading: dict[str, str] = dataclasses.field(default_factory=dict)
    kept: np.ndarray | None = None
    function: Callable[..., Any] | None = None
    trust: float | None = None
    usual: Usual | None = None
    origin: np.ndarray | None = None
    in_source: np.ndarray | bool = True
    possible: np.ndarray | bool = True
    known_rows: np.ndarray = dataclasses.field(default_factory=lambda: np.zeros(0, int))
    unknown: Any = None
    corrected: bool = False
    index: Any = None

    @property
    def rejected(self) -> np.ndarray:
        """`(m,)`, marks the rows whose label is `unknown`."""
        stray = None if self.unknown is None else self.judged().stray
        return np.zeros(len(self.scores), bool) if stray is None else stray > assessment.NEW

    @property
    def labels(self) -> np.ndarray:
        """`(m,)`, in the source's own values."""
        names = together(self.classes, [] if self.unknown is None else [self.unknown])
        return names[np.where(self.rejected, -1, self.scores.argmax(axis=1))]

    def _mask(self, marks: np.ndarray | bool) -> np.ndarray:
        return np.broadcast_to(marks, len(self.classes))

    @functools.cached_property
    def _class_confidence(self) -> np.ndarray:
        confidence, stray, _ = self.judged()
        count = self._mask(self.possible).sum()
        return confidence if stray is None else assessment.capped(confidence, stray, count)

    @property
    def confidence(self) -> np.ndarray:
        """`(m,)`, from 0 to 1: the estimated chance that the label is right."""
        if not self.rejected.any():
            return self._class_confidence
        return np.where(self.rejected, self.judged().stray, self._class_confidence)  # type: ignore

    @property
    def probabilities(self) -> np.ndarray:
        """`(m, C)`. Each row sums to one, and its label has its `confidence`."""
        possible, sharpness = self._mask(self.possible), 1 if self.corrected else self.sharpness
        found = assessment.probabilities(
            self.scores[:, possible], sharpness, self._class_confidence
        )
        return assessment.widened(found, possible)

    @property
    def novelty(self) -> np.ndarray:
        """`(m,)`, from 0 to 1: the estimated chance that the row is of no source class."""
        if (stray := self.judged().stray) is None:
            raise ValueError("A model of format version 1 has no novelty: fit it again.")
        return stray + (1 - stray) * self.scores[:, ~self._mask(self.in_source)].sum(axis=1)

    @property
    def expected_accuracy(self) -> float:
        """The share of the labels that should be right, judged without the true ones."""
        return float(self.confidence.mean())

    def _votes(self) -> tuple[np.ndarray, np.ndarray, int]:
        kept = ~self.rejected
        return self.scores[kept].argmax(axis=1), self.confidence[kept], len(self.classes)

    @property
    def class_weights(self) -> np.ndarray:
        """`(C,)`, each class's estimated share of the rows that are not `unknown`."""
        return assessment.class_weights(*self._votes())

    @property
    def present_classes(self) -> np.ndarray:
        """The classes that are judged, or known, to be in the target."""
        present, known = assessment.present(*self._votes()), self.known_rows
        present[self.scores[known[~self.rejected[known]]].argmax(axis=1)] = True
        return self.classes[present]

    def to_check(self, count: int = 10) -> np.ndarray:
        """Returns the positions of the rows whose labels would help most, the best first.

        Each is doubtful, typical of many other doubtful rows, and unlike those before it.
        """
        if not isinstance(count, numbers.Integral) or count < 0:
            raise ValueError(f"to_check takes a whole number of rows, not {count!r}.")
        (_, stray, survey), chosen = self.judged(), []
        left = ~np.isin(np.arange(len(self.scores)), self.known_rows)
        if survey and stray is not None:
            ordinary = left & (stray < 1)  # A wild row would say nothing about the others.
            chosen = checked.choose(survey, self.probabilities, self.known_rows, ordinary, count)
        left[chosen] = False
        rest = np.flatnonzero(left)[np.argsort(self.confidence[left], kind="stable")]
        return np.array([*chosen, *rest[:count]][:count], int)

    def to_columns(self) -> dict[str, np.ndarray]:
        """Returns `label`, `confidence` and, unless the model is too old for it, `novelty`."""
        novelty = {} if self.judged().stray is None else {"novelty": self.novelty}
        return {"label": self.labels, "confidence": self.confidence} | novelty

    def to_frame(self) -> Any:
        """Returns `to_columns` as a pandas frame, under the target's own index."""
        return frames.frame(self.to_columns(), self.index)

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

    def _confidence(self, rows: np.ndarray, scores: np.ndarray) -> np.ndarray:
        opinion = None if self.second_opinion is None else self._score(self.second_opinion, rows)
        return assessment.confidence(scores, self.sharpness, opinion, self.trust)

    def on(self, rows: np.ndarray, index: Any = None) -> Self:
        """Returns the result of new rows, which are as `model` takes them, without refitting."""
        own, fitted = self._score(self.model, rows), self._mask(self.in_source & self.possible)
        scores = assessment.widened(own, fitted)
        surveyed = functools.cache(lambda: self._score(self.judged().survey, rows))
        if self.corrected:
            chances = assessment.probabilities(own, self.sharpness, self._confidence(rows, own))
            scores = assessment.normalized(assessment.widened(chances, fitted) + surveyed()[:, 1:])

        def judge() -> Judgement:
            confidence = scores.max(axis=1) if self.corrected else self._confidence(rows, own)
            if self.judged().survey is None:
                return Judgement(confidence)
            wild = self.usual.is_wild(rows) if self.usual else 0
            return Judgement(confidence, np.maximum(surveyed()[:, 0].clip(0, 1), wild))

        changes = {"scores": scores, "judged": Later(judge), "known_rows": self.known_rows[:0]}
        return dataclasses.replace(self, index=index, **changes)  # type: ignore[arg-type]

    def predicted(self, x: Any) -> Self:
        """Returns the labels, confidence and so on of new target rows. A vector is one row."""
        if len(x.shape if hasattr(x, "shape") else np.shape(x)) == 1:
            x = x.to_frame().T if hasattr(x, "iloc") else np.reshape(x, (1, -1))
        return self.on(intake.rows(x, "x_new", self), frames.index_of(x))

    def predict(self, x: Any) -> np.ndarray:
        """Labels new target rows, with the target's statistics as they were at fit time."""
        return self.predicted(x).labels

    def predict_scores(self, x: Any) -> np.ndarray:
        return self.predicted(x).scores

    def predict_with_confidence(self, x: Any) -> tuple[np.ndarray, np.ndarray]:
        return (found := self.predicted(x)).labels, found.confidence

    def predict_probabilities(self, x: Any) -> np.ndarray:
        return self.predicted(x).probabilities

    def predict_novelty(self, x: Any) -> np.ndarray:
        return self.predicted(x).novelty

    def predict_frame(self, x: Any) -> Any:
        return self.predicted(x).to_frame()

    def save(self, path: files.Path) -> None:
        """Writes an `.npz` for `pda_jax.load`."""
        if names := self.own_functions:
            raise ValueError(
                f"This model cannot be saved: its {' and '.join(names)} is your own function, and"
                " a saved model holds no code. Keep its labels and scores, or fit it again."
            )
        fields = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        del fields["function"], fields["judged"]
        storage.write(path, fields | self.judged()._asdict() | {"index": frames.plain(self.index)})

    def __repr__(self) -> str:
        found = f"{len(self.present_classes)} of {len(self.classes)} classes present"
        return f"<Result of {self.method}: {len(self.scores)} rows, {found}>"


_padded_models: weakref.WeakKeyDictionary[Result, dict] = weakref.WeakKeyDictionary()


def load(path: files.Path) -> Result:
    """Reads a result that `Result.save` wrote."""
    fields = storage.read(path)
    fields["columns"] = fields["columns"] and tuple(fields["columns"])
    if backbone := fields.pop("backbone", ""):  # Format version 1 has no `reading`.
        fields["reading"] = {"backbone": backbone}
    judged = Later(Judgement, *(fields.pop(name, None) for name in Judgement._fields))
    return Result(judged=judged, **fields)


def finite(scores: Any) -> np.ndarray:
    """Returns the scores as a NumPy array, or says why they mean nothing."""
    scores = np.asarray(scores)
    if not np.isfinite(scores).all():
        raise FloatingPointError(NOT_FINITE)
    return scores
