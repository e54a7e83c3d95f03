"""Writing files without ever leaving half of one."""

import os
import secrets
import shutil
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from cohjax.errors import InputError

# The signals that end a process without running its `finally` blocks, and that it can catch.
_ENDING = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
_unfinished: set[Path] = set()
if hasattr(os, "register_at_fork"):
    # Ending a worker process must not remove the file that its parent is writing.
    os.register_at_fork(after_in_child=_unfinished.clear)


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a binary file that takes the place of `path` only once it is complete.

    A write that fails or is killed leaves an existing file as it was. A file that is replaced
    keeps its permissions, and a symbolic link keeps pointing at it.

    Raises:
        InputError: The file cannot be written.
    """
    try:
        if Path(path).exists() and not Path(path).is_file():
            # A device or a pipe has no content to protect, and must not be replaced.
            with Path(path).open("wb") as file:
                yield file
        else:
            with _replacing(Path(os.path.realpath(path))) as file:
                yield file
    except BrokenPipeError:
        raise
    except FileNotFoundError as error:
        cause = error if Path(path).parent.is_dir() else "its folder does not exist"
        raise InputError(f"{path}: cannot write it: {cause}") from error
    except OSError as error:
        raise InputError(f"{path}: cannot write it: {error.strerror or error}") from error


@contextmanager
def _replacing(target: Path) -> Iterator[BinaryIO]:
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError("it is read-only")
    # Hidden, so that what a killed write leaves behind is never read as part of a folder.
    partial = target.with_name(f".{target.name[:40]}.{secrets.token_hex(4)}.partial")
    with _removed_afterwards(partial):
        with partial.open("xb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)


@contextmanager
def _removed_afterwards(path: Path) -> Iterator[None]:
    """Remove a file when the block ends, even by a signal that the program leaves unhandled."""
    is_main = threading.current_thread() is threading.main_thread()
    caught = [each for each in _ENDING if is_main and signal.getsignal(each) is signal.SIG_DFL]
    _unfinished.add(path)
    for number in caught:
        signal.signal(number, _remove_and_end)
    try:
        yield
    finally:
        path.unlink(missing_ok=True)
        _unfinished.discard(path)
        for number in caught:
            if signal.getsignal(number) is _remove_and_end:
                signal.signal(number, signal.SIG_DFL)


def _remove_and_end(number: int, frame: object) -> None:
    for path in list(_unfinished):
        with suppress(OSError):
            path.unlink()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    os._exit(128 + number)  # A container's first process outlives an unhandled signal.
