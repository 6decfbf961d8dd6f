"""Names of kernels, graph rules and the like, checked and turned into what they name."""

import difflib
from collections.abc import Collection, Mapping, Sequence
from typing import Any


def require_known(name: Any, known: Collection[str], what: str) -> None:
    """Refuses a name that is not among the known ones, and suggests the nearest."""
    if not isinstance(name, str) or name not in known:
        nearest = difflib.get_close_matches(str(name), known, 1)
        hint = "".join(f" Did you mean {match!r}?" for match in nearest)
        raise ValueError(f"Unknown {what} {name!r}; the valid ones are {', '.join(known)}.{hint}")


def choose(choice: Any, known: Mapping[str, Any], what: str) -> Any:
    """Returns what a name stands for. A function stands for itself."""
    if callable(choice):
        return choice
    require_known(choice, known, what)
    return known[choice]


def items(listed: str | Sequence) -> list:
    """Splits a list that was given on the command line."""
    if not isinstance(listed, str):
        return list(listed)
    return [item.strip() for item in listed.split(",") if item.strip()]
