"""What every reader returns: named columns, before their roles are known."""

import dataclasses
import functools
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from pda_jax.data.arrays import first_nonfinite, is_missing, listing
from pda_jax.data.labels import spell
from pda_jax.data.names import kind_of
from pda_jax.data.numerals import to_numbers

_MEASURE = r"^[^\w.]{0,3}\d+[.,]\d+[^\d.]{1,6}$"


class Labels(NamedTuple):
    """Labels that are no column of the table, with the ids of their rows if those are given."""

    name: str
    values: np.ndarray
    ids: np.ndarray | None = None


@dataclasses.dataclass(eq=False)
class Table:
    """Columns of numbers or of strings, and what the format itself says of them.

    Attributes:
        name: The file, for messages.
        columns: Any of them may be a feature, unless there is a `matrix`.
        header: Their names.
        matrix: The features, where the format sets them apart.
        matrix_header: Their names.
        labels: The labels, where the format or the user sets them apart.
        ids: The position of the column that the format marks as ids.
        decimal: The decimal mark of the numbers that are still strings.
        lines: Each row's line, in a text file.
        facts: Fields for the `Domain`.
    """

    name: str
    columns: list[pl.Series] = dataclasses.field(default_factory=list)
    header: tuple[str, ...] | None = None
    matrix: Any = None
    matrix_header: tuple[str, ...] | None = None
    labels: Labels | None = None
    ids: int | None = None
    decimal: str = "."
    lines: np.ndarray | range | None = None
    facts: dict[str, Any] = dataclasses.field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.columns[0]) if self.matrix is None else self.matrix.shape[0]

    @functools.cached_property
    def feature_names(self) -> tuple[str, ...] | None:
        """The names of all that may be features. pandas' 0, 1, 2... name nothing."""
        names = self.header if self.matrix is None else self.matrix_header
        numbers = [name for name in names or () if name.isdecimal()]
        counts = numbers == [*map(str, range(len(numbers)))]
        return None if counts and 2 * len(numbers) >= len(names or ()) else names

    def find(self, key: str) -> int | None:
        """Returns the position of the column that an option gives by name or by number."""
        for fold in (str, str.casefold) if key and self.header else ():
            if fold(key) in (names := [*map(fold, self.header or ())]):
                return names.index(fold(key))
        width = len(self.columns) if self.matrix is None else 0
        if key.removeprefix("-").isdecimal() and -width <= int(key) < width:
            return int(key) % width
        return None

    def titles(self, *columns: int, most: int = 6) -> str:
        """Spells columns for a message."""
        return listing(((self.header and self.header[i]) or i for i in columns), most)

    def where(self, row: int) -> str:
        """Spells a row for a message."""
        return f"row {row} (counting from 0)" if self.lines is None else f"line {self.lines[row]}"

    @functools.cached_property
    def called(self) -> list[str]:
        """What each column's name says of it. A `y` beside an `x` is an axis."""
        names = [name.casefold() for name in self.header or ()]
        kinds = [kind_of(name) for name in self.header or ("feature",) * len(self.columns)]
        return ["" if "x" in names and names[i] == "y" else k for i, k in enumerate(kinds)]

    @functools.cached_property
    def _some(self) -> pl.DataFrame:
        rows = np.union1d(
            np.arange(min(len(self), 64)), np.arange(0, len(self), len(self) // 128 | 1)
        )
        return pl.DataFrame(self.columns)[rows]

    @functools.cached_property
    def sample(self) -> np.ndarray:
        """The first rows and some from all over, as numbers: NaN for text."""
        return to_numbers(self._some.get_columns(), self.decimal).to_numpy().astype(float)

    @functools.cached_property
    def variety(self) -> np.ndarray:
        """How many different numbers each column has in the `sample`."""
        return (np.diff(np.sort(self.sample, axis=0), axis=0) > 0).sum(axis=0) + 1

    @functools.cached_property
    def holds(self) -> list[str]:
        """What each column mostly holds: "whole" numbers, "fractions", "text" or "nothing"."""
        if not self.columns:
            return []
        numbers = np.isfinite(self.sample).sum(axis=0)
        fractions = (self.sample > np.floor(self.sample)).any(axis=0)
        kinds = np.where(fractions, "fractions", "whole").tolist()
        for i in np.flatnonzero(2 * numbers <= len(self.sample)).tolist():
            filled = self.columns[i].drop_nulls().head(64).cast(pl.String)
            parsed = to_numbers([filled], self.decimal).count().item()
            # "1.5 kg" is a feature to be corrected, not a remark.
            if 2 * filled.str.contains(_MEASURE).sum() > len(filled):
                kinds[i] = "fractions"
            elif 2 * parsed <= len(filled):
                kinds[i] = "text" if len(filled) else "nothing"
        return kinds

    def numbers(self, i: int) -> np.ndarray:
        return to_numbers([self.columns[i]], self.decimal).to_numpy()[:, 0].astype(float)

    def distinct(self, i: int) -> int:
        """Counts a column's values, from its first rows alone if none of them repeats."""
        first = self.columns[i].head(2**14)
        if len(first) < len(self) and first.n_unique() == len(first):
            return len(self)
        return self.columns[i].drop_nulls().n_unique()

    def features(self, wanted: list[int]) -> Any:
        """Returns these columns of the matrix or, if there is none, of the table."""
        if self.matrix is not None:
            return (
                self.matrix if wanted == [*range(self.matrix.shape[1])] else self.matrix[:, wanted]
            )
        frame = to_numbers([self.columns[i] for i in wanted], self.decimal)
        x = frame.to_numpy(order="c", writable=True)
        with np.errstate(over="ignore"):
            if (index := first_nonfinite(x.astype(np.float32, copy=False))) is None:
                return x
        row, i = index // len(wanted), wanted[index % len(wanted)]
        cell = self.columns[i][row]
        problem = "is empty" if cell is None else f"holds {cell!r:.40}, not a finite number"
        raise ValueError(
            f"{self.name}: {self.where(row)}, column {self.titles(i)} {problem}; correct it, or"
            " name the column in data.ignore_columns, data.id_column or data.label_column."
        )

    def values(self, i: int) -> np.ndarray:
        """Returns a column as labels, with NaN or "" for the blank ones."""
        if (column := self.columns[i]).dtype != pl.String:
            return column.to_numpy()
        # Only the distinct labels go through Python.
        rows = column.fill_null("").to_frame().lazy()
        found = rows.unique().collect(engine="streaming").to_series()
        codes = rows.select(pl.first().cast(pl.Enum(found)).to_physical()).collect(
            engine="streaming"
        )
        return spell(found.to_list(), self.decimal).take(codes.to_series().to_numpy())

    def texts(self, i: int) -> np.ndarray:
        """Returns a column as strings."""
        column = self.columns[i]
        if column.dtype.is_float() and self.holds[i] == "whole":
            column = column.cast(pl.Int64, strict=False)
        column = column.cast(pl.String).fill_null("")
        # NumPy's own layout, built in one piece: a Python string per row would double the load.
        width = max(column.str.len_chars().to_numpy().max(), 1)
        return np.array([column.str.pad_end(width, "\0").str.join("").item()]).view(f"U{width}")


def of_columns(name: str, named: list[tuple[str, Any]], **fields: Any) -> Table:
    """Returns a table of any vectors. A column of equal lists is one column for each position."""
    header: list[str] = []
    columns: list[pl.Series] = []
    for title, values in named:
        column = values if isinstance(values, pl.Series) else _series(np.asarray(values))
        parts = {title: column}
        if isinstance(column.dtype, pl.List | pl.Array):
            widths = column.cast(pl.List(column.dtype.inner)).list.len()
            if column.dtype.inner.is_numeric() and widths.n_unique() == 1 and widths[0]:
                x = column.cast(pl.Array(column.dtype.inner, widths[0])).to_numpy()
                parts = {f"{title}_{i}": pl.Series(part) for i, part in enumerate(x.T)}
        for key, part in parts.items():
            if part.dtype.is_nested() or part.dtype == pl.Duration:
                part = pl.Series([*map(str, part.to_list())])
            elif not part.dtype.is_numeric() and part.dtype != pl.Boolean:
                part = part.cast(pl.String)
            columns.append(part.alias(str(len(columns))))
            header.append(key)
    return Table(name, columns, tuple(header), **fields)


def _series(values: np.ndarray) -> pl.Series:
    if values.dtype.kind in "biuf":
        return pl.Series(
            values.astype(np.float32) if values.dtype == np.float16 else values, nan_to_null=True
        )
    cells = values.tolist() if values.dtype.kind != "M" else values.astype(str).tolist()
    if cells and isinstance(cells[0], list | np.ndarray) and np.size(cells[0]) > 1:
        return pl.Series([np.asarray(cell).tolist() for cell in cells], strict=False)
    blank = is_missing(np.array(cells, object))
    texts = (v.decode() if isinstance(v, bytes) else str(v) for v in cells)
    return pl.Series([None if b else v for v, b in zip(texts, blank, strict=True)], dtype=pl.String)
