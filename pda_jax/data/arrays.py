"""Arrays from any library, checked and made NumPy's, on the host."""

import math
import numbers
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from pda_jax.host import memory

WIDEST_DENSE = 8192  # A sparse matrix with more columns stays sparse until a method needs it.


def as_matrix(x: Any, name: str) -> Any:
    """Returns `x` as a matrix of real numbers, in its own precision: NumPy's, or SciPy's CSR."""
    try:
        raw = x.tocsr() if hasattr(x, "tocsr") else _to_numpy(x)
    except ValueError:
        if isinstance(x, Sequence):
            raise ValueError(f"{name} has rows of different lengths.") from None
        raise
    while raw.ndim > 2 and raw.shape[-1] == 1:
        raw = raw[..., 0]
    if 0 in raw.shape:
        raise ValueError(f"{name} is empty: its shape is {raw.shape}.")
    if raw.ndim != 2:
        raise ValueError(f"{name} must have the shape (samples, features), not {raw.shape}.")
    if raw.dtype.kind in "OSUT":
        for i, value in enumerate(raw.flat):
            if not isinstance(value, numbers.Real | np.bool_):
                raise ValueError(f"{_cell(raw, i, name)}, which is not a real number.")
    elif raw.dtype.kind not in "biuf" and not np.can_cast(raw.dtype, np.float32):  # bfloat16 can.
        raise ValueError(f"{name} must hold real numbers, not {raw.dtype}.")
    return raw


def is_wide_and_sparse(x: Any) -> bool:
    return hasattr(x, "tocsr") and x.shape[1] > WIDEST_DENSE


def as_features(
    x: Any, name: str, origin: np.ndarray | None = None, precise: bool = False
) -> np.ndarray:
    """Returns `x` as a finite, C-contiguous float32 matrix, without a copy if it is one.

    Args:
        x: One row per sample: a NumPy, JAX or torch array, a SciPy sparse matrix or nested lists.
            Trailing axes of length one are dropped.
        name: What error messages call `x`.
        origin: What to subtract from each row before it is rounded.
        precise: Whether to return float64 if `offsets` finds any.

    >>> as_features([[[1], [2]]], "x")
    array([[1., 2.]], dtype=float32)
    """
    raw = as_matrix(x, name)
    with np.errstate(over="ignore"):
        if hasattr(raw, "tocsr"):
            advice = (
                f"{name} is sparse, but this needs it dense; use method='auto' or fewer columns"
            )
            memory.require(4 * math.prod(raw.shape), advice)
            raw = raw.astype(np.float32, copy=False).toarray()
        features = np.ascontiguousarray(raw if origin is None else raw - origin, np.float32)
    if (bad := first_nonfinite(features)) is not None:
        raise ValueError(f"{_cell(raw, bad, name)}; features must be finite in float32.")
    return np.asarray(raw, float) if precise and offsets(raw).any() else features


def require_finite(x: Any, name: str) -> None:
    """Refuses a sparse matrix that holds NaN or infinity."""
    if (bad := first_nonfinite(x.data[None])) is not None:
        row = np.searchsorted(x.indptr, bad, "right") - 1
        where = f"row {row}, column {x.indices[bad]} (counting from 0)"
        raise ValueError(f"{name}: {where} holds {x.data[bad]}; features must be finite.")


