"""A text that has been read but not parsed."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from cohjax.errors import InputError
from cohjax.text.document import Coreference

MAX_SENTENCE_CHARACTERS = 50_000

# Files are decoded with "surrogateescape", so that one bad byte costs only its own document.
_NOT_TEXT = re.compile("[\x00\ud800-\udfff]")


class Span(NamedTuple):
    """A stretch of a text, within one paragraph."""

    start: int
    end: int
    paragraph: int = 0


@dataclass(frozen=True)
class Draft:
    """A text whose layout is known. The fields not listed are those of `Document`.

    Attributes:
        spans: The stretches to parse.
        is_split: Whether each span is one sentence. Otherwise spaCy splits it further.
        headings: The stretches that are kept but not parsed.
        unmarked: The text with each character of markup replaced by `normalize.HIDDEN`.
    """

    id: str
    text: str
    spans: Sequence[Span]
    is_split: bool
    headings: Sequence[Span] = ()
    source: str = ""
    fields: Mapping[str, str] = field(default_factory=dict)
    unmarked: str | None = None
    coreference: Coreference = ()

    def __post_init__(self) -> None:
        place = self.source or f"text {self.id}"
        for text in (self.text, *self.fields.values()):
            check_decoded(text, place)
        if not any(self.text[start:end].strip() for start, end, _ in self.spans):
            raise InputError(f"{place}: it has no sentences")
        for start, end, _ in self.spans:
            if end - start > MAX_SENTENCE_CHARACTERS:
                text = self.text[start:end]
                pieces = [text] if self.is_split else re.split(r"[.!?]\s", text)
                if max(map(len, pieces)) > MAX_SENTENCE_CHARACTERS:
                    raise InputError(
                        f"{place}: a sentence runs for over {MAX_SENTENCE_CHARACTERS:,} "
                        "characters. If each line is a sentence, give --split lines"
                    )


def check_decoded(text: str, place: str) -> None:
    """Refuse a string that came from binary data or from another encoding."""
    if match := _NOT_TEXT.search(text):
        if match.group() == "\x00":
            cause = "it holds zero bytes, so it is binary or UTF-16 and not UTF-8 text"
        else:
            before = text[max(0, match.start() - 20) : match.start()]
            cause = "it is not valid UTF-8" + (f" after {before!r}" if before else "")
        raise InputError(f"{place}: {cause}. Save it as UTF-8, or give its --encoding")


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
    return Draft(id, " ".join(sentences), spans, True, source=source, fields=fields or {})
