"""One call from raw features to labels."""

import copy
import dataclasses
import functools
import logging
from collections.abc import Callable, Mapping
from typing import Any, Self

import jax
import numpy as np

from pda_jax import methods
from pda_jax.api import assessment, frames, informed, intake
from pda_jax.api import task as tasks
from pda_jax.api.knowledge import Knowledge
from pda_jax.api.result import Judgement, Later, Result, finite
from pda_jax.api.screening import Usual
from pda_jax.api.survey import Landmarks
from pda_jax.data import as_features, as_labels, has_names
from pda_jax.host import machine, stages
from pda_jax.methods import Fit, Method, no_adaptation, own, source_free

_log = logging.getLogger("pda_jax")


class Prepared:
    """A source and a method, ready for any number of targets. `prepare` makes one."""

    def __init__(
        self, inputs: intake.Inputs, method: Any, path: str, settings: dict[str, Any]
    ) -> None:
        self.method, self.path = methods.find(method), path
        self.settings = self.method.resolve(settings)
        tasks.check_path(self.method, path)
        self._source = tasks.encode_source(inputs, self.method)
        self._source.screen(self.method, self.settings)
        self._arguments = own.freshened(self.settings)
        self._pads = not own.any_own(self.method, self.settings.values())
        self._shared: stages.Memo = {}
        self._table: tuple | None = None  # A source with named columns, its labels and options.

    @functools.cached_property
    def _centres(self) -> np.ndarray:
        return assessment.centres(self._source.features, self._source.onehot)

    @functools.cached_property
    def _landmarks(self) -> Landmarks:
        return Landmarks.of(self._source.features, self._source.onehot)

    def _trust(self, task: tasks.Task, fit: Fit) -> float:
        if self.method.calibrated:
            return 1.0
        signs = assessment.Signs.of(self._centres, task.x_target, np.argmax(fit.scores, axis=1))
        return signs.trust(self.method.overconfident)

    def _share(self) -> None:
        # The caller may go on to change their array.
        source = self._source = self._source._replace(features=self._source.features.copy())
        if self.path == "large" or len(source.features) > tasks.EXACT_ROWS:
            return
        with machine.quiet_blas(), stages.staged(self._pads) as self._shared:
            for method, settings in self._fits("exact", "exact"):
                method.share_source(source.features, source.onehot, **settings)
            jax.block_until_ready([*map(list, map(dict.values, self._shared.values()))])

    def _fits(self, path: str, second_path: str) -> list[tuple[Method, dict[str, Any]]]:
        fits = [(self.method, self.method.on_path(path, self._arguments))]
        if self.method.overconfident:
            second = no_adaptation.fit
            fits.append((second, second.on_path(second_path, second.defaults)))
        return fits

    def _label(self, x: np.ndarray, usual: Usual) -> Result:
        """Returns the method's own answer for screened rows."""
        task = tasks.Task(*self._source[:2], x)
        path = tasks.choose_path(task, self.method, self.path)
        fits = self._fits(path, "large" if task.is_large else path)
        with (
            machine.quiet_blas(path == "large" or len(x) <= 3000),
            stages.staged(self._pads, self._shared),
        ):
            first, *second = (_fit(task, *fit) for fit in fits)
            trust = self._trust(task, first)
        return _result(
            first,
            second[0] if second else None,
            self.method,
            classes=self._source.classes,
            settings=dict(self.settings),
            path=path,
            width=x.shape[1],
            trust=trust,
            usual=usual,
        )

    def _only(self, classes: np.ndarray) -> Self:
        """Returns this without the source's rows of other classes than the marked ones."""
        if classes.all():
            return self
        smaller = object.__new__(type(self))
        vars(smaller).update(vars(self), _source=self._source.only(classes), _shared={})
        for cached in ("_centres", "_landmarks"):
            vars(smaller).pop(cached, None)
        return smaller

    def adapt(
        self,
        x_target: Any,
        *,
        known: Mapping[int, Any] | None = None,
        possible_classes: Any = None,
        unknown: Any = None,
        target_groups: Any = None,
    ) -> Result:
        """Returns what `pda_jax.adapt` would for this target."""
        source, rows = self, x_target
        if self._table:  # Which of its columns are features depends on the target's too.
            x_source, y_source, data = self._table
            inputs = intake.resolved(x_source, y_source, rows, intake.options(data, target_groups))
            if inputs.columns != self._source.columns:
                source = Prepared(inputs, self.method, self.path, self.settings)
            rows = inputs.x_target
        return source._adapt(x_target, rows, known, possible_classes, unknown, target_groups)

    def _adapt(self, x_target: Any, rows: Any, *knowledge: Any) -> Result:
        x, usual, wild, wild_rows = self._source.target(rows)
        *given, groups = knowledge
        groups = frames.column(x_target, groups) if isinstance(groups, str) else groups
        told = Knowledge.of(self._source.classes, len(x), *given, groups)  # type: ignore[call-arg]
        source = self._only(told.possible[told.in_source])
        label = functools.partial(source._label, usual=usual)
        if told.is_empty:
            bare = label(x)
            # The caller may go on to change their array.
            judged = Later(informed.judge, bare, source._landmarks, x.copy(), wild)
            result = dataclasses.replace(bare, judged=judged)
        else:
            result = informed.fit(label, source._landmarks, x, wild, told)
        if wild.any():
            tasks.report_wild(wild, "target", "their labels are guesses")
            scores = result.scores.copy()
            scores[wild] = result.on(wild_rows).scores
            scores[told.rows] = result.scores[told.rows]
            result = dataclasses.replace(result, scores=scores)
        names = "width", "columns", "reading", "kept", "origin"
        intake_fields = {name: getattr(self._source, name) for name in names}
        return dataclasses.replace(result, index=frames.index_of(x_target), **intake_fields)

    def __repr__(self) -> str:
        return f"<Prepared for {self.method.name}: {len(self._source.features)} source rows>"


