"""IDSP with joint distribution alignment, which its paper argues against for partial targets.

The paper leaves the term to an appendix. This follows MEDA (Wang et al., 2018).
"""

import jax
import jax.numpy as jnp
from jax.scipy.linalg import lu_factor, lu_solve
from jaxtyping import Array, Float

from pda_jax.methods import idsp, nearest_neighbor
from pda_jax.methods.definition import Fit, method
from pda_jax.methods.idsp import solvers
from pda_jax.methods.settings import (
    Count,
    GraphRule,
    Kernel,
    Laplacian,
    NonNegative,
    Positive,
    Preprocess,
)
from pda_jax.ops import graphs, padding, regression
from pda_jax.ops._linalg.padding import Mask
from pda_jax.ops.preprocessing import safe_divide
from pda_jax.ops.pure import Scalar, pure

IDSP = idsp.fit.defaults


@pure()
def mmd_factor(source: Float[Array, "N c"], target: Float[Array, "N c"]) -> Float[Array, "N k"]:
    """Returns `E` such that `E Eᵀ` is the marginal plus per-class MMD matrix, of norm one.

    Each domain's one-hot labels are zero in the other's rows. A class that one lacks adds nothing.
    """
    groups = [jnp.hstack([y.sum(axis=1, keepdims=True), y]) for y in (source, target)]
    means = [safe_divide(g, g.sum(axis=0)) for g in groups]
    contrasts = (means[0] - means[1]) * groups[0].any(axis=0) * groups[1].any(axis=0)
    return contrasts / jnp.sqrt(jnp.linalg.norm(contrasts.T @ contrasts))


@pure("iterations")
def _align(
    gram: Array,
    penalty: graphs.Graph | None,
    onehot: Array,
    is_target: Mask,
    start: Float[Array, "N c"],
    ridge: Scalar,
    smoothness: Scalar,
    alignment: Scalar,
    iterations: int,
) -> Array:
    dense = jnp.zeros_like(gram) if penalty is None else graphs.dense(penalty)
    system, targets = regression.regression_system(gram, dense, onehot, ridge, smoothness)
    factor = lu_factor(system)
    unaligned = lu_solve(factor, targets)

    def realign(_: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        predicted = jax.nn.one_hot(state[1], onehot.shape[1]) * is_target[:, None]
        left = mmd_factor(onehot, predicted)
        # M has low rank, so Woodbury's identity spares a new factorisation.
        solved, right = lu_solve(factor, left), alignment * left.T @ gram
        core = jnp.eye(len(right)) + right @ solved
        alpha = unaligned - solved @ jnp.linalg.solve(core, right @ unaligned)
        scores = jnp.where(onehot.any(axis=0), regression.representer(gram, alpha), -jnp.inf)
        return alpha, scores.argmax(axis=1)

    return jax.lax.fori_loop(0, iterations, realign, (unaligned, start.argmax(axis=1)))[0]


@method(sharpness=idsp.fit.sharpness)
def fit(
    x_source: Float[Array, "n d"],
    onehot: Float[Array, "n c"],
    x_target: Float[Array, "m d"],
    *,
    ridge: Positive = IDSP["ridge"],
    smoothness: NonNegative = IDSP["smoothness"],
    neighbors: Count = IDSP["neighbors"],
    alignment: NonNegative = 10.0,
    iterations: Count = 10,
    preprocess: Preprocess = IDSP["preprocess"],
    kernel: Kernel = IDSP["kernel"],
    width: Positive = IDSP["width"],
    laplacian: Laplacian = IDSP["laplacian"],
    graph: GraphRule = IDSP["graph"],
) -> Fit:
    """Adds `alignment * M` (MEDA's λ) to `V + smoothness L`, and rebuilds `M` `iterations` times.

    The first predictions are the nearest source rows', as in MEDA, and
    the other arguments are as in `idsp.fit`.
    """
    whole = solvers.Whole(solvers.Problem(x_source, onehot, x_target, preprocess, kernel, width))
    edges = whole.edges(neighbors)
    penalty = graphs.penalty(edges, graph, laplacian) if graph else None
    nearest = nearest_neighbor.fit(x_source, onehot, x_target, preprocess=preprocess).scores
    start = padding.resized(padding.namespace().vstack([onehot, nearest]), *whole.onehot.shape)
    problem = whole.gram, penalty, whole.onehot, whole.is_target, start
    return whole.finish(_align(*problem, ridge, smoothness, alignment, iterations))
