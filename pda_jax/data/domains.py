"""From tables to domains, once the resolver has given their columns roles."""

import dataclasses
import logging
import os
from collections.abc import Callable
from typing import Any

import numpy as np

from pda_jax.data import encoders, joining, roles
from pda_jax.data.arrays import as_features, is_wide_and_sparse, listing, offsets, require_finite
from pda_jax.data.domain import Domain, Options
from pda_jax.data.labels import align_labels, spell, tidied, with_labels
from pda_jax.data.table import Table
from pda_jax.ops.choices import items

_log = logging.getLogger("pda_jax")


def resolve(sources: list[Table], targets: list[Table], options: Options) -> list[Domain]:
    """Returns the source and, if there are `targets`, the target, each of all its tables' rows."""
    sources, targets = ([_with_text(t, options) for t in side] for side in (sources, targets))
    found = roles.resolve(sources, targets, options)
    parts = [_domain(each) for each in found]
    precise = not hasattr(x := parts[0].features, "tocsr") and bool(offsets(x).any())
    parts = [_checked(part, precise)._replace(columns=parts[0].columns) for part in parts]
    domains = [_labelled_rows(_stacked(parts[: len(sources)]), options)]
    if targets:
        target = _stacked(parts[len(sources) :])
        if target.labels is None and not targets[0].header and targets[0].matrix is None:
            _check_last_feature(domains[0], target)
        domains.append(align_labels(target, np.asarray(domains[0].labels)))
    return [_said(domain) for domain in domains]


def resolve_target(
    tables: list[Table], options: Options, width: int, names: tuple[str, ...] | None, precise: bool
) -> Domain:
    """Returns new rows for a model of `width` features with these `names`."""
    found = (roles.resolve_target(_with_text(t, options), options, width, names) for t in tables)
    return _stacked([_checked(_domain(each), precise) for each in found])


def _with_text(table: Table, options: Options) -> Table:
    """Makes a table's sentences its features."""
    if not options.text_column or (table.matrix is not None and not table.columns):
        return table
    if (i := table.find(options.text_column)) is None:
        columns = table.titles(*range(len(table.columns)))
        raise ValueError(
            f"{table.name} has no column {options.text_column!r} (data.text_column);"
            f" it has {columns}."
        )
    texts = [" ".join(str(cell or "").split()) for cell in table.columns[i].to_list()]
    if "" in texts:
        raise ValueError(
            f"{table.name}: {table.where(texts.index(''))} has no text in column {table.titles(i)}."
        )
    settled = {"text_column": options.text_column, "text_encoder": options.text_encoder}
    matrix = encoders.embed_texts(texts, os.path.abspath(table.name), options)
    notes = (f"features from the text in {table.titles(i)}", *table.facts.get("notes", ()))
    return dataclasses.replace(table, matrix=matrix, facts={"settled": settled, "notes": notes})


def _domain(found: roles.Roles) -> Domain:
    table, options = found.table, found.options
    ids = np.arange(len(table)) if found.ids is None else table.texts(found.ids)
    labels = None if found.label is None else table.values(found.label)
    if table.labels is not None:
        labels = joining.in_order(table.labels, ids, table.name)
    group = table.find(options.group_column)
    kept = [i for i in map(table.find, items(options.keep_columns)) if i is not None]
    fields: dict[str, Any] = table.facts | {
        "groups": None if group is None else table.texts(group),
        "carried": {str((table.header and table.header[i]) or i): table.texts(i) for i in kept},
        "notes": (*found.notes(), *table.facts.get("notes", ())),
    }
    domain = Domain(table.features(found.features), None, ids, found.names, table.name, **fields)
    return with_labels(domain, labels)


def _checked(domain: Domain, precise: bool) -> Domain:
    if is_wide_and_sparse(x := domain.features):
        require_finite(x, domain.name)
        return domain
    rounded = as_features(x, domain.name)
    return domain._replace(
        features=np.asarray(x, float) if precise and not hasattr(x, "tocsr") else rounded
    )


def _stacked(parts: list[Domain]) -> Domain:
    """Joins several files. Each is a group, and its name sets its ids apart if they collide."""
    if len(parts) == 1:
        return parts[0]
    import scipy.sparse

    def joined(get: Callable[..., np.ndarray]) -> np.ndarray:
        return np.concatenate([get(part) for part in parts])

    def texts(part: Domain) -> np.ndarray:
        labels = np.full(len(part.ids), "") if part.labels is None else part.labels.astype(str)
        return labels if part.labelled is None else np.where(part.labelled, labels, "")

    files = joined(lambda part: np.full(len(part.ids), part.name + ":"))
    ids = joined(lambda part: part.ids.astype(str))
    groups = joined(lambda p: np.full(len(p.ids), "") if p.groups is None else p.groups)
    blocks = [part.features for part in parts]
    stack = scipy.sparse.vstack if any(map(is_wide_and_sparse, blocks)) else np.vstack
    names = {name: None for part in parts for name in part.carried}
    domain = parts[0]._replace(
        features=stack(blocks),
        ids=ids if len(set(ids.tolist())) == len(ids) else files + ids,
        name=", ".join(part.name for part in parts),
        groups=files + groups,
        carried={
            n: joined(lambda p, n=n: p.carried.get(n, np.full(len(p.ids), ""))) for n in names
        },
        notes=tuple(dict.fromkeys(note for part in parts for note in part.notes)),
    )
    values, rows = np.unique(joined(texts), return_inverse=True)
    return with_labels(domain, spell(values.tolist())[rows])


def _labelled_rows(source: Domain, options: Options) -> Domain:
    source = source if options.literal_labels else tidied(source)
    if (labels := source.labels) is None:
        raise ValueError(
            f"{source.name} has no labels; set data.source_labels to a file of them, or"
            " data.label_column if they are a column."
        )
    if labels.dtype.kind == "f" and 2 * len(np.unique(labels)) > len(labels):
        raise ValueError(
            f"{source.name}: labels such as {labels[0]} are measurements, not classes."
        )
    if (
        options.source_labels
        and not is_wide_and_sparse(source.features)
        and np.array_equal(source.features[:, -1], labels)
    ):
        raise ValueError(f"{source.name}: the last column is the labels; unset data.source_labels.")
    if source.labelled is None:
        return source
    blank = source.ids[~source.labelled].tolist()
    note = f"left out {len(blank)} rows that have no label: ids {listing(blank, 3)}"
    note += " (data.literal_labels)"
    return source.rows(source.labelled)._replace(labelled=None, notes=(*source.notes, note))


def _check_last_feature(source: Domain, target: Domain) -> None:
    """Refuses a target that has the source's width only by counting its labels."""
    last, labels = target.features[:, -1], np.asarray(source.labels)
    if labels.dtype.kind != "i" or len(last) < 10 or np.mean(source.features[:, -1] % 1 > 0) < 0.5:
        return
    if np.ptp(last) and np.isin(last, labels).all():
        width = source.features.shape[1]
        raise ValueError(
            f"{target.name} has {width - 1} features and the source has {width}, if its last column"
            " is the labels that it seems to be; if not, give both files a header."
        )


def _said(domain: Domain) -> Domain:
    changed = [note for note in domain.notes if note.startswith(("left", "took"))]
    if domain.notes:
        _log.log(
            logging.WARNING if changed else logging.INFO,
            f"{domain.name}: {'; '.join(domain.notes)}.",
        )
    return domain
