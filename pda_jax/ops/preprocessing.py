"""Row and column scaling, fitted on one domain and reusable on its new rows."""

import dataclasses
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from pda_jax.ops import blocks
from pda_jax.ops._linalg import padding
from pda_jax.ops.blocks import Block, map_rows, sum_rows
from pda_jax.ops.choices import require_known
from pda_jax.ops.pure import Scalar, composed, pure, shared

KINDS = ("standardize", "unit", "none")
FEWEST_ROWS = 10  # A smaller target has no statistics of its own worth using.


def safe_divide(x: Array, divisor: Array) -> Array:
    """Divides by a non-negative divisor, leaving `x` as it is where that is zero."""
    # A GPU keeps the subnormal numbers that a CPU rounds to zero, and one over them overflows.
    least = jnp.finfo(jnp.result_type(divisor, float)).tiny
    return x * (1 / jnp.where(divisor >= least, divisor, 1))


@pure()
def lengths(x: Float[Array, "n d"]) -> Float[Array, "n 1"]:
    """Returns each row's length, and one for a zero row, so that dividing by it is safe."""
    squares = jnp.sum(x * x, axis=-1, keepdims=True)
    return jnp.sqrt(jnp.where(squares > 0, squares, 1))


@pure()
def unit(x: Float[Array, "n d"]) -> Float[Array, "n d"]:
    """Scales each row to length one. A zero row stays zero.

    >>> unit(jnp.array([[0.0, 4.0], [0.0, 0.0]])).tolist()
    [[0.0, 1.0], [0.0, 0.0]]
    """
    return x * (1 / lengths(x))


@pure()
def unit_sum(x: Float[Array, "n d"]) -> Float[Array, "n d"]:
    """Scales each row so that its absolute values sum to one. A zero row stays zero."""
    return safe_divide(x, jnp.abs(x).sum(axis=-1, keepdims=True))


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Scaler:
    """A fitted preprocessing step. Call it on rows.

    `"standardize"` takes rows to L1 norm one, columns to z-scores, and rows to length one.
    `"unit"` takes rows to length one. `"none"` leaves them alone.
    """

    mean: Float[Array, " d"]
    spread: Float[Array, " d"]
    kind: str = dataclasses.field(metadata={"static": True})

    @pure()
    def __call__(self, x: Float[Array, "n d"]) -> Float[Array, "n d"]:
        return x if self.kind == "none" else map_rows(self._scale, x, block=_block_rows(x))

    def _scale(self, x: Array) -> Array:
        # Also for unit rows: squaring raw values could leave float32's range.
        x = unit_sum(x)
        return unit(safe_divide(x - self.mean, self.spread) if self.kind == "standardize" else x)


def _block_rows(x: Array) -> int:
    return max(2**22 // x.shape[1], blocks.BLOCK)


@pure()
def _add_moments(total: Array, block: Block, first: Float[Array, "1 d"]) -> Array:
    """Measured from one of its rows, a column's moments do not cancel."""

    def moments(rows: Array, real: Array) -> Array:
        offsets = (unit_sum(rows) - unit_sum(first)) * real[:, None]
        return jnp.stack([offsets.sum(axis=0), (offsets * offsets).sum(axis=0)])

    return total + sum_rows(moments, *block, block=_block_rows(block.rows))


@pure(light=True)
def _statistics(moments: Array, count: Scalar, first: Array, fallback: Scaler) -> Scaler:
    origin, shift = unit_sum(first[0]), moments[0] / count
    variance = moments[1] / count - shift**2
    varies = variance > jnp.square(4 * jnp.finfo(moments.dtype).eps * origin)
    own = origin + shift, jnp.sqrt(jnp.where(varies, variance, 1)) * varies
    return Scaler(
        jnp.where(varies.any(), own[0], fallback.mean),
        jnp.where(varies.any(), own[1], fallback.spread),
        fallback.kind,
    )


class Scaled(NamedTuple):
    """A preprocessed domain."""

    blocks: list[Block]
    scaler: Scaler

    def rows(self, count: int) -> Float[Array, "n d"]:
        return blocks.join([block.rows for block in self.blocks], count)


@shared
def scale(
    x: Float[Array, "n d"],
    kind: str,
    source: Scaler | None = None,
    most: int = 1,
    fit: str = "loose",
) -> Scaled:
    """Preprocesses one domain, in the blocks of `blocks.cut`.

    A target of under ten rows, or of one row repeated, takes the `source`'s statistics.
    """
    require_known(kind, KINDS, "preprocessing")
    parts, arrays = blocks.cut(x, most, fit), padding.namespace()
    total = arrays.zeros((2, x.shape[1]), "float32")
    scaler = source or Scaler(total[0], total[0] + 1, kind)
    if kind == "standardize" and (source is None or len(x) >= FEWEST_ROWS):
        first = padding.resized(x, 1)
        for block in parts:
            total = _add_moments(total, block, first)
        scaler = _statistics(total, float(len(x)), first, scaler)
    return Scaled([block._replace(rows=scaler(block.rows)) for block in parts], scaler)


@composed("kind")
def fit_scaler(x: Float[Array, "n d"], kind: str = "standardize") -> Scaler:
    """Returns the `Scaler` of one domain."""
    return scale(x, kind).scaler


@composed()
def standardize(x: Float[Array, "n d"]) -> Float[Array, "n d"]:
    """Standardizes a domain on its own statistics, as IDSP's authors do."""
    return scale(x, "standardize").rows(len(x))


@composed("kind")
@shared
def scale_domains(
    x_source: Float[Array, "n d"], x_target: Float[Array, "m d"], kind: str = "standardize"
) -> tuple[Float[Array, "n d"], Float[Array, "m d"], Scaler]:
    """Preprocesses each domain apart, and returns both with the target's `Scaler`."""
    source = scale(x_source, kind)
    target = scale(x_target, kind, source.scaler)
    return source.rows(len(x_source)), target.rows(len(x_target)), target.scaler
