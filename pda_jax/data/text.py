"""Delimited text and workbooks, read by Polars once the first lines have shown their layout."""

import bz2
import functools
import gzip
import io
import itertools
import lzma
import re
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from pda_jax.data.arrays import listing
from pda_jax.data.domain import Options
from pda_jax.data.layout import Layout, check_widths, find_layout, records
from pda_jax.data.names import CLASSES, IDS, kind_of
from pda_jax.data.numerals import decimal_mark, is_number
from pda_jax.data.table import Table

PACKED = {".gz": gzip.decompress, ".bz2": bz2.decompress, ".xz": lzma.decompress}
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]  # What spreadsheets and pipelines write.
_PLAIN = re.compile(r"(-?(0|[1-9]\d{0,11})(\.\d*)?([eE][-+]?\d+)?\n)*")
_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|totale|totaal):?", re.IGNORECASE)


class Text:
    """A file's contents, unpacked and in UTF-8. Polars reads a plain file faster from its path."""

    def __init__(self, source: Path | bytes) -> None:
        self.source = source

    @classmethod
    def of(cls, path: str, options: Options) -> Self:
        unpack, file = PACKED.get(Path(path).suffix.lower()), Path(path)
        text = cls(unpack(file.read_bytes()) if unpack else file)
        if options.encoding or text.codes.max(initial=0) > 127:
            import charset_normalizer

            encodings = [options.encoding] if options.encoding else _ENCODINGS
            fitting = charset_normalizer.from_bytes(text.whole, cp_isolation=encodings, threshold=9)
            if not fitting:
                raise ValueError(
                    f"{path} is not {options.encoding or 'readable'} text; see data.encoding."
                )
            # Text that is valid UTF-8 is so by design, whatever else it could be.
            found = max(fitting, key=lambda match: "utf_8" in match.could_be_from_charset)
            text = cls(str(found).removeprefix("\ufeff").encode())
        return text if len(text.head) > 1 else cls(text.whole.replace(b"\r", b"\n"))

    @property
    def codes(self) -> np.ndarray:
        if isinstance(self.source, Path):
            return np.memmap(self.source, np.uint8, "r")
        return np.frombuffer(self.source, np.uint8)

    @property
    def whole(self) -> bytes:
        return self.source.read_bytes() if isinstance(self.source, Path) else self.source

    @functools.cached_property
    def head(self) -> list[bytes]:
        with (
            self.source.open("rb")
            if isinstance(self.source, Path)
            else io.BytesIO(self.source) as file
        ):
            lines = file.readlines(2**14)
            return [*lines, *itertools.islice(file, max(12 - len(lines), 0))]

    def count(self, mark: str) -> int:
        codes = self.codes
        return sum(
            int(np.count_nonzero(codes[i : i + 2**18] == ord(mark)))
            for i in range(0, len(codes), 2**18)
        )


def read_workbook(path: str, options: Options, role: str, theirs: tuple[str, ...]) -> Table:
    """Reads the sheet that an option or the `role` names, or the only one with data."""
    import fastexcel

    book, given = fastexcel.read_excel(path), getattr(options, f"{role}_variable")
    if given and given not in book.sheet_names:
        raise ValueError(f"{path} has no sheet {given!r}; it has {listing(book.sheet_names)}.")

    def cells(sheet: str, kind: str) -> pl.DataFrame:
        return book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=kind).to_polars()  # type: ignore

    names = [given] if given else [n for n in book.sheet_names if n.casefold() == role]
    sheets = {name: cells(name, "string") for name in names or book.sheet_names}
    filled = [name for name, sheet in sheets.items() if min(sheet.shape) > 1] or [*sheets][:1]
    if len(filled) > 1:
        raise ValueError(
            f"{path}: the data may be on sheet {listing(filled)}; set data.{role}_variable."
        )
    # As strings, numbers come rounded to nine decimals.
    texts, numbers = sheets[filled[0]], cells(filled[0], "float")
    exact = [
        pl.when(text.cast(pl.Float64, strict=False) != number)
        .then(number.cast(str))
        .otherwise(text)
        for text, number in zip(texts, numbers, strict=True)
    ]
    data = pl.select(exact).write_csv(include_header=False, separator="\t").encode()
    return parse(Text(data), path, options, theirs, "\t")


