"""The files that `cohjax parse` writes."""

from collections.abc import Iterator

from cohjax.text.formats.source import Item, Source
from cohjax.text.formats.store import read_parsed


def read_stored(source: Source) -> Iterator[Item]:
    """The documents as they were saved."""
    return read_parsed(source.file, source.name)
