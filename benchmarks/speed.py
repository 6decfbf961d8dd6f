"""Warm times against `plain.py`: python -m benchmarks.speed idsp dcdf auto sweeps"""

import functools
import sys

import jax
import numpy as np

import pda_jax
from benchmarks import plain
from benchmarks.common import office_task, peak_gib, row, seconds, suite
from pda_jax.experiments import config


def fits(method: str) -> None:
    reference, repeats = (plain.dcdf, 1) if method == "dcdf" else (plain.idsp, 3)
    row(method, f"plain.{reference.__name__}, s", "warm, s", "ratio", "prepared, s", "ratio")
    for name, inputs, *_ in suite("office31"):
        baseline = seconds(functools.partial(reference, *inputs), repeats)
        source = pda_jax.prepare(*inputs[:2], method)
        source.adapt(inputs[2])
        warm = seconds(functools.partial(pda_jax.adapt, *inputs, method), 3 * repeats)
        prepared = seconds(functools.partial(source.adapt, inputs[2]), 3 * repeats)
        row(name, baseline, warm, baseline / warm, prepared, baseline / prepared)


def chosen(inputs: tuple, method: str, grid: dict) -> dict:
    return pda_jax.sweep(*inputs, method, grid=grid, progress=False).best


def sweeps() -> None:
    row("grid", "task", "loop of plain, s", "first call, s", "warm, s", "ratio", "peak GiB")
    idsp_grid = {name: values for name, values in config.load("idsp_sweep").grid.items() if values}
    dcdf_grid = {name: config.load("dcdf_sweep").grid[name] for name in ("alpha_p", "alpha_c")}
    for method, grid, name in [
        ("idsp", idsp_grid, "dslr → amazon"),
        ("idsp", idsp_grid, "amazon → webcam"),
        ("dcdf", dcdf_grid, "amazon → webcam"),
    ]:
        inputs, points = office_task(name).inputs, np.prod([len(v) for v in grid.values()])
        repeats = 3 if method == "idsp" else 1
        loop = points * seconds(functools.partial(getattr(plain, method), *inputs), repeats)
        ours = functools.partial(chosen, inputs, method, grid)
        first, warm = seconds(ours), seconds(ours, repeats)
        row(f"{method}, {points} points", name, loop, first, warm, loop / warm, peak_gib())


if __name__ == "__main__":
    print(jax.devices()[0].device_kind, "JAX", jax.__version__)
    for case in sys.argv[1:]:
        sweeps() if case == "sweeps" else fits(case)
