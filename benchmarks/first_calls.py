"""A new process against `plain.py`: python -m benchmarks.first_calls idsp cached dcdf field shapes

Each case runs in a process of its own. Neither side is timed while it reads data or imports.
"""

import concurrent.futures
import functools
import multiprocessing
import pathlib
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import psutil

import pda_jax
from benchmarks import plain, suites
from benchmarks.common import row, seconds


def in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    context = multiprocessing.get_context("spawn")
    with concurrent.futures.ProcessPoolExecutor(1, context) as pool:
        return pool.submit(function, *arguments).result()


def loop(
    suite: str, method: str, cache: str = "", redrawn: bool = False, wanted: str = "labels"
) -> float:
    """Returns the seconds that a suite takes. A method that starts with `plain.` is that one."""
    if cache:
        pda_jax.keep_compiled(cache)

    def fit(*inputs: np.ndarray) -> Any:
        return getattr(pda_jax.adapt(*inputs, method), wanted)

    call, total = getattr(plain, method[6:]) if "plain." in method else fit, 0.0
    for task in suites.tasks(suite):
        if redrawn:
            task["classes"] = np.random.default_rng(0).permutation(31)[:10]
        x_source, y_source, x_target, _ = suites.arrays(task)
        labels = np.unique(y_source, return_inverse=True)[1]
        total += seconds(functools.partial(call, x_source, labels, x_target))
    return total


def compare(case: str) -> None:
    suite, method = ("field_suite", "auto") if case == "field" else ("office31_partial", case)
    with tempfile.TemporaryDirectory() as folder:
        method, cache = ("idsp", folder) if case == "cached" else (method, "")
        if cache:
            in_new_process(loop, suite, method, cache, True)
        ours = in_new_process(loop, suite, method, cache)
        judged = "" if cache else in_new_process(loop, suite, method, "", False, "confidence")
    baseline = in_new_process(loop, suite, "plain.dcdf" if method == "dcdf" else "plain.idsp")
    row(case, suite, baseline, ours, baseline / ours, judged)


def shapes() -> None:
    """Fits and predicts 600 times, with each of three methods in turn and never the same rows."""
    rng = np.random.default_rng(0)
    started = time.time()
    x, y = suites.domain(suites.DATA, "digits16", "mnist")
    for i, rows in enumerate(rng.permutation(600), 1):
        source = rng.permutation(len(x))[: 100 + rows]
        target = rng.permutation(len(x))[: 640 - rows]
        method = ("auto", "idsp", "dcdf")[i % 3]
        pda_jax.adapt(x[source], y[source], x[target], method).predict(x[: 1 + rows])
        if i % 200 == 0:
            maps = len(pathlib.Path("/proc/self/maps").read_text().splitlines())
            memory = psutil.Process().memory_info().rss / 2**30
            row(f"{i} fits", f"{time.time() - started:.0f} s", f"{maps} maps", f"{memory:.2f} GiB")


if __name__ == "__main__":
    row("case", "suite", "plain, s", "ours, s", "ratio", "with confidence, s")
    for case in sys.argv[1:]:
        in_new_process(shapes) if case == "shapes" else compare(case)
