"""Compiled programs that a later run loads without tracing them again.

JAX finds a program in its cache by the traced code, and tracing takes ten times as long as loading.
These are found by the function's name and its arguments' shapes, and are valid for one version of
this package's source. That is sound only where no other code is traced and no option is set in
Python, so only the command turns it on.
"""

import math
import os
import pickle
import threading
import time
import zlib
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

import jax
import jaxlib
from jax._src.config import persistent_cache_min_compile_time_secs
from jax.experimental.serialize_executable import deserialize_and_load, serialize
from jaxlib.xla_client import get_topology_for_devices
from jaxtyping import PyTree

from cohjax.errors import InputError
from cohjax.files import atomic_write

_PACKAGE, _IMPORTED_AT = Path(__file__).parents[1], time.time()


def program_folder() -> Path | None:
    """Where programs are kept, if they are: beside JAX's cache, for one process on a CPU."""
    cache_folder = os.environ.get("JAX_COMPILATION_CACHE_DIR", "")
    if os.environ.get("COHJAX_KEEP_PROGRAMS") != "1" or not cache_folder or "://" in cache_folder:
        return None
    is_plain = jax.config.jax_enable_compilation_cache and not jax.config.jax_disable_jit  # type: ignore[attr-defined]
    is_alone = jax.default_backend() == "cpu" and jax.process_count() == 1
    return Path(cache_folder) if is_plain and is_alone else None


class KeptProgram:
    """A function of arrays, whose compiled forms are kept in a folder."""

    def __init__(self, function: Callable, options: dict[str, Any], folder: Path) -> None:
        self._function, self._options, self._folder = function, options, folder
        self._loaded: dict[Hashable, jax.stages.Compiled] = {}
        self._lock = threading.Lock()

    def __call__(self, *arguments: PyTree) -> PyTree:
        leaves, tree = jax.tree.flatten(arguments)
        signature = tree, tuple(map(jax.typeof, leaves))
        if signature not in self._loaded:
            with self._lock:
                if signature not in self._loaded:
                    self._loaded[signature] = self._load_or_compile(repr(signature), tree, leaves)
        return self._loaded[signature](*leaves)

    def _load_or_compile(self, signature: str, tree: Any, leaves: list) -> jax.stages.Compiled:
        name = f"{self._function.__module__}.{self._function.__qualname__}"
        digest = sha256(f"{signature} {self._options} {_platform()}".encode()).hexdigest()
        path = self._folder / f"{name}-{digest[:32]}"
        if (source := _source()) is None:
            return self._compile(tree, leaves)
        # An entry that is missing, damaged or out of date is replaced.
        with suppress(Exception):
            content = path.read_bytes()
            if content.startswith(source):
                code, takes, gives = pickle.loads(zlib.decompress(content.removeprefix(source)))
                return deserialize_and_load(code, takes, gives, execution_devices=jax.devices()[:1])
        compiled = self._compile(tree, leaves)
        with suppress(InputError), atomic_write(path) as file:  # The folder may be read-only.
            file.write(source + zlib.compress(pickle.dumps(serialize(compiled)), 1))
        return compiled

    def _compile(self, tree: Any, leaves: list) -> jax.stages.Compiled:
        # A program that JAX has loaded from its own cache is serialised without its machine code.
        # So this one has a name of its own, under which JAX never stores it.
        # It takes flat arguments, as the structure of an Equinox module does not survive pickling.
        def kept(*leaves: jax.Array) -> PyTree:
            return self._function(*jax.tree.unflatten(tree, leaves))

        with persistent_cache_min_compile_time_secs(math.inf):
            return jax.jit(kept).lower(*leaves).compile(self._options)


@cache
def _platform() -> str:
    """All that a program depends on outside this package: JAX, its options and the processor."""
    options = sorted(item for item in os.environ.items() if item[0].startswith(("JAX_", "XLA_")))
    processor = get_topology_for_devices(jax.devices()[:1]).fingerprint()
    return f"{jax.__version__} {jaxlib.__version__} {options} {processor}"


def _source() -> bytes | None:
    """A digest of this package's code, or None if its files do not show the code that is running.

    They do not after an upgrade or an edit during the run, nor in a frozen program.
    """
    with suppress(OSError):
        files = sorted(_PACKAGE.rglob("[!.]*.py"))
        code = b"".join(map(Path.read_bytes, files))
        if files and all(file.stat().st_ctime <= _IMPORTED_AT for file in files):
            return sha256(code).digest()
    return None