def spaced(x: np.ndarray, most: int) -> np.ndarray:
    """Returns at most `most` evenly spaced rows."""
    return x[:: -(-len(x) // most)]


def offsets(x: np.ndarray) -> np.ndarray:
    """Returns a typical value of each column whose variation float32 would blur, and else zero."""
    if x.dtype.itemsize < 4 or x.dtype == np.float32:
        return np.zeros(x.shape[1])
    some = np.sort(spaced(x, 64).astype(float), axis=0)
    low, middle, high = some[[len(some) // 8, len(some) // 2, -1 - len(some) // 8]]
    span = np.where(high > low, high - low, some[-1] - some[0])
    # A column that differs only by float64's rounding is constant.
    return middle * (2**16 * span < abs(middle)) * (2**46 * span > abs(middle))


def as_labels(y: Any, name: str, rows: int) -> np.ndarray:
    """Returns `y` as a vector of `rows` numbers or strings, none of them missing.

    >>> as_labels([["cat"], ["dog"]], "y", rows=2)
    array(['cat', 'dog'], dtype='<U3')
    """
    labels = as_vector(y, name, rows)
    if (missing := is_missing(labels)).any():
        raise ValueError(f"{name} has no label in row {missing.argmax()} (counting from 0).")
    if labels.dtype.kind in "OT":
        values = labels.tolist()
        if not any(all(isinstance(v, kind) for v in values) for kind in (str, numbers.Real)):
            kinds = listing(sorted({type(v).__name__ for v in values}))
            raise ValueError(f"{name} must hold only numbers or only strings, not {kinds}.")
        labels = np.array(values)
        if labels.dtype == object:
            raise ValueError(f"{name} holds numbers that do not fit in 64 bits; use strings.")
    if labels.dtype.kind not in "biufSU":
        raise ValueError(f"{name} must hold numbers or strings, not {labels.dtype}.")
    return np.strings.decode(labels, "utf-8") if labels.dtype.kind == "S" else labels


def as_vector(y: Any, name: str, rows: int) -> np.ndarray:
    """Returns a row or a column of `rows` labels as a vector."""
    # NumPy would read the list ["cat", nan] as two strings.
    vector = np.array(y, object) if isinstance(y, list | tuple) else _to_numpy(y)
    if vector.ndim == 0:
        raise ValueError(f"{name} must be an array of labels, not {type(y).__name__}.")
    if vector.size not in vector.shape:
        raise ValueError(
            f"{name} must be one label per row, not of shape {vector.shape};"
            " take the argmax of one-hot labels."
        )
    if vector.size != rows:
        raise ValueError(f"{name} has {vector.size} labels for {rows} rows of features.")
    return vector.ravel()


def is_missing(labels: np.ndarray) -> np.ndarray:
    """Marks None, NaN, infinity, pandas' NA and blank strings."""
    if labels.dtype.kind in "OT":
        return np.array([_is_missing(value) for value in labels], bool)
    if labels.dtype.kind in "SU":
        return np.strings.str_len(np.strings.strip(labels)) == 0
    return ~np.isfinite(labels) if labels.dtype.kind == "f" else np.zeros(len(labels), bool)


def first_nonfinite(x: np.ndarray) -> int | None:
    """Returns the flat index of a matrix's first NaN or infinity, if it has one."""
    # One pass and no temporary. Finite numbers can overflow the sum too, hence the second look.
    with np.errstate(all="ignore"):
        if np.isfinite(np.einsum("ij->", x)):
            return None
    finite = np.isfinite(x)
    return None if finite.all() else int(finite.argmin())


def listing(items: Iterable[object], limit: int = 6) -> str:
    """Spells the first few items for a one-line message."""
    spelled = [repr(item) for item in items]
    rest = f" and {len(spelled) - limit} more" if len(spelled) > limit else ""
    return ", ".join(spelled[:limit]) + rest


def _is_missing(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    if isinstance(value, float | np.floating):
        return not math.isfinite(value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def _to_numpy(x: Any) -> np.ndarray:
    if hasattr(x, "detach"):  # torch, recognised without importing it.
        x = x.detach().cpu().to_dense()
        return (x.float() if "bfloat" in str(x.dtype) else x).numpy()
    if isinstance(x, np.ndarray) and hasattr(x, "mask"):  # asarray would expose masked cells.
        return np.where(x.mask, None, x.data) if x.mask.any() else np.asarray(x)  # type: ignore
    return np.asarray(x)


def _cell(x: np.ndarray, index: int, name: str) -> str:
    row, column = divmod(index, x.shape[1])
    return f"{name}: row {row}, column {column} (counting from 0) holds {x.item(index)!r:.40}"
