"""How a user's frames, AnnData and matrices become the rows that a method takes."""

import dataclasses
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from pda_jax import data
from pda_jax.data.arrays import as_features, as_matrix
from pda_jax.ops.choices import require_known

KEPT_COLUMNS = 4096  # Of a wide sparse matrix.


class Inputs(NamedTuple):
    """The arguments of `adapt`, once their columns have roles."""

    x_source: Any
    y_source: Any
    x_target: Any
    columns: tuple[str, ...] | None = None
    reading: dict[str, str] = {}  # noqa: RUF012  The options that new rows are read with.


def options(given: data.Options | Mapping[str, Any] | None, groups: Any = None) -> data.Options:
    """Returns the options, in which a column of groups is named if `groups` names one."""
    for name in given if isinstance(given, Mapping) else ():
        require_known(name, vars(data.Options()), "option in data:")
    found = given if isinstance(given, data.Options) else data.Options(**given or {})
    return dataclasses.replace(found, group_column=groups) if isinstance(groups, str) else found


def resolved(x_source: Any, y_source: Any, x_target: Any, given: Any = None) -> Inputs:
    """Finds the features and labels among named columns. Other inputs pass as they are."""
    if not (isinstance(y_source, str) or data.has_names(x_source) or data.has_names(x_target)):
        return Inputs(x_source, y_source, x_target)
    source, *target = data.from_objects(x_source, y_source, x_target, options(given))
    if isinstance(y_source, str):
        y_source = source.labels
    rows = target[0].features if target else None
    return Inputs(source.features, y_source, rows, source.columns, source.settled)


def named_rows(x: Any, fitted: Any) -> Any:
    """Returns the features of a frame or AnnData, in the order of a `fitted` source or result."""
    if not data.has_names(x):
        return x
    return data.new_rows(x, fitted.width, fitted.columns, data.Options(**fitted.reading))


def rows(x: Any, name: str, fitted: Any) -> np.ndarray:
    """Returns raw rows as the model of a `fitted` source or result takes them."""
    if (x := as_matrix(named_rows(x, fitted), name)).shape[1] != fitted.width:
        raise ValueError(
            f"{name} has {x.shape[1]} features per row, but the source has {fitted.width}."
        )
    return as_features(x if fitted.kept is None else x[:, fitted.kept], name, fitted.origin)


def informative_columns(x: Any, labels: np.ndarray) -> np.ndarray:
    """Returns the columns of a CSR matrix that tell classes apart best, and some that vary most.

    The latter may be what sets a new class apart.
    """
    import scipy.sparse

    roots = np.sqrt(np.abs(x.data), dtype=np.float32)
    roots = scipy.sparse.csr_array(
        (np.copysign(roots, x.data, out=roots), x.indices, x.indptr), x.shape
    )
    sizes, ones = np.bincount(labels), np.ones(len(labels), np.float32)
    sums = scipy.sparse.csr_array((ones, (labels, np.arange(len(labels))))) @ roots
    overall = sums.sum(axis=0) ** 2 / len(labels)
    between = (1 / sizes) @ sums.power(2) - overall
    np.square(roots.data, out=roots.data)
    total = (ones @ roots - overall).clip(0)
    best = np.argsort(-between / (total + total.mean() + 1e-30))[: KEPT_COLUMNS * 3 // 4]
    total[best] = np.inf
    return np.sort(np.argsort(-total, kind="stable")[:KEPT_COLUMNS])
