"""The cores and processes that share the work. It needs no JAX."""

import os
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from threadpoolctl import ThreadpoolController

# More threads would only wait for Python's lock, and more processes for the one that feeds them.
_MOST_CORES = 8


def usable_cores() -> int:
    """The cores that this process may run on, up to 8."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return min(cores, _MOST_CORES)


@dataclass(frozen=True)
class Processes:
    """Processes that make the same calls with the same arguments.

    Attributes:
        index: This one's number.
        count: How many there are.
        exchange: Takes this one's message, waits for the others', and returns all of them.
    """

    index: int
    count: int
    exchange: Callable[[bytes], list[bytes]]


ALONE = Processes(0, 1, lambda message: [message])


class _OneBlasThread:
    """Keeps NumPy's matrix products on the calling thread, until the last caller has left.

    BLAS's own threads spin between small products, which can take ten times the work itself.
    """

    def __init__(self) -> None:
        self._lock, self._callers = threading.Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._callers:
                self._limits = _thread_pools().limit(limits=1, user_api="blas")
            self._callers += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._callers -= 1
            if not self._callers:
                self._limits.restore_original_limits()


ONE_BLAS_THREAD, _thread_pools = _OneBlasThread(), cache(ThreadpoolController)
