"""A target's own index, kept for `Result.to_frame` and stored without pandas."""

from typing import Any

import numpy as np


def index_of(x: Any) -> Any:
    """Returns the index of a pandas frame or of AnnData, and None for anything else."""
    index = getattr(x, "obs_names", getattr(x, "index", None))
    return index if hasattr(index, "names") else None


def column(x: Any, name: str) -> Any:
    """Returns a column of a frame, or of AnnData's `obs`."""
    table = getattr(x, "obs", x)
    if name not in getattr(table, "columns", ()):
        raise ValueError(f"x_target has no column {name!r} (target_groups).")
    return table[name]


def plain(index: Any) -> dict[str, Any] | None:
    """Returns an index as names and arrays."""
    if index is None or isinstance(index, dict):
        return index
    levels = {str(i): np.asarray(index.get_level_values(i)) for i in range(index.nlevels)}
    return {"names": [*index.names], "levels": levels}


def frame(columns: dict[str, np.ndarray], index: Any) -> Any:
    import pandas as pd

    if isinstance(index, dict):
        index = pd.MultiIndex.from_arrays([*index["levels"].values()], names=index["names"])
        index = index if index.nlevels > 1 else index.get_level_values(0)
    return pd.DataFrame(columns, index)
