"""Which files of a folder are documents."""

import os
from collections.abc import Iterator
from pathlib import Path

from cohjax.errors import InputError
from cohjax.text.formats import FORMATS, format_by_name, without_gz

_CLUTTER = ("thumbs.db", "desktop.ini", "__macosx", "__pycache__")
_NOTES = ("readme", "license", "licence", "copying")


def list_folder(folder: Path, format: str | None) -> list[Path]:
    """The files in a folder and its subfolders, sorted by name.

    A format picks the files that have its extension. If none has, it applies to them all.
    """
    files = list(_walk(folder, frozenset()))
    files = [path for path in files if path.stem.lower() not in _NOTES] or files
    if not files:
        raise InputError(f"{folder}: the folder has no files to read")
    if format is None:
        _refuse_twins(folder, files)
        return files
    wanted = format if FORMATS[format].extensions else "text"
    for choice in (wanted, "text"):
        if chosen := [path for path in files if format_by_name(path.name) == choice]:
            return chosen
    return files


def _walk(folder: Path, parents: frozenset[str]) -> Iterator[Path]:
    if (real := os.path.realpath(folder)) in parents:
        return
    for path in sorted(folder.iterdir()):
        name = path.name.lower()
        if name.startswith((".", "~$")) or name.endswith("~") or name in _CLUTTER:
            continue
        if path.is_dir() and os.access(path, os.R_OK):
            yield from _walk(path, parents | {real})
        else:
            yield path


def _refuse_twins(folder: Path, files: list[Path]) -> None:
    """Reading a document twice would put it on both sides of a held-out split."""
    seen: dict[str, tuple[Path, str]] = {}
    for path in files:
        name, format = without_gz(path.name), format_by_name(path.name)
        stem = name.name if format == "text" and name.suffix.lower() != ".txt" else name.stem
        twin, other = seen.setdefault(stem, (path, format))
        if other != format:
            raise InputError(
                f"{folder}: it holds the same documents in two formats, such as "
                f"{twin.relative_to(folder)} and {path.relative_to(folder)}. "
                f'Choose with `format="{other}"` or `format="{format}"`'
            )
