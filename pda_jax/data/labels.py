"""Labels from files: their spelling, and the target's in the source's terms."""

import logging
import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal

import numpy as np

from pda_jax.data.arrays import is_missing, listing
from pda_jax.data.domain import Domain

# 3, 3.0 and 3.000000e+00, but not 007 or 1E5, which are somebody's names for a class.
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,17})([.,]\d+([eE][-+]?\d\d?)?)?")
_MISSING = {"?", "na", "n/a", "#n/a", "nan", "null", "<na>"}
# In a target, these say "no label" too, unless the source has such a class.
_UNKNOWN = {*_MISSING, "-1", "-", "none", "unlabelled", "unlabeled"}


def spell(texts: Sequence[str], decimal: str = ".") -> np.ndarray:
    """Returns numbers if all texts are whole numbers, else the texts; blanks are NaN or "".

    >>> spell(["3.0", "1.000000e+01"]), spell(["007", "8"])
    (array([ 3, 10]), array(['007', '8'], dtype='<U3'))
    """
    # macOS writes an accent as a character of its own, which would split a class in two.
    texts = [unicodedata.normalize("NFC", text.strip()) for text in texts]
    numbers = {
        text: _whole(text, decimal) for text in set(texts) if text.lower() not in ("", "nan")
    }
    if None in numbers.values():
        return np.array(texts)
    return np.array([numbers.get(text, np.nan) for text in texts])


def tidied(source: Domain) -> Domain:
    """Blanks a source's words for "no label", and joins spellings that differ only in case."""
    if source.labels is None or source.labels.dtype.kind != "U":
        return source
    keys = [_plain(label).casefold() for label in np.unique(source.labels).tolist()]
    if len(set(keys) - _MISSING) == len(keys):
        return source
    values, rows, counts = np.unique(source.labels, return_inverse=True, return_counts=True)
    usual: dict[str, str] = {}
    spelled, notes = values.tolist(), []
    for i in np.argsort(-counts, kind="stable"):
        text, key = spelled[i], _plain(spelled[i]).casefold()
        spelled[i] = "" if key in _MISSING else usual.setdefault(key, text)
        if spelled[i] not in ("", text):
            styles = {key, key.upper(), key.title(), key.capitalize()}
            pair = {_plain(text), _plain(spelled[i])}
            # "a" and "A" may be two letters, and "AaBb" and "aabb" two genotypes.
            if len(pair) > 1 and (len(key) < 3 or (len(key) < 7 and not pair <= styles)):
                raise ValueError(
                    f"{source.name}: the labels {text!r} and {spelled[i]!r} differ only in case;"
                    " make them one, or set data.literal_labels=True if they are two classes."
                )
            notes.append(f"took the label {text!r} for {spelled[i]!r} (data.literal_labels)")
    labels = spell(spelled)[rows]
    if source.labelled is not None:
        labels = np.where(source.labelled, labels, "" if labels.dtype.kind == "U" else np.nan)
    return with_labels(source, labels)._replace(notes=(*source.notes, *notes))


def with_labels(domain: Domain, labels: np.ndarray | None) -> Domain:
    """Sets a domain's labels, masking the blank ones and making whole numbers integers."""
    if labels is None or (missing := is_missing(labels)).all():
        return domain._replace(labels=None, labelled=None)
    if missing.any():
        labels = np.where(missing, labels[missing.argmin()], labels)
    if labels.dtype.kind in "OS":
        labels = np.array([v.decode() if isinstance(v, bytes) else v for v in labels.tolist()])
    if labels.dtype.kind in "iuf" and not (labels.dtype.kind == "f" and (labels % 1).any()):
        labels = labels.astype(np.int64, copy=False)
    return domain._replace(labels=labels, labelled=~missing if missing.any() else None)


def align_labels(target: Domain, classes: np.ndarray) -> Domain:
    """Returns the target with its labels spelled as the source's `classes` are.

    Labels that say "unknown", or are text where the classes are numbers, count as blank.
    """
    if target.labels is None:
        return target
    classes = np.unique(
        [c for c in classes if not isinstance(c, str)] if classes.dtype == object else classes
    )
    exact = {str(value): value for value in classes.tolist()}
    loose = {meaning(text): value for text, value in exact.items()}

    def translate(text: str) -> object:
        meant = meaning(text)
        if text in exact or meant in loose:
            return exact.get(text, loose.get(meant))
        if says_nothing(text):
            return None
        if classes.dtype.kind == "U":
            return text
        return meant if isinstance(meant, float) else None

    values, rows = np.unique(target.labels, return_inverse=True)
    translated = [translate(str(value)) for value in values.tolist()]
    if set(translated).isdisjoint(exact.values()):
        if not all(says_nothing(str(value)) for value in values):
            logging.getLogger("pda_jax").warning(
                "%s is not scored: its labels (%s) are none of the source's (%s).",
                *(target.name, listing(values.tolist()), listing(classes.tolist())),
            )
        return with_labels(target, None)
    blank = "" if classes.dtype.kind == "U" else np.nan
    labels = np.array([blank if value is None else value for value in translated])[rows]
    if target.labelled is not None:
        labels = np.where(target.labelled, labels, blank)
    return with_labels(target, labels)


def _whole(text: str, decimal: str) -> int | None:
    if not _NUMBER.fullmatch(text) or ("," if decimal == "." else ".") in text:
        return None
    number = Decimal(text.replace(",", "."))
    return int(number) if number == int(number) and abs(number) < 2**63 else None


def _plain(text: str) -> str:
    """Drops what typing leaves in a word: wide letters, further spaces and a full stop."""
    return re.sub(r"(?<=\w\w)\.$", "", " ".join(unicodedata.normalize("NFKC", text).split()))


def says_nothing(text: str) -> bool:
    return meaning(text) in {*_UNKNOWN, -1, ""}


def meaning(text: str) -> float | str:
    """Returns what is left of a label or an id once a spreadsheet has saved it."""
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        number = np.nan
    return number if np.isfinite(number) else _plain(text).casefold()
