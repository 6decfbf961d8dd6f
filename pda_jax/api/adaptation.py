"""One call from raw features to labels."""

import dataclasses
import functools
import logging
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from pda_jax import methods
from pda_jax.api import assessment
from pda_jax.api import task as tasks
from pda_jax.api.result import Result, finite
from pda_jax.data.arrays import as_features, as_labels, column_names
from pda_jax.host import machine, stages
from pda_jax.methods import Fit, Method, no_adaptation, own, source_free

_log = logging.getLogger("pda_jax")


class Prepared:
    """A source and a method, ready for any number of targets. `prepare` makes one."""

    def __init__(
        self, x_source: Any, y_source: Any, method: Any, path: str, settings: dict[str, Any]
    ) -> None:
        self.method, self.path = methods.find(method), path
        self.settings = self.method.resolve(settings)
        tasks.check_path(self.method, path)
        self._source = tasks.encode_source(x_source, y_source)
        self._source.screen(self.method, self.settings)
        self._arguments = own.freshened(self.settings)
        self._pads = not own.any_own(self.method, self.settings.values())
        self._shared: stages.Memo = {}

    @functools.cached_property
    def _centres(self) -> np.ndarray:
        return assessment.centres(self._source.features, self._source.onehot)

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

    def adapt(self, x_target: Any) -> Result:
        """Returns what `pda_jax.adapt` would for this target."""
        task = self._source.task(x_target)
        path = tasks.choose_path(task, self.method, self.path)
        fits = self._fits(path, "large" if task.is_large else path)
        with (
            machine.quiet_blas(path == "large" or len(task.x_target) <= 3000),
            stages.staged(self._pads, self._shared),
        ):
            first, *second = (_fit(task, *fit) for fit in fits)
            trust = self._trust(task, first)
        result = _result(
            first,
            second[0] if second else None,
            self.method,
            classes=task.classes,
            settings=dict(self.settings),
            path=path,
            width=task.x_target.shape[1],
            columns=self._source.columns,
            trust=trust,
            usual=task.usual,
        )
        if task.is_wild.any():
            tasks.report_wild(task.is_wild, "target", "their labels are guesses")
            scores, confidence = result.scores.copy(), result.confidence.copy()
            scores[task.is_wild], confidence[task.is_wild] = result._assess(task.wild_rows)
            result = dataclasses.replace(result, scores=scores, confidence=confidence)
        return dataclasses.replace(result, origin=self._source.origin)

    def __repr__(self) -> str:
        return f"<Prepared for {self.method.name}: {len(self._source.features)} source rows>"


def prepare(
    x_source: Any,
    y_source: Any,
    method: str | Callable[..., Any] = "auto",
    path: str = "auto",
    **settings: Any,
) -> Prepared:
    """Does once the work that needs only the source. The arguments are those of `adapt`.

    >>> source = prepare([[9, 1], [8, 2], [1, 9], [2, 8]], ["cat", "cat", "dog", "dog"], "idsp")
    >>> source.adapt([[1, 7], [2, 9]]).labels.tolist()
    ['dog', 'dog']
    """
    prepared = Prepared(x_source, y_source, method, path, settings)
    prepared._share()
    return prepared


def adapt(
    x_source: Any,
    y_source: Any,
    x_target: Any,
    method: str | Callable[..., Any] = "auto",
    path: str = "auto",
    **settings: Any,
) -> Result:
    """Labels a target whose classes are some of the source's.

    Args:
        x_source: `(n, d)` raw features: an array, data frame, sparse matrix or list.
        y_source: `(n,)` labels: any numbers, or strings.
        x_target: `(m, d)` raw features.
        method: A key of `pda_jax.methods.METHODS`, such as `"auto"`, `"idsp"` or `"dcdf"`, or a
            pure function of `x_source`, `onehot` and `x_target` that returns scores or a `Fit`.
        path: `"exact"`, `"large"` (linear memory), or `"auto"` to choose by size.
        **settings: The method's hyperparameters, documented on its `fit`.

    Raises:
        ValueError: An input or a hyperparameter is invalid.
        MemoryError: The work would not fit in memory.
        FloatingPointError: The settings make the problem singular in float32.

    >>> source, labels = [[9, 1], [8, 2], [1, 9], [2, 8]], ["cat", "cat", "dog", "dog"]
    >>> adapt(source, labels, [[1, 7], [2, 9]], method="idsp").labels.tolist()
    ['dog', 'dog']
    """
    return Prepared(x_source, y_source, method, path, settings).adapt(x_target)


def refine(scores: Any, x_target: Any, classes: Any = None, **settings: Any) -> Result:
    """Improves any classifier's predictions on a target, without the source.

    Args:
        scores: `(m, C)` probabilities, logits or other scores, larger for a likelier class.
        x_target: `(m, d)` raw features.
        classes: `(C,)` the label of each column; by default, 0 to C - 1.
        **settings: `smoothness`, `neighbors` and `preprocess`, as on `source_free.fit`.
    """
    settings = source_free.fit.resolve(settings)
    scores, x = as_features(scores, "scores"), as_features(x_target, "x_target")
    if len(scores) != len(x):
        raise ValueError(f"scores has {len(scores)} rows, but x_target has {len(x)}.")
    if (count := scores.shape[1]) < 2:
        raise ValueError("scores needs one column for each class, also if there are only two.")
    classes = np.arange(count) if classes is None else as_labels(classes, "classes", count)
    # Only differences within a row matter, and log-probabilities are all negative.
    scores = scores - scores.mean(axis=1, keepdims=True)
    with stages.staged():
        fit = jax.device_get(source_free.fit(scores, x, mesh=machine.local_mesh(), **settings))
    return _result(
        fit,
        None,
        source_free.fit,
        classes=classes,
        settings=settings,
        path="large",
        width=x.shape[1],
        columns=column_names(x_target),
    )


def _fit(task: tasks.Task, method: Method, settings: dict[str, Any]) -> Fit:
    tasks.require_room(task, method, settings)
    spreads = method.landmarks and settings["landmarks"] and not method.samples
    mesh = {"mesh": machine.local_mesh()} if spreads else {}
    return jax.device_get(method(*task.arrays, **settings, **mesh))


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
    confidence = assessment.confidence(scores, method.sharpness, opinion)
    return Result(
        scores=scores,
        confidence=assessment.discounted(confidence, np.float32(trust), scores.shape[1]),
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
