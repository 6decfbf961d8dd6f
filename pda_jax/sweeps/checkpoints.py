"""The finished points of a sweep: in memory, on disk, and agreed among hosts."""

import contextlib
import hashlib
import json
import pathlib
from typing import Any

import jax
import numpy as np

from pda_jax.host import files, programs
from pda_jax.methods import Method

_PACKAGE = pathlib.Path(__file__).parents[1]


def code_version() -> list:
    """Names our code and JAX's, on which every result depends."""
    sources = b"".join(path.read_bytes() for path in sorted(_PACKAGE.rglob("*.py")))
    return [
        hashlib.sha256(sources).hexdigest(),
        jax.__version__,
        jax.config.values["jax_enable_x64"],
    ]


def program_version(method: Method, settings: dict, traced: dict, arrays: tuple) -> str:
    """Names what a fit with a user's functions computes now, whatever they call or read."""

    def scores(point: dict, *arrays: Any) -> Any:
        return method(*arrays, **settings | point).scores

    return programs.digest(programs.lower(scores, traced, *arrays))


def fingerprint(arrays: tuple[np.ndarray, ...], description: Any) -> str:
    """Names work by its data, and by a description of all else that its results depend on."""

    def plain(value: Any) -> Any:  # The description has a function's program, so its name is moot.
        return "function" if callable(value) else np.asarray(value).tolist()

    facts = json.dumps([description, [a.shape for a in arrays]], default=lambda v: repr(plain(v)))
    digest = hashlib.sha256(facts.encode())
    for array in arrays:
        digest.update(array.data)
    return digest.hexdigest()[:16]


class Ledger:
    """Holds one row per grid point, and saves each batch of rows in a file of its own."""

    def __init__(self, columns: dict[str, np.ndarray], folder: pathlib.Path | None) -> None:
        self.columns = columns
        self.done = np.zeros(len(next(iter(columns.values()))), bool)
        self.folder = folder if jax.process_index() == 0 else None
        for path in self.folder.glob("*.npz") if self.folder else ():
            # A damaged file's points are computed again. The archive has a checksum for each array.
            with contextlib.suppress(*files.DAMAGED), np.load(path) as saved:
                self._enter(saved["index"], **{name: saved[name] for name in columns})
        if jax.process_count() > 1:
            from jax.experimental.multihost_utils import broadcast_one_to_all

            shared = broadcast_one_to_all((self.columns, self.done))
            self.columns, self.done = jax.tree.map(
                lambda new, old: np.array(new, old.dtype), shared, (self.columns, self.done)
            )

    def _enter(self, index: np.ndarray, **rows: np.ndarray) -> None:
        for name, values in rows.items():
            self.columns[name][index] = values
        self.done[index] = True

    def add(self, index: np.ndarray, **rows: Any) -> None:
        """Enters this host's rows, and those that the other hosts are entering."""
        batch: dict[str, Any] = {"index": index, **rows}
        if jax.process_count() > 1:
            from jax.experimental.multihost_utils import process_allgather

            batch = process_allgather(batch, tiled=True)
        self._enter(**batch)
        if self.folder:
            with files.replacing(self.folder / f"{batch['index'][0]}.npz", "wb") as file:
                np.savez(file, **batch)
