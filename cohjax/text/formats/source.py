"""What every reader is given and what it gives back."""

import io
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import ParamSpec, TypeVar

from cohjax.errors import InputError
from cohjax.text.document import Document
from cohjax.text.draft import Draft, Split, check_decoded
from cohjax.text.limits import MAX_TEXT_CHARACTERS, Limit, check_size

# A reader yields an error for a bad document and goes on. It raises one for a bad file.
Item = Draft | Document | InputError
Column = str | int
P = ParamSpec("P")
T = TypeVar("T")


@dataclass(frozen=True)
class ReadOptions:
    """The options of `stream` that readers need."""

    pipeline: str
    split: Split
    encoding: str
    text_column: Column | None
    sentence_columns: Sequence[Column]
    id_column: Column | None
    carry: Sequence[Column]
    header: bool | None
    coreference: bool
    limit: Limit | None


@dataclass(frozen=True)
class Source:
    """An open file.

    Attributes:
        name: Its path, for messages.
        id: Its name in results.
        file: Its bytes, unzipped.
    """

    name: str
    id: str
    file: io.BufferedReader
    options: ReadOptions

    def head(self) -> str:
        """The start of the text, which stays unread."""
        return self.file.peek().decode(self.options.encoding, "replace").removeprefix("\ufeff")

    def lines(self) -> Iterator[str]:
        """The lines, each ending in a line feed. Undecodable bytes become lone surrogates.

        A line that is too long is cut just past the limit, for `check_size` to refuse.
        """
        file, blank = self._decoded(newline=None), 0
        while line := file.readline(MAX_TEXT_CHARACTERS + 2):
            blank = blank + len(line) if line.isspace() else 0
            check_size(blank, self.name)
            yield line.removeprefix("\ufeff") or "\n"
            while line and not line.endswith("\n"):
                line = file.readline(MAX_TEXT_CHARACTERS)

    def text(self, most: int = MAX_TEXT_CHARACTERS) -> str:
        """The whole text as it was saved, with its own line ends and any byte-order mark."""
        text = self._decoded(newline="").read(most + 1)
        check_size(len(text), self.name, most)
        check_decoded(text, self.name)
        return text

    def _decoded(self, newline: str | None) -> io.TextIOWrapper:
        if "\x00" in self.head()[:100]:
            check_decoded("\x00", self.name)
        return io.TextIOWrapper(self.file, self.options.encoding, "surrogateescape", newline)

    def place(self, line: int) -> str:
        """A line's place, for messages."""
        return f"{self.name}, line {line}"


def attempt(build: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T | InputError:
    """One document, or the error that says what is wrong with it."""
    try:
        return build(*args, **kwargs)
    except InputError as error:
        return error
