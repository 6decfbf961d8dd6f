"""Seconds to load 100 MB of CSV, beside Polars: python -m benchmarks.csv_load

Polars only parses, and leaves numbers that it does not know as strings. pda_jax also finds the
layout and the roles, checks the numbers and returns a float32 matrix.
"""

import functools
import logging
import tempfile
import timeit

import numpy as np
import polars as pl

from benchmarks.common import row
from pda_jax.data import read_domains

NUMBERS = pl.col(pl.Float64)
TEXT = (NUMBERS * 1e4 + 1000).round(2).cast(pl.String)
GROUPED = TEXT.str.replace(r"(\d)(\d{3}\.)", "$1,$2")
# How each kind changes a frame of fractions, its delimiter, and about how many bytes a cell takes.
KINDS = {
    "plain": (lambda frame: frame, ",", 9),
    "text ids and labels": (
        lambda f: f.with_columns(
            id="s" + pl.int_range(pl.len()).cast(pl.String),
            label="c" + pl.col("label").cast(pl.String),
        ),
        ",",
        9.5,
    ),
    "small integers": (lambda f: f.with_columns((NUMBERS * 255).cast(int)), ",", 3.6),
    "decimal commas": (lambda f: f.with_columns(TEXT.str.replace(r"\.", ",")), ";", 8),
    "padded": (lambda f: f.with_columns(TEXT.str.pad_start(10)), ",", 11),
    "grouped": (lambda f: f.with_columns(GROUPED), ",", 11),
    "grouped, German": (
        lambda f: f.with_columns(GROUPED.str.replace_many([",", "."], [".", ","])),
        ";",
        9,
    ),
    "currency": (lambda f: f.with_columns(GROUPED.str.replace("^", "$$")), ",", 12),
    "percent": (lambda f: f.with_columns(TEXT + "%"), ",", 9),
    "some labels blank": (
        lambda f: f.with_columns(label=pl.when(pl.col("label") > 0).then("label")),
        ",",
        9,
    ),
}


def compare(kind: str, width: int, folder: str) -> str:
    (change, delimiter, size), rng = KINDS[kind], np.random.default_rng(0)
    rows, path, target = int(1e8 / size / width), f"{folder}/source.csv", f"{folder}/target.npy"
    frame = pl.DataFrame(rng.random((rows, width))).with_columns(label=rng.integers(0, 31, rows))
    change(frame).write_csv(path, float_precision=6, separator=delimiter)
    np.save(target, np.ones((1, width)))
    polars = functools.partial(
        pl.read_csv, path, separator=delimiter, decimal_comma=kind == "decimal commas"
    )
    ours, theirs = (
        min(timeit.repeat(f, number=1, repeat=3))
        for f in (lambda: read_domains(path, target), polars)
    )
    return f"{ours:.2f} s, {ours / theirs:.1f}x"


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    row("numbers", "16 columns", "2,048 columns")
    with tempfile.TemporaryDirectory() as scratch:
        for name in KINDS:
            row(name, *(compare(name, width, scratch) for width in (16, 2048)))
