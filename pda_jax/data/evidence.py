"""What a column's own values prove about its role."""

from collections.abc import Iterator

import numpy as np

from pda_jax.data.names import match
from pda_jax.data.table import Table

FEWEST_ROWS = 10  # In a shorter table, neither classes nor features need repeat.


def names_rows(table: Table, i: int) -> bool:
    return table.holds[i] != "fractions" and table.distinct(i) == len(table)


def is_ids(table: Table, i: int, is_spare: bool) -> bool:
    """Whether a column is text that never repeats or, if it `is_spare`, a count of the rows."""
    if table.holds[i] == "text":
        return (len(table) >= FEWEST_ROWS or i == 0) and names_rows(table, i)
    enough = len(table) > 4 if i == 0 else len(table) >= 2 * FEWEST_ROWS and bool(table.header)
    if not (is_spare and enough and table.holds[i] == "whole" and table.matrix is None):
        return False
    if table.variety[i] < len(table.sample) or not names_rows(table, i):
        return False
    return bool(np.ptp(table.numbers(i)) == len(table) - 1)


def repeats(table: Table, i: int) -> bool:
    return table.holds[i] in ("whole", "text") and 1 < table.distinct(i) <= len(table) / 2


def holds_classes(table: Table, i: int) -> bool:
    """Whether a column has a few values, which repeat."""
    if table.holds[i] == "text":
        return bool(table.feature_names) < table.distinct(i) <= max(0.9 * len(table), FEWEST_ROWS)
    count, rows = table.variety[i] * (table.holds[i] == "whole"), len(table.sample)
    if table.feature_names:
        return 1 < count <= max(rows / 4, 3)
    return 1 < count < max(rows, FEWEST_ROWS)


def label_ends(table: Table, free: list[int], whole: list[int]) -> list[int]:
    """Returns the last column, if it holds classes, after the first if that may as well."""

    def evenness(i: int) -> float:
        counts = np.unique(table.sample[:, i], return_counts=True)[1]
        return counts.mean() / counts.max() if len(counts) <= counts.sum() / 2 else 0.0

    if not whole or whole[-1] != free[-1]:
        return []
    first, last = free[0], free[-1]
    if all(table.holds[i] == "whole" for i in free):  # Among counts, classes stand out as even.
        if np.mean(table.sample[:, last] == 0) >= 0.7:  # A pixel in the corner, or a rare word.
            return []
        return [first, last] if first in whole and evenness(first) > evenness(last) else [last]
    return [first, last] if first in whole[:-1] and evenness(first) else [last]


def _alike(a: np.ndarray, b: np.ndarray) -> bool:
    def within(step: int) -> bool:
        first, second = a[::step].tolist(), b[::step].tolist()
        return len({*zip(first, second, strict=True)}) == len({*first}) == len({*second})

    return within(len(a) // 32 | 1) and within(len(a) // 4096 | 1)


def group_alike(table: Table, i: int, j: int) -> bool:
    """Whether two columns group the rows in the same way, as a class's name and number do."""
    return _alike(table.columns[i].to_numpy(), table.columns[j].to_numpy())


def repeat_labels(table: Table, columns: list[int], label: int | None) -> list[int]:
    """Returns the columns that are the labels under other values."""
    columns = [i for i in columns if holds_classes(table, i)]
    if len(table) < 2 * FEWEST_ROWS or not table.feature_names or not columns:
        return []
    labels = (
        table.values(label) if label is not None else table.labels.values if table.labels else ()
    )
    fits = len(labels) == len(table)
    return [i for i in columns if fits and _alike(table.columns[i].to_numpy(), np.asarray(labels))]


def metadata(
    table: Table, free: list[int], others: list[Table], forced: set
) -> Iterator[tuple[int, str]]:
    """Yields the named columns of numbers that describe the recording, each with the reason."""
    if table.matrix is not None or not table.header or not table.feature_names:
        return
    free = [i for i in free if table.holds[i] in ("whole", "fractions") and i not in forced]
    names = tuple(table.header[i] for i in free)
    others = [other for other in others if other.matrix is None and len(other) >= FEWEST_ROWS]
    places = [match(names, other.header or ()) for other in others]
    steps = np.diff(table.sample[:64, free], axis=0) if len(table) >= FEWEST_ROWS else None
    rising = [] if steps is None else np.abs(np.sign(steps).mean(axis=0)) > 0.7
    few = table.variety[free] <= len(table.sample) / 5
    found = []
    for k, i in enumerate(free):
        called = table.called[i]
        peers: list = [
            (t, at[k]) for t, at in zip(others, places, strict=True) if at[k] is not None
        ]
        if called == "clock" or (called == "metadata" and table.holds[i] == "whole"):
            yield i, "named like metadata"
        elif steps is not None and rising[k] and _runs(table, i, peers):
            found.append((i, "runs like a clock"))
        elif steps is not None and few[k] and peers and _tells_files_apart(table, i, peers):
            found.append((i, "its few values only tell the files apart"))
        elif (
            i == 0
            and peers
            and table.holds[:2] == ["whole", "fractions"]
            and all(names_rows(*p) for p in [(table, i), *peers])
        ):
            raise ValueError(
                f"{table.name}: column {table.titles(i)} may be ids or a feature, as its whole"
                " numbers never repeat; name it in data.id_column or in data.feature_columns."
            )
    if 2 * len(found) <= len(free):  # Else such columns are what these data are made of.
        yield from found


def _runs(table: Table, i: int, peers: list) -> bool:
    typical = np.median(steps := np.diff(table.numbers(i)))
    if table.called[i] == "maybe clock" or np.mean(abs(steps - typical) < abs(typical) / 4) >= 0.8:
        return True
    columns = [np.diff(t.numbers(k)) for t, k in [(table, i), *peers]]
    if (
        peers
        and len(table) >= 2 * FEWEST_ROWS
        and all((c > 0).all() or (c < 0).all() for c in columns)
    ):
        raise ValueError(
            f"{table.name}: column {table.titles(i)} only rises or only falls, as a clock does;"
            " name it in data.ignore_columns or in data.feature_columns."
        )
    return False


def _tells_files_apart(table: Table, i: int, peers: list) -> bool:
    """Whether a column is constant in each file and differs, or has few values and shares none."""
    tables = [(table, i), *peers]
    glimpses = [set(t.sample[:, k]) for t, k in tables]
    constant = all(len(values) == 1 for values in glimpses)
    if all(glimpses[0] & other for other in glimpses[1:]) or not (
        constant or table.holds[i] == "whole"
    ):
        return False
    values = [set(np.unique(t.numbers(k)).tolist()) for t, k in tables]
    few = all(len(v) <= len(t) / 5 for v, (t, _) in zip(values, tables, strict=True))
    return few and any(values[0].isdisjoint(other) for other in values[1:])
