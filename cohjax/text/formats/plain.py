"""Plain text: prose, a sentence a line, and Barzilay's `<id> <sentence>` lines."""

import re
from collections.abc import Iterator
from pathlib import PurePath

from cohjax.errors import InputError
from cohjax.text.draft import Draft, Span
from cohjax.text.formats.source import Item, Source
from cohjax.text.segment.prose import find_lines, from_text

_NUMBERED_ID = re.compile(r"(\S*?)(\d{1,9})(?:\s+|$)")


def read_text(source: Source) -> Iterator[Item]:
    """One document: Barzilay's if a numbered id starts every line, and otherwise plain text."""
    text = source.text()
    if _has_numbered_ids(text):
        yield _without_ids(text, source)
    else:
        yield from_text(text, source.id, source.name, source.options.split)


def read_prose(source: Source) -> Iterator[Item]:
    """One document of plain text."""
    yield from_text(source.text(), source.id, source.name, source.options.split)


def read_lines(source: Source) -> Iterator[Item]:
    """One document, a sentence a line."""
    yield from_text(source.text(), source.id, source.name, "lines")


def read_barzilay(source: Source) -> Iterator[Item]:
    """One document, an id and a sentence a line."""
    yield _without_ids(source.text(), source)


def _has_numbered_ids(text: str) -> bool:
    matches = [_NUMBERED_ID.match(line.text) for line in find_lines(text, 0, len(text))]
    ids = [(match[1], int(match[2])) for match in matches if match]
    if len(set(ids)) < len(matches) or len({stem for stem, _ in ids}) != 1:
        return False
    # Sentences may well start with "F-16" and "F-18", but those don't count from the start.
    stem, first = min(ids)
    return (len(ids) > 1 and first <= 1) or bool(re.search(r"[a-zA-Z].*\d.*-\d+-$", stem))


def _without_ids(text: str, source: Source) -> Draft:
    spans = []
    for line in find_lines(text, 0, len(text)):
        if not (match := _NUMBERED_ID.match(line.text)):
            place = source.place(text.count("\n", 0, line.start) + 1)
            raise InputError(f"{place}: it does not start with a numbered id. Try --format lines")
        spans.append(Span(line.start + match.end(), line.end))
    return Draft(PurePath(source.id).name, text, spans, True, source=source.name)
