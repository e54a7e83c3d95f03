"""What every reader is given and what it gives back."""

import io
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import ParamSpec, TypeVar

from cohjax.errors import InputError
from cohjax.text.document import Document
from cohjax.text.draft import Draft, check_decoded
from cohjax.text.segment.prose import Split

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
        return self.file.peek().decode(self.options.encoding, "replace")

    def lines(self) -> Iterator[str]:
        """The lines, each ending in a line feed. Undecodable bytes become lone surrogates."""
        if "\x00" in self.head()[:100]:
            check_decoded("\x00", self.name)
        return io.TextIOWrapper(self.file, self.options.encoding, "surrogateescape")

    def text(self) -> str:
        """The whole text."""
        text = "".join(self.lines())
        check_decoded(text, self.name)
        return text

    def place(self, line: int) -> str:
        """A line's place, for messages."""
        return f"{self.name}, line {line}"


def attempt(build: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T | InputError:
    """One document, or the error that says what is wrong with it."""
    try:
        return build(*args, **kwargs)
    except InputError as error:
        return error
