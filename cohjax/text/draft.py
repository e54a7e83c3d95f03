"""A text whose layout is known, but not yet its sentences."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from cohjax.errors import InputError, about
from cohjax.text.document import Coreference, ListItem, Passage
from cohjax.text.limits import check_size

Split = Literal["prose", "lines"]
Offsets = tuple[int, int]

# Files are decoded with "surrogateescape", so that one bad byte costs only its own document.
_NOT_TEXT = re.compile("[\x00\ud800-\udfff]")


class Span(NamedTuple):
    """A stretch of a text that no sentence crosses, such as a paragraph or a list item."""

    start: int
    end: int
    paragraph: int = 0
    item: ListItem | None = None


@dataclass
class Markup:
    """What the inline markup of a Markdown text means.

    Attributes:
        unmarked: The text, with `normalize.HIDDEN` for each character of markup, and spaces for
            margins and forced line breaks.
        atoms: Links, code and maths, within which no sentence ends.
        pairs: Emphasis and HTML elements, whose sentences must stay together.
        strays: The offsets of marks that are literal only as long as they find no partner.
    """

    unmarked: str
    atoms: list[Offsets] = field(default_factory=list)
    pairs: list[Offsets] = field(default_factory=list)
    strays: list[int] = field(default_factory=list)


class NoSentencesError(InputError):
    """A text without prose.

    Attributes:
        place: Its name in messages.
        text: Whatever else it has, such as headings and code.
    """

    def __init__(self, place: str, text: str = "", cause: str = "it has no sentences") -> None:
        super().__init__(place, text, cause)
        self.place, self.text, self._cause = place, text, cause

    def __str__(self) -> str:
        return f"{self.place}: {self._cause}"


@dataclass(frozen=True)
class Draft:
    """What a reader hands on to be split. The fields not listed are those of `Document`.

    Attributes:
        spans: The stretches of prose.
        split: How each span breaks into sentences, or None if each is one sentence.
        headings: The passages between them. Their `before` is not known yet.
        markup: Its inline markup, if it is Markdown.
    """

    id: str
    text: str
    spans: Sequence[Span]
    split: Split | None
    headings: Sequence[Passage] = ()
    source: str = ""
    fields: Mapping[str, str] = field(default_factory=dict)
    markup: Markup | None = None
    coreference: Coreference = ()

    def __post_init__(self) -> None:
        with about(self.id, self.fields):
            check_size(len(self.text), self.place)
            for text in (self.text, *self.fields.values()):
                check_decoded(text, self.place)
            if not any(self.text[span.start : span.end].strip() for span in self.spans):
                raise NoSentencesError(self.place, self.text)

    @property
    def place(self) -> str:
        """Its name in messages."""
        return self.source or f"text {self.id}"


def check_decoded(text: str, place: str) -> None:
    """Refuse a string that came from binary data or from another encoding."""
    if match := _NOT_TEXT.search(text):
        if match.group() == "\x00":
            cause = "it holds zero bytes, so it is binary or UTF-16 and not UTF-8 text"
        else:
            before = text[max(0, match.start() - 20) : match.start()]
            cause = "it is not valid UTF-8" + (f" after {before!r}" if before else "")
        raise InputError(f"{place}: {cause}. Save it as UTF-8, or give its `encoding=`")


def from_sentences(
    sentences: Sequence[str], id: str, source: str = "", fields: Mapping[str, str] | None = None
) -> Draft:
    """A draft with exactly these sentences, so that an index means the same to the caller."""
    spans, start = [], 0
    for index, sentence in enumerate(sentences):
        if not isinstance(sentence, str):
            raise InputError(
                f"{source or f'text {id}'}: the sentence at index {index} is "
                f"{type(sentence).__name__}, not a string"
            )
        spans.append(Span(start, start + len(sentence)))
        start += len(sentence) + 1
    return Draft(id, " ".join(sentences), spans, None, source=source, fields=fields or {})
