"""IDSP without the source: any classifier's scores, smoothed over the target's graph.

With no source rows there is no kernel to eliminate, so IDSP's `(I + c K L)⁻¹ f₀` becomes
`(I + smoothness L)⁻¹ f₀`. The paper names this as future work (VI).
"""

from jax.sharding import Mesh
from jaxtyping import Array, Float

from pda_jax.methods.definition import Fit, finish, method
from pda_jax.methods.models import NeighborModel, pad_rows
from pda_jax.methods.settings import Count, NonNegative, Preprocess
from pda_jax.ops import graphs
from pda_jax.ops._linalg import padding
from pda_jax.ops.interpolation import average_duplicates
from pda_jax.ops.preprocessing import FEWEST_ROWS, scale
from pda_jax.ops.pure import Scalar, pure
from pda_jax.ops.search import search
from pda_jax.ops.solvers import Solution, diffuse


@pure("neighbors", "mesh")
def _smooth(
    scores: Array,
    x: Array,
    real: padding.Mask,
    smoothness: Scalar,
    neighbors: int,
    mesh: Mesh | None,
) -> Solution:
    found = search(x, neighbors + 1, mesh=mesh, real=real)
    laplacian = graphs.normalized_laplacian(graphs.connect(found, real[:, None]))
    solution = diffuse(laplacian, scores, smoothness)
    return solution._replace(value=average_duplicates(x, solution.value, real))


@method(sharpness=3.0)
def fit(
    scores: Float[Array, "m c"],
    x_target: Float[Array, "m d"],
    *,
    smoothness: NonNegative = 10.0,
    neighbors: Count = 10,
    preprocess: Preprocess = "standardize",
    mesh: Mesh | None = None,
) -> Fit:
    """Refines `scores` (probabilities, logits or one-hot labels) in memory linear in the rows."""
    rows = len(x_target)
    if preprocess == "standardize" and rows < FEWEST_ROWS:
        preprocess = "unit"
    target = scale(x_target, preprocess)
    xt = target.rows(rows)
    padded = pad_rows(scores, padding.CLASSES), pad_rows(xt)
    # In a small target, a row's ten nearest are mostly of other classes.
    neighbors, real = min(neighbors, rows // FEWEST_ROWS), padding.real(rows, len(padded[0]))
    value, steps, residual, converged = _smooth(*padded, real, smoothness, neighbors, mesh)
    refined = padding.resized(value, *scores.shape)
    model = NeighborModel(target.scaler, xt, refined)
    return finish(refined, model, converged, steps=steps, residual=residual)
