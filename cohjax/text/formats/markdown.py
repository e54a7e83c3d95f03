"""Markdown files."""

from collections.abc import Iterator

from cohjax.text.formats.source import Item, Source
from cohjax.text.segment.markdown import from_markdown


def read_markdown(source: Source) -> Iterator[Item]:
    """One document."""
    options = source.options
    yield from_markdown(source.text(), source.id, source.name, options.split, options.limit)
