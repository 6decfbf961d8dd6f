"""From several labellings to one set of probabilities."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from pda_jax.methods.auto.recipe import Recipe
from pda_jax.methods.auto.rounds import Space, diffuse
from pda_jax.ops import metric, tiles
from pda_jax.ops._linalg.padding import Mask
from pda_jax.ops.kernels import linear
from pda_jax.ops.preprocessing import unit_sum
from pda_jax.ops.pure import pure

FEWEST_ROWS = 5  # A smaller target cannot show that it has moved.


@pure(light=True)
def displacements(
    space: Space, labellings: Float[Array, "j m c"], recipe: Recipe
) -> Float[Array, "j c"]:
    """Returns how far each class must have moved for each labelling to be right.

    That is the squared distance between its centres in the two domains, in the directions that
    tell the source's classes apart, and relative to the spread within a class.
    """
    whitener = metric.whitener(space.within, recipe.shrinkage, dims=space.dims)
    means = (space.means - space.shares @ space.means) @ whitener * (space.shares > 0)[:, None]
    gram = linear(means, means)
    axes = tiles.forward(
        tiles.cholesky([[gram]], 1e-5 * jnp.trace(gram) + 1e-20), whitener @ means.T
    )
    spread = jnp.sum(space.within @ axes * axes) + 1e-4 * jnp.trace(gram) + 1e-20

    soft = jnp.swapaxes(unit_sum(labellings**4), 1, 2)
    origin = space.means[0]
    moves = unit_sum(soft) @ ((space.target - origin) @ axes) - (space.means - origin) @ axes
    return jnp.sum(moves**2, axis=2) / spread + 0.3


@pure()
def combine(
    space: Space,
    labellings: Float[Array, "j m c"],
    moved: Float[Array, "v j c"],
    walks: Float[Array, "v m m"],
    recipe: Recipe,
) -> tuple[Float[Array, "m c"], Float[Array, "v r"]]:
    """Returns the weighted mean of the labellings, and their weights by view and reading."""
    rows, shares = space.real.sum(), unit_sum(unit_sum(labellings**4).sum(axis=1))
    evidence = recipe.decisiveness * space.mean(labellings.max(axis=2).T)
    evidence -= recipe.parsimony * jnp.log(jnp.sum(moved * shares, axis=2)).mean(axis=0)
    size = recipe.completeness * jnp.log(jnp.minimum(rows, 1000) / 250)
    odds = jnp.array(recipe.odds) + jnp.array([0, 0, 1]) * size
    odds = jnp.where((rows >= FEWEST_ROWS) | (jnp.arange(3) == 0), odds, -jnp.inf)
    weights = jax.nn.softmax(evidence + jnp.tile(odds, len(walks)))
    mixture = jnp.tensordot(weights, labellings, 1)
    # Smoothing would erase a rare class, join a small target's, and undo the last reading's shares.
    stay = 0.25 + 4 * mixture.max(axis=1, keepdims=True) ** 6
    stay += (30 / rows) ** 2 + 20 * weights[2::3].sum() ** 2
    return diffuse(walks.mean(axis=0), unit_sum(mixture**2), stay), weights.reshape(len(walks), -1)


@pure(light=True)
def clearest_view(
    walks: Float[Array, "v m m"], scores: Float[Array, "m c"], real: Mask
) -> Int[Array, ""]:
    """Returns the view in which a row's neighbours best foretell its scores.

    The first suits most data, so another must halve its error.
    """
    errors = jnp.sum(jnp.square(walks @ scores - scores) * real[:, None], axis=(1, 2))
    return errors.at[0].divide(2).argmin()


@pure(light=True)
def calibrate(
    space: Space, scores: Float[Array, "m c"], moved: Float[Array, "v 1 c"], recipe: Recipe
) -> tuple[Float[Array, "m c"], Float[Array, " c"]]:
    """Flattens the scores of a class's rows the further it has moved. Also returns the shares."""
    power = recipe.certainty * jnp.exp(-recipe.caution * jnp.log(moved).mean(axis=(0, 1)))
    power *= jnp.sum(space.shares > 0) ** 0.1
    logits = power[scores.argmax(axis=1), None] * jnp.log(scores + 1e-6)
    return jax.nn.softmax(logits, where=space.shares > 0), space.estimated_shares(scores)
