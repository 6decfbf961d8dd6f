"""Symmetric matrices held as their lower tiles, and a Cholesky factorisation of them.

XLA has no symmetric product, so tiles halve the cost of a Gram matrix. They also turn most of a
factorisation into matmuls, and tiles of one shape need the same few programs for any matrix.
"""

import itertools

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from pda_jax.ops._linalg import padding
from pda_jax.ops.blocks import spans
from pda_jax.ops.kernels import Kernel, linear
from pda_jax.ops.pure import Scalar, composed, pure

Tiles = list[list[Array]]  # Row i holds tiles 0 to i.
Factor = Tiles  # Of a lower triangular matrix.
Strip = list[Array]  # A matrix, cut between its columns as the tiles are.


def lower_tiles(kernel: Kernel, x: Float[Array, "n d"], most: int = 4) -> Tiles:
    """Returns the lower tiles of `kernel(x, x)`."""
    parts = [x[span] for span in spans(len(x), most if x.shape[1] >= 256 else 1)]
    return [[kernel(a, b) for b in parts[: i + 1]] for i, a in enumerate(parts)]


def split(matrix: Float[Array, "n n"]) -> Tiles:
    """Returns the lower tiles of a symmetric matrix."""
    parts = spans(len(matrix), most=3)
    # Cut from the transpose, each tile already has the layout that LAPACK wants.
    return [
        [matrix[b, a].T if a != b else matrix[a, a] for b in parts[: i + 1]]
        for i, a in enumerate(parts)
    ]


def symmetric(kernel: Kernel, x: Float[Array, "n d"]) -> Float[Array, "n n"]:
    """Returns `kernel(x, x)`, computing only the lower tiles of a large one."""
    tiles = lower_tiles(kernel, x, most=4 if len(x) > 1024 else 1)
    return jnp.block(
        [row + [below[i].T for below in tiles[i + 1 :]] for i, row in enumerate(tiles)]
    )


@pure()
def gram(x: Float[Array, "n d"]) -> Float[Array, "d d"]:
    """Returns `xᵀ x`."""
    return symmetric(linear, x.T)


@pure("transpose")
def subtract(total: Array, a: Array, b: Array, transpose: bool) -> Array:
    """Returns `total - a bᵀ` or `total - a b`."""
    return total - (linear(a, b) if transpose else a @ b)


@pure("transpose", light=True)
def _divide(rows: Array, triangle: Array, transpose: bool) -> Array:
    # Transposed, both already have the layout that LAPACK wants.
    upper, columns = triangle.T, rows.astype(triangle.dtype).T
    return jax.lax.linalg.triangular_solve(upper, columns, left_side=True, transpose_a=transpose).T


@pure()
def _root(tile: Array, shift: Scalar) -> Array:
    shifted = (tile + shift * jnp.eye(len(tile))).astype(tile.dtype)
    return jax.lax.linalg.cholesky(shifted.T, symmetrize_input=False)


def strip(factor: Factor, rows: Float[Array, "k n"] | Strip) -> Strip:
    """Cuts a matrix between its columns as the factor is cut, with zeros for its padding."""
    if isinstance(rows, list):
        return rows
    edges = list(itertools.accumulate(len(row[-1]) for row in factor))
    return padding.namespace().split(padding.resized(rows, len(rows), edges[-1]), edges[:-1], 1)


def forward_strip(factor: Factor, parts: Strip) -> Strip:
    """`forward`, tile by tile."""
    done: Strip = []
    for (*left, diagonal), part in zip(factor, parts, strict=True):
        for known, tile in zip(done, left, strict=True):
            part = subtract(part, known, tile, True)
        done.append(_divide(part, diagonal, True))
    return done


def backward_strip(factor: Factor, parts: Strip) -> Strip:
    """`backward`, tile by tile."""
    done: Strip = []
    for *left, diagonal in reversed(factor):
        done.insert(0, _divide(parts[-1], diagonal, False))
        parts = [subtract(p, done[0], t, False) for p, t in zip(parts[:-1], left, strict=True)]
    return done


@composed()
def cholesky(tiles: Tiles, shift: Scalar = 0.0) -> Factor:
    """Returns `R` with `R Rᵀ = A + shift I`. It holds NaN if that is not positive definite."""
    factor: Factor = []
    for *parts, corner in tiles:
        left = forward_strip(factor, parts)
        for tile in left:
            corner = subtract(corner, tile, tile, True)
        factor.append([*left, _root(corner, shift)])
    return factor


@pure()
def forward(factor: Factor, rows: Float[Array, "k n"]) -> Float[Array, "k n"]:
    """Applies `R⁻¹` to each row."""
    return jnp.hstack(forward_strip(factor, strip(factor, rows)))


@pure()
def backward(factor: Factor, rows: Float[Array, "k n"]) -> Float[Array, "k n"]:
    """Applies `R⁻ᵀ` to each row."""
    return jnp.hstack(backward_strip(factor, strip(factor, rows)))


@pure()
def solve(factor: Factor, rows: Float[Array, "k n"]) -> Float[Array, "k n"]:
    """Applies `(R Rᵀ)⁻¹` to each row."""
    return backward(factor, forward(factor, rows))


@pure()
def dense(factor: Factor) -> Float[Array, "n n"]:
    """Returns `R` as a matrix."""
    rows = [jnp.hstack(row) for row in factor]
    return jnp.vstack([padding.resized(row, len(row), rows[-1].shape[1]) for row in rows])
