"""What the user knows of the target, checked against the source's classes."""

import logging
import numbers
from typing import Any, NamedTuple, Self

import numpy as np

from pda_jax.data.arrays import as_labels, listing
from pda_jax.methods.settings import plain

_log = logging.getLogger("pda_jax")


class Knowledge(NamedTuple):
    """The arguments of `adapt` that describe the target.

    Attributes:
        classes: The source's, and any others that the known rows have.
        in_source: Marks the former.
        possible: Marks those that can occur.
        rows: The known rows.
        answers: The position of each one's label in `classes`, or -1 for `unknown`.
        unknown: The label for rows of none of the classes, if they are to get one.
        groups: The rows of each group, if there are several.
    """

    classes: np.ndarray
    in_source: np.ndarray
    possible: np.ndarray
    rows: np.ndarray
    answers: np.ndarray
    unknown: Any
    groups: list[np.ndarray]

    @classmethod
    def of(
        cls, source: np.ndarray, rows: int, known: Any, possible: Any, unknown: Any, groups: Any
    ) -> Self:
        theirs, unknown, known = source.tolist(), plain(unknown), _known(known, rows)
        if unknown is not None:
            as_labels([unknown], "unknown", 1)
            if unknown in theirs:
                raise ValueError(f"unknown={unknown!r} is a class of the source; choose another.")
        new = [v for v in dict.fromkeys(known.values()) if v not in theirs and v != unknown]
        if twins := [label for label in new if str(label) in map(str, theirs)]:
            raise ValueError(
                f"known has the label {twins[0]!r}, and the source's are {listing(theirs)}:"
                " write it as they are written."
            )
        if new:
            _log.warning(f"The known labels {listing(new)} are not in the source: they are added.")
        classes = together(source, new)
        classes = np.sort(classes) if classes.dtype != object else classes
        names = classes.tolist()
        in_source = np.array([name in theirs for name in names])
        answers = np.array([-1 if v == unknown else names.index(v) for v in known.values()], int)
        allowed = _possible(possible, names, in_source)
        if banned := [names[i] for i in np.unique(answers) if i >= 0 and not allowed[i]]:
            raise ValueError(f"known has {listing(banned)}, which possible_classes leaves out.")
        checked = np.array([*known], int)
        return cls(classes, in_source, allowed, checked, answers, unknown, _groups(groups, rows))

    @property
    def fitted(self) -> np.ndarray:
        """Marks the classes that the method is asked about."""
        return self.in_source & self.possible

    @property
    def is_empty(self) -> bool:
        return not self.corrects and self.unknown is None and bool(self.possible.all())

    @property
    def corrects(self) -> bool:
        """Whether the method's own scores are not the last word."""
        return bool(len(self.rows) or self.groups)


def together(classes: np.ndarray, more: list) -> np.ndarray:
    """Appends labels. Numbers stay numbers beside strings, as objects."""
    labels = [*classes.tolist(), *more]
    mixed = len({isinstance(label, str) for label in labels}) > 1
    return np.array(labels, object if mixed else None) if more else classes


def _known(known: Any, rows: int) -> dict[int, Any]:
    if known is not None and not hasattr(known, "items"):
        raise ValueError("known must map target rows to their labels, such as {17: 'worn'}.")
    found = {}
    for row, label in () if known is None else known.items():
        if (
            isinstance(row, bool)
            or not isinstance(row, numbers.Integral)
            or not 0 <= int(row) < rows
        ):
            raise ValueError(
                f"known has the row {plain(row)!r}; rows go by position, from 0 to {rows - 1}."
            )
        found[int(row)] = as_labels([label], f"known[{row}]", 1).item()
    return dict(sorted(found.items()))


def _possible(possible: Any, names: list, in_source: np.ndarray) -> np.ndarray:
    if possible is None:
        return np.ones(len(names), bool)
    listed = [*map(plain, possible)] if np.iterable(possible) else [plain(possible)]
    listed = [possible] if isinstance(possible, str) else listed
    if strange := [name for name in listed if name not in names]:
        raise ValueError(
            f"possible_classes has {strange[0]!r}, but the classes are {listing(names, 30)}."
        )
    allowed = np.array([name in listed for name in names])
    if not (allowed & in_source).any():
        raise ValueError("possible_classes must have one of the source's classes.")
    return allowed


def _groups(groups: Any, rows: int) -> list[np.ndarray]:
    if groups is None:
        return []
    index = np.unique(as_labels(groups, "target_groups", rows), return_inverse=True)[1]
    parts = np.split(np.argsort(index, kind="stable"), np.cumsum(np.bincount(index))[:-1])
    return parts if len(parts) > 1 else []
