"""Types for a method's signature that say which values each hyperparameter takes."""

import math
import numbers
from collections.abc import Callable, Mapping
from typing import Annotated, Any, NamedTuple

import numpy as np

from pda_jax.ops import graphs, kernels, preprocessing
from pda_jax.ops.pure import Scalar


class Range(NamedTuple):
    """Numbers. Floats are traced, so they can be vmapped; whole numbers are static."""

    kind: type
    holds: Callable[[Any], bool]
    description: str

    def check(self, name: str, value: Any) -> Any:
        valid = isinstance(value, numbers.Real) and not isinstance(value, bool)
        if not (valid and self.holds(value) and (self.kind is float or value % 1 == 0)):
            raise ValueError(f"{name} must be {self.description}, not {value!r}.")
        return self.kind(value)


class Choice(NamedTuple):
    """Names, and what each stands for. They are static."""

    values: Mapping[str, Any]
    functions: bool = True  # Whether a user's function may stand in.

    def check(self, name: str, value: Any) -> Any:
        if self.functions and callable(value):
            return next((k for k, known in self.values.items() if known is value), value)
        if not (isinstance(value, str) and value in self.values):
            valid = ", ".join(map(repr, self.values)) + ", or a function" * self.functions
            raise ValueError(f"{name} must be one of {valid}, not {value!r}.")
        return str(value)


def words(*names: str) -> Choice:
    return Choice(dict(zip(names, names, strict=True)), functions=False)


def plain(value: Any) -> Any:
    """Returns a NumPy or JAX scalar as Python's, so that its type never recompiles."""
    return value.item() if hasattr(value, "item") and np.ndim(value) == 0 else value


COUNT = Range(int, lambda v: 1 <= v < math.inf, "a whole number from 1")
FINITE = Range(float, math.isfinite, "a finite number")

Positive = Annotated[Scalar, Range(float, lambda v: 0 < v < math.inf, "a number above 0")]
NonNegative = Annotated[Scalar, Range(float, lambda v: 0 <= v < math.inf, "a number from 0")]
Fraction = Annotated[Scalar, Range(float, lambda v: 0 <= v < 1, "a number from 0 to under 1")]
Count = Annotated[int, COUNT]
Whole = Annotated[int, Range(int, lambda v: 0 <= v < math.inf, "a whole number from 0")]
Landmarks = Annotated[int | None, COUNT]  # None is the exact path.
Preprocess = Annotated[str, words(*preprocessing.KINDS)]
# A caller gives a name or a function, and the method's body gets the function.
Kernel = Annotated[Any, Choice(kernels.KERNELS)]
GraphRule = Annotated[Any, Choice(graphs.RULES)]
Laplacian = Annotated[Any, Choice(graphs.LAPLACIANS)]
