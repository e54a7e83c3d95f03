"""Bounding the memory that compiled code takes."""

from collections.abc import Iterator
from contextlib import contextmanager

import jax
from jax.extend.backend import get_backend

from cohjax.numerics.devices import jit_one

_RUNS_BETWEEN_RELEASES = 10
_runs = 0


@contextmanager
def releasing_compiled_code() -> Iterator[None]:
    """Empty JAX's caches in memory after every tenth run that compiled something.

    Each corpus has its own shapes. JAX keeps the code for all of them, and would in the end
    exhaust the memory maps that a process may have. What is needed again is compiled again.
    """
    global _runs
    before = len(get_backend().live_executables())
    try:
        yield
    finally:
        _runs += len(get_backend().live_executables()) > before
        if _runs >= _RUNS_BETWEEN_RELEASES:
            jax.clear_caches()
            jit_one.cache_clear()  # Kept programs are held there, and not by JAX.
            _runs = 0
