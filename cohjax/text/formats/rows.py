"""The rows of a delimited file, where one bad quotation mark costs only its own row."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cohjax.text.limits import MAX_TEXT_CHARACTERS

_SWALLOWED_ROW = re.compile(r"\n[^\t\n]*\S\t|\S\t[^\t\n]+\n")
_EMPTY_CELL = re.compile(r'"\s*"\s*')


class Row(NamedTuple):
    """The cells up to the last that is filled, the line they start on, and what is wrong."""

    cells: list[str]
    line: int
    error: str | None = None
    is_unquoted: bool = False  # Its quotation marks had to be taken as text.

    @property
    def filled(self) -> int:
        """How many of its cells are not blank."""
        return sum(bool(cell.strip()) for cell in self.cells)

    def cell(self, index: int | None) -> str:
        """A cell, which is empty if the row has no such column."""
        return self.cells[index] if index is not None and index < len(self.cells) else ""


def read_rows(lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    """The rows that are not blank, and those that hold only a quoted empty cell."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_TEXT_CHARACTERS))
    unread = iter(lines)
    again: deque[str] = deque()
    taken: list[str] = []

    def feed() -> Iterator[str]:
        while (line := again.popleft() if again else next(unread, None)) is not None:
            taken.append(line)
            yield line

    number = 1
    while True:
        taken.clear()
        error = None
        try:
            cells = next(
                csv.reader(feed(), delimiter=delimiter, skipinitialspace=True, strict=True)
            )
        except StopIteration:
            return
        except csv.Error:
            cells = None
        if cells is not None and delimiter == "\t" and any(map(_SWALLOWED_ROW.search, cells)):
            # Two stray quotation marks pair up, and would make one cell of the rows between them.
            if len({line.count("\t") for line in taken if line.strip()}) == 1:
                cells = None
            else:
                error = (
                    f"a quotation mark opens a cell that runs over {len(taken)} lines, which look "
                    "like rows. Remove the mark, or save the table as CSV"
                )
        is_unquoted = cells is None
        if cells is None:
            again.extendleft(reversed(taken[1:]))
            del taken[1:]
            cells = taken[0].rstrip("\n").split(delimiter)
            # Most TSV files quote nothing, so there a quotation mark is part of the text.
            error = None if delimiter == "\t" else "its quotation marks do not pair up"
        if sum(map(len, taken)) > MAX_TEXT_CHARACTERS:
            cells, error = ["..."], f"it is larger than {MAX_TEXT_CHARACTERS // 10**6} MB"
        while cells and not cells[-1].strip():
            cells.pop()
        # A table of one column writes an empty cell as "", to tell it from a blank line.
        if cells or _EMPTY_CELL.fullmatch("".join(taken)):
            yield Row(cells, number, error, is_unquoted)
        number += len(taken)
