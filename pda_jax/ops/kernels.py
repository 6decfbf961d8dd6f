"""Similarities between two sets of rows, each one matmul."""

import functools
import inspect
from collections.abc import Callable

import jax.numpy as jnp
from jaxtyping import Array, Float

from pda_jax.ops.blocks import Block
from pda_jax.ops.preprocessing import lengths
from pda_jax.ops.pure import Scalar, pure

Kernel = Callable[[Float[Array, "n d"], Float[Array, "m d"]], Float[Array, "n m"]]


@pure()
def linear(x: Float[Array, "n d"], y: Float[Array, "m d"]) -> Float[Array, "n m"]:
    """Returns `x · y` for every pair of rows."""
    return jnp.inner(x, y)


@pure()
def cosine(x: Float[Array, "n d"], y: Float[Array, "m d"]) -> Float[Array, "n m"]:
    """Returns the cosine of every pair of rows, and zero for a zero row."""
    # Scaling afterwards lets the compiler share the matmul with a kernel of the same rows.
    return linear(x, y) * (1 / lengths(x)) * (1 / lengths(y)).T


@pure()
def rbf(x: Float[Array, "n d"], y: Float[Array, "m d"], width: Scalar = 1.0) -> Float[Array, "n m"]:
    """Returns `exp(-|x - y|² / (2 width²))`. On unit rows, width one gives `exp(cos - 1)`.

    >>> rbf(jnp.eye(2), jnp.eye(2))[0].tolist()  # doctest: +ELLIPSIS
    [1.0, 0.3678...]
    """
    halves = jnp.sum(x * x, axis=1)[:, None] / 2 + jnp.sum(y * y, axis=1) / 2
    return jnp.exp(jnp.minimum(linear(x, y) - halves, 0) * (1 / width**2))


KERNELS: dict[str, Kernel] = {"rbf": rbf, "linear": linear}


def with_width(kernel: Kernel, width: Scalar) -> Kernel:
    """Returns a function of two sets of rows alone. A kernel gets `width` if it takes one."""
    takes_width = "width" in inspect.signature(kernel).parameters
    return functools.partial(kernel, width=width) if takes_width else kernel  # type: ignore[call-arg]


@pure("kernel")
def tile(a: Block, b: Block, kernel: Kernel, width: Scalar) -> Float[Array, "n m"]:
    """Returns the kernel of two blocks, which is zero for padding."""
    return with_width(kernel, width)(a.rows, b.rows) * (a.real[:, None] & b.real)
