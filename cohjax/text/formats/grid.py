"""Entity-grid files: an entity a line, then one of `S O X -` for each sentence."""

import re
from collections.abc import Iterator

from cohjax.errors import InputError
from cohjax.text.document import ROLE_SYMBOLS, Document, Mention, Parse, Role, Sentence
from cohjax.text.formats.source import Item, Source
from cohjax.text.normalize import plain_word


def read_grid(source: Source) -> Iterator[Item]:
    """One document. Each sentence's text is a list of its mentions, such as `pilot:S wing:O`."""
    rows: list[list[Mention]] = []
    for number, line in enumerate(plain_word(source.text()).splitlines(), 1):
        if not line.strip():
            continue
        entity, *cells = line.upper().split()
        if not cells or not set(cells) <= set(ROLE_SYMBOLS):
            raise InputError(
                f"{source.place(number)}: expected an entity, then S, O, X or - for each sentence"
            )
        rows = rows or [[] for _ in cells]
        if len(cells) != len(rows):
            raise InputError(
                f"{source.place(number)}: it has {len(cells)} roles, "
                f"but the first line has {len(rows)}"
            )
        for row, cell in zip(rows, cells, strict=True):
            if role := Role(ROLE_SYMBOLS.index(cell)):
                row.append(Mention(entity.lower(), "noun", role, -1))
    if rows:
        sentences = tuple(_sentence(row) for row in rows)
        id = re.sub(r"\.grid(\.gz)?$", "", source.id, flags=re.IGNORECASE)
        yield Document(id, sentences, source=source.name).select(range(len(rows)))


def _sentence(row: list[Mention]) -> Sentence:
    mentions = tuple(sorted(row))  # A file may list its entities by first mention.
    text = " ".join(f"{mention.entity}:{ROLE_SYMBOLS[mention.role]}" for mention in mentions)
    return Sentence(text or "-", Parse(mentions=mentions))
