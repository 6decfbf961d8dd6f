"""The largest entries of each row, around two faults of XLA's own."""

import jax
import jax.numpy as jnp
from jaxtyping import Array


def native(x: Array, count: int) -> tuple[Array, Array]:
    # If a later slice merges with it, XLA sorts whole rows instead, 30 times more slowly.
    values, index = map(jax.lax.optimization_barrier, jax.lax.top_k(x, count))
    return values, index


def repeated_argmax(x: Array, count: int) -> tuple[Array, Array]:
    """XLA's GPU top-k gives wrong answers when the compiler lays its input out by column."""

    def take(rest: Array, _: None) -> tuple[Array, tuple[Array, Array]]:
        best = jax.lax.argmax(rest, 1, jnp.int32)
        return rest.at[jnp.arange(len(rest)), best].set(-jnp.inf), (rest.max(axis=1), best)

    values, index = jax.lax.scan(take, x, length=count)[1]
    return values.T, index.T


def top_k(x: Array, count: int) -> tuple[Array, Array]:
    return jax.lax.platform_dependent(
        x, cuda=lambda x: repeated_argmax(x, count), default=lambda x: native(x, count)
    )
