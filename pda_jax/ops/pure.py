"""The decorators that the library's pure functions wear.

Called by you, each is an ordinary jitted function. `adapt` and `sweep` instead install a `Runner`
that steps through the `composed` ones in Python and compiles each `pure` one apart, on padded
shapes. A new size of input then compiles little or nothing.
"""

import contextlib
import contextvars
import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, Float

Scalar = float | Float[Array, ""]


class Stage:
    """A decorated function, as a `Runner` sees it."""

    def __init__(
        self, function: Callable[..., Any], static: tuple[str, ...], composed: bool, light: bool
    ) -> None:
        self.function, self.static, self.composed, self.light = function, static, composed, light

    @functools.cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(inspect.signature(self.function).parameters)

    @functools.cached_property
    def jitted(self) -> Callable[..., Any]:
        # Accelerators otherwise round float32 products to TF32 or bfloat16.
        precise = jax.default_matmul_precision("highest")(self.function)
        return jax.jit(precise, static_argnames=self.static)


class Runner:
    """How decorated functions are run. This one leaves it to `jax.jit`."""

    staged = False  # Whether `composed` functions see arrays rather than tracers.
    pads = False

    def run(self, stage: Stage, *args: Any, **kwargs: Any) -> Any:
        return stage.jitted(*args, **kwargs)

    def share(self, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        return function(*args, **kwargs)


runner = contextvars.ContextVar("runner", default=Runner())  # noqa: B039


@contextlib.contextmanager
def using(chosen: Runner) -> Iterator[None]:
    token = runner.set(chosen)
    try:
        yield
    finally:
        runner.reset(token)


def _decorator(*description: Any) -> Callable[[Any], Any]:
    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        stage = Stage(function, *description)

        @functools.wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            return runner.get().run(stage, *args, **kwargs)

        return call

    return decorate


def pure(*static: str, light: bool = False) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Jits a function at full matmul precision, with the named arguments static.

    A `light` one does little outside matmuls and LAPACK, so optimising its code seldom pays.
    """
    return _decorator(static, False, light)


def composed(*static: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """`pure` for a function that does no arithmetic itself, and only calls decorated ones."""
    return _decorator(static, True, False)


def shared[Function: Callable[..., Any]](function: Function) -> Function:
    """Marks work that `prepare` and `sweep` do once, for as long as its arguments stay the same."""

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        return runner.get().share(function, *args, **kwargs)

    return call  # type: ignore[return-value]


def fixed_noise(*shape: int) -> np.ndarray:
    """Returns the same Gaussian numbers every time. A longer first axis only adds to them."""
    return np.random.RandomState(0).standard_normal(shape)
