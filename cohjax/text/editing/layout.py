"""A user's text with its sentences in a new order, or with a new one. Nothing else changes."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain

from cohjax.errors import InputError
from cohjax.text.document import Document
from cohjax.text.editing.movement import blocks, gap, paragraph_groups, paragraphs, units
from cohjax.text.editing.wrapping import refill
from cohjax.text.layout import NEWLINE, margin

_Run = Sequence[int]


def render(document: Document, order: Iterable[int]) -> str:
    r"""A document's own text, with its sentences in this order.

    Headings, list markers, paragraph breaks, line ends and a byte-order mark stay where they are,
    and the sentences change places between them. If the order moves whole paragraphs, each stays
    together. A hard-wrapped paragraph whose sentences move is wrapped again to its own width.

    Args:
        document: The text.
        order: The index of each sentence, first sentence first.

    Examples:
        >>> print(render(cohjax.parse("1. He landed.\n2. The engine quit."), [1, 0]))
        1. The engine quit.
        2. He landed.
    """
    indices = [int(index) for index in order]
    if sorted(indices) != list(range(len(document))):
        raise InputError(f"An order must name each of the {len(document)} sentences once, from 0")
    if not indices:
        return document.text
    if not document.text:
        return document.select(indices).text
    places = paragraphs(document)
    moved = _rearranged(places, indices)
    groups = dict(zip((run[0] for run in places), paragraph_groups(document), strict=True))
    if moved is not None and [groups[run[0]] for run in moved] == list(groups.values()):
        pairs = zip(places, moved, strict=True)
        return _replaced(document, [(place, _text(document, run)) for place, run in pairs])

    places = units(document)
    if (moved := _rearranged(places, indices)) is None:
        places, moved = [[index] for index in sorted(indices)], [[index] for index in indices]
    arrivals = {place[0]: run for place, run in zip(places, moved, strict=True)}
    block_of = {index: block for block in blocks(document) for index in block}
    changes = []
    for block in blocks(document):
        slots = [index for index in block if index in arrivals]
        if all(arrivals[slot][0] == slot for slot in slots):
            continue
        runs = [arrivals[slot] for slot in slots]
        texts = [_indented(document, run, block_of[run[0]], block) for run in runs]
        gaps = ["", *(gap(document, slot) or " " for slot in slots[1:])]
        changes.append((block, _fill(document, block, texts, gaps)))
    return _replaced(document, changes)


def with_sentence(document: Document, position: int, sentence: str, *, opens: bool = False) -> str:
    r"""A document's own text, with one new sentence in it.

    The sentence never goes inside a quotation, nor between a caption and what it introduces.

    Args:
        document: The text.
        position: The number of sentences before the new one, as in `list.insert`.
        sentence: The new sentence.
        opens: Between two paragraphs, whether it opens the second or closes the first.

    Examples:
        >>> print(with_sentence(cohjax.parse("- It rained.\n- We slid."), 1, "It froze."))
        - It rained.
        - It froze.
        - We slid.
    """
    sentences, new = document.sentences, " ".join(sentence.split())
    if not 0 <= position <= len(document):
        raise InputError(f"A position must be from 0 to {len(document)}, not {position}")
    while position < len(document) and sentences[position].tied:
        position += 1
    block_of = {index: block for block in blocks(document) for index in block}
    newline = _newline(document)
    is_last = position == 0 or block_of[position - 1][-1] == position - 1
    follows_caption = position > 0 and is_last and sentences[position - 1].anchored
    if follows_caption and position == len(document):
        body = document.text.rstrip()
        return body + 2 * newline + new + document.text[len(body) :]
    goes_first = position == 0 or (position < len(document) and (opens or follows_caption))
    block = block_of[position if goes_first else position - 1]
    if len(block) == 1 and (separator := _separator(document, block[0])):
        both = [new, _text(document, block)][:: 1 if goes_first else -1]
        return _replaced(document, [(block, separator.join(both))])
    texts = [sentences[index].text for index in block]
    gaps = [gap(document, index) for index in block[1:]]
    has_own_lines = gaps and all(re.search(NEWLINE, each) for each in gaps)
    at = position - block[0]
    texts.insert(at, new)
    gaps.insert(max(0, at - 1), gaps[0] if has_own_lines else " ")
    return _replaced(document, [(block, _fill(document, block, texts, ["", *gaps]))])


def _separator(document: Document, index: int) -> str | None:
    """What stands between a lone sentence and its like: a bullet or a blank line, but no number."""
    sentences = document.sentences
    for second in (index, index + 1):
        if 0 < second < len(document):
            a, b, between = sentences[second - 1], sentences[second], gap(document, second)
            if (a.paragraph, a.group) == (b.paragraph, b.group) and not re.search(r"\w", between):
                return between
    return None


def _rearranged(runs: Sequence[_Run], order: Sequence[int]) -> list[_Run] | None:
    """The runs in their new order, or None if the order does not keep each of them whole."""
    by_first = {run[0]: run for run in runs}
    moved = [by_first[index] for index in order if index in by_first]
    return moved if list(chain(*moved)) == order else None


def _bounds(document: Document, run: _Run) -> tuple[int, int]:
    last = document.sentences[run[-1]]
    return document.sentences[run[0]].start, last.start + len(last.text)


def _text(document: Document, run: _Run) -> str:
    return document.text[slice(*_bounds(document, run))]


def _margin(document: Document, block: _Run) -> str:
    return margin(document.text, document.sentences[block[0]].start)


def _newline(document: Document) -> str:
    match = re.search(NEWLINE, document.text)
    return match[0] if match else "\n"


def _replaced(document: Document, changes: Iterable[tuple[_Run, str]]) -> str:
    """The text, with something else in the place of each of these runs of sentences."""
    pieces: list[str] = []
    cursor = 0
    for run, text in changes:
        start, end = _bounds(document, run)
        pieces += document.text[cursor:start], text
        cursor = end
    return "".join(pieces) + document.text[cursor:]


def _indented(document: Document, run: _Run, source: _Run, target: _Run) -> str:
    """A run's text. If it changes blocks, its later lines get the margin of the new one."""
    old, new = _margin(document, source), _margin(document, target)
    if old == new:
        return _text(document, run)
    indent = re.sub(r"[^>\t]", " ", new)
    later_line = rf"({NEWLINE})(?:[ \t]*>){{,{old.count('>')}}}[ \t]*"
    return re.sub(later_line, lambda match: match[1] + indent, _text(document, run))


def _fill(document: Document, block: _Run, texts: Sequence[str], gaps: Sequence[str]) -> str:
    """What takes the place of a block: these texts, each after its gap."""
    is_wrapped = any(re.search(NEWLINE, document.sentences[index].text) for index in block)
    if not is_wrapped or all(re.search(NEWLINE, each) for each in gaps[1:]):
        return "".join(chain(*zip(gaps, texts, strict=True)))
    return refill(texts, gaps, _text(document, block), _margin(document, block))
