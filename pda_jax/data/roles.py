"""The one resolver, which says which columns are the features, the labels and the ids.

It goes by options, then by `evidence`, then by `names`. If two readings remain, it stops.
"""

import numpy as np

from pda_jax.data import evidence
from pda_jax.data.arrays import listing
from pda_jax.data.domain import Options
from pda_jax.data.names import CLASSES, IDS, match
from pda_jax.data.table import Table
from pda_jax.ops.choices import items

_UNUSED = {"text": "text", "nothing": "empty"}


class Roles:
    """A table's columns, as they get their roles. Those that are `free` have none yet."""

    def __init__(self, table: Table, options: Options) -> None:
        self.table, self.options = table, options
        self.label: int | None = None
        self.features: list[int] = []
        self.left: dict[int, str] = {}  # With the reason.
        self.forced = {table.find(key) for key in items(options.feature_columns)}
        self.ids = table.find(options.id_column) if options.id_column else table.ids
        for option, key in options.named():
            if option != "label_column" and (i := table.find(key)) is not None:
                self.leave([i], f"data.{option}")

    @property
    def free(self) -> list[int]:
        own = self.features if self.table.matrix is None else []
        taken = {self.label, self.ids, *self.left, *own}
        return [i for i in range(len(self.table.columns)) if i not in taken]

    @property
    def candidates(self) -> list[int]:
        """What may still be a feature."""
        if self.table.matrix is not None:
            return [*range(self.table.matrix.shape[1])]
        return [i for i in self.free if self.table.holds[i] in ("whole", "fractions")]

    @property
    def names(self) -> tuple[str, ...] | None:
        names = self.table.feature_names
        return names and tuple(names[i] for i in self.features)

    def leave(self, columns: list[int], reason: str) -> None:
        self.left |= {i: reason for i in columns if i not in self.forced}

    def take_ids(self, spare: float = np.inf) -> None:
        """Finds the ids, and leaves out what else names rows. Only a `spare` column can count."""
        table, free = self.table, [i for i in self.free if i not in self.forced]
        if self.options.id_column == "none":
            self.forced |= {0} - {self.label} if table.holds[:1] == ["whole"] else set()
            return
        named = [i for i in free if table.called[i] in (*IDS, "metadata")]
        named = [
            i for i in named if table.called[i] in ("id", "index") or evidence.names_rows(table, i)
        ]
        found = [i for i in free if table.called[i] not in CLASSES and i not in named]
        found = [i for i in found if evidence.is_ids(table, i, len(named) < spare)]
        best = sorted(named + found, key=lambda i: (table.called[i] == "index", i in found))
        self.leave([i for i in best if table.holds[i] != "text"], "like ids")
        self.leave([i for i in best if table.holds[i] == "text"], "text")
        if self.ids is None and best:
            self.ids = next((i for i in best if table.distinct(i) == len(table)), best[0])

    def take_labels(self, targets: list[Table]) -> None:
        """Finds a source's labels."""
        table = self.table
        if self.options.label_column and table.find(self.options.label_column) is not None:
            self.label = table.find(self.options.label_column)
        self.take_ids()
        if self.label is not None or table.labels is not None:
            return
        free = [i for i in self.free if i not in self.forced]
        named = [i for i in free if table.called[i] in CLASSES and table.holds[i] != "nothing"]
        named = [i for i in named if table.holds[i] != "fractions" or table.called[i] == "label"]
        others = [i for i in free if not table.called[i] and evidence.holds_classes(table, i)]
        absent = _absent(table, named + others, targets)
        if (
            not absent and not named and "text" not in [table.holds[i] for i in others]
        ):  # Then classes may be very many, or be called `subject`.
            absent = [i for i in _absent(table, free, targets) if evidence.repeats(table, i)]
        options = _likeliest(table, named, others, absent, free)
        if len(options) > 1 and all(evidence.group_alike(table, options[0], i) for i in options):
            options = [max(options, key=lambda i: table.holds[i] == "text")]
        # A column of numbers that both files have under an unknown name may well be a feature.
        sure = [i for i in options if i in named + absent or table.holds[i] == "text"]
        if len(options) == 1 and (sure or not table.feature_names):
            self.label = options[0]
        elif options:
            raise ValueError(
                f"{table.name}: the labels may be in column {table.titles(*options)};"
                " set data.label_column."
            )
        else:
            raise ValueError(
                f"{table.name} has no labels that can be told from its features;"
                " set data.label_column, or data.source_labels to a file of them."
            )

    def notes(self) -> list[str]:
        """Says which columns were taken and left."""
        table, reasons = self.table, {}  # type: ignore[var-annotated]
        taken = {"labels": self.label if table.labels is None else None, "ids": self.ids}
        notes = [f"{role} from {table.titles(i)}" for role, i in taken.items() if i is not None]
        if table.matrix is not None:
            spare = table.matrix.shape[1] - len(self.features)
            return notes + [f"left out {spare:,} features (not in every file)"] * bool(spare)
        left = {i: _UNUSED.get(table.holds[i], "not a feature of every file") for i in self.free}
        for i, reason in sorted((left | self.left).items()):
            if i != self.ids and i not in self.features:
                reasons.setdefault(reason, []).append(i)
        notes.append(f"features {table.titles(*self.features, most=20)}")
        return notes + [f"left out {table.titles(*at)} ({why})" for why, at in reasons.items()]

    def leave_other_labels(self) -> None:
        table = self.table
        whole = [i for i in self.free if table.holds[i] == "whole" and table.matrix is None]
        named = [i for i in whole if table.called[i] in CLASSES]
        self.leave([i for i in named if evidence.holds_classes(table, i)], "other labels")
        self.leave(evidence.repeat_labels(table, whole, self.label), "the labels again")


