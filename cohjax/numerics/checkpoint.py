"""Checkpoints that only the same run can resume from."""

import hashlib
import time
import zipfile
from pathlib import Path

import jax
import numpy as np
from jaxtyping import PyTree

from cohjax.errors import InputError
from cohjax.files import atomic_write

_SECONDS_BETWEEN_SAVES = 10


class Checkpoint:
    """A file of arrays in a folder, named after everything that the run depends on.

    Args:
        folder: Where to keep it, or None to keep nothing.
        identity: The run's data and settings. Another run gets another file.
    """

    def __init__(self, folder: Path | None, identity: PyTree) -> None:
        self._path, self._saved_at = None, -np.inf
        if folder is not None:
            digest = hashlib.sha256()
            for leaf in jax.tree.leaves(identity):
                digest.update(np.ascontiguousarray(leaf).tobytes())
            self._path = Path(folder) / f"{digest.hexdigest()[:16]}.npz"

    def load(self, fresh: PyTree) -> PyTree:
        """The saved state if there is one, and otherwise the fresh one."""
        if self._path is None or not self._path.exists():
            return fresh
        try:
            with np.load(self._path) as arrays:
                # NumPy reads a type that it has no name for, such as bfloat16, as raw bytes.
                leaves = [
                    array.view(like.dtype) if array.dtype.kind == "V" else array
                    for array, like in zip(arrays.values(), jax.tree.leaves(fresh), strict=True)
                ]
        except (zipfile.BadZipFile, ValueError, EOFError) as error:
            raise InputError(
                f"{self._path}: damaged checkpoint. Delete it to start again."
            ) from error
        return jax.tree.unflatten(jax.tree.structure(fresh), leaves)

    def save(self, state: PyTree, *, force: bool = False) -> None:
        """Keep the state, unless that was done a moment ago."""
        due = force or time.monotonic() - self._saved_at > _SECONDS_BETWEEN_SAVES
        if self._path is not None and due and jax.process_index() == 0:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(self._path) as file:
                np.savez(file, *jax.tree.leaves(state))
            self._saved_at = time.monotonic()
