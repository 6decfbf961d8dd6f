"""The devices and threads that a run has."""

import contextlib
import functools
import threading
from collections.abc import Iterator
from typing import Any

import jax
from jax.sharding import Mesh


def local_mesh() -> Mesh | None:
    """Returns this host's devices as a mesh, or None if there is just one, or one was chosen."""
    devices = jax.local_devices()
    return (
        Mesh(devices, ("rows",))
        if len(devices) > 1 and not getattr(jax.config, "jax_default_device", None)
        else None
    )


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def batch_size(item_bytes: float) -> int | None:
    """Returns how many items to vmap at once, or None if they should be taken one by one.

    On a CPU, batches fall out of the cache, and two batched LAPACK calls can deadlock XLA.
    """
    return None if on_cpu() else max(int(2**32 // item_bytes), 1)


class _Blas:
    """The thread limit is the process's, so the first call in sets it and the last out lifts it."""

    def __init__(self) -> None:
        self.lock, self.users = threading.Lock(), 0

    @functools.cached_property
    def controller(self) -> Any:
        import scipy.linalg  # noqa: F401  JAX's LAPACK, which must be loaded to be found.
        import threadpoolctl

        return threadpoolctl.ThreadpoolController()

    @contextlib.contextmanager
    def on_one_thread(self) -> Iterator[None]:
        with self.lock:
            if not self.users:
                self.limit = self.controller.limit(limits=1, user_api="blas")
            self.users += 1
        try:
            yield
        finally:
            with self.lock:
                self.users -= 1
                if not self.users:
                    self.limit.restore_original_limits()


_blas = _Blas()


def quiet_blas(wanted: bool = True) -> contextlib.AbstractContextManager:
    """Keeps LAPACK on one thread for the duration, which suits all but large matrices.

    After each call, OpenBLAS's idle threads spin on the cores that XLA needs for the next
    matmul, which makes a fit half as slow again.
    """
    return _blas.on_one_thread() if wanted and on_cpu() else contextlib.nullcontext()
