"""A document a line, with `<eos>` between its sentences."""

from collections.abc import Iterator

from cohjax.text.draft import Draft, from_sentences
from cohjax.text.formats.source import Item, Source, attempt
from cohjax.text.limits import check_size


def read_eos(source: Source) -> Iterator[Item]:
    """Documents named after their file and their number."""
    rows = ((number, line) for number, line in enumerate(source.lines(), 1) if line.strip())
    for index, (number, line) in enumerate(rows, 1):
        yield attempt(_from_line, line, f"{source.id}:{index}", source.place(number))


def _from_line(line: str, id: str, place: str) -> Draft:
    check_size(len(line), place)
    return from_sentences([s.strip() for s in line.split("<eos>") if s.strip()], id, place)
