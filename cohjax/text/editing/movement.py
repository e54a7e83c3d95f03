"""What may move in a draft: the units that stay whole, and the groups that each stays within."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, groupby, pairwise

from cohjax.text.document import Document, Passage
from cohjax.text.layout import NEWLINE, margin, margin_shape

# Between two sentences of running text there is no blank line and no marker.
_RUNNING_GAP = re.compile(rf"(?:[^\S\r\n]|\\|<br ?/?>)*+(?:{NEWLINE}[ \t>]*+)?", re.IGNORECASE)


def units(document: Document) -> list[list[int]]:
    """The runs of sentences that move as one, because a quotation or the like spans them."""
    return _runs([not sentence.tied for sentence in document.sentences])


def paragraphs(document: Document) -> list[list[int]]:
    """The sentences of each paragraph."""
    indices = range(len(document))
    return [list(run) for _, run in groupby(indices, lambda i: document.sentences[i].paragraph)]


def blocks(document: Document) -> list[list[int]]:
    """The sentences of each piece of running text, such as a paragraph or a list item."""
    opens = [
        a.paragraph != b.paragraph
        or a.group != b.group
        or not (b.tied or _RUNNING_GAP.fullmatch(gap(document, index)))
        for index, (a, b) in enumerate(pairwise(document.sentences), 1)
    ]
    return _runs([True, *opens])


def gap(document: Document, index: int) -> str:
    """What stands between a sentence and the one before it."""
    previous = document.sentences[index - 1]
    return document.text[previous.start + len(previous.text) : document.sentences[index].start]


def is_draft(document: Document) -> bool:
    """Whether a text has a layout of its own, unlike a list of loose sentences."""
    return bool(document.headings) or len({(s.paragraph, s.group) for s in document.sentences}) > 1


def as_draft(document: Document) -> Document:
    """A Markdown text as a draft, even if it is one paragraph, unless it is a sentence a line."""
    sentences = document.sentences
    has_own_lines = all(re.search(NEWLINE, gap(document, i)) for i in range(1, len(document)))
    if is_draft(document) or (has_own_lines and all(s.item != "step" for s in sentences)):
        return document
    return replace(document, headings=(Passage("", 0, 0, "other"),))


def sentence_groups(document: Document) -> list[int]:
    """An ascending number for each sentence. Units with the same number may change places.

    Anchored sentences stay where they are, and so do the numbered steps of a draft.
    """
    sentences, has_steps = document.sentences, is_draft(document)
    after_passage = {passage.before for passage in document.headings}
    groups: list[int] = []
    group, previous = -1, None
    for unit in units(document):
        first = sentences[unit[0]]
        is_fixed = any(sentences[i].anchored for i in unit) or (has_steps and first.item == "step")
        key = None if is_fixed else (first.paragraph, first.group)
        group += key is None or key != previous or unit[0] in after_passage
        groups += [group] * len(unit)
        previous = key
    return groups


def paragraph_groups(document: Document) -> list[int]:
    """An ascending number for each paragraph. Those with the same number may change places.

    A list stays where it is, as it could merge with another. So does a paragraph with a caption.
    """
    sentences, running = document.sentences, {(run[0], run[-1]) for run in blocks(document)}
    after_passage = {passage.before for passage in document.headings}
    groups: list[int] = []
    group, previous = -1, None
    for run in paragraphs(document):
        is_fixed = (run[0], run[-1]) not in running or sentences[run[-1]].anchored
        shape = None if is_fixed else margin_shape(margin(document.text, sentences[run[0]].start))
        group += shape is None or shape != previous or run[0] in after_passage
        groups.append(group)
        previous = shape
    return groups


def _runs(opens: Sequence[bool]) -> list[list[int]]:
    numbers = list(accumulate(opens))
    return [list(run) for _, run in groupby(range(len(opens)), numbers.__getitem__)]
