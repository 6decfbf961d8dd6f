"""A researcher's own functions, as methods and as parts of ours."""

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import jax
import numpy as np

from pda_jax.methods.definition import Fit, Method, finish
from pda_jax.methods.models import NeighborModel
from pda_jax.methods.settings import FINITE, plain
from pda_jax.ops.choices import require_known
from pda_jax.ops.preprocessing import fit_scaler
from pda_jax.ops.pure import pure

NOTE = "This was raised while your own code was running."


@contextlib.contextmanager
def own_code() -> Iterator[None]:
    """Marks an exception, so that the command line shows its traceback."""
    try:
        yield
    except Exception as error:
        if not is_own(error):
            error.add_note(NOTE)
        raise


def is_own(error: BaseException) -> bool:
    return NOTE in getattr(error, "__notes__", ())


def afresh(function: Callable[..., Any]) -> Callable[..., Any]:
    """Returns the function under a new identity, so that it is traced again.

    In a notebook, what it calls or reads may have been edited since the last time.
    """

    @functools.wraps(function, updated=())
    def call(*args: Any, **kwargs: Any) -> Any:
        with own_code():
            return function(*args, **kwargs)

    call.own = function  # type: ignore[attr-defined]
    return call


def freshened(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {name: afresh(v) if callable(v) else v for name, v in settings.items()}


def any_own(method: Method, values: Iterable[Any]) -> bool:
    """Whether a user's function takes part. It gets no padding, which it would take for data."""
    return isinstance(method, OwnMethod) or any(map(callable, values))


def split(settings: Mapping[str, Any]) -> tuple[tuple[tuple[str, Any], ...], dict[str, Any]]:
    """Returns the static settings, in a form that hashes, and the floats and arrays to trace."""
    traced = {k: v for k, v in settings.items() if isinstance(v, float | np.ndarray | jax.Array)}
    static = {k: v for k, v in settings.items() if k not in traced}
    return tuple((k, tuple(v) if isinstance(v, list) else v) for k, v in static.items()), traced


@pure("function", "static")
def _fit(function: Callable[..., Any], arrays: tuple, static: tuple, traced: dict) -> Fit:
    _, onehot, x_target = arrays
    found = function(*arrays, **dict(static), **traced)
    scores, model, converged, details = found if isinstance(found, Fit) else Fit(found)
    if (shape := getattr(scores, "shape", type(scores))) != (len(x_target), onehot.shape[1]):
        raise ValueError(
            "A method must return a Fit, or scores with a row for each target row and a column"
            f" for each class: {(len(x_target), onehot.shape[1])} here, not {shape}."
        )
    scores = jax.numpy.asarray(scores, x_target.dtype)
    if model is None:
        scaler = fit_scaler(x_target, "unit")
        model = NeighborModel(scaler, scaler(x_target), scores)
    return finish(scores, model, converged, **details)


class OwnMethod(Method):
    """A plain function as a method. Its floats and arrays are traced, and the rest is static."""

    def __post_init__(self) -> None:
        every = [*inspect.signature(self.function).parameters.values()]
        self.open = any(p.kind is p.VAR_KEYWORD for p in every)
        self.parameters = {
            p.name: p
            for i, p in enumerate(every)
            if p.kind is p.KEYWORD_ONLY or (i >= 3 and p.kind is p.POSITIONAL_OR_KEYWORD)
        }
        self.valid = {}
        self.traceable = afresh(self.function)

    @property
    def name(self) -> str:
        return getattr(self.function, "__name__", type(self.function).__name__)

    @property
    def defaults(self) -> dict[str, Any]:
        return {name: p.default for name, p in self.parameters.items() if p.default is not p.empty}

    def check(self, name: str, value: Any) -> Any:
        if not self.open:
            require_known(name, self.parameters, "hyperparameter")
        value = plain(value)
        continuous = isinstance(self.defaults.get(name), float) and isinstance(value, int)
        return FINITE.check(name, value) if continuous or isinstance(value, float) else value

    def arguments(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        if missing := self.parameters.keys() - self.defaults.keys() - settings.keys():
            raise ValueError(f"{self.name} needs a value for {', '.join(sorted(missing))}.")
        return dict(settings)

    def __call__(self, *arrays: Any, **settings: Any) -> Fit:
        return _fit(self.traceable, arrays, *split(self.arguments(settings)))
