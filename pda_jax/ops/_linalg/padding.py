"""Rounding shapes up, so that nearby sizes share compiled code. Under a jit, nothing is padded."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool

from pda_jax.ops.pure import runner

Mask = Bool[Array, " n"] | np.ndarray  # False for the rows that are padding.
ROWS, CLASSES = 128, 16  # The usual steps.
MOST = 2**14  # Beyond this size, compiling is a small part of the time.


def namespace() -> Any:
    """Returns the library to cut and join arrays with. NumPy does so without compiling."""
    return np if runner.get().staged else jnp


def rounded(size: int, step: int = ROWS) -> int:
    """Rounds up to a multiple of `step`, and to one of eight sizes between two powers of two."""
    if not runner.get().pads or size > MOST:
        return size
    step = max(step, 2 ** (size.bit_length() - 4))
    return -(-size // step) * step


def resized(x: Any, *sizes: int) -> Any:
    """Cuts the leading axes to these sizes, or fills them up with zeros."""
    shape = (*sizes, *x.shape[len(sizes) :])
    if shape == x.shape:
        return x
    x = namespace().asarray(x)[tuple(map(slice, sizes))]
    if shape == x.shape:
        return x
    if not runner.get().staged:
        return jnp.pad(x, [(0, new - old) for new, old in zip(shape, x.shape, strict=True)])
    filled = np.zeros(shape, x.dtype)
    filled[tuple(map(slice, x.shape))] = x
    return filled


def place(x: Any) -> Any:
    """Moves arrays that several stages read to the device, once."""
    return jax.device_put(x) if runner.get().staged else x


def pad(x: Any, *steps: int) -> Any:
    """Rounds the leading axes up, each by its step."""
    return resized(x, *map(rounded, x.shape, steps))


def real(count: int, size: int) -> Mask:
    return namespace().arange(size) < count
