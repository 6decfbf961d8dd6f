"""The benchmarks' tasks, and where their feature files lie."""

import functools
import itertools
import json
import pathlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from pda_jax.data import read_domains
from pda_jax.data.domain import Domain


class Benchmark(NamedTuple):
    domains: tuple[str, ...]
    classes: int
    partial: Sequence[int]  # The target's classes, counted from 0 in alphabetical order.
    files: dict[str, tuple[str, ...]]  # Published file names, by kind of features.


_PAIR_CSV = "{source}_{domain}.csv"
BENCHMARKS = {
    "office31": Benchmark(
        ("amazon", "dslr", "webcam"),
        31,
        (0, 1, 5, 10, 11, 12, 15, 16, 17, 22),
        {
            "resnet50": ("office-{initial}-resnet50-noft.mat", _PAIR_CSV),
            "decaf": ("{domain}_fc6.mat",),
        },
    ),
    "office_caltech": Benchmark(
        ("amazon", "caltech", "dslr", "webcam"),
        10,
        range(5),
        {"decaf": ("{domain}_decaf.mat",), "surf": ("{domain}_SURF_L10.mat",)},
    ),
    "office_home": Benchmark(
        ("Art", "Clipart", "Product", "RealWorld"),
        65,
        range(25),
        {"resnet50": ("OfficeHome-{domain}-resnet50-noft.mat", _PAIR_CSV)},
    ),
    "imageclef": Benchmark(
        ("c", "i", "p"),
        12,
        range(6),
        {"resnet50": ("imageclef-{domain}-resnet50-noft.mat", _PAIR_CSV)},
    ),
}
_PUBLISHERS = {
    "resnet50": "github.com/hellowangqian/scs-lp-pda and github.com/jindongwang/transferlearning",
    "decaf": "github.com/LeiTian-qj/CMMS and github.com/jindongwang/transferlearning",
    "surf": "github.com/LeiTian-qj/CMMS",
}
SUITES = ("wide_suite", "field_suite", "no_shift_suite")


class BenchmarkTask(NamedTuple):
    group: str  # A table's row: the mean of its tasks.
    name: str
    source: pathlib.Path
    target: pathlib.Path
    classes: Sequence[int]
    rows_per_class: Sequence[int | None]
    class_count: int | None = None

    def load(self) -> tuple[Domain, Domain]:
        """Reads both domains, and cuts the target down before anything is computed on it."""
        source, target = _read(str(self.source), str(self.target))
        if self.source == self.target:  # No shift: even rows against odd ones.
            source, target = source.rows(slice(0, None, 2)), target.rows(slice(1, None, 2))
        names = np.unique(np.asarray(source.labels))
        if self.class_count is None and names.dtype.kind in "iu":  # A suite lists the labels.
            names = np.arange(max(names.max(), *self.classes) + 1)
        if target.labels is None:
            raise ValueError(f"{self.target} has no labels, which a benchmark needs.")
        if len(names) != (self.class_count or len(names)) or len(names) <= max(self.classes):
            raise ValueError(f"{self.source} has {len(names)} classes, unlike this benchmark.")
        pairs = zip(names[list(self.classes)], self.rows_per_class, strict=True)
        rows = [np.flatnonzero(target.labels == name)[:count] for name, count in pairs]
        return source, target.rows(np.sort(np.concatenate(rows)))


_read = functools.lru_cache(maxsize=1)(read_domains)


def _locate(
    folder: pathlib.Path, dataset: str, patterns: Sequence[str], source: str, target: str
) -> list[pathlib.Path]:
    """Returns a task's two files, both of one layout."""
    layouts = [f"{dataset}/{{domain}}.npz", *patterns, *(f"{dataset}/{p}" for p in patterns)]
    candidates = [
        [folder / p.format(source=source, domain=d, initial=d[0].upper()) for d in (source, target)]
        for p in layouts
    ]
    for pair in candidates:
        if all(path.exists() for path in pair):
            return pair
    names = [" and ".join(str(p.relative_to(folder)) for p in pair) for pair in candidates]
    where = (
        f"are published at {_PUBLISHERS[dataset.rpartition('_')[2]]}"
        if patterns
        else "are described in docs/benchmarks.md"
    )
    raise FileNotFoundError(
        f"Expected in {folder}: {', or '.join(names[: 1 + len(patterns)])}. The files {where}."
    )


def tasks(
    name: str, folder: pathlib.Path, features: str, closed: bool, domains: Sequence[str] = ()
) -> Iterator[BenchmarkTask]:
    """Yields a benchmark's tasks, among `domains` if any are given."""
    if name in SUITES:
        for task in _embedded(f"{name}.json"):
            pair = task["source"], task["target"]
            if not domains or set(pair) <= set(domains):
                source, target = _locate(folder, task["dataset"], (), *pair)
                label = f"{pair[0]} → {pair[1]}, {len(task['classes'])} classes"
                yield BenchmarkTask(
                    task["group"], label, source, target, task["classes"], task["rows_per_class"]
                )
        return
    benchmark = BENCHMARKS[name]
    classes = range(benchmark.classes) if closed else benchmark.partial
    for pair in itertools.permutations(domains or benchmark.domains, 2):
        source, target = _locate(
            folder, f"{name}_{features}", benchmark.files.get(features, ()), *pair
        )
        label = " → ".join(pair)
        yield BenchmarkTask(
            label, label, source, target, classes, [None] * len(classes), benchmark.classes
        )


def published(name: str, features: str, closed: bool) -> list[dict[str, Any]]:
    """Returns the papers' figures for a benchmark: `variant`, `note`, and `accuracy` by task."""
    return [
        entry
        for entry in _embedded("published.json")
        if (entry["benchmark"], entry["features"], entry["closed"]) == (name, features, closed)
    ]


def _embedded(name: str) -> list[dict[str, Any]]:
    return json.loads(pathlib.Path(__file__).with_name(name).read_text("utf-8"))
