"""How many cores to use. It needs no JAX."""

import os
import sys

# More threads would only wait for Python's lock, and more processes for the one that feeds them.
_MOST_CORES = 8


def usable_cores() -> int:
    """The cores that this process may run on, up to 8."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return min(cores, _MOST_CORES)
