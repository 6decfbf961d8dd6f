"""How much memory a run may take, and one refusal for work that needs more."""

import contextlib
import pathlib
import re
from collections.abc import Iterator

import jax

GIB = 2**30
SLIGHT = 2**26  # Less is not worth a look at what is free.
ADVICE = "use path='large', or fewer rows or features"
_ROOT = pathlib.Path("/")
# For each version: its line in /proc, its mount, its limit, its usage, and the reclaimable part.
_CGROUPS = (
    ("0::", "", "memory.max", "memory.current", "inactive_file"),
    (":memory:", "memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
)


def _left_by_cgroups() -> Iterator[int]:
    """A container or a batch job may be limited at any level above the process."""
    listing = _ROOT / "proc/self/cgroup"
    lines = listing.read_text() if listing.exists() else ""
    for mark, mount, limit, usage, cache in _CGROUPS:
        for own in map(pathlib.PurePath, re.findall(f"{mark}/(.*)", lines)):
            for level in (own, *own.parents):
                folder = _ROOT / "sys/fs/cgroup" / mount / level
                with contextlib.suppress(OSError, ValueError):  # No limit is set here.
                    most, used = (int((folder / name).read_text()) for name in (limit, usage))
                    cached = re.findall(
                        rf"(?m)^{cache} (\d+)", (folder / "memory.stat").read_text()
                    )
                    yield most - used + sum(map(int, cached))


def free() -> int:
    """Returns the bytes left on the first device or, for a CPU, under the tightest limit."""
    if stats := jax.local_devices()[0].memory_stats():
        return stats["bytes_limit"] - stats["bytes_in_use"]
    import psutil

    left, process = [psutil.virtual_memory().available, *_left_by_cgroups()], psutil.Process()
    if hasattr(process, "rlimit"):
        used = process.memory_info()
        for kind, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                left.append(limit - taken)
    return max(min(left), 0)


def fits(needed: float) -> bool:
    return needed < SLIGHT or needed <= 0.9 * free()


def _refusal(needed: str, advice: str) -> MemoryError:
    return MemoryError(f"This needs {needed}, and {0.9 * free() / GIB:.1f} GiB are free: {advice}.")


def require(needed: float, advice: str = ADVICE) -> None:
    """Refuses work that would not fit."""
    if not fits(needed):
        raise _refusal(f"{needed / GIB:.1f} GiB of memory", advice)


@contextlib.contextmanager
def refusing() -> Iterator[None]:
    """Turns XLA's own out-of-memory error into the same refusal."""
    try:
        yield
    except (jax.errors.JaxRuntimeError, ValueError) as error:
        if not re.search("RESOURCE_EXHAUSTED|Out of memory", str(error)):
            raise
        size = re.search(r"(\d+) bytes", str(error))
        needed = f"{int(size[1]) / GIB:.1f} GiB more memory" if size else "more memory"
        raise _refusal(needed, ADVICE) from error
