"""Row-wise work in blocks: of one shape, of bounded memory, and shared among devices."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.sharding import Mesh, PartitionSpec
from jaxtyping import Array, Float

from pda_jax.ops._linalg import padding
from pda_jax.ops.pure import runner

BLOCK, TIGHT = 512, 16


class Block(NamedTuple):
    """Some rows, and which of them are real. Only a matrix's last block has padding."""

    rows: Float[Array, "b d"]
    real: padding.Mask


def spans(size: int, most: int) -> list[slice]:
    """Cuts `size` rows into at most `most` even parts, if they are worth compiling apart."""
    count = min(-(-size // BLOCK), most)
    return [slice(size * i // count, size * (i + 1) // count) for i in range(count)]


def cut(x: Float[Array, "n d"], most: int = 1, fit: str = "loose") -> list[Block]:
    """Returns `x` in blocks of one shape or, under a jit, where each costs code, up to `most`.

    A `"loose"` fit shares its shapes with most other inputs, and a `"whole"` one, which adds
    columns of zeros too, with nearly all. A `"tight"` one wastes little, for work that repeats.
    """
    if not runner.get().staged:
        return [Block(x[s], jnp.ones(s.stop - s.start, bool)) for s in spans(len(x), most)]
    x, (rows, width) = padding.namespace().asarray(x), x.shape
    size = BLOCK if fit == "whole" else step(rows)
    if fit == "tight":
        size = -(-rows // (len(spans(rows, most)) * TIGHT)) * TIGHT
    width = padding.rounded(width, step(width)) if fit == "whole" else width
    parts = [x[start : start + size] for start in range(0, rows, size)]
    sizes = [size if runner.get().pads else len(part) for part in parts]
    return [
        padding.place(Block(padding.resized(part, size, width), padding.real(len(part), size)))
        for part, size in zip(parts, sizes, strict=True)
    ]


def step(rows: int) -> int:
    """Returns what to round rows up to, where they should have very few shapes."""
    return padding.ROWS if rows <= padding.ROWS else BLOCK


def rung(rows: int) -> int:
    """The same for a target, whose padding costs more, since it is compared with every block."""
    return next((size for size in (128, 384, 640) if rows <= size), BLOCK)


def join(parts: list[Array], rows: int) -> Array:
    """Stacks what was computed for each block, and returns its first `rows`."""
    whole = parts[0] if len(parts) == 1 else padding.namespace().concatenate(parts)
    return padding.resized(whole, rows)


def _loop(function: Callable[..., Any], rows: Any, block: int, summing: bool) -> Any:
    """The last block overlaps the one before. `lax.map` would copy every row, in and out."""
    count = len(jax.tree.leaves(rows)[0])
    steps = -(-count // block)
    size = -(-count // steps)
    if steps == 1:
        return function(*rows)

    def take(start: Array | int) -> Any:
        return jax.tree.map(lambda x: jax.lax.dynamic_slice_in_dim(x, start, size), rows)

    def step(i: Array, total: Any) -> Any:
        start = jnp.minimum(i * size, count - size)
        if summing:
            fresh = start + jnp.arange(size) >= i * size
            part = jax.tree.map(lambda x: x * fresh.reshape(-1, *[1] * (x.ndim - 1)), take(start))
            return jax.tree.map(jnp.add, total, function(*part))
        place = functools.partial(jax.lax.dynamic_update_slice_in_dim, start_index=start, axis=0)
        return jax.tree.map(place, total, function(*take(start)))

    def blank(x: jax.ShapeDtypeStruct) -> Array:
        return jnp.zeros(x.shape if summing else (count, *x.shape[1:]), x.dtype)

    shapes = jax.eval_shape(lambda: function(*take(0)))
    return jax.lax.fori_loop(0, steps, step, jax.tree.map(blank, shapes))


def _on_devices(loop: Callable[[Any], Any], rows: Any, mesh: Mesh, out: PartitionSpec) -> Any:
    def pad(x: Array) -> Array:
        return jnp.pad(x, [(0, -len(x) % mesh.size)] + [(0, 0)] * (x.ndim - 1))

    mesh = Mesh(mesh.devices, mesh.axis_names)  # Without the explicit axes of `jax.make_mesh`.
    by_row = PartitionSpec(mesh.axis_names)
    shared = jax.shard_map(loop, mesh=mesh, in_specs=by_row, out_specs=out, check_vma=False)
    return shared(jax.tree.map(pad, rows))


def map_rows(
    function: Callable[..., Any], *rows: Any, mesh: Mesh | None = None, block: int = 1024
) -> Any:
    """Returns `function(*rows)` for a function that treats each row apart."""
    loop = functools.partial(_loop, function, block=block, summing=False)
    if mesh is None:
        return loop(rows)
    count = len(jax.tree.leaves(rows)[0])
    results = _on_devices(loop, rows, mesh, PartitionSpec(mesh.axis_names))
    return jax.tree.map(lambda x: x[:count], results)


def sum_rows(
    function: Callable[..., Any], *rows: Any, mesh: Mesh | None = None, block: int = 1024
) -> Any:
    """Returns `function(*rows)` for a sum over rows to which zero rows add nothing."""
    loop = functools.partial(_loop, function, block=block, summing=True)
    if mesh is None:
        return loop(rows)
    return _on_devices(
        lambda x: jax.lax.psum(loop(x), mesh.axis_names), rows, mesh, PartitionSpec()
    )