def prepare(
    x_source: Any,
    y_source: Any,
    method: str | Callable[..., Any] = "auto",
    path: str = "auto",
    *,
    data: Any = None,
    **settings: Any,
) -> Prepared:
    """Does once the work that needs only the source. The arguments are those of `adapt`.

    >>> source = prepare([[9, 1], [8, 2], [1, 9], [2, 8]], ["cat", "cat", "dog", "dog"], "idsp")
    >>> source.adapt([[1, 7], [2, 9]]).labels.tolist()
    ['dog', 'dog']
    """
    inputs = intake.resolved(x_source, y_source, None, data)
    prepared = Prepared(inputs, method, path, settings)
    if inputs.columns or inputs.reading:
        prepared._table = *copy.deepcopy((x_source, y_source)), data
    prepared._share()
    return prepared


def adapt(
    x_source: Any,
    y_source: Any,
    x_target: Any,
    method: str | Callable[..., Any] = "auto",
    path: str = "auto",
    *,
    known: Mapping[int, Any] | None = None,
    possible_classes: Any = None,
    unknown: Any = None,
    target_groups: Any = None,
    data: Any = None,
    **settings: Any,
) -> Result:
    """Labels a target whose classes are some of the source's.

    Args:
        x_source: `(n, d)` raw features: an array, data frame, AnnData, sparse matrix or list.
        y_source: `(n,)` labels: any numbers, or strings. Or the name of their column.
        x_target: `(m, d)` raw features.
        method: A key of `pda_jax.methods.METHODS`, such as `"auto"`, `"idsp"` or `"dcdf"`, or a
            pure function of `x_source`, `onehot` and `x_target` that returns scores or a `Fit`.
        path: `"exact"`, `"large"` (linear memory), or `"auto"` to choose by size.
        known: The labels of target rows that were checked, by position. They keep those labels,
            which may be new to the source, and move the rows around them.
        possible_classes: The only classes that can occur.
        unknown: The label for rows of no source class. By default, no row gets one.
        target_groups: `(m,)` each row's batch, or the name of that column. Each has its own shift.
        data: `pda_jax.data.Options`, or a dict of them, for what frames and AnnData leave open.
        **settings: The method's hyperparameters, documented on its `fit`.

    Raises:
        ValueError: An input or a hyperparameter is invalid.
        MemoryError: The work would not fit in memory.
        FloatingPointError: The settings make the problem singular in float32.

    >>> source, labels = [[9, 1], [8, 2], [1, 9], [2, 8]], ["cat", "cat", "dog", "dog"]
    >>> adapt(source, labels, [[1, 7], [2, 9]], method="idsp").labels.tolist()
    ['dog', 'dog']
    """
    inputs = intake.resolved(x_source, y_source, x_target, intake.options(data, target_groups))
    knowledge = known, possible_classes, unknown, target_groups
    return Prepared(inputs, method, path, settings)._adapt(x_target, inputs.x_target, *knowledge)


