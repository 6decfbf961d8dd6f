"""Tables of what other libraries hold: data frames, Parquet files and AnnData."""

import json
import warnings
from typing import Any

import numpy as np
import polars as pl

from pda_jax.data.arrays import as_matrix, listing
from pda_jax.data.names import CLASSES
from pda_jax.data.table import Table, of_columns


def from_object(x: Any, name: str, variable: str = "") -> Table:
    """Returns the table of a pandas or Polars frame, of AnnData, or of any matrix."""
    if hasattr(x, "obs_names"):
        return _from_anndata(x, name, variable)
    if not hasattr(x, "columns"):
        return Table(name, matrix=as_matrix(x, name))
    if 0 in x.shape:
        raise ValueError(f"{name} is empty: its shape is {x.shape}.")
    pairs = (
        zip(x.columns, x.iter_columns(), strict=True) if isinstance(x, pl.DataFrame) else x.items()
    )
    return of_columns(name, [(str(title), column) for title, column in pairs])


def read_parquet(path: str) -> Table:
    table = from_object(pl.read_parquet(path, glob=False), path)
    index = json.loads(pl.read_parquet_metadata(path).get("pandas", "{}")).get("index_columns", [])
    # Each level of pandas' index names the rows, so none may pass for a feature.
    places = [table.find(name) for name in index if isinstance(name, str)]
    for place in filter(lambda place: place is not None, places):
        table.called[place] = "index" if table.called[place] not in CLASSES else table.called[place]  # type: ignore[index]
    return table


def read_anndata(path: str, variable: str) -> Table:
    try:
        import anndata
    except ImportError:
        raise ValueError(
            f"{path} needs the anndata extra: run pip install '.[anndata]' in the pda_jax checkout."
        ) from None
    with warnings.catch_warnings(action="ignore"):  # It warns of each part of an older layout.
        return _from_anndata(anndata.read_h5ad(path), path, variable)


def _from_anndata(cells: Any, name: str, variable: str) -> Table:
    """The features are `X`, or the `variable`: "raw", or a key of `layers` or of `obsm`."""
    genes = tuple(map(str, cells.var_names))
    found = {"X": lambda: (cells.X, genes)} if cells.X is not None else {}
    if cells.raw is not None:
        found["raw"] = lambda: (cells.raw.X, tuple(map(str, cells.raw.var_names)))
    found |= {key: lambda key=key: (cells.layers[key], genes) for key in cells.layers if key}  # type: ignore[misc]
    found |= {key: lambda key=key: (cells.obsm[key], None) for key in cells.obsm}  # type: ignore[misc]
    if (key := variable.rpartition("/")[2] or "X") not in found:
        raise ValueError(
            f"{name} has no matrix {key!r} (data.source_variable); it has {listing(found, 20)}."
        )
    x, names = found[key]()
    x = x.to_memory() if hasattr(x, "to_memory") else x  # A file opened as backed.
    obs = [("obs_names", np.asarray(cells.obs_names)), *((str(k), v) for k, v in cells.obs.items())]
    settled = {"source_variable": variable} if variable else {}
    facts = {"settled": settled, "notes": (f"features from {key}",)}
    return of_columns(name, obs, matrix=as_matrix(x, name), matrix_header=names, ids=0, facts=facts)
