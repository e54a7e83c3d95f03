"""Plain text: prose, a sentence a line, and Barzilay's `<id> <sentence>` lines."""

import re
from collections.abc import Iterator
from pathlib import PurePath

from cohjax.errors import InputError
from cohjax.text.draft import Draft, Span
from cohjax.text.formats.source import Item, Source
from cohjax.text.normalize import STYLING
from cohjax.text.segment.abbreviations import OPENERS
from cohjax.text.segment.prose import find_lines, from_text

_NUMBERED_ID = re.compile(rf"(?:{STYLING})*+(\S*?)(\d{{1,9}})(?:\s+|$)")
_OPENER = re.compile(rf"(?:{OPENERS})[ ,]")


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
    """Whether every line starts with an id, and not with words such as "2 pilots" or "Q1 sales"."""
    ids, opens_sentence = [], False
    for line in find_lines(text):
        if not (match := _NUMBERED_ID.match(line.text)):
            return False
        ids.append((match[1], int(match[2])))
        opens_sentence |= bool(_OPENER.match(line.text, match.end()))
    if len(set(ids)) < len(ids) or len({stem for stem, _ in ids}) != 1:
        return False
    stem, first = min(ids)
    if re.search(r"[a-zA-Z].*\d.*-\d+-$", stem):
        return True
    is_name = len(stem) > 4 and not stem[-1].isalnum()
    return len(ids) > 1 and first <= 1 and (is_name or opens_sentence)


def _without_ids(text: str, source: Source) -> Draft:
    spans = []
    for line in find_lines(text):
        if not (match := _NUMBERED_ID.match(line.text)):
            place = source.place(text.count("\n", 0, line.start) + 1)
            raise InputError(f'{place}: it does not start with a numbered id. Try `format="lines"`')
        spans.append(Span(line.start + match.end(), line.end))
    return Draft(PurePath(source.id).name, text, spans, None, source=source.name)
