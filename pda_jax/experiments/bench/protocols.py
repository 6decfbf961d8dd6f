"""A benchmark's tasks: which domains, and which of their classes and rows."""

import functools
import itertools
import pathlib
import zlib
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from ml_collections import ConfigDict

from pda_jax.data import Domain, read_domains
from pda_jax.experiments.bench import layouts
from pda_jax.experiments.config import options
from pda_jax.ops.choices import items, require_known

PROTOCOLS = ("paper", "partial", "closed", "long_tail", "open")
Cut = Callable[[Domain, Domain], tuple[Domain, Domain]]


class Task(NamedTuple):
    group: str  # A table's row: the mean of its tasks.
    name: str
    paths: tuple[pathlib.Path, ...]
    read: Callable[..., Any]  # Of both paths.
    cut: Cut
    draw: int = 0
    is_open: bool = False  # Whether the target has classes that the source lacks.

    def load(self) -> tuple[Domain, Domain]:
        """Reads both domains, and cuts them down before anything is computed on them."""
        source, target = self.read(*self.paths)
        if target.labels is None:
            raise ValueError(f"{target.name} has no labels, which a benchmark needs.")
        return self.cut(source, target.rows(target.scored)._replace(labelled=None))


def counts(benchmark: ConfigDict) -> list[int]:
    """Returns the numbers of target classes to try. Zero leaves it to the protocol."""
    listed = items(benchmark.classes if np.ndim(benchmark.classes) else str(benchmark.classes))
    if not all(str(count).isdecimal() for count in listed):
        raise ValueError(f"benchmark.classes must be numbers of classes: {benchmark.classes!r}.")
    return [*map(int, listed)] or [0]


def tasks(config: ConfigDict) -> list[Task]:
    benchmark = config.benchmark
    # Draws share their files. The cache ends with the run, since the files may change.
    reading = functools.lru_cache(2)(functools.partial(read_domains, options=options(config.data)))
    name, protocol, domains = benchmark.name, benchmark.protocol, items(benchmark.domains)
    require_known(protocol, PROTOCOLS, "benchmark.protocol")
    if name:
        require_known(name, [*layouts.BENCHMARKS, *layouts.SUITES], "benchmark")
    if not benchmark.folder:
        raise ValueError("Set --config.benchmark.folder to the folder that holds the domains.")
    if min(benchmark.draws - 1, benchmark.rows_per_class, benchmark.seed) < 0:
        raise ValueError("benchmark.draws must be from 1, and rows_per_class and seed from 0.")
    _refuse_idle_options(benchmark)
    folder, found = pathlib.Path(benchmark.folder).expanduser(), []
    if name in layouts.SUITES:
        for entry in layouts.suite(name):
            pair: tuple = entry["source"], entry["target"]
            if not domains or set(pair) <= set(domains):
                label = f"{' → '.join(pair)}, {len(entry['classes'])} classes"
                paths = layouts.locate(folder, entry["dataset"], (), *pair)
                cut, is_open = functools.partial(_listed, entry), "source_classes" in entry
                task = Task(entry["group"], label, paths, reading, cut, 0, is_open)
                found += [task] if protocol == "paper" else _redrawn(task, entry, benchmark)
    else:
        pairs = layouts.pairs(name, folder, benchmark.features, domains)
        draws = range(1 if protocol == "paper" else benchmark.draws)
        for pair, count, draw in itertools.product(pairs, counts(benchmark), draws):
            label = " → ".join(pair) + f", {count} classes" * (len(counts(benchmark)) > 1)
            seed = benchmark.seed, draw, zlib.crc32(" ".join(pair).encode())
            cut = functools.partial(_drawn, benchmark, count, seed)
            cut = functools.partial(_papers, benchmark, count) if protocol == "paper" else cut
            found.append(Task(label, label, pairs[pair], reading, cut, draw, protocol == "open"))
    if not found:
        raise ValueError(f"No task lies within benchmark.domains={benchmark.domains!r}.")
    return found


