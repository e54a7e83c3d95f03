"""Results as text, JSON, CSV or a plot, on standard output or in a file."""

import csv
import difflib
import json
import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any, BinaryIO

from cohjax.errors import CohjaxError, InputError
from cohjax.files import atomic_write
from cohjax.render.strings import inert

_PLOT_FORMATS = ("png", "svg", "pdf")
# What a spreadsheet would take for a formula. A signed number is only a number.
_FORMULA = re.compile(r"(?![+-]\d+(\.\d+)?\Z)(\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r\n])")


class Writer:
    """Writes results as they come, in UTF-8 unless they are a user's file."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._table: csv.DictWriter[str] | None = None

    def write(self, text: str) -> None:
        """Write text exactly, unless it would control a terminal."""
        self._file.write((inert(text) if self.isatty() else text).encode(errors="replace"))
        self._file.flush()

    def draft(self, text: str, encoding: str) -> None:
        """Write a user's file back: exactly this text, in the encoding that it was read in."""
        if self.isatty():
            self.line(text)
            return
        try:
            self._file.write(text.encode(encoding))
        except UnicodeEncodeError as error:
            raise InputError(f"{text[error.start]!r} cannot be written in {encoding}.") from None
        self._file.flush()

    def diff(self, name: str, old: str, new: str, encoding: str) -> None:
        """Write a unified diff that `patch` can apply. If nothing changed, it is empty."""
        before, after = (re.findall(r"[^\n]*\n|[^\n]+", text) for text in (old, new))
        for line in difflib.unified_diff(before, after, name, name):
            ending = "" if line.endswith("\n") else "\n\\ No newline at end of file\n"
            self.draft(line + ending, encoding.lower().removesuffix("-sig"))

    def isatty(self) -> bool:
        """Whether the results go to a terminal."""
        return self._file.isatty()

    def line(self, text: str = "") -> None:
        """Write text that ends in a line break."""
        self.write(text if text.endswith("\n") else text + "\n")

    def json(self, record: Mapping[str, Any], carried: Mapping[str, str] | None = None) -> None:
        """Write a line of JSON, with any carried columns under `fields`."""
        self.line(json.dumps({**record, "fields": dict(carried)} if carried else record))

    def row(self, cells: Mapping[str, Any], carried: Mapping[str, str] | None = None) -> None:
        """Write a row of CSV, with any carried columns last. The first row sets the columns."""
        extra = {f"input_{k}" if k in cells else k: v for k, v in (carried or {}).items()}
        row = {_as_text(name): _as_text(cell) for name, cell in {**cells, **extra}.items()}
        if self._table is None:
            # Quoting all text keeps a semicolon from starting a cell where that is the separator.
            self._table = csv.DictWriter(self, list(row), quoting=csv.QUOTE_NONNUMERIC)
            self._table.writeheader()
        if unknown := row.keys() - set(self._table.fieldnames):
            raise InputError(f"Only some inputs carry the column {min(unknown)!r}. Use --json.")
        self._table.writerow(row)

    def show(self, renderable: Any) -> None:
        """Write something that rich can draw, in colour on a terminal."""
        from rich.console import Console

        terminal = self.isatty()
        has_columns = os.environ.get("COLUMNS", "").lstrip("0").isdigit()
        console = Console(
            force_terminal=terminal,
            width=None if terminal or has_columns else 100,
            markup=False,
            emoji=False,
            highlight=False,
        )
        with console.capture() as capture:
            console.print(renderable)
        lines = (line.rstrip(" ") for line in capture.get().split("\n"))
        self._file.write("\n".join(lines).encode(errors="replace"))
        self._file.flush()


def _as_text(cell: Any) -> Any:
    return "'" + cell if isinstance(cell, str) and _FORMULA.match(cell) else cell


@contextmanager
def open_writer(path: Path | None) -> Iterator[Writer]:
    """A writer to a file, which is replaced whole or not at all, or to standard output."""
    if path is None or str(path) == "-":
        yield Writer(sys.stdout.buffer)
    else:
        with atomic_write(path) as file:
            yield Writer(file)


def check_writable(path: Path) -> None:
    """Refuse a path that `atomic_write` would fail on."""
    target = Path(os.path.realpath(path))
    if path.is_dir():
        cause = "it is a folder"
    elif path.exists() and not os.access(path, os.W_OK):
        cause = "it is read-only"
    elif path.exists() and not path.is_file():
        return
    elif not target.parent.is_dir():
        cause = "its folder does not exist"
    elif not os.access(target.parent, os.W_OK | os.X_OK):
        cause = "its folder is read-only"
    else:
        return
    raise InputError(f"{path}: cannot write it: {cause}")


def check_plots(*paths: Path | None) -> None:
    """Refuse, before any work, a plot that cannot be made."""
    for path in filter(None, paths):
        if path.suffix[1:].lower() not in _PLOT_FORMATS:
            raise InputError(f"{path}: a plot's name must end in .{' or .'.join(_PLOT_FORMATS)}")
        if find_spec("matplotlib") is None:
            raise CohjaxError("Plots need matplotlib. Install it with: pip install matplotlib")


def save_plot(figure: Any, path: Path) -> None:
    """Write a matplotlib figure."""
    with atomic_write(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=150)
