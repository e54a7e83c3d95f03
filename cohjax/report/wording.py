"""A document's blocks and sentences as they are displayed, without Markdown's marks."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby

from cohjax.render.markdown import block, inline_styles
from cohjax.render.views import Block, Line, Piece
from cohjax.text.document import Document
from cohjax.text.layout import margin
from cohjax.text.normalize import HIDDEN

_LIST_MARGIN = re.compile(r"[ \t>]*(?:([-+*\u2022])|(\(?\w{1,9}[.)]))\s+(?:\[[ xX]\]\s+)?")


def blocks_before(document: Document) -> list[list[Block]]:
    """The headings and other blocks before each sentence, and then those after the last."""
    blocks: list[list[Block]] = [[] for _ in range(len(document) + 1)]
    for passage in document.headings:
        if shown := block(passage.kind, passage.text, passage.level):
            blocks[passage.before].append(shown)
    return blocks


def lines(
    document: Document, mentions: Sequence[Iterable[tuple[int, int, str, str]]] = ()
) -> list[Line]:
    """Each sentence in pieces, given the start, end, entity and role of each of its mentions."""
    shown, sentences = [], document.sentences
    active: set[str] = set()
    for index, sentence in enumerate(sentences):
        text = sentence.unmarked or sentence.text
        is_markup = [character == HIDDEN for character in text]
        marks = [(-1, "", "")] * len(text)
        for start, end, entity, role in mentions[index] if mentions else ():
            marks[start:end] = [(start, entity, role)] * len(marks[start:end])
        # Only a sentence that is tied to the one before can start within its emphasis.
        active = active if sentence.tied else set()
        looks = list(zip(marks, inline_styles(sentence.text, is_markup, active), strict=True))
        visible = (at for at in range(len(text)) if not is_markup[at])
        pieces = [
            Piece("".join(text[at] for at in run), entity, role, style)
            for ((_, entity, role), style), run in groupby(visible, looks.__getitem__)
        ]
        before = margin(document.text, sentence.start)
        item = _LIST_MARGIN.fullmatch(before) if sentence.item else None
        is_new = index > 0 and sentence.paragraph != sentences[index - 1].paragraph
        marker = (item[2] or "\u2022") if item else ""
        shown.append(Line(pieces, is_new, marker, before.lstrip().startswith(">")))
    return shown
