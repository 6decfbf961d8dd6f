"""Three ways to look at the same columns. None depends on their zeros or their order."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from pda_jax.methods.models import part
from pda_jax.ops import metric
from pda_jax.ops._linalg import padding
from pda_jax.ops.blocks import Block
from pda_jax.ops.preprocessing import safe_divide, unit, unit_sum
from pda_jax.ops.pure import Scalar, fixed_noise, pure


@part
class Columns:
    """What the views need to know of each column, over both domains."""

    floor: Float[Array, " d"]  # Its least value, unless that is far below the rest.
    spread: Float[Array, " d"]
    skew: Float[Array, " d"]  # From 0 to 1: how far it is replaced by its square root.
    centres: Float[Array, "3 d"]
    gains: Float[Array, "3 d"]

    def uncentred(self, x: Float[Array, "n d"]) -> list[Array]:
        """Returns each column by itself, each row's composition, and each row's direction."""
        above = jnp.maximum(x - self.floor, 0) * (self.spread > 0)
        scaled = safe_divide(above, self.spread)
        typical = self.spread.sum() / jnp.maximum((self.spread > 0).sum(), 1)
        views = [
            scaled + self.skew * (2 * metric.square_root(scaled, True) - scaled),
            metric.square_root(unit_sum(safe_divide(above, self.spread + typical / 10)), True),
            unit(safe_divide(above, typical)),
        ]
        # With so few columns, a row's length is much of what there is to know about it.
        return [jnp.where((self.spread > 0).sum() > 3, view, views[0]) for view in views]

    def views(self, x: Float[Array, "n d"]) -> list[Array]:
        """The first two are bounded, so that no column and no row can dominate."""
        centred = [view - self.centres[i] for i, view in enumerate(self.uncentred(x))]
        return [*(jnp.tanh(view * self.gains[i]) for i, view in enumerate(centred[:2])), centred[2]]


class View(NamedTuple):
    """Both domains in a view's principal components."""

    basis: Float[Array, "d k"]
    blocks: list[Float[Array, "b k"]]
    whole: list[Float[Array, "b d"]]  # The same rows, before they were projected.


@pure()
def _widen(bounds: Array, block: Block) -> Array:
    """Returns the largest value of each column, and of its negative."""
    real = block.real[:, None]
    largest = [jnp.where(real, x, -jnp.inf).max(axis=0) for x in (block.rows, -block.rows)]
    return jnp.maximum(bounds, jnp.stack(largest))


@pure()
def _add_powers(total: Array, block: Block, bounds: Array) -> Array:
    x = safe_divide(block.rows + bounds[1], bounds.sum(axis=0)) * block.real[:, None]
    return total + jnp.stack([x.sum(axis=0), (x * x).sum(axis=0), (x * x * x).sum(axis=0)])


@pure(light=True)
def _shapes(powers: Array, bounds: Array, count: Scalar) -> Columns:
    mean, square, cube = powers / count
    spread = jnp.sqrt(jnp.maximum(square - mean**2, 0))
    skew = safe_divide(cube - 3 * mean * square + 2 * mean**3, spread**3).clip(0, 1)
    span = bounds.sum(axis=0)
    floor = span * jnp.maximum(mean - 3 * spread, 0) - bounds[1]
    return Columns(floor, span * spread, skew, powers, powers)


@pure()
def _add_moments(total: Array, block: Block, columns: Columns) -> Array:
    weights = block.real.astype(block.rows.dtype)
    views = columns.uncentred(block.rows)
    return total + jnp.array([[weights @ view**power for view in views] for power in (1, 2)])


@pure(light=True)
def _scales(columns: Columns, moments: Array, count: Scalar) -> Columns:
    mean, variance = moments[0] / count, moments[1] / count - (moments[0] / count) ** 2
    variance = jnp.maximum(variance, 1e-5 * mean**2)
    # One over the deviation would blow up a column that is nearly always zero.
    gains = safe_divide(jnp.minimum(0.64 * jnp.sqrt(variance), 1.6 * mean), variance)
    return Columns(columns.floor, columns.spread, columns.skew, mean, gains)


@pure("dim")
def _look(block: Block, columns: Columns, dim: int) -> tuple[list[Array], Array]:
    """Returns the views, and for each row some numbers that are as good as random.

    They start the search for components. Unlike real noise, they ignore the order of the rows and
    of the columns, and barely move when another row does.
    """
    views = [view * block.real[:, None] for view in columns.views(block.rows)]
    z = jax.lax.stop_gradient(views[0])
    waves = [z, 2 * z**2, 4 * z**3 - 3 * z, 8 * (z**4 - z**2), 16 * z**5 - 20 * z**3 + 5 * z]
    sums = jnp.stack([wave.sum(axis=1) for wave in waves], axis=1)  # Chebyshev's differ the most.
    noise, width = fixed_noise(len(waves) + 1, dim), jnp.maximum((columns.spread > 0).sum(), 1)
    return views, jnp.cos(6 * sums / jnp.sqrt(width) @ noise[1:] + 3 * noise[0])


def look(blocks: list[Block], count: int, width: int, dim: int) -> tuple[Columns, list[View]]:
    """Returns the views of `count` rows of `width` real columns, in at most `dim` dimensions."""
    arrays, size, dtype = padding.namespace(), blocks[0].rows.shape[1], blocks[0].rows.dtype
    bounds = arrays.full((2, size), -arrays.inf, dtype)
    powers, moments = arrays.zeros((3, size), dtype), arrays.zeros((2, 3, size), dtype)
    for block in blocks:
        bounds = _widen(bounds, block)
    for block in blocks:
        powers = _add_powers(powers, block, bounds)
    columns = _shapes(powers, bounds, float(count))
    for block in blocks:
        moments = _add_moments(moments, block, columns)
    columns = _scales(columns, moments, float(count))

    looks, starts = zip(*(_look(block, columns, dim) for block in blocks), strict=True)
    views = [[*view] for view in zip(*looks, strict=True)]
    if width <= dim:
        return columns, [View(arrays.eye(size, dtype=dtype), view, view) for view in views]
    found = [metric.leading_subspace(view, [*starts]) for view in views]
    return columns, [View(basis, z, view) for (basis, z), view in zip(found, views, strict=True)]
