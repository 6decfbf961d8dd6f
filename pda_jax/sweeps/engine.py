"""A grid of hyperparameters, in chunks over every device and host."""

import functools
import itertools
import math
import pathlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from pda_jax import methods
from pda_jax.api import intake
from pda_jax.api import task as tasks
from pda_jax.api.result import NOT_FINITE
from pda_jax.host import files, machine, memory, stages
from pda_jax.methods import Method, own
from pda_jax.sweeps import checkpoints, plans, selection
from pda_jax.sweeps.swept import Swept


def _checked_grid(grid: Mapping[str, Any], method: Method, fixed: Mapping[str, Any]) -> dict:
    if not grid:
        raise ValueError("grid is empty: give it values to try, as in {'ridge': [0.1, 1.0]}.")
    for name, values in grid.items():
        listed = isinstance(values, Sequence) and not isinstance(values, str)
        if not (listed or np.ndim(values) == 1) or len(values) == 0:
            raise ValueError(
                f"grid[{name!r}] must be a list of one or more values, not {values!r}."
            )
        if name in fixed:
            raise ValueError(f"{name} is both in the grid and fixed at {fixed[name]!r}.")
    return {name: [method.check(name, v) for v in values] for name, values in grid.items()}


def _groups(
    grid: dict[str, list], positions: np.ndarray, free: Sequence[str]
) -> Iterator[tuple[dict[str, Any], np.ndarray]]:
    """Yields each combination of the axes that are not `free`, and its part of `positions`."""
    choices: list[Any] = [[slice(None)] if n in free else range(len(grid[n])) for n in grid]
    for choice in itertools.product(*choices):
        pinned = {n: grid[n][i] for n, i in zip(grid, choice, strict=True) if n not in free}
        yield pinned, positions[choice]


class _Sweep:
    """A method and a grid, cut into groups of points that share one program."""

    def __init__(
        self, task: tasks.Task, method: Method, path: str, grid: dict, settings: dict[str, Any]
    ) -> None:
        self.task, self.method, self.path = task, method, path
        self.settings = own.freshened(settings)
        self.grid = {k: [own.afresh(v) if callable(v) else v for v in grid[k]] for k in grid}
        self.is_own = own.any_own(method, itertools.chain(settings.values(), *grid.values()))
        self.floats = [name for name in grid if all(isinstance(v, float) for v in grid[name])]
        self.shape = tuple(map(len, grid.values()))
        self.positions = np.arange(math.prod(self.shape)).reshape(self.shape)

    def at(self, point: dict[str, Any]) -> dict[str, Any]:
        return self.method.on_path(self.path, self.settings | point)

    def own_programs(self) -> Iterator[str]:
        point = {name: self.grid[name][0] for name in self.floats}
        for pinned, _ in _groups(self.grid, self.positions, self.floats) if self.is_own else ():
            yield checkpoints.program_version(self.method, self.at(pinned), point, self.task)

    def plans(self, done: np.ndarray) -> Iterator[tuple[Any, np.ndarray]]:
        """Yields the plans that are still to run, each with its points' positions, in its order."""
        special = self.path == "exact" and self.method.grid
        free = [name for name in self.grid if name in self.method.axes] if special else [*self.grid]
        for pinned, positions in _groups(self.grid, self.positions, free):
            if done[positions].all():
                continue
            grid = {name: self.grid[name] for name in free}
            largest = self.at(pinned | {name: values[-1] for name, values in grid.items()})
            tasks.require_room(self.task, self.method, largest)
            with machine.quiet_blas(len(self.task.x_target) <= 3000):
                plan = special and special(self.task, grid, self.method.arguments(largest))
            if plan:
                yield plan, np.transpose(positions, [free.index(n) for n in plan.axes if n in free])
                continue
            floats = {name: grid[name] for name in free if name in self.floats}
            for point, part in _groups(grid, positions, [*floats]):
                yield plans.refit(self.method, self.task, floats, self.at(pinned | point)), part


def sweep(
    x_source: Any,
    y_source: Any,
    x_target: Any,
    method: str | Callable[..., Any] = "idsp",
    *,
    grid: Mapping[str, Any],
    checkpoint: files.Path | None = None,
    progress: bool = True,
    path: str = "auto",
    **settings: Any,
) -> Swept:
    """Fits a method at every point of a grid, and chooses one without target labels.

    Under `jax.distributed`, call it with the same arguments on every host; each gets the whole.

    Args:
        x_source: As for `adapt`.
        y_source: As for `adapt`.
        x_target: As for `adapt`.
        method: As for `adapt`.
        grid: The values to try of each hyperparameter.
        checkpoint: A folder for finished work. The same sweep, called again, resumes from it.
        progress: Whether to show a bar once the sweep has taken two seconds.
        path: As for `adapt`.
        **settings: Hyperparameters to hold fixed.

    >>> source, target = [[9, 1], [8, 2], [1, 9], [2, 8]], [[1, 7], [2, 9], [1, 8]]
    >>> sweep(source, [0, 0, 1, 1], target, grid={"ridge": [0.1, 1], "neighbors": [1]}).labels.shape
    (2, 1, 3)
    """
    from tqdm.auto import tqdm

    found = methods.find(method)
    axes, settings = _checked_grid(grid, found, settings), found.resolve(settings)
    tasks.check_path(found, path)
    inputs = intake.resolved(x_source, y_source, x_target)
    source = tasks.encode_source(inputs, found)
    source.screen(found, settings)
    target = source.target(inputs.x_target)
    task = tasks.Task(source.features, source.onehot, target.features)
    tasks.report_wild(target.is_wild, "target", "their labels mean nothing")
    work = _Sweep(task, found, tasks.choose_path(task, found, path), axes, settings)
    total, rows = work.positions.size, len(task.x_target)
    memory.require(4 * total * rows, "use a smaller grid")

    folder = None
    if checkpoint is not None:
        code = checkpoints.code_version(), [*work.own_programs()]
        description = found.name, work.path, axes, settings, code
        folder = pathlib.Path(checkpoint, checkpoints.fingerprint(task, description))
    predicted = np.zeros((total, rows), np.min_scalar_type(len(source.classes)))
    ledger = checkpoints.Ledger({"predicted": predicted, "finite": np.zeros(total, bool)}, folder)

    initial = int(ledger.done.sum())
    bar = tqdm(
        total=total, initial=initial, unit="point", delay=2, leave=False, disable=not progress
    )
    with bar, stages.staged(pads=not work.is_own):
        for plan, positions in work.plans(ledger.done):
            for _ in plans.run(plan, positions, task, ledger):
                bar.update(int(ledger.done.sum()) - bar.n)

    if not (finite := ledger.columns["finite"]).all():
        index = np.unravel_index(finite.argmin(), work.shape)
        point = {name: axes[name][i] for name, i in zip(axes, index, strict=True)}
        raise FloatingPointError(f"At {point}: {NOT_FINITE}")
    predicted = ledger.columns["predicted"].reshape(*work.shape, rows)
    # The caller may go on to change their arrays.
    judge = functools.partial(selection.judge, tasks.Task(*map(np.copy, task)))
    return Swept(axes, source.classes, predicted, judge, found.defaults)