def _absent(table: Table, columns: list[int], targets: list[Table]) -> list[int]:
    """Returns those of a source's columns that a target lacks, or leaves empty."""
    if not (table.feature_names and targets and all(target.feature_names for target in targets)):
        return []
    titles = tuple((table.header or ())[i] for i in columns)
    lacking = set()
    for target in targets:
        places = zip(columns, match(titles, target.header or ()), strict=True)
        lacking |= {i for i, at in places if at is None or target.holds[at] == "nothing"}
    return sorted(lacking)


def _likeliest(
    table: Table, named: list[int], others: list[int], absent: list[int], free: list[int]
) -> list[int]:
    """Returns the columns that may be a source's labels, given those that the target lacks."""
    if found := [i for i in named if table.called[i] == "label"]:
        return found
    plain = [i for i in named if table.called[i] == "class"]
    if absent:
        return [i for i in plain if i in absent] or plain + absent
    if plain:
        return named
    text = [i for i in others if table.holds[i] == "text"]
    whole = [i for i in others if i not in text]
    if table.feature_names:  # Among many columns of small counts, none stands out.
        return named + text + (whole if len(whole) <= max(3, len(free) // 10) else [])
    return named + text or evidence.label_ends(table, free, whole)


def resolve(sources: list[Table], targets: list[Table], options: Options) -> list[Roles]:
    """Returns the roles in each source, then in each target."""
    _require_columns(sources, targets, options)
    ours = [Roles(table, options) for table in sources]
    for roles in ours:
        roles.take_labels(targets)
        roles.leave_other_labels()
    first, tables = ours[0], sources + targets
    by_name = all(table.feature_names for table in tables)
    if by_name or not any(_fits(Roles(t, options), len(first.candidates)) for t in targets):
        for roles in ours:
            evidence_of = [t for t in tables if t is not roles.table and t.feature_names]
            for i, reason in evidence.metadata(roles.table, roles.free, evidence_of, roles.forced):
                roles.leave([i], reason)
    first.features = first.candidates
    if not first.features:
        raise ValueError(
            f"{first.table.name} has no columns of numbers to use as features;"
            " for a column of sentences, set data.text_column."
        )
    for table in tables[1:] if by_name else ():
        _keep_shared(first, Roles(table, options))
    for roles in ours[1:]:
        _take_features(roles, len(first.features), first.names)
    label = first.label is not None and first.table.header and first.table.header[first.label]
    place = -1 if first.label in (None, len(first.table.columns) - 1) else first.label
    wanted = len(first.features), first.names, label or "", place
    return ours + [resolve_target(table, options, *wanted) for table in targets]


def _fits(target: Roles, width: int) -> bool:
    target.take_ids(len(target.candidates) - width)
    return len(target.candidates) in (width, width + 1)


def _keep_shared(source: Roles, other: Roles) -> None:
    """Drops the source's features that another table lacks, if half of the narrower are shared."""
    names = source.names or ()
    places = match(names, other.table.feature_names or ())
    lacking = [name for name, place in zip(names, places, strict=True) if place is None]
    if 2 * (len(names) - len(lacking)) < max(min(len(names), len(other.candidates)), 1):
        raise _lacks(other.table, names, lacking)
    if twice := [name for name in lacking if name in (other.table.feature_names or ())]:
        raise ValueError(f"{other.table.name} cannot be matched: the name {twice[0]!r} repeats.")
    source.features = [i for i, at in zip(source.features, places, strict=True) if at is not None]


def _lacks(table: Table, names: tuple[str, ...], lacking: list[str]) -> ValueError:
    return ValueError(
        f"{table.name} has {len(names) - len(lacking)} of the source's {len(names)} features and"
        f" lacks {listing(lacking)}; rename its columns."
    )


def resolve_target(
    table: Table,
    options: Options,
    width: int,
    names: tuple[str, ...] | None,
    label: str = "",
    place: int | None = -1,
) -> Roles:
    """Finds `width` features with these `names`, and labels with the source's name or place."""
    roles = Roles(table, options)
    if by_name := names and table.feature_names:
        _take_features(roles, width, names)
    for key in label, options.label_column:
        if table.header and table.find(key) in roles.free and not key.lstrip("-").isdecimal():
            roles.label = table.find(key)
    roles.take_ids(np.inf if by_name else len(roles.candidates) - width)
    free = roles.free
    if roles.label is None and table.labels is None:
        found = [i for i in free if table.called[i] in ("label", "class")]
        if not found and not table.feature_names and table.matrix is None and len(free) > width:
            found = [i for i in free if table.holds[i] in ("text", "nothing")]
            if not found and len(free) == width + 1:
                i = table.find(options.label_column) or (place or 0) % len(table.columns)
                found = [i] if i in free and table.holds[i] == "whole" else []
        roles.label = found[0] if len(found) == 1 else None
    if not by_name:
        if len(roles.candidates) > width and table.feature_names:
            roles.leave_other_labels()
            for i, reason in evidence.metadata(table, roles.free, [], roles.forced):
                roles.leave([i], reason)
        _take_features(roles, width, names)
    return roles


def _take_features(roles: Roles, width: int, names: tuple[str, ...] | None) -> None:
    table = roles.table
    if names and table.feature_names:
        places = match(names, table.feature_names)
        if None in places:
            raise _lacks(
                table, names, [n for n, at in zip(names, places, strict=True) if at is None]
            )
        roles.features = places  # type: ignore[assignment]
    elif len(found := roles.candidates) == width:
        # pandas' 0, 1, 2... are no names, but where both sides have just those, they are an order.
        titles = table.header if table.matrix is None else table.matrix_header
        named = {titles[i]: i for i in found} if titles else {}
        wanted = names or tuple(map(str, range(width)))
        roles.features = [named[n] for n in wanted] if sorted(named) == sorted(wanted) else found
    else:
        raise ValueError(
            f"{table.name} has {len(found)} features and the source has {width}; see"
            + (
                " data.label_column, data.id_column and data.ignore_columns."
                * (table.matrix is None)
                or " data.samples_in, data.label_column, data.svmlight_base and data.backbone."
            )
        )


def _require_columns(sources: list[Table], targets: list[Table], options: Options) -> None:
    """Refuses a misspelt column, which would otherwise stay among the features or do nothing."""
    places = {"label_column": sources[:1], "group_column": targets, "keep_columns": targets}
    for option, key in options.named():
        among = places.get(option, sources + targets)
        excused = key == "none" or (option == "label_column" and options.source_labels)
        if among and not excused and all(table.find(key) is None for table in among):
            columns = among[0].titles(*range(len(among[0].columns))) or "none beside its features"
            raise ValueError(
                f"{among[0].name} has no column {key!r} (data.{option}); it has {columns}."
            )
