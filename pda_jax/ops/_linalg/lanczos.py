"""The leading eigenvectors of a symmetric operator, from a start that may be near them."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from pda_jax.ops import tiles
from pda_jax.ops.kernels import linear
from pda_jax.ops.preprocessing import unit
from pda_jax.ops.pure import Scalar

DEPTH = 3  # Blocks in a Krylov basis.
MAX_RESTARTS = 12


class Eigenpairs(NamedTuple):
    values: Float[Array, " k"]  # Largest first.
    vectors: Float[Array, "k d"]  # As rows, with `v B vᵀ = 1`.
    residual: Float[Array, ""]  # The largest of the wanted pairs', relative to its value.


def _orthonormal(rows: Array, known: Array) -> Array:
    """Orthonormalises rows against the known ones and each other. Dependent rows shrink."""

    def improve(_: Array, rows: Array) -> Array:
        rows = unit(rows - linear(rows, known) @ known)
        overlaps = linear(rows, rows)
        jitter = 2e-6 * jnp.abs(overlaps).sum(axis=1).max()  # Above their rounding error.
        factor = tiles.cholesky([[overlaps]], jitter)
        return tiles.forward(factor, jnp.eye(len(rows))).T @ rows

    return jax.lax.fori_loop(0, 2, improve, rows)


def leading(matrix: Array, count: int) -> tuple[Array, Array]:
    values, vectors = jnp.linalg.eigh(matrix)
    return values[::-1][:count], vectors.T[::-1][:count]


def krylov(
    operator: Callable[[Array], Array], start: Array, wanted: Array | int, tolerance: Scalar
) -> Eigenpairs:
    """Restarted block Lanczos with full reorthogonalisation."""
    count, size = start.shape
    State = tuple[Eigenpairs, Array, Array]

    def project(basis: Array, images: Array, restarts: Array) -> State:
        values, mix = leading(linear(basis, images), count)
        vectors, images = mix @ basis, mix @ images
        errors = jnp.linalg.norm(images - values[:, None] * vectors, axis=1) / jnp.abs(values)
        residual = jnp.max(errors, where=jnp.arange(count) < wanted, initial=0)
        return Eigenpairs(values, vectors, residual), images, restarts

    def extend(i: Array, space: tuple[Array, Array]) -> tuple[Array, Array]:
        basis, images = space
        block = _orthonormal(images[i - 1], basis[:-1].reshape(-1, size))
        return basis.at[i].set(block), images.at[i].set(operator(block))

    def restart(state: State) -> State:
        pairs, images, restarts = state
        empty = jnp.zeros((DEPTH, count, size))
        space = jax.lax.fori_loop(
            1, DEPTH, extend, (empty.at[0].set(pairs.vectors), empty.at[0].set(images))
        )
        return project(space[0].reshape(-1, size), space[1].reshape(-1, size), restarts + 1)

    start = _orthonormal(start, start[:0])
    return jax.lax.while_loop(
        lambda state: (state[0].residual > tolerance) & (state[2] < MAX_RESTARTS),
        restart,
        project(start, operator(start), jnp.array(0)),
    )[0]
