"""Accuracy, and the worth of confidence: python -m benchmarks.quality field_suite auto,idsp

`suites.py` defines the figures. Further arguments, such as `path=large`, go to `adapt`.
"""

import ast
import functools
import sys
import time
import warnings

import numpy as np

import pda_jax
from benchmarks import suites
from benchmarks.common import row

FIGURES = (
    *("accuracy", "baseline", "harmed", "sure", "right_when_sure"),
    *("misled", "estimate_error", "present_f1"),
)


def main(names: list[str], methods: list[str], settings: dict) -> None:
    row("suite", "method", *FIGURES, "one class", "its baseline", "seconds")
    for name in names:
        tasks, measure = suites.tasks(name), "no_shift" if name == "no_shift_suite" else "partial"
        single = [task for task in tasks if len(task["classes"]) == 1]
        for method in methods:
            adapt = functools.partial(pda_jax.adapt, method=method, **settings)
            started = time.time()
            found, seconds = suites.score(tasks, measure, adapt), time.time() - started
            one = suites.score(single, measure, adapt) if single and method == "auto" else {}
            cells = [found[key] for key in FIGURES] + [one.get(key, np.nan) for key in FIGURES[:2]]
            row(name, method, *(f"{100 * cell:.1f}" for cell in cells), round(seconds))


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # Logistic regression stops early on some tasks.
    pairs = [argument.split("=") for argument in sys.argv[3:]]
    given = {name: value if value.isalpha() else ast.literal_eval(value) for name, value in pairs}
    main(sys.argv[1].split(","), sys.argv[2].split(","), given)
