"""Writing files so that nothing half-written looks whole, and no text becomes a formula."""

import contextlib
import csv
import glob
import io
import json
import os
import pathlib
import re
import tokenize
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any

from pda_jax.ops.choices import items

Path = str | os.PathLike[str]
# What reading a damaged .npz file can raise.
DAMAGED = (
    OSError,
    ValueError,
    LookupError,
    TypeError,
    EOFError,
    RuntimeError,
    zipfile.BadZipFile,
    tokenize.TokenError,
)
_NUMBER = re.compile(r"[-+]?\d*\.?\d+([eE][-+]?\d+)?|.")
# A spreadsheet of another locale starts a cell after any of these marks, quoted or not.
_CELL = r"(^|[;,\t\r\n])"
_FORMULA = re.compile(_CELL + r'(?=[ "]*[-+=@])')
_GUARD = re.compile(_CELL + r"""'(?=[ "]*[-+=@])""")


def cache_folder() -> pathlib.Path:
    return pathlib.Path(
        os.environ.get("XDG_CACHE_HOME") or pathlib.Path.home() / ".cache", "pda_jax"
    )


def matches(given: Path | Sequence[Path], option: str = "") -> list[str]:
    """Returns the files of a path, of a pattern, or of several with commas between them.

    If an `option` is named, each must exist.
    """
    listed = [given] if isinstance(given, str | os.PathLike) else [*given]
    if isinstance(given, str) and not os.path.exists(os.path.expanduser(given)):
        listed = items(given)
    found: list[str] = []
    for path in (os.path.expanduser(item) for item in listed):
        found += (paths := [path] if os.path.exists(path) else sorted(glob.glob(path)))
        if option and not paths:
            raise FileNotFoundError(f"{path} does not exist (data.{option}).")
    return list(dict.fromkeys(found))


@contextlib.contextmanager
def replacing(path: Path, mode: str = "w") -> Iterator[IO[Any]]:
    """Opens a file that takes the name `path` only once it is complete."""
    path = pathlib.Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    text: dict[str, Any] = {} if "b" in mode else {"encoding": "utf-8", "newline": ""}
    try:
        with open(partial, mode, **text) as file:
            yield file
        partial.replace(path)
    except OSError as error:  # A full disk's error names no file.
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text)


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=2, ensure_ascii=False) + "\n")


def guarded(cell: Any) -> Any:
    """Puts an apostrophe wherever a spreadsheet would start to run text.

    >>> guarded("x;=1+1"), guarded("-1.5"), unguarded(guarded("=1+1"))
    ("x;'=1+1", '-1.5', '=1+1')
    """
    is_text = isinstance(cell, str) and not _NUMBER.fullmatch(cell)
    return _FORMULA.sub(r"\1'", cell) if is_text else cell


def unguarded(text: str) -> str:
    return _GUARD.sub(r"\1", text)


def write_csv(
    path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]], keys: bool = False
) -> None:
    """Writes UTF-8, marked as such for Excel if that matters.

    With `keys`, a first cell such as -abc, which can run nothing, is left fit for a join.
    """
    writer = csv.writer(text := io.StringIO())
    writer.writerow(map(guarded, header))
    for first, *rest in rows:
        is_key = keys and re.fullmatch(r"[-+@]?[-\w.]*", str(first))
        writer.writerow([first if is_key else guarded(first), *map(guarded, rest)])
    write_text(path, "\ufeff" * (not text.getvalue().isascii()) + text.getvalue())
