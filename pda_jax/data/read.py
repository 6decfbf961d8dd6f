"""From paths to tables, by one library call for each format."""

import contextlib
import dataclasses
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from pda_jax.data import containers, domains, images, joining, objects, svmlight, text, variables
from pda_jax.data.domain import Domain, Options
from pda_jax.data.table import Labels, Table
from pda_jax.data.variables import Request
from pda_jax.host.files import matches
from pda_jax.ops.choices import items

Paths = str | os.PathLike | Sequence[str | os.PathLike]
_CONTAINERS = {
    **dict.fromkeys((".npz", ".npy"), containers.read_numpy),
    **dict.fromkeys((".h5", ".hdf5"), containers.read_hdf5),
    ".mat": containers.read_matlab,
}
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PARQUET = (".parquet", ".pq")
_REFUSED = {
    (".pkl", ".pickle", ".joblib", ".pt", ".pth"): "pickles are never loaded; use numpy.savez",
    (".zst", ".zip", ".tar", ".tgz"): "unpack it first",
    (".json", ".jsonl", ".arff", ".feather", ".arrow", ".numbers"): "save it as CSV or Parquet",
    images.SUFFIXES: "give the folder that holds the images",
}


def read_domains(source: Paths, target: Paths, options: Options) -> list[Domain]:
    if not source:
        raise ValueError(f"data.target is {target}, but data.source is not set.")
    paths = matches(source, "source")
    if not target and not (options.target_variable or _holds_both(paths[0])):
        raise ValueError(f"data.source is {source}, but data.target is not set.")
    sources, request = _tables(paths, Request("source", options))
    known = [t for t in sources if t.matrix is not None and not svmlight.is_indexed(t)]
    request = request._replace(role="target", width=known[0].matrix.shape[1] if known else 0)
    theirs = sources[0].feature_names or ()
    targets = _tables(matches(target, "target") if target else paths, request, theirs)[0]
    if any(map(svmlight.is_indexed, tables := sources + targets)):
        bases = items(options.svmlight_base) or [""]
        others = [t.matrix for t in tables if t.matrix is not None and not svmlight.is_indexed(t)]
        if sources[0].matrix is None:
            others = [domains.resolve(sources[:1], [], options)[0].features]
        width = others[0].shape[1] if others else 0
        svmlight.renumber(tables, bases[:1] * len(sources) + bases[-1:] * len(targets), width)
    return domains.resolve(sources, targets, options)


def read_target(
    path: Paths, width: int, columns: tuple[str, ...] | None, options: Options, precise: bool
) -> Domain:
    if not path:
        raise ValueError("data.target is not set.")
    request = Request("target", options, width=width)
    tables = _tables(matches(path, "target"), request, columns or ())[0]
    svmlight.renumber(tables, [options.svmlight_base[-1:]] * len(tables), width)
    return domains.resolve_target(tables, options, width, columns, precise)


def read_known(paths: Paths, source: Domain, target: Domain, options: Options) -> dict[int, Any]:
    """Returns the labels in files of checked rows, by the target's rows. Later files win."""
    known: dict[int, Any] = {}
    given = Options(label_column=options.label_column, id_column=options.id_column)
    for path in matches(paths, "known"):
        if not any(os.path.samefile(path, own) for own in matches(target.name)):
            known |= joining.known_rows(_labels(path, Request("target", given)), target, source)
        elif target.labels is not None:
            rows = np.arange(len(target.ids))[target.scored]
            known |= zip(rows.tolist(), target.labels[rows].tolist(), strict=True)
    return known


@contextlib.contextmanager
def _reading(path: str) -> Iterator[str]:
    """Yields the suffix, and turns the many ways in which libraries fail into one line."""
    suffix = "/" if os.path.isdir(path) else Path(path).suffix.lower()
    for suffixes, advice in _REFUSED.items():
        if suffix in suffixes:
            raise ValueError(f"{path} is not a form that is read: {advice}.")
    if suffix != "/" and not os.path.getsize(path):
        raise ValueError(f"{path} is empty.")
    try:
        yield suffix
    except (ImportError, MemoryError):
        raise
    except Exception as error:
        if type(error) is ValueError and str(error).startswith((path, str(Path(path)))):
            raise
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise ValueError(f"{path} cannot be read: {cause[:200]}") from error


def _holds_both(path: str) -> bool:
    with _reading(path) as suffix:
        return suffix in _CONTAINERS and variables.holds_both(_CONTAINERS[suffix](path))


def _tables(
    paths: list[str], request: Request, theirs: tuple[str, ...] = ()
) -> tuple[list[Table], Request]:
    """Returns the files' tables, and the request with what was learnt."""
    files = request.option("labels") and matches(request.option("labels"), f"{request.role}_labels")
    if files and len(files) != len(paths):
        raise ValueError(
            f"data.{request.role}_labels must list one file for each of the {len(paths)}."
        )
    tables = []
    for i, path in enumerate(paths):
        labels = _labels(files[i], request) if files else None
        request = request._replace(label_count=max(len(labels.values), 1) if labels else 0)
        table, transposed = _table(path, request, theirs)
        request = request._replace(transposed=transposed)
        table.labels = labels or table.labels
        is_bare = table.matrix is not None and not table.columns and not table.labels
        if is_bare and request.options.label_column.lstrip("-").isdecimal():
            table = Table(path, pl.DataFrame(table.matrix, orient="row").get_columns())
        tables.append(table)
    return tables, request


def _table(path: str, request: Request, theirs: tuple[str, ...]) -> tuple[Table, bool]:
    options = request.options
    with _reading(path) as suffix:
        if suffix in _CONTAINERS:
            return variables.to_table(_CONTAINERS[suffix](path), path, request)
        if suffix == "/":
            table = images.read_images(
                path, options, request.role == "source" and not request.label_count
            )
        elif suffix == ".h5ad":
            table = objects.read_anndata(
                path, request.option("variable") or options.source_variable
            )
        elif suffix in _PARQUET:
            table = objects.read_parquet(path)
        elif suffix in _WORKBOOKS:
            table = text.read_workbook(path, options, request.role, theirs)
        elif svmlight.is_svmlight((data := text.Text.of(path, options)).head) or suffix in (
            ".svm",
            ".svmlight",
            ".libsvm",
        ):
            table = svmlight.read_svmlight(data.whole, path)
        else:
            table = text.parse(data, path, options, theirs)
    return table, False


def _labels(path: str, request: Request) -> Labels:
    with _reading(path) as suffix:
        if suffix in _CONTAINERS:
            return Labels(path, variables.to_labels(_CONTAINERS[suffix](path), path, request))
        if suffix not in _PARQUET + _WORKBOOKS:
            return joining.from_text(text.Text.of(path, request.options), path, request.options)
    options = dataclasses.replace(request.options, source_variable="", target_variable="")
    return joining.from_table(_table(path, request._replace(options=options), ())[0], options)
