"""Which of a file's named arrays are the features and the labels, and which way round."""

import math
import re
from typing import Any, NamedTuple

import numpy as np

from pda_jax.data.arrays import as_matrix, as_vector, listing
from pda_jax.data.containers import Variables
from pda_jax.data.domain import Options
from pda_jax.data.names import CLASSES, IDS, kind_of, words
from pda_jax.data.table import Labels, Table, of_columns

_COLUMN_NAMES = re.compile(r"(feature|column|var|variable|gene)_?names|columns|genes")
_CLASS_NAMES = re.compile(r"(class|target|label)_?names|classes")
_CONTENT = re.compile(r"^[xy](?=$| |[st]$|\d|src|tar|tr|te)|\b(features?|feats?|feas?|fts|labels?)")
_ROLES = {"s": "source", "src": "source", "t": "target", "tar": "target", "tgt": "target"}


class Request(NamedTuple):
    """What is asked of a file. For a target, it includes what the source was found to be."""

    role: str
    options: Options
    label_count: int = 0  # The length of a separate file of labels.
    width: int = 0
    transposed: bool = False

    def option(self, name: str) -> str:
        """Returns this role's value of an option that each role has."""
        return getattr(self.options, f"{self.role}_{name}")


def holds_both(variables: Variables) -> bool:
    """Whether a file's names show a source and a target."""
    return {"source", "target"} <= {_tag(key) for key in variables if not _is_label_name(key)}


def to_table(variables: Variables, path: str, request: Request) -> tuple[Table, bool]:
    """Returns the domain asked for, and whether the file holds a column per sample."""
    key = _features_key(variables, path, request)
    x = _get(variables, key, path, f"{request.role}_variable")
    x = x.reshape(1, -1) if x.ndim == 1 and x.shape[0] == request.width else x
    label_key = None if request.label_count else _labels_key(variables, key, path, request)
    labels = None
    if label_key:
        where = f"{path}, variable {label_key!r}"
        labels = Labels(
            where, _dense(_get(variables, label_key, path, f"{request.role}_label_variable"))
        )
    count = request.label_count or (labels.values.size if labels else 0)
    transposed = x.ndim > 1 and _is_transposed(variables, key, count, request)
    x = as_matrix(
        x.transpose((1, 0, *range(2, x.ndim))) if transposed else x,
        f"{path}, variable {key!r}" if key else path,
    )
    rows, width = x.shape
    labels = labels and Labels(labels.name, as_vector(labels.values, labels.name, rows))

    vectors = {
        k: _dense(v).ravel()
        for k, v in variables.items()
        if _length(v) and k not in (key, label_key)
    }
    names = [v for k, v in vectors.items() if _COLUMN_NAMES.fullmatch(words(k)) and len(v) == width]
    classes = [v for k, v in vectors.items() if _CLASS_NAMES.fullmatch(words(k))]
    alone = len(_matrices(variables)) == 1  # Else a vector may be the other domain's.
    sides = [
        (k, v) for k, v in vectors.items() if len(v) == rows and (alone or _tag(k) == _tag(key))
    ]
    sides = [
        (k, v)
        for k, v in sides
        if not _is_label_name(k) and not any(v is n for n in names + classes)
    ]
    table = of_columns(path, sides, matrix=x, labels=labels)
    taken = {"labels": label_key, "features": key}
    table.facts["notes"] = tuple(f"{role} from {name!r}" for role, name in taken.items() if name)
    table.matrix_header = tuple(names[0].astype(str).tolist()) if names else None
    if labels and classes and labels.values.dtype.kind in "iuf":
        first = int(labels.values.max() == len(classes[0]))  # MATLAB counts from 1.
        table.facts["class_names"] = dict(enumerate(classes[0].astype(str).tolist(), first))
    return table, transposed


def to_labels(variables: Variables, path: str, request: Request) -> np.ndarray:
    """Returns the contents of a file of labels."""
    option = f"{request.role}_label_variable"
    keys = [key for key in variables if _is_label_name(key)] or list(variables)
    keys = [key for key in keys if _tag(key) == request.role] or keys
    if not request.option("label_variable") and len(keys) != 1:
        raise ValueError(f"{path}: the labels may be {listing(keys)}; set data.{option}.")
    labels = _dense(_get(variables, request.option("label_variable") or keys[0], path, option))
    return as_vector(labels, path, labels.size)


