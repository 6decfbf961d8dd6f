"""The published benchmarks and our suites, and where a benchmark's files lie."""

import itertools
import json
import pathlib
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from pda_jax import data
from pda_jax.ops.choices import require_known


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
SUITES = ("wide_suite", "field_suite", "no_shift_suite", "open_suite", "office31_universal")
_ASIDE = re.compile(
    r"\..*|(readme|about|licen[sc]e)\b.*|.*\.(md|json|py|ipynb)|__\w+|runs", re.IGNORECASE
)


def locate(
    folder: pathlib.Path, dataset: str, patterns: Sequence[str], source: str, target: str
) -> tuple[pathlib.Path, ...]:
    """Returns a task's two files, both of one layout."""
    layouts = [f"{dataset}/{{domain}}.npz", *patterns, *(f"{dataset}/{p}" for p in patterns)]
    layouts += ["{domain}.npz"] * bool(patterns)
    candidates = [
        [folder / p.format(source=source, domain=d, initial=d[0].upper()) for d in (source, target)]
        for p in layouts
    ]
    for pair in candidates:
        if all(path.exists() for path in pair):
            return tuple(pair)
    names = [" and ".join(str(p.relative_to(folder)) for p in pair) for pair in candidates]
    where = (
        f"are published at {_PUBLISHERS[dataset.rpartition('_')[2]]}"
        if patterns
        else "are described in docs/benchmarks.md"
    )
    raise FileNotFoundError(
        f"Expected in {folder}: {', or '.join(names[: 1 + len(patterns)])}. The files {where}."
    )


def pairs(
    name: str, folder: pathlib.Path, features: str, domains: Sequence[str]
) -> dict[tuple[str, ...], tuple[pathlib.Path, ...]]:
    """Returns the files of every two domains: a benchmark's or, with no `name`, the folder's."""
    if name:
        patterns, dataset = BENCHMARKS[name].files.get(features, ()), f"{name}_{features}"
        listed = itertools.permutations(domains or BENCHMARKS[name].domains, 2)
        return {pair: locate(folder, dataset, patterns, *pair) for pair in listed}
    found: dict[str, pathlib.Path] = {}
    for path in sorted(folder.iterdir()):
        is_output = (
            (path / ".lock").exists()
            or (path / "config.json").exists()
            or (path / "checkpoint").exists()
        )
        stem = path.name if path.is_dir() else re.sub(r"\.\w+(\.(gz|bz2|xz))?$", "", path.name)
        if not (_ASIDE.fullmatch(path.name) or is_output) and found.setdefault(stem, path) != path:
            raise ValueError(f"{folder} has two files of the domain {stem!r}; keep one there.")
    for domain in domains:
        require_known(domain, found, "domain")
    if len(found) < 2:
        raise ValueError(f"{folder} must hold two domains or more, as files or folders of images.")
    return {
        pair: tuple(found[d] for d in pair) for pair in itertools.permutations(domains or found, 2)
    }


def suite(name: str) -> list[dict[str, Any]]:
    """Returns a suite's tasks: `group`, `dataset`, `source`, `target`, `classes` and so on."""
    return _embedded(f"{name}.json")


def published(name: str, features: str, closed: bool) -> list[dict[str, Any]]:
    """Returns the papers' figures for a benchmark: `variant`, `note`, and `accuracy` by task."""
    return [
        entry
        for entry in _embedded("published.json")
        if (entry["benchmark"], entry["features"], entry["closed"]) == (name, features, closed)
    ]


def _embedded(name: str) -> list[dict[str, Any]]:
    return json.loads(pathlib.Path(data.__file__).with_name(name).read_text("utf-8"))
