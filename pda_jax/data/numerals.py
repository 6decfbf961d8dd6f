"""Numbers as spreadsheets write them: 1.234,5 and 1 234.5, 12%, (3.50), TRUE."""

import re
from collections.abc import Iterable

import polars as pl

_DRESSING = r"[\s'\u2019$€£¥%()]"  # Around the digits, or between groups of them.
_NUMERAL = re.compile(r"[-+\u2212]?(\d[\d.,]*|[.,]\d+)(e[-+]?\d+|-)?|true|false", re.IGNORECASE)
_NO_VALUE = re.compile(r"[-+]?(nan|inf|infinity)|n/?a|null|none|\?|-|#\S+[!?]|#n/a", re.IGNORECASE)
# A mark that groups digits has one to three before it, and three after the last.
_MISPLACED = r"MARK(\d{0,2}([^\dMARK]|$)|\d?MARK|\d{4})|(\d{4}|^\D*0?)MARK"
_WITHIN = " \u00a0\u202f'\u2019$€£¥"
_AROUND = _WITHIN + "\t%()"
_EVERYTHING = "0".join(_AROUND + "\u2212u.,").join("00")
_EITHER_WAY = re.compile(r"[-+\u2212]?[1-9]\d{0,2}[.,]\d{3}")
_undress = re.compile(_DRESSING).sub


def is_numeral(cell: str) -> bool:
    """Whether a cell holds a number, or a word that stands for a missing one."""
    return is_number(cell) or bool(_NO_VALUE.fullmatch(cell))


def is_number(cell: str) -> bool:
    """Whether a cell holds a number."""
    return bool(_NUMERAL.fullmatch(cell) or _NUMERAL.fullmatch(_undress("", cell)))


def decimal_mark(cells: Iterable[str], delimiter: str, name: str) -> str:
    """Returns the decimal mark that most cells use, and refuses if all read either way."""
    votes, unclear = {".": 0, ",": 0}, {}
    for cell in (_undress("", cell) for cell in cells):
        mark = max(votes, key=cell.rfind)
        if _EITHER_WAY.fullmatch(cell):
            unclear[mark] = cell
        elif cell.count(mark) == 1 and _NUMERAL.fullmatch(cell):
            votes[mark] += 1
    if any(votes.values()) or not unclear:
        return max(votes, key=votes.__getitem__)
    # Semicolons are the delimiter of the countries whose decimal mark is the comma.
    usual, other = ",." if delimiter == ";" else ".,"
    if other in unclear:
        raise ValueError(
            f"{name}: in {unclear[other]!r} the mark may be decimal or may group thousands;"
            " set data.decimal to '.' or ','."
        )
    return usual


def to_numbers(columns: list[pl.Series], decimal: str) -> pl.DataFrame:
    """Returns columns of one length as floats, with null where a cell holds no number.

    Each pass over the strings is slow, so at first only those are made that a sample needs.
    """
    kinds, columns = [column.dtype for column in columns], [*columns]
    for i, kind in enumerate(kinds):
        if kind != pl.String and not kind.is_float():
            columns[i] = columns[i].cast(pl.Float64)
    if strings := [i for i, kind in enumerate(kinds) if kind == pl.String]:
        rows, cells = len(columns[0]), pl.concat([columns[i] for i in strings], rechunk=False)
        seen = "\n".join(cells.gather([*range(0, len(cells), len(cells) // 2048 | 1)]).drop_nulls())
        lazy = cells.to_frame().lazy().select(_parsed(pl.first(), decimal, seen))
        if (
            found := lazy.collect(engine="streaming").to_series()
        ).null_count() > cells.null_count():
            missed = (found.is_null() & cells.is_not_null()).arg_true()
            # Ledgers put the minus last.
            odd = cells[missed].str.normalize("NFKC").str.replace(r"^(.*\d)-$", "-$1").to_frame()
            found.scatter(missed, odd.select(_parsed(pl.first(), decimal, _EVERYTHING)).to_series())
        for k, i in enumerate(strings):
            columns[i] = found.slice(k * rows, rows).alias(columns[i].name)
    return pl.DataFrame(columns)


def _parsed(cell: pl.Expr, decimal: str, seen: str) -> pl.Expr:
    group, bare = "." if decimal == "," else ",", cell
    if around := "".join(set(seen) & set(_AROUND)):
        bare = bare.str.strip_chars(around)
    for mark in set(re.findall(f"[-\\d]([{_WITHIN}])(?=\\d)", seen)):
        bare = bare.str.replace_all(mark, "", literal=True)
    if "\u2212" in seen:
        bare = bare.str.replace("\u2212", "-", literal=True)
    if set(seen) & set("Uu"):
        bare = bare.str.to_lowercase().replace({"true": "1", "false": "0"})
    if group in seen or decimal == ",":
        misplaced = cell.str.contains(_MISPLACED.replace("MARK", re.escape(group)))
        bare = pl.when(~misplaced).then(bare.str.replace_all(group, "", literal=True))
    if decimal == ",":
        bare = bare.str.replace(",", ".", literal=True)
    value = bare.cast(pl.Float64, strict=False)
    if "(" in seen:  # Accountants' negatives.
        value = value * (1 - 2 * cell.str.contains("(", literal=True).cast(pl.Int8))
    if "%" in seen:
        value = value / (1 + 99 * cell.str.ends_with("%").cast(pl.Int8))
    return value
