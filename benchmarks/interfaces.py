"""Each method through each interface: python -m benchmarks.interfaces 200,4000

Starts with the embedded run, against the time that it takes to import JAX.
"""

import functools
import itertools
import multiprocessing
import os
import pathlib
import statistics
import subprocess
import sys
import tempfile
import time

import numpy as np

import pda_jax
from benchmarks.common import grown, row, seconds
from pda_jax.methods import METHODS


def launch(scratch: pathlib.Path, *flags: str) -> tuple[float, float]:
    """Returns the seconds until the summary is printed, and until the process ends."""
    command = [sys.executable, "launch.py", *flags, f"--workdir={tempfile.mkdtemp(dir=scratch)}"]
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        [summary] = [time.perf_counter() for line in process.stdout if line.startswith("Output")]
    return summary - started, time.perf_counter() - started


def measure(scratch: pathlib.Path, method: str, rows: int) -> None:
    name, inputs, *_ = grown(rows)
    floats = {k: v for k, v in METHODS[method].defaults.items() if isinstance(v, float)}
    grid = {k: v * np.array([0.5, 1, 2, 4]) for k, v in [*floats.items()][:1]}
    grid = grid or {"preprocess": ["unit", "standardize"] * 2}
    fit = functools.partial(pda_jax.adapt, *inputs, method)
    sweep = functools.partial(pda_jax.sweep, *inputs, method, grid=grid, progress=False)
    times = [seconds(fit), seconds(fit)]
    predict = functools.partial(fit().predict, inputs[2])
    times += [seconds(call) for call in (predict, predict, sweep, sweep)]

    np.savez(scratch / "source.npz", features=inputs[0], labels=inputs[1])
    np.savez(scratch / "target.npz", features=inputs[2])
    config = "from pda_jax.experiments.config import for_method as get_config"
    (scratch / "config.py").write_text(config)
    flags = [f"--config.data.{role}={scratch / role}.npz" for role in ("source", "target")]
    flags += [f"--config={scratch / 'config.py'}:{method}", "--noconfig.report"]
    os.environ["XDG_CACHE_HOME"] = tempfile.mkdtemp(dir=scratch)
    row(method, name, *times, *(launch(scratch, *flags)[0] for _ in range(2)))


def main(scratch: pathlib.Path, sizes: list[str], methods: list[str] = [*METHODS]) -> None:  # noqa: B006
    os.environ["XDG_CACHE_HOME"] = str(scratch)
    launch(scratch, "--config=idsp")
    importing = functools.partial(subprocess.run, [sys.executable, "-c", "import jax"], check=True)
    runs = [(seconds(importing), *launch(scratch, "--config=idsp")) for _ in range(5)]
    bare, summary, whole = map(statistics.median, zip(*runs, strict=True))
    row("import jax, s", "embedded run to its summary, s", "ratio", "to its end, s", "ratio")
    row(bare, summary, summary / bare, whole, whole / bare)

    calls = itertools.product(("adapt", "predict", "sweep of 4", "launch.py"), ("first", "again"))
    row("method", "size", *map(": ".join, calls))
    for method, rows in itertools.product(methods, sizes):
        arguments = scratch, method, int(rows)
        process = multiprocessing.get_context("spawn").Process(target=measure, args=arguments)
        process.start()
        process.join()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(pathlib.Path(scratch), *(argument.split(",") for argument in sys.argv[1:]))
