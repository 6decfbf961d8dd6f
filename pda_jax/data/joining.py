"""Labels that lie in a file of their own, and the rows that they belong to."""

import collections
from pathlib import Path
from typing import Any

import numpy as np

from pda_jax.data import text
from pda_jax.data.arrays import is_missing
from pda_jax.data.domain import Domain, Options
from pda_jax.data.labels import meaning, says_nothing, spell
from pda_jax.data.layout import records
from pda_jax.data.names import CLASSES, IDS, kind_of
from pda_jax.data.table import Labels, Table
from pda_jax.host.files import unguarded


def from_table(table: Table, options: Options) -> Labels:
    """Returns the labels, and the ids if there are any, of a table that has no features."""
    every = range(len(table.columns))
    given = [i for i in [table.find(options.label_column)] if i is not None and table.header]
    named = [i for i in every if table.called[i] == "label"]
    found = (
        named or given or [i for i in every if table.called[i] in CLASSES] or [*every][1:] or [0]
    )
    if len(found) > 1:
        raise ValueError(
            f"{table.name}: the labels may be in column {table.titles(*found)}; call it label."
        )
    others = [i for i in every if i != found[0]]
    ids = [i for i in others if i == table.find(options.id_column)]
    ids += sorted(
        (i for i in others if table.called[i] in IDS), key=lambda i: IDS.index(table.called[i])
    )
    ids += others * (len(others) == 1)
    return Labels(table.name, table.values(found[0]), table.texts(ids[0]) if ids else None)


def from_text(data: text.Text, path: str, options: Options) -> Labels:
    """Reads one label per line, all labels on one line, or a table of ids and labels."""
    lines = data.whole.decode().splitlines()
    for delimiter in "\t;," + " " * (len(lines) == 1):
        rows = [row.cells for row in records(lines, delimiter)]
        if len(rows) == 1 and len(rows[0]) > 1:
            return Labels(path, spell(rows[0]))
        if rows and all(len(cells) > 1 for cells in rows[len(rows) // 2 :]):
            return from_table(text.parse(data, path, options), options)
    # A blank line is a row without a label, so it keeps its place.
    texts = [line.strip().removeprefix('"').removesuffix('"') for line in lines]
    names = [t for t in texts[:9] if t and (kind_of(t) in CLASSES or t == options.label_column)]
    names = [name for name in names if texts.count(name) == 1 and options.header != "no"]
    return Labels(
        path, spell(texts[texts.index(names[0]) + 1 if names else options.header == "yes" :])
    )


def in_order(given: Labels, ids: np.ndarray, name: str) -> np.ndarray:
    """Returns a label or a blank for each row: by id where both have ids, and else by position."""
    labels, rows = given.values, len(ids)
    if given.ids is not None and ids.dtype.kind == "U" and not np.array_equal(given.ids, ids):
        # pandas' 0, 1, 2... is an order, unless the rows have just those ids.
        is_order = np.array_equal(given.ids, np.arange(len(labels)).astype(str))
        if not is_order or np.isin(ids, given.ids).all():
            places, found = positions(given.ids, ids, name), np.full(rows, None)
            if len(set(given.ids)) < len(labels) or not (places >= 0).any():
                raise ValueError(
                    f"{given.name} cannot be matched to {name}, whose first id is {str(ids[0])!r}:"
                    " give each id once, or the labels alone, in the order of the rows."
                )
            found[places[places >= 0]] = labels[places >= 0]
            return found
    if len(labels) != rows:  # Then the blanks are not rows, or else only those at the end are not.
        missing = is_missing(labels)
        labels = labels[:rows] if len(labels) > rows and missing[rows:].all() else labels[~missing]
    if len(labels) != rows:
        raise ValueError(f"{given.name} has {len(labels)} labels and {name} has {rows} rows.")
    return labels


def positions(wanted: np.ndarray, ids: np.ndarray, name: str) -> np.ndarray:
    """Returns the row of each id, even as a spreadsheet respells it, or -1 for none or several."""
    keys, found = [*map(str, ids.tolist())], np.full(len(wanted), -1)
    numbered = {f"{key}#{i}": i for i, key in enumerate(keys)} if len(set(keys)) < len(keys) else {}
    found[:] = [numbered.get(unguarded(str(key)), -1) for key in wanted]  # Where ids repeat.
    for fold in (str, unguarded, meaning, lambda key: key.removeprefix(f"{Path(name)}/")):
        if (found < 0).any():
            folded = [*map(fold, keys)]
            counts = collections.Counter(folded)
            rows = dict(zip(folded, range(len(keys)), strict=True))
            for i in np.flatnonzero(found < 0):
                found[i] = rows[key] if counts[key := fold(str(wanted[i]))] == 1 else -1
    return found


def known_rows(given: Labels, target: Domain, source: Domain) -> dict[int, Any]:
    """Returns the filled rows of a file of checked ones, with labels as the source spells them."""
    if given.ids is None:
        raise ValueError(f"{given.name} needs a column of ids beside its labels (data.known).")
    classes = np.unique(np.asarray(source.labels)).tolist()
    spelled = {name: label for label, name in source.class_names.items() if label in classes}
    spelled |= {str(label): label for label in classes}
    loose = {meaning(name): label for name, label in spelled.items()}
    known: dict[int, Any] = {}
    rows = positions(given.ids, target.ids, target.name)
    for key, row, value in zip(
        given.ids.tolist(), rows.tolist(), given.values.tolist(), strict=True
    ):
        written = unguarded(str(value))
        if (label := spelled.get(written, loose.get(meaning(written)))) is None:
            if says_nothing(written) and meaning(written) != -1:
                continue
            label = written if isinstance(classes[0], str) else spell([written]).item()
            label = loose.setdefault(meaning(written), label)
        if row < 0:
            raise ValueError(f"{given.name}: {key!r} is not the id of one row of {target.name}.")
        if known.setdefault(row, label) != label:
            raise ValueError(f"{given.name} labels {key!r} both {known[row]!r} and {label!r}.")
    return known
