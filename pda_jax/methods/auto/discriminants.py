"""For classes that differ mostly outside the principal components: the source's own directions.

That happens with faint classes among thousands of noisy columns, or under many stronger factors.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from pda_jax.methods.auto.rounds import Space, Voters
from pda_jax.methods.auto.views import View
from pda_jax.ops import metric
from pda_jax.ops._linalg import lanczos, padding
from pda_jax.ops.kernels import linear
from pda_jax.ops.preprocessing import safe_divide
from pda_jax.ops.pure import Scalar, pure

MISSED = 0.25  # Of the separation inside the components. The suites' tasks miss under half of this.
QUIET = 0.3  # The components' scale beside the directions.


class Outside(NamedTuple):
    """What the components leave of the source."""

    gaps: Float[Array, "c d"]  # From the mean to each class's, times the root of its share.
    variance: Float[Array, ""]  # Within classes, summed over the columns.


def _gaps(means: Array, shares: Array) -> Array:
    return jnp.sqrt(shares)[:, None] * (means - shares @ means)


@pure(light=True)
def _add_sums(sums: tuple[Array, Array], rows: Array, voters: Voters) -> tuple[Array, Array]:
    return sums[0] + voters.weights.T @ rows, sums[1] + jnp.vdot(rows, rows)


@pure(light=True)
def _outside(means: Array, mean_square: Array, basis: Array, space: Space) -> Outside:
    variance = mean_square - space.shares @ jnp.sum(means**2, axis=1) - jnp.trace(space.within)
    gaps = _gaps(means - linear(space.means, basis), space.shares)
    return Outside(gaps, jnp.maximum(variance, 1e-6 * mean_square))


@pure(light=True)
def _add_spread(total: Array, rows: Array, voters: Voters, means: Array, gaps: Array) -> Array:
    along = linear(rows, gaps) - voters.onehot @ linear(means, gaps)
    return total + jnp.vdot(along, along)


@pure(light=True)
def _matters(outside: Outside, spread: Array, space: Space, rows: Scalar) -> Bool[Array, ""]:
    """Compares Fisher's ratios outside and inside, each less what chance gives so few rows."""
    classes, size = jnp.sum(space.shares > 0), jnp.sum(outside.gaps**2)
    chance = (classes - 1) / jnp.maximum(rows - classes, 1)
    missed = safe_divide(jnp.maximum(size - chance * outside.variance, 0) ** 2, spread)
    white = _gaps(space.means, space.shares) @ metric.whitener(space.within, 0.01)
    found = safe_divide(jnp.sum(white**2), jnp.trace(space.within) / space.dims)
    # With fewer rows than this, the variance within classes is too uncertain to tell.
    return (missed > MISSED * jnp.maximum(found - chance * space.dims, 1)) & (rows > 3 * classes)


def examine(view: View, source: list[Voters], space: Space, rows: int) -> tuple[Outside, Array]:
    """Returns what the components leave of the source's `rows`, and whether it matters."""
    arrays, pairs = padding.namespace(), [*zip(view.whole, source, strict=False)]
    spread = arrays.zeros((), view.basis.dtype)
    sums = arrays.zeros((len(space.shares), len(view.basis)), spread.dtype), spread
    for pair in pairs:
        sums = _add_sums(sums, *pair)
    outside = _outside(sums[0], arrays.asarray(sums[1]) / rows, view.basis, space)
    for pair in pairs:
        spread = _add_spread(spread, *pair, sums[0], outside.gaps)
    return outside, _matters(outside, arrays.asarray(spread) / rows, space, float(rows))


@pure(light=True)
def _directions(
    outside: Outside, basis: Array, space: Space, rows: Scalar, width: Scalar
) -> tuple[Float[Array, "d k"], Float[Array, "c k"]]:
    """Returns the new basis, and how far each source class stands out in it by chance alone."""
    dims, classes = basis.shape[1], len(space.shares)
    noise, inside = outside.variance / (width - dims), _gaps(space.means, space.shares)
    solved = jnp.linalg.solve(space.within + noise * jnp.eye(dims), inside.T).T
    ratios = linear(solved, inside) + linear(outside.gaps, outside.gaps) / noise
    values, mix = lanczos.leading(ratios, count := min(classes, -(-dims // 2)))
    used = jnp.arange(count) < jnp.sum(space.shares > 0) - 1
    values = jnp.maximum(values, width / rows)
    scale = used * jnp.sqrt(jnp.trace(space.within) / dims / values)
    directions = (linear(solved, basis) + outside.gaps / noise).T @ mix.T * scale
    by_chance = safe_divide(mix.T * scale * width / rows, jnp.sqrt(space.shares)[:, None])

    def last(columns: Array) -> Array:  # They take the places of the weakest components.
        return padding.resized(columns, len(columns), dims)[:, ::-1]

    return jnp.where(last(used[None]), last(directions), QUIET * basis), last(by_chance)


@pure(light=True)
def _project(rows: Array, basis: Array, onehot: Array, by_chance: Array) -> Array:
    return rows @ basis - onehot @ by_chance


def include(
    outside: Outside, view: View, source: list[Voters], space: Space, rows: int, width: int
) -> View:
    """Returns the view with the source's linear discriminants beside its components.

    A source row helped to aim them, so its class is drawn in to where new rows would fall.
    """
    basis, by_chance = _directions(outside, view.basis, space, float(rows), float(width))
    labels = [voters.onehot for voters in source]
    labels += [0 * labels[0][:1]] * (len(view.whole) - len(source))
    pairs = zip(view.whole, labels, strict=True)
    return View(basis, [_project(x, basis, y, by_chance) for x, y in pairs], view.whole)
