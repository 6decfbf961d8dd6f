"""Users' arrays, frames, files and images as checked NumPy arrays.

Only NumPy is imported here. The readers, and their libraries, are imported when they are called.
"""

import dataclasses
from typing import Any

import numpy as np

from pda_jax.data.arrays import as_features, as_labels
from pda_jax.data.digits import load_digits
from pda_jax.data.domain import Domain, Options
from pda_jax.data.labels import align_labels

__all__ = [
    "Domain",
    "Options",
    "align_labels",
    "as_features",
    "as_labels",
    "load_digits",
    "read_domains",
    "read_target",
]
_DEFAULTS = Options()


def read_domains(source: Any, target: Any, options: Options = _DEFAULTS) -> tuple[Domain, Domain]:
    """Reads a labelled source, and a target with the same features in the same order.

    Args:
        source: A file of features or a folder of images, or several: as a list, with commas
            between them, or as a pattern. With `target`, empty for the digits.
        target: The same. It may be empty if the source's file holds both domains.
        options: What the files leave open.

    Raises:
        ValueError: With one line that names the file, the cause and the option that settles it.
        FileNotFoundError: If a path does not exist.
    """
    if not source and not target:
        return load_digits()
    from pda_jax.data import read

    first, second = read.read_domains(source, target, options)
    return first, second


def read_target(
    path: Any,
    width: int,
    columns: tuple[str, ...] | None,
    options: Options = _DEFAULTS,
    precise: bool = False,
) -> Domain:
    """Reads new rows for a model of `width` features named `columns`, in float64 if `precise`.

    Labels come as the file spells them: `align_labels` makes them comparable with the model's.
    """
    from pda_jax.data import read

    return read.read_target(path, width, columns, options, precise)


def has_names(x: Any) -> bool:
    """Whether an object is AnnData, or a data frame with other columns than 0, 1, 2..."""
    if hasattr(x, "obs_names"):
        return True
    return hasattr(x, "columns") and [*x.columns] != [*range(len(x.columns))]


def from_objects(x_source: Any, y_source: Any, x_target: Any, options: Options) -> list[Domain]:
    """`read_domains` for frames and AnnData. Without a target, it returns the source alone."""
    from pda_jax.data import domains, objects
    from pda_jax.data.table import Labels

    source = objects.from_object(x_source, "x_source", options.source_variable)
    if isinstance(y_source, str):
        options = dataclasses.replace(options, label_column=y_source)
    else:
        options = dataclasses.replace(options, literal_labels=True)
        source.labels = Labels("y_source", as_labels(y_source, "y_source", len(source)))
    variable = options.target_variable or options.source_variable
    targets = [] if x_target is None else [objects.from_object(x_target, "x_target", variable)]
    found = domains.resolve([source], targets, options)
    if (i := source.find(options.label_column)) is not None and not source.columns[
        i
    ].dtype.is_numeric():
        kind = bool if source.columns[i].dtype.to_python() is bool else str  # "1" stays a string.
        found[0] = found[0]._replace(labels=np.asarray(found[0].labels).astype(kind))
    return found


def new_rows(x: Any, width: int, columns: tuple[str, ...] | None, options: Options) -> np.ndarray:
    """Returns a frame's or AnnData's rows for a model of `width` features named `columns`."""
    from pda_jax.data import domains, objects

    table = objects.from_object(x, "x_new", options.source_variable)
    return domains.resolve_target([table], options, width, columns, precise=True).features
