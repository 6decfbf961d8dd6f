"""The layout of a text table, from its first lines: delimiter, header, first row of data."""

import csv
import itertools
import re
import statistics
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pda_jax.data.domain import Options
from pda_jax.data.labels import meaning
from pda_jax.data.names import kind_of
from pda_jax.data.numerals import is_number, is_numeral

DELIMITERS = "\t;|, "  # Ties go to the earlier: "1,5;2,5" has two cells, not three.
_EDGE = 16  # A few columns from each end show what a row is, however wide the table.


class Record(NamedTuple):
    cells: list[str]
    line: int  # From 1.


class Layout(NamedTuple):
    """Where a table's data are. `rows` are the first few."""

    delimiter: str
    header: list[str] | None
    width: int
    rows: list[Record]
    units: int = 0  # The line of units under the header, if there is one.


def records(lines: Iterable[str], delimiter: str) -> Iterator[Record]:
    """Yields the rows that are not empty."""
    if delimiter == " ":
        lines = (line.strip() + "\n" for line in lines)
    reader, end = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 0
    for row in reader:
        if any(cells := [cell.strip() for cell in row]):
            yield Record(cells, end + 1)
        end = reader.line_num


def find_layout(
    lines: list[str], name: str, options: Options, theirs: tuple[str, ...], delimiter: str
) -> Layout:
    """Returns the layout that a file's first lines show. `theirs` is the source's header."""
    delimiter = delimiter or max(DELIMITERS, key=lambda mark: _split_by(lines, mark))
    if not (rows := list(records(lines, delimiter))):
        raise ValueError(f"{name} is empty.")
    body = [row for row in rows[-50:] if any(map(is_number, row.cells))]
    body = body if 2 * len(body) >= len(rows[-9:]) else rows
    width = statistics.mode(len(row.cells) for row in reversed(body))
    last = [row.cells for row in body if len(row.cells) == width][-9:]
    edges = {*range(width)[:_EDGE], *range(width)[-_EDGE:]}
    numeric = [i for i in edges if 2 * sum(is_number(cells[i]) for cells in last) >= len(last)]
    filled = statistics.median_high(sum(map(bool, cells)) for cells in last)
    top, start = _find_header(rows, numeric, filled, name, options, theirs)
    if not (rows := rows[start:]):
        raise ValueError(f"{name} has a header and no rows.")
    if top is None:
        return Layout(delimiter, None, width, rows)

    under = [rows[0].cells[i] for i in numeric if i < len(rows[0].cells)]
    has_units = (
        not any(map(is_number, under)) and len({c for c in under if c and not is_numeral(c)}) > 0
    )
    units = rows.pop(0).line if has_units and len(under) > 1 and len(rows) > 1 else 0
    header, first = top[1:] if delimiter == " " and top[0] == "#" else top, rows[0].cells
    header = [header[0].removeprefix("# "), *header[1:]]  # As np.savetxt writes one.
    if (
        0 < len(header) == width - 1
        and first[-1]
        and not re.fullmatch(r"-?\d*[.,]\d+\S*", first[0])
    ):
        header.insert(0, "")  # R gives its column of row names no cell in the header.
    if any(header[width:]) or any(first[len(header) :]):
        width = len(header)
    return Layout(delimiter, (header + [""] * width)[:width], width, rows, units)


def check_widths(rows: list[Record], width: int, name: str) -> list[Record]:
    """Refuses a row with too few or too many cells, since the rest have changed columns."""
    for cells, line in rows:
        is_remark = len(cells) == 1 and line > rows[-1].line - 3 and not is_number(cells[0])
        if (len(cells) < width and not is_remark) or any(cells[width:]):
            raise ValueError(
                f"{name}: line {line} has {len(cells)} cells and the table has {width} columns."
            )
    return rows


