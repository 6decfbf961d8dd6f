"""Label propagation as an absorbing random walk, accurate in float32 at any `sigma`.

A cluster's edges to the source can weigh 1e-60 of its inner ones. Then `I - W` is singular
to rounding, and the weights leave float32's range. Two steps deal with this:

* Each row is divided by its bottleneck, the weakest edge on its best path to the source, and
  edges over e²⁵ times that are capped. The rows that such an edge joins share their label
  either way, and all the weights that matter now fit float32.
* Nodes are eliminated without any subtraction (Grassmann, Taksar and Heyman, 1985).
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from pda_jax.ops._linalg import elimination
from pda_jax.ops._linalg.padding import Mask
from pda_jax.ops.kernels import cosine
from pda_jax.ops.preprocessing import unit_sum
from pda_jax.ops.pure import Scalar, composed, pure

LOG_CAP = 25.0


@pure()
def log_affinity(
    x: Float[Array, "m d"], y: Float[Array, "n d"], sigma: Scalar
) -> Float[Array, "m n"]:
    """Returns the logarithm of the edge weights `exp(-((1 - cos) / sigma)²)`."""
    return -jnp.square((1 - cosine(x, y)) / jnp.maximum(sigma, 1e-15))


@pure()
def log_exits(log_weights: Float[Array, "m n"], mass: Float[Array, "n c"]) -> Float[Array, "m c"]:
    """Returns `log(exp(log_weights) @ mass)` without underflow."""
    log_weights = jnp.where(mass.any(axis=1), log_weights, -jnp.inf)
    peak = jax.lax.stop_gradient(log_weights.max(axis=1, keepdims=True))
    total = jnp.exp(log_weights - peak) @ mass
    return jnp.where(total > 0, peak + jnp.log(jnp.where(total > 0, total, 1)), -jnp.inf)


@pure()
def absorb(log_within: Float[Array, "m m"], log_exits: Float[Array, "m c"]) -> Float[Array, "m c"]:
    """Returns where a random walk ends: `(I - W_tt)⁻¹ W_ts Y` with rows normalised.

    Args:
        log_within: Logarithms of the symmetric edge weights among the nodes.
        log_exits: Logarithms of the weights from each node to each exit.

    >>> far = jnp.array([[-500.0, -jnp.inf], [-jnp.inf, -500.0]])
    >>> [round(p, 3) for p in absorb(jnp.zeros((2, 2)), far)[0].tolist()]
    [0.5, 0.5]
    """
    edges = jax.lax.stop_gradient((log_within, log_exits.max(axis=1)))
    scale = elimination.bottlenecks(*edges)[:, None]
    scale = jnp.where(jnp.isfinite(scale), scale, 0)  # A node may have no path to an exit.
    within = jnp.exp(jnp.minimum(log_within - scale, LOG_CAP))

    return elimination.exit_chances(within, jnp.exp(log_exits - scale))


@pure()
def _edges(
    z_source: Array, source_mass: Array, z_target: Array, sigma: Scalar, real: Mask | None
) -> tuple[Array, Array]:
    exits = log_exits(log_affinity(z_target, z_source, sigma), source_mass)
    within = log_affinity(z_target, z_target, sigma)
    barred = (
        jnp.zeros((len(z_target), 1)) if real is None else jnp.where(real, 0, -jnp.inf)[:, None]
    )
    return jnp.minimum(within, within.T) + barred + barred.T, exits + barred


@composed()
def propagate(
    z_source: Float[Array, "n d"],
    source_mass: Float[Array, "n c"],
    z_target: Float[Array, "m d"],
    sigma: Scalar = 0.1,
    real: Mask | None = None,
) -> Float[Array, "m c"]:
    """Eq. 8 of Jing, Shao and Ding: the target's soft labels, and zeros for rows not `real`.

    `source_mass` is the source's one-hot labels times the class weights.
    """
    return absorb(*_edges(z_source, source_mass, z_target, sigma, real))


@pure()
def step(
    z: Float[Array, "m d"], anchors: Float[Array, "n d"], mass: Float[Array, "n c"], sigma: Scalar
) -> Float[Array, "m c"]:
    """Returns soft labels for new rows: the mean of the anchors' labels under the edge weights."""
    return jax.nn.softmax(log_exits(log_affinity(z, anchors, sigma), mass))


@pure()
def class_weights(soft: Float[Array, "m c"], threshold: Scalar = 1e-3) -> Float[Array, " c"]:
    """Returns each class's mean soft label, or zero if that is not above the threshold.

    The largest class always stays.
    """
    mass = unit_sum(soft.sum(axis=0))
    return mass * ((mass > threshold) | (mass == mass.max()))
