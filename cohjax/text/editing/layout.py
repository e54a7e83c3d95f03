"""A user's text with its sentences in a new order."""

from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise

from cohjax.errors import InputError
from cohjax.text.document import Document
from cohjax.text.editing.wrapping import refill


def render(document: Document, order: Iterable[int]) -> str:
    """A document's own text, with its sentences in this order.

    Headings, list markers and paragraph breaks stay where they are, and the sentences change
    places between them. If the order moves whole paragraphs, each stays together. A
    hard-wrapped paragraph whose sentences move is wrapped again to its own width.

    Args:
        document: The text.
        order: The index of each sentence, first sentence first.

    Examples:
        >>> from cohjax.text.reading import as_document
        >>> print(render(as_document("1. He landed.\\n2. The engine quit."), [1, 0]))
        1. The engine quit.
        2. He landed.
    """
    indices = [int(index) for index in order]
    if sorted(indices) != list(range(len(document))):
        raise InputError(f"An order must name each of the {len(document)} sentences once, from 0")
    if not document.text:
        return document.select(indices).text
    if indices == sorted(indices):
        return document.text
    places, runs = _paragraphs(document, range(len(document))), _paragraphs(document, indices)
    moves_paragraphs = len(runs) == len(places) and list(map(sorted, runs)) != places
    if not moves_paragraphs:
        places = runs = [indices]
    bounds = {min(run): _bounds(document, run) for run in runs}
    moved = [run for run, place in zip(runs, places, strict=True) if min(run) != min(place)]
    if not all(_is_one_item(document, run) for run in moved):
        # A list or a quotation takes its first marker along, like the rest of its markers.
        bounds = {first: (_margin(document, first), end) for first, (_, end) in bounds.items()}
    pieces: list[str] = []
    cursor = 0
    for place, run in zip(places, runs, strict=True):
        start, end = bounds[min(place)]
        marker = document.text[bounds[min(run)][0] : document.sentences[min(run)].start]
        pieces += document.text[cursor:start], marker, _fill(document, run)
        cursor = end
    return "".join(pieces) + document.text[cursor:]


def _paragraphs(document: Document, order: Iterable[int]) -> list[list[int]]:
    return [list(run) for _, run in groupby(order, lambda i: document.sentences[i].paragraph)]


def _bounds(document: Document, run: Sequence[int]) -> tuple[int, int]:
    last = document.sentences[max(run)]
    return document.sentences[min(run)].start, last.start + len(last.text)


def _gaps(document: Document, run: Sequence[int]) -> list[str]:
    """What stands between neighbouring sentences."""
    sentences = document.sentences[min(run) : max(run) + 1]
    return [document.text[a.start + len(a.text) : b.start] for a, b in pairwise(sentences)]


def _fill(document: Document, run: Sequence[int]) -> str:
    """These sentences, in this order, in the places that they held between them."""
    gaps = ["", *(gap or " " for gap in _gaps(document, run))]
    # A block of running text ends at a blank line, a heading or a marker.
    firsts = [n for n, gap in enumerate(gaps) if n == 0 or gap.strip() or gap.count("\n") > 1]
    places = sorted(run)
    return "".join(
        gaps[a] + _fill_block(document, run[a:b], places[a:b], ["", *gaps[a + 1 : b]])
        for a, b in pairwise([*firsts, len(run)])
    )


def _fill_block(
    document: Document, run: Sequence[int], places: Sequence[int], gaps: Sequence[str]
) -> str:
    sentences = [document.sentences[i].text for i in run]
    is_wrapped = any("\n" in document.sentences[i].text for i in places)
    has_own_lines = all("\n" in gap for gap in gaps[1:])
    if not is_wrapped or has_own_lines or list(run) == list(places):
        return "".join(gap + sentence for gap, sentence in zip(gaps, sentences, strict=True))
    start, end = _bounds(document, places)
    margin = document.text[document.text.rfind("\n", 0, start) + 1 : start]
    return refill(sentences, gaps, document.text[start:end], margin)


def _margin(document: Document, index: int) -> int:
    """Where the markers before a paragraph's first sentence start."""
    start = document.sentences[index].start
    previous_end = _bounds(document, [index - 1])[1] if index else 0
    return max(document.text.rfind("\n", 0, start) + 1, previous_end)


def _is_one_item(document: Document, run: Sequence[int]) -> bool:
    marker = document.text[_margin(document, min(run)) : document.sentences[min(run)].start]
    return bool(marker.strip(" \t>")) and not "".join(_gaps(document, run)).strip()