def refine(scores: Any, x_target: Any, classes: Any = None, **settings: Any) -> Result:
    """Improves any classifier's predictions on a target, without the source.

    Args:
        scores: `(m, C)` probabilities, logits or other scores, larger for a likelier class.
        x_target: `(m, d)` raw features.
        classes: `(C,)` the label of each column; by default, 0 to C - 1.
        **settings: `smoothness`, `neighbors` and `preprocess`, as on `source_free.fit`.
    """
    settings = source_free.fit.resolve(settings)
    scores, named = as_features(scores, "scores"), has_names(x_target)
    inputs = intake.resolved(x_target, np.zeros(x_target.shape[0]), None) if named else None
    x = as_features(inputs.x_source if inputs else x_target, "x_target")
    if len(scores) != len(x):
        raise ValueError(f"scores has {len(scores)} rows, but x_target has {len(x)}.")
    if (count := scores.shape[1]) < 2:
        raise ValueError("scores needs one column for each class, also if there are only two.")
    classes = np.arange(count) if classes is None else as_labels(classes, "classes", count)
    # Only differences within a row matter, and log-probabilities are all negative.
    scores = scores - scores.mean(axis=1, keepdims=True)
    with stages.staged():
        fit = jax.device_get(source_free.fit(scores, x, mesh=machine.local_mesh(), **settings))
    bare = _result(
        fit,
        None,
        source_free.fit,
        classes=classes,
        settings=settings,
        path="large",
        width=x.shape[1],
        columns=inputs and inputs.columns,
        index=frames.index_of(x_target),
    )
    judged = Later(_judge_without_source, bare, x.copy())
    return dataclasses.replace(bare, judged=judged)


def _judge_without_source(bare: Result, x: np.ndarray) -> Judgement:
    """The surer half of each class's rows stands in for the source."""
    predicted, confidence = bare.scores.argmax(axis=1), bare.confidence
    onehot = (predicted[:, None] == np.arange(len(bare.classes))).astype(np.float32)
    typical = (confidence @ onehot / onehot.sum(axis=0).clip(1))[predicted]
    sure = confidence >= 0.999 * typical
    return informed.judge(bare, Landmarks.of(x[sure], onehot[sure]), x, np.zeros(len(x), bool))


def _fit(task: tasks.Task, method: Method, settings: dict[str, Any]) -> Fit:
    tasks.require_room(task, method, settings)
    spreads = method.landmarks and settings["landmarks"] and not method.samples
    mesh = {"mesh": machine.local_mesh()} if spreads else {}
    return jax.device_get(method(*task, **settings, **mesh))


def _result(
    fit: Fit, second: Fit | None, method: Method, trust: float = 1.0, **description: Any
) -> Result:
    """Refuses a fit that means nothing."""
    scores = finite(fit.scores)
    if np.mean(np.abs(scores).max(axis=1) < 1e-30) > 0.5:
        raise FloatingPointError(
            "Most target rows have no similarity to any source row: scale the features with"
            " preprocess='unit', or raise the kernel's width."
        )
    if "steps" in fit.details and not fit.converged:
        _log.warning(
            f"Conjugate gradients stopped at a residual of {fit.details['residual']:.1e}:"
            " raise ridge or lower smoothness."
        )
    opinion = finite(second.scores) if second else None
    confidence = assessment.confidence(scores, method.sharpness, opinion, trust)
    return Result(
        scores=scores,
        judged=Later(Judgement, confidence),
        trust=trust,
        model=fit.model,
        second_opinion=second.model if second else None,
        details=dict(fit.details),
        converged=bool(fit.converged),
        method=method.name,
        function=method.function if isinstance(method, own.OwnMethod) else None,
        sharpness=method.sharpness,
        **description,
    )
