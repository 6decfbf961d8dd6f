"""What a method is: one `fit`, whose signature states its hyperparameters."""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Array, Bool, Float

from pda_jax.methods.settings import Choice, plain
from pda_jax.ops._linalg import padding
from pda_jax.ops.choices import require_known
from pda_jax.ops.pure import composed, pure


class Fit(NamedTuple):
    """What each method's pure `fit` returns."""

    scores: Float[Array, "m c"]
    model: Any = None  # A pytree that scores raw target rows when called.
    converged: Bool[Array, ""] | bool = True  # False if a loop hit its limit, or a score is NaN.
    details: dict[str, Array] = {}  # noqa: RUF012  Particular to the method.


class Plan(NamedTuple):
    """Some points of a grid, ready to be looped over or vmapped.

    Attributes:
        solve: Takes `shared` and one point, and returns scores of shape `(k, m, c)`, up to a
            positive factor. They may be padded.
        shared: The arrays that no point changes.
        points: What `solve` needs to know of each point, one row each.
        axes: The order in which the points, then their `k` results, run through the grid.
        point_bytes: The memory that one point takes.
        fallback: A slower plan for the same points, for any whose scores are not finite.
        lapack_bound: Whether `solve` is mostly large factorisations, which want every core.
    """

    solve: Callable[[Any, dict[str, Any]], Array]
    shared: Any
    points: dict[str, np.ndarray]
    axes: tuple[str, ...]
    point_bytes: float
    fallback: "Plan | None" = None
    lapack_bound: bool = False


def finish(scores: Array, model: Any, converged: Array | bool = True, **details: Array) -> Fit:
    """Returns a `Fit` whose status covers non-finite scores."""
    arrays = padding.namespace()
    return Fit(scores, model, arrays.isfinite(scores).all() & arrays.asarray(converged), details)


@dataclasses.dataclass(eq=False)
class Method:
    """A method's `fit`, which it forwards calls to, and what the library needs to know of it.

    Attributes:
        function: Takes `x_source`, `onehot` and `x_target`, then the hyperparameters.
        sharpness: The power that makes the positive scores proportional to probabilities.
        calibrated: Whether those need no further discount.
        overconfident: Whether the scores are nearly one-hot, right or wrong, so that confidence
            needs a second opinion.
        landmarks: That hyperparameter's default on the large-scale path, if there is such a path.
        samples: Whether that path is the exact one on a sample, and so is run in stages too.
        ignores_offsets: Whether adding a constant to a column changes no label.
        narrows: Whether it gets only the most informative columns of a wide sparse matrix.
        prepare: The `shared` part of `function` that needs only the source.
        grid: Plans a faster way through the `axes` of a grid than point by point, or returns None.
        axes: Those hyperparameters.
    """

    function: Callable[..., Any]
    sharpness: float = 1.0
    calibrated: bool = False
    overconfident: bool = False
    landmarks: int | None = None
    samples: bool = False
    ignores_offsets: bool = False
    narrows: bool = False
    prepare: Callable[..., Any] | None = None
    grid: Callable[..., Any] | None = None
    axes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        functools.update_wrapper(self, self.function, updated=())
        self.parameters = {
            name: parameter
            for name, parameter in inspect.signature(self.function).parameters.items()
            if parameter.kind is parameter.KEYWORD_ONLY
        }
        self.valid = {
            name: parameter.annotation.__metadata__[0]
            for name, parameter in self.parameters.items()
            if hasattr(parameter.annotation, "__metadata__")
        }
        static = [name for name, valid in self.valid.items() if valid[0] is not float]
        static += self.parameters.keys() & {"mesh"}
        self.stages, self.whole = composed(*static)(self.function), pure(*static)(self.function)

    @property
    def name(self) -> str:
        return self.function.__module__.rpartition(".")[2]

    @property
    def defaults(self) -> dict[str, Any]:
        found = {name: self.parameters[name].default for name in self.valid}
        return found | ({"landmarks": self.landmarks} if self.landmarks else {})

    def check(self, name: str, value: Any) -> Any:
        require_known(name, self.valid, "hyperparameter")
        return self.valid[name].check(name, plain(value))

    def resolve(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Returns the defaults, with the given values checked and put in their place."""
        return self.defaults | {name: self.check(name, value) for name, value in given.items()}

    def arguments(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """Returns all that `function` takes by keyword, with each name made the thing it names."""
        found = {name: parameter.default for name, parameter in self.parameters.items()}
        found |= settings
        for name, valid in self.valid.items():
            if isinstance(valid, Choice):
                value = found[name]
                if not (value is None and None in valid.values.values()):
                    value = valid.check(name, value)
                found[name] = valid.values.get(value, value)
        return found

    def on_path(self, path: str, settings: Mapping[str, Any]) -> dict[str, Any]:
        """Returns the settings that make a call take the `"exact"` or the `"large"` path."""
        return (
            {**settings, "landmarks": None} if self.landmarks and path == "exact" else {**settings}
        )

    def __call__(self, *arrays: Any, **settings: Any) -> Fit:
        arguments = self.arguments(settings)
        # On a large input, one program reuses memory best, and compiling it takes no longer.
        large = arguments.get("landmarks") and not self.samples
        return (self.whole if large else self.stages)(*arrays, **arguments)

    def share_source(self, x_source: Any, onehot: Any, **settings: Any) -> None:
        arguments = self.arguments(settings)
        if self.prepare and not arguments.get("landmarks"):
            wanted = [*inspect.signature(self.prepare).parameters][2:]
            self.prepare(x_source, onehot, *(arguments[name] for name in wanted))


def method(**traits: Any) -> Callable[[Callable[..., Fit]], Method]:
    """Makes a `Method` of a `composed` fit. It is jitted, with whole numbers and choices static."""
    return lambda function: Method(function, **traits)