def _split_by(lines: list[str], delimiter: str) -> tuple[int, int]:
    """Scores a delimiter by the rows that it cuts alike, and first by the numbers in them."""
    rows = [row.cells for row in records([line for line in lines if line.strip()][-12:], delimiter)]
    width = statistics.mode(map(len, reversed(rows))) if rows else 0
    alike = [cells[:64] for cells in rows if len(cells) == width > 1]
    numbers = sum(is_numeral(cell) for cells in alike for cell in cells)
    if 2 * len(alike) < len(rows) or (delimiter == " " and 3 * numbers < sum(map(len, alike))):
        return 0, int(delimiter == ",")
    return numbers, 2 * len(alike)


def _find_header(
    rows: list[Record], numeric: list[int], filled: int, name: str, options: Options, theirs: tuple
) -> tuple[list[str] | None, int]:
    """Returns the header, if there is one, and the index of the first row of data."""
    given = {key.casefold() for _, key in options.named() if not key.lstrip("-").isdecimal()}

    def is_known(cell: str) -> bool:
        return bool(cell) and (cell.casefold() in given or bool(kind_of(cell)))

    # A title fills few of the cells that a row of data does.
    counts = [sum(map(bool, row.cells[1:])) + 1 for row in rows]  # An index has no name.
    wide = [i for i, count in enumerate(counts) if 2 * count > filled] or [0]
    if not numeric:  # All text, as in a table of file names and classes.
        named = [i for i in wide[:3] if any(map(is_known, rows[i].cells))] + wide[:1] * (
            options.header == "yes" or len(rows) == 1
        )
        return (
            (rows[named[0]].cells, named[0] + 1)
            if named and options.header != "no"
            else (None, wide[0])
        )
    holds = (
        i
        for i in wide
        if any(is_numeral(rows[i].cells[k]) for k in numeric if k < len(rows[i].cells))
    )
    start = next(holds, len(rows) - 1)
    if options.header != "no":
        if above := [i for i in wide if i < start]:
            # Titles and units have fewer different cells than the names have.
            top = max(reversed(above), key=lambda i: len(set(rows[i].cells) - {"#"}))
            return rows[top].cells, top + 1
        first, rest = rows[start].cells, [row.cells for row in rows[start + 1 :]]
        lone = [c for i, c in enumerate(first) if all(row[i : i + 1] != [c] for row in rest)]
        repeats = 2 * len({*map(meaning, first)} & {*map(meaning, theirs)}) > len(first)
        if options.header == "yes" or repeats or any(map(is_known, lone)):
            return first, start + 1
        if _names_by_number(first, rest, numeric, f"{name}: line {rows[start].line}"):
            return first, start + 1
    # Without a header, a row with gaps must be refused rather than passed over.
    titles = [
        bool(r.cells[0]) and not is_numeral(r.cells[0]) and i not in wide
        for i, r in enumerate(rows[:start])
    ]
    return None, [*titles, False].index(False)


def _names_by_number(
    first: list[str], rest: list[list[str]], numeric: list[int], where: str
) -> bool:
    """Whether a first row with numbers in it is a header, such as 0,1,2 or 400,402,404."""
    numbers = [cell for cell in first if cell and is_numeral(cell)]
    fractions = any(re.search(r"\d[.,]\d", cell) for row in rest[:1] for cell in row)
    usual = [*map(str, range(len(numbers)))]  # pandas' default names, which may be shuffled.
    counts = len(numbers) > 2 * bool(first[0]) and (
        numbers == usual or (fractions and sorted(numbers) == sorted(usual))
    )
    if counts and ((fractions and numbers == usual) or not first[0] or len(numbers) > 5):
        return True
    words = [first[i] for i in numeric if i < len(first) and first[i] and not is_numeral(first[i])]
    if words or counts or (_is_ordered(first) and not any(map(_is_ordered, rest))):
        raise ValueError(
            f"{where} may be a header or a row of data, as it holds"
            f" {repr(words[0]) if words else 'numbers like names'}; set data.header to yes or no."
        )
    return False


def _is_ordered(cells: list[str]) -> bool:
    """Whether a row only rises or only falls, as wavelengths do, for too long to be chance."""
    numbers = [float(c.replace(",", ".")) for c in cells if re.fullmatch(r"\d+[.,]?\d*", c)]
    steps = {(a < b) - (a > b) for a, b in itertools.pairwise(numbers)}
    return len(numbers) >= 8 and steps in ({1}, {-1})
