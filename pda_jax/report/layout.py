"""t-SNE (van der Maaten and Hinton, 2008) of a few hundred rows.

Importing scikit-learn's would take longer than the fit and all the other pictures together.
"""

import jax
import jax.numpy as jnp
from jax.scipy.special import entr
from jaxtyping import Array, Float

from pda_jax.ops.pure import fixed_noise, pure

STEPS, EXAGGERATED = 300, 80


def _affinities(cosines: Array, perplexity: float) -> Array:
    """Gives each row the width at which it has `perplexity` neighbours, by bisection."""
    others = ~jnp.eye(len(cosines), dtype=bool)

    def chances(log_sharpness: Array) -> Array:
        return jax.nn.softmax(jnp.exp(log_sharpness) * cosines, where=others)

    def halve(i: Array, guess: Array) -> Array:
        excess = entr(chances(guess)).sum(axis=1, keepdims=True) - jnp.log(perplexity)
        return guess + jnp.sign(excess) * 5 / 2.0**i

    found = chances(jax.lax.fori_loop(0, 10, halve, jnp.full((len(cosines), 1), 5.0)))
    return (found + found.T) / (2 * len(found))


@pure()
def tsne(cosines: Float[Array, "n n"]) -> Float[Array, "n 2"]:
    """Returns a place in the plane for each row, from the cosine of every pair."""
    rows = len(cosines)
    affinities = _affinities(cosines, min(25, rows / 3))

    def descend(i: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        places, velocity = state
        x, y = places.T
        near = 1 / (1 + (x[:, None] - x) ** 2 + (y[:, None] - y) ** 2)
        boost = jnp.where(i < EXAGGERATED, 4, 1)
        pull = (boost * affinities - near / (near.sum() - rows)) * near
        gradient = pull.sum(axis=1, keepdims=True) * places - pull @ places
        velocity = 0.8 * velocity - rows / boost * gradient
        return places + velocity, velocity

    start = 1e-2 * jnp.array(fixed_noise(rows, 2))
    return jax.lax.fori_loop(0, STEPS, descend, (start, 0 * start))[0]
