"""svmlight files, which state neither their width nor whether indices start from 0 or 1."""

import io
import re

import numpy as np

from pda_jax.data.table import Labels, Table

_LINE = re.compile(rb"\s*[-+.\deE]+([ \t]+(qid|\d+):[-+.\w]+)+\s*(#.*)?\s*")


def is_svmlight(head: list[bytes]) -> bool:
    """Whether text starts with lines of `label index:value`, whatever its file is called."""
    lines = [line for line in head[:12] if line.strip() and line[:1] != b"#"]
    lines = [line for line in lines if len(line.split()) > 1 or b"," in line or b";" in line]
    return 2 * sum(bool(_LINE.match(line)) and b"," not in line for line in lines) > len(lines)


def read_svmlight(data: bytes, path: str) -> Table:
    """Reads a file with its indices as they are written, for `renumber` to settle."""
    from sklearn.datasets import load_svmlight_file

    x, labels = load_svmlight_file(io.BytesIO(data), zero_based=True)
    settled = {"svmlight_base": "0" if 0 in x.indices else ""}
    return Table(path, matrix=x, labels=Labels(path, labels), facts={"settled": settled})


def renumber(tables: list[Table], given: list[str], width: int) -> None:
    """Gives the svmlight files among `tables` one width: `width`, if another kind has it."""
    pairs = [(t, base) for t, base in zip(tables, given, strict=True) if is_indexed(t)]
    from_zero = [table.matrix for table, _ in pairs if 0 in table.matrix.indices]
    bases = [_base(table, base, from_zero, width) for table, base in pairs]
    width = max([width, *(t.matrix.shape[1] - b for (t, _), b in zip(pairs, bases, strict=True))])
    for (table, _), base in zip(pairs, bases, strict=True):
        table.matrix.resize(len(table), width + base)
        table.matrix = table.matrix[:, base:]
        table.facts["settled"]["svmlight_base"] = str(base)


def is_indexed(table: Table) -> bool:
    return "svmlight_base" in table.facts.get("settled", ())


def _base(table: Table, given: str, from_zero: list, width: int) -> int:
    end = table.matrix.shape[1]
    if 0 in table.matrix.indices:
        if given == "1":
            raise ValueError(f"{table.name} uses index 0, but data.svmlight_base is 1.")
        return 0
    if given or not (from_zero or width) or end == width + 1:
        return int(given or 1)
    if from_zero:
        # How often this file would have used index 0, if it counted as the other does.
        expected = len(table) * np.sum(from_zero[0].indices == 0) / from_zero[0].shape[0]
        beyond = end - from_zero[0].shape[1]
        if (beyond == 1 and expected > 5) or (beyond <= 0 and expected <= 5):
            return int(beyond == 1)
    raise ValueError(
        f"{table.name} does not use index 0, so its indices may start from 0 or from 1;"
        " set data.svmlight_base, as 0,1 if the source and the target differ."
    )