def _refuse_idle_options(benchmark: ConfigDict) -> None:
    """A table must not seem to be of a size that was never used."""
    is_paper, is_sized = benchmark.protocol == "paper", counts(benchmark) != [0]
    if is_paper and benchmark.rows_per_class:
        raise ValueError("benchmark.rows_per_class needs draws: set benchmark.protocol=partial.")
    if is_sized and benchmark.name in layouts.SUITES:
        raise ValueError(
            "A suite's tasks have their own numbers of classes: unset benchmark.classes."
        )
    if is_sized and (benchmark.protocol == "closed" or (is_paper and benchmark.closed)):
        raise ValueError("A closed task has every class: unset benchmark.classes.")


def _redrawn(task: Task, entry: dict, benchmark: ConfigDict) -> list[Task]:
    """A suite's task with as many classes as it has, but others."""
    key = zlib.crc32(repr(entry).encode())
    cuts = [
        (benchmark, len(entry["classes"]), (benchmark.seed, i, key)) for i in range(benchmark.draws)
    ]
    is_open = benchmark.protocol == "open"
    return [
        task._replace(
            cut=functools.partial(_halved, functools.partial(_drawn, *cut)), draw=i, is_open=is_open
        )
        for i, cut in enumerate(cuts)
    ]


def _halved(cut: Cut, source: Domain, target: Domain) -> tuple[Domain, Domain]:
    """Sets the even rows of a domain against its odd ones, if it is both source and target."""
    if source.name == target.name:
        source, target = source.rows(slice(0, None, 2)), target.rows(slice(1, None, 2))
    return cut(source, target)


def _listed(entry: dict, source: Domain, target: Domain) -> tuple[Domain, Domain]:
    """A suite lists the classes, and takes the first rows of each."""

    def cut(source: Domain, target: Domain) -> tuple[Domain, Domain]:
        sizes = zip(entry["classes"], entry["rows_per_class"], strict=True)
        rows = np.concatenate([np.flatnonzero(target.labels == c)[:size] for c, size in sizes])
        if "source_classes" in entry:
            source = source.rows(np.isin(np.asarray(source.labels), entry["source_classes"]))
        return source, target.rows(np.sort(rows))

    return _halved(cut, source, target)


def _papers(
    benchmark: ConfigDict, count: int, source: Domain, target: Domain
) -> tuple[Domain, Domain]:
    """The papers take the first classes in alphabetical order, but for Office-31's usual ten."""
    classes, known = np.unique(np.asarray(source.labels)), layouts.BENCHMARKS.get(benchmark.name)
    if known and len(classes) != known.classes:
        raise ValueError(f"{source.name} has {len(classes)} classes, unlike this benchmark.")
    if not benchmark.closed:
        usual = known.partial if known else range(max(len(classes) // 2, 1))
        classes = classes[:count] if count else classes[[*usual]]
    return source, target.rows(np.isin(np.asarray(target.labels), classes))


def _drawn(
    benchmark: ConfigDict, count: int, seed: tuple, source: Domain, target: Domain
) -> tuple[Domain, Domain]:
    rng, protocol = np.random.default_rng(seed), benchmark.protocol
    labels = np.asarray(source.labels), np.asarray(target.labels)
    classes, new = rng.permutation(np.intersect1d(*labels)), 0
    if protocol == "open":
        new = max(len(classes) // 5, 1)
        source = source.rows(~np.isin(labels[0], classes[:new]))
    shared = len(classes) - new
    count = shared if protocol == "closed" else count or max(shared // 2, min(shared, 2))
    if not 0 < count <= shared:
        raise ValueError(
            f"{source.name} and {target.name} share {shared} classes, too few to draw {count}."
        )
    rows = []
    for rank, label in enumerate(classes[: new + count]):
        members = rng.permutation(np.flatnonzero(labels[1] == label))
        # With every class and every row, all closed draws would be the same.
        size = benchmark.rows_per_class or len(members) * (0.8 if protocol == "closed" else 1)
        if protocol == "long_tail":
            size = min(size, len(members)) * 0.1 ** (rank / max(count - 1, 1))
        rows.append(members[: max(round(size), 2)])
    return source, target.rows(np.sort(np.concatenate(rows)))
