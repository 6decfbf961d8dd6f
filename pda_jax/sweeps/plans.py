"""Running a `Plan`: vmapped in batches on accelerators, and point by point on a CPU."""

import dataclasses
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh
from jaxtyping import Array

from pda_jax.api.task import Task
from pda_jax.host import machine
from pda_jax.methods import own
from pda_jax.methods.definition import Method, Plan
from pda_jax.ops._linalg import padding
from pda_jax.ops.blocks import map_rows
from pda_jax.ops.pure import pure
from pda_jax.sweeps.checkpoints import Ledger

Outcomes = dict[str, Any]


@dataclasses.dataclass(frozen=True)
class _Refit:
    """Equal ones share a program."""

    method: Method
    static: tuple[tuple[str, Any], ...]

    def __call__(self, shared: tuple, point: dict[str, Any]) -> Array:
        scores = self.method(*shared[0], **dict(self.static) | shared[1] | point).scores
        return padding.namespace().asarray(scores)[None]


def refit(method: Method, task: Task, grid: dict[str, list], settings: dict[str, Any]) -> Plan:
    """The plan of any method: its whole fit at each point, of which `shared` work is done once."""
    static, traced = own.split(settings)
    columns = np.array([*itertools.product(*grid.values())]).T
    points = dict(zip(grid, columns, strict=True))
    size = 16 * task.rows * (task.rows + task.x_source.shape[1])
    return Plan(_Refit(method, static), (task, traced), points, tuple(grid), size)


def _outcomes(scores: Any, rows: int, classes: int) -> Outcomes:
    arrays = padding.namespace()
    scores = arrays.asarray(scores)[:, :rows, :classes]
    return {
        "predicted": scores.argmax(axis=2).astype(np.min_scalar_type(classes)),
        "finite": arrays.isfinite(scores).all(axis=(1, 2)),
    }


@pure("solve", "shape", "batch", "mesh")
def _vmapped(
    solve: Callable[..., Array],
    shared: Any,
    points: dict[str, Array],
    shape: tuple[int, int],
    batch: int | None,
    mesh: Mesh | None,
) -> Outcomes:
    def on_device(points: dict[str, Array]) -> Outcomes:
        return jax.lax.map(lambda p: _outcomes(solve(shared, p), *shape), points, batch_size=batch)

    return map_rows(on_device, points, mesh=mesh)


def _evaluate(plan: Plan, chunk: np.ndarray, task: Task) -> Outcomes:
    points = {name: values[chunk] for name, values in plan.points.items()}
    shape = len(task.x_target), task.onehot.shape[1]
    batch, mesh = machine.batch_size(plan.point_bytes), machine.local_mesh()
    with machine.quiet_blas(not plan.lapack_bound and shape[0] <= 3000):
        if points and (batch or mesh):
            batch = batch and min(batch, len(chunk))
            stacked = jax.device_get(_vmapped(plan.solve, plan.shared, points, shape, batch, mesh))
        else:
            each = (
                {k: v[i].item() if v.ndim == 1 else v[i] for k, v in points.items()}
                for i in range(len(chunk))
            )
            found = [_outcomes(plan.solve(plan.shared, point), *shape) for point in each]
            stacked = jax.tree.map(lambda *parts: np.stack(parts), *found)
    if plan.fallback and not stacked["finite"].all():
        return _evaluate(plan.fallback, chunk, task)
    return jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:]), stacked)


def run(plan: Plan, positions: np.ndarray, task: Task, ledger: Ledger) -> Iterator[None]:
    """Evaluates the points that the ledger lacks, and yields after each chunk."""
    positions = positions.reshape(max(map(len, plan.points.values()), default=1), -1)
    devices, hosts = jax.local_device_count() if plan.points else 1, jax.process_count()
    # Several chunks at least, so that progress shows and an interruption loses little.
    most = machine.batch_size(plan.point_bytes) or max(int(2**26 // plan.point_bytes), 1)
    size = min(most, -(-len(positions) // (4 * devices * hosts))) * devices * hosts
    missing = np.flatnonzero(~ledger.done[positions].all(axis=1))
    for start in range(0, len(missing), size):
        # A short last chunk repeats points, so that it needs no compilation of its own.
        chunks = np.resize(missing[start : start + size], (hosts, size // hosts))
        chunk = chunks[jax.process_index()]
        ledger.add(positions[chunk].ravel(), **_evaluate(plan, chunk, task))
        yield
