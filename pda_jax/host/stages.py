"""Running a method stage by stage, on padded shapes, without repeating shared work."""

import collections
import contextlib
from collections.abc import Callable, Hashable, Iterator
from typing import Any

import jax

from pda_jax.host import memory, programs
from pda_jax.ops.pure import Runner, Stage, using

Memo = dict[Callable[..., Any], dict[Hashable, tuple[Any, Any]]]
MOST_SHARED = 2  # Results of each function: one for each domain.


class Stages(Runner):
    """Steps through `composed` functions, and runs each `pure` one as a program of its own."""

    staged = True

    def __init__(self, pads: bool, inherited: Memo) -> None:
        self.pads, self.inherited = pads, inherited
        self.memo: Memo = collections.defaultdict(dict)

    def run(self, stage: Stage, *args: Any, **kwargs: Any) -> Any:
        if stage.composed:
            return stage.function(*args, **kwargs)
        return programs.run(stage, *args, **kwargs)

    def share(self, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        leaves, tree = jax.tree.flatten((args, kwargs))
        key = tree, *((id(x),) if hasattr(x, "shape") else x for x in leaves)
        own = self.memo[function]
        found = self.inherited.get(function, {}).get(key) or own.pop(key, None)
        if found is None and len(own) >= MOST_SHARED:
            del own[next(iter(own))]
        # Holding the arrays keeps their ids from being used again.
        own[key] = found or (function(*args, **kwargs), leaves)
        return own[key][0]


@contextlib.contextmanager
def staged(pads: bool = True, inherited: Memo | None = None) -> Iterator[Memo]:
    """Runs the library's functions in stages. Yields their shared work, for others to inherit."""
    runner = Stages(pads, inherited or {})
    with using(runner), memory.refusing():
        yield runner.memo