def _features_key(variables: Variables, path: str, request: Request) -> str:
    if "" in variables:
        return ""
    if given := request.option("variable"):
        return given
    keys = _matrices(variables)
    if not keys:  # One sample, one feature, or a pickle.
        keys = [k for k in variables if not _is_label_name(k) and kind_of(k) not in IDS]
        keys = [k for k in keys if variables[k] is None or _is_numeric(variables[k])]
    own = [k for k, v in variables.items() if _tag(k) == request.role and not _is_label_name(k)]
    if len(own) == 1 and any(_tag(key) in _ROLES.values() for key in keys):
        return own[0]
    keys = [key for key in keys if key in own] or keys
    if len(keys) == 1:
        return keys[0]
    if not keys:
        raise ValueError(f"{path} holds no matrix of features, only: {listing(variables)}.")
    raise ValueError(
        f"{path}: the features may be {listing(keys)}; set data.{request.role}_variable."
    )


def _labels_key(variables: Variables, features: str, path: str, request: Request) -> str | None:
    if features and (given := request.option("label_variable")):
        return given
    others = [key for key in variables if key != features]
    named = [key for key in others if _is_label_name(key)]
    named = [key for key in named if key != "target" or key not in _matrices(variables)]
    keys = [key for key in named if _tag(key) == _tag(features)]
    alone = len(_matrices(variables)) <= 1 and not holds_both(variables)
    if not keys and _tag(features) != "target":
        keys = [key for key in named if alone or not _tag(key)]
    elif not keys and alone:
        keys = [key for key in named if _tag(key) != "source"]
    if request.role == "target":  # A target's labels are not worth refusing a run for.
        keys = [key for key in keys if variables[key] is not None and variables[key].size]
    if len(keys) == 1:
        return keys[0]
    if not named and set(variables) == {"arr_0", "arr_1"}:  # np.savez(file, x, y)
        return others[0]
    if request.role == "target":
        return None
    if request.options.label_column:
        return None
    keys = keys or [key for key in others if _length(variables[key]) in variables[features].shape]
    if keys:
        raise ValueError(
            f"{path}: the labels may be {listing(keys)}; set data.source_label_variable."
        )
    return None


def _is_transposed(variables: Variables, key: str, labels: int, request: Request) -> bool:
    rows, columns = variables[key].shape[:2] if variables[key].ndim > 1 else (1, request.width)
    if rows != columns and labels in (rows, columns):
        return labels == columns
    if request.options.samples_in:
        return request.options.samples_in == "columns"
    if rows != columns and request.width != rows:
        return False
    # The two domains in one file share their width, but seldom their number of samples.
    for other in _matrices(variables):
        shape = variables[other].shape
        if {_tag(key), _tag(other)} == {"source", "target"} and shape[:2] != (rows, columns):
            return shape[0] == rows
    return request.transposed


def _get(variables: Variables, key: str, path: str, option: str) -> Any:
    if key not in variables:
        raise ValueError(
            f"{path} has no variable {key!r} (data.{option}); it has {listing(variables)}."
        )
    if variables[key] is None:
        raise ValueError(
            f"{path}, variable {key!r} holds Python objects, and pickles are never loaded;"
            " save it again after .astype(float) or .astype(str)."
        )
    return variables[key]


def _matrices(variables: Variables) -> list[str]:
    """Returns the variables that may be features. One-hot labels are not among them."""
    keys = [k for k, v in variables.items() if _is_numeric(v) and v.ndim > 1 and not _length(v)]
    return [key for key in keys if key == "target" or not _is_label_name(key)]


def _tag(key: str) -> str:
    """Returns what a name says beside its content: "X_src" and "source_labels" say "source"."""
    rest = _CONTENT.sub("", words(key).replace("_", " "))
    parts = [_ROLES.get(part, part) for part in rest.split()]
    return next((part for part in parts if part in _ROLES.values()), " ".join(parts))


def _is_label_name(key: str) -> bool:
    last = words(key.rpartition(".")[2])
    if re.search(r"names?$", last):  # One per class, not one per row.
        return False
    return kind_of(last) in CLASSES or bool(
        re.search(r"^y([st]|src|tar|\d+)?(_|$)|_y$|label", last)
    )


def _is_numeric(value: Any) -> bool:
    return value is not None and value.dtype.kind in "biufc"


def _length(value: Any) -> int:
    """Returns the length of a row or a column, and 0 for anything else."""
    size = 0 if value is None else math.prod(value.shape)
    return size if size and size in value.shape else 0


def _dense(value: Any) -> np.ndarray:
    return value.toarray() if hasattr(value, "toarray") else value