def parse(
    text: Text, path: str, options: Options, theirs: tuple[str, ...] = (), delimiter: str = ""
) -> Table:
    """Reads a table. `theirs` is the source's header, which a target's first row may repeat."""
    layout = find_layout([line.decode() for line in text.head], path, options, theirs, delimiter)
    check_widths(layout.rows, layout.width, path)
    marked = (cell for row in layout.rows for cell in row.cells if "." in cell or "," in cell)
    decimal = options.decimal or decimal_mark(itertools.islice(marked, 500), layout.delimiter, path)
    if layout.delimiter == " " and any(re.search(rb"^ |  | \r?$", line) for line in text.head):
        data = text.whole
        while b"  " in data:
            data = data.replace(b"  ", b" ")
        text = Text(data.replace(b"\n ", b"\n").replace(b" \n", b"\n").lstrip(b" "))
    frame, lines = _read(text, path, layout, _types(text, layout, decimal, options), decimal)

    notes = [f"left out line {layout.units}, which holds units"] * bool(layout.units)
    if all(column.has_nulls() for column in frame.get_columns()[::-1]):
        filled = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
        frame, lines = frame.filter(filled), np.asarray(lines)[filled.to_numpy()]
    while len(frame) > 1 and _is_footer(frame):
        notes.append(f"left out line {lines[-1]}, which is a footer")
        frame, lines = frame.head(-1), lines[:-1]
    # Margins and trailing delimiters leave columns with no name and no cells.
    names, columns = layout.header or [""] * layout.width, frame.get_columns()
    kept = [i for i, c in enumerate(columns) if names[i] or c.null_count() < len(c)]
    header = tuple(names[i] for i in kept) if layout.header else None
    columns = [columns[i] for i in kept]
    return Table(path, columns, header, decimal=decimal, lines=lines, facts={"notes": tuple(notes)})


def _is_footer(frame: pl.DataFrame) -> bool:
    filled = [(i, str(cell)) for i, cell in enumerate(frame.row(-1)) if cell is not None]
    first, text = filled[0]
    if len(filled) == 1 and frame.width > 2 and frame[: len(frame) // 2, first].dtype == pl.String:
        return not is_number(text) and first == 0 and not re.fullmatch(r"[-\w./]+", text)
    return bool(_TOTAL.fullmatch(text)) and (frame[:, first] == text).sum() == 1


def _types(text: Text, layout: Layout, decimal: str, options: Options) -> list[pl.DataType]:
    """Numbers are parsed as they are read. Labels and ids stay strings, to keep their spelling."""
    if decimal == "," and text.count("."):  # Polars would take 1.234 for a fraction.
        return [pl.String()] * layout.width
    given = {key.casefold() for option, key in options.named() if option != "feature_columns"}
    types: list[pl.DataType] = []
    for i, cells in enumerate(zip(*(row.cells for row in layout.rows[:64]), strict=False)):
        name = layout.header[i] if layout.header and i < layout.width else "feature"
        is_named = kind_of(name) in CLASSES + IDS or given & {
            name.casefold(),
            str(i),
            str(i - layout.width),
        }
        joined = "\n".join(cells).replace(decimal, ".") + "\n"
        if is_named or (decimal == "." and "," in joined) or not _PLAIN.fullmatch(joined):
            types.append(pl.String())
        else:
            numbers = [*map(float, joined.split())]
            is_far = max(map(abs, numbers)) > 2**10 * (max(numbers) - min(numbers))
            types.append(pl.Float64() if is_far or abs(numbers[0]) > 1e6 else pl.Float32())
    return types[: layout.width]


def _read(
    text: Text, path: str, layout: Layout, types: list[pl.DataType], decimal: str
) -> tuple[pl.DataFrame, np.ndarray | range]:
    """Returns the cells and each row's line. Only an irregular file is read line by line."""
    start, width = layout.rows[0].line, layout.width
    for attempt in types, [pl.String()] * width:
        try:
            frame = pl.read_csv(
                text.source,
                glob=False,
                has_header=False,
                separator=layout.delimiter,
                skip_lines=start - 1,
                schema={str(i): kind for i, kind in enumerate(attempt)},
                decimal_comma=decimal == "," and layout.delimiter != ",",
            )
        except pl.exceptions.PolarsError:
            continue
        # Polars fills a short row up, though its cells may have changed columns.
        if frame[:, -1].has_nulls() and _is_ragged(text, layout, frame):
            break
        first = frame.head(max(2**12 // width, 8)).select(pl.col(pl.String))
        pairs = zip(first.columns, zip(*first.rows(), strict=True), strict=False)
        padded = [
            name
            for name, some in pairs
            if any(c is not None and (not c or c != c.strip()) for c in some)
        ]
        trimmed = pl.col(padded).str.strip_chars().str.strip_prefix('"').str.strip_suffix('"')
        frame = frame.with_columns(trimmed.replace("", None)) if padded else frame
        return frame, range(start, start + len(frame))
    lines = io.StringIO(text.whole.decode(), newline="")
    rows = check_widths(
        [r for r in records(lines, layout.delimiter) if r.line >= start], width, path
    )
    cells = [(row.cells + [""] * width)[:width] for row in rows]
    frame = pl.DataFrame(cells, dict.fromkeys(map(str, range(width)), pl.String), orient="row")
    return frame.select(pl.all().replace("", None)), np.array([row.line for row in rows])


def _is_ragged(text: Text, layout: Layout, frame: pl.DataFrame) -> bool:
    mark = layout.delimiter
    above = b"".join(text.head[: layout.rows[0].line - 1])
    quoted = frame.select(pl.col(pl.String).str.count_matches(mark, literal=True).sum())
    blank = frame.select(pl.all_horizontal(pl.all().is_null()).sum()).item()
    between = text.count(mark) - above.count(mark.encode()) - quoted.to_numpy().sum()
    return between not in [(len(frame) - empty) * (layout.width - 1) for empty in (0, blank)]
