"""Which sentences may change places without damage to the text around them."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import pairwise

from cohjax.text.document import Passage
from cohjax.text.draft import Draft, Offsets
from cohjax.text.layout import BLOCK_MARKUP, margin, margin_shape
from cohjax.text.segment.splitting import is_closed

_LEAD_IN = re.compile(r"\*\*|__|<(?:b|strong)>|\S+:\s")
_CAPTION = re.compile(r"(?:Figure|Fig\.|Table|Step) \d+\.")
_MARKUP_AT_LINE_START = re.compile(rf"(?:^|[\r\n][ \t>]*+)(?:{BLOCK_MARKUP})")


def find_anchors(
    draft: Draft, unmarked: str, blocks: Sequence[Sequence[Offsets]], is_spaced: bool
) -> Iterator[tuple[int, list[bool]]]:
    """For each of a draft's spans, its group and whether each of its sentences is anchored.

    Each span is a group, except that the one-sentence items of a list are one group together.

    Args:
        draft: The draft.
        unmarked: Its text without markup.
        blocks: The sentences of each span.
        is_spaced: Whether blank lines only separate loose sentences.
    """
    text, spans = draft.text, draft.spans
    margins = [margin(text, span.start) for span in spans]
    shapes = list(map(margin_shape, margins))
    if draft.markup is None:
        shapes = [shape if shape.strip() else "" for shape in shapes]
    starts = [span.start for span in spans]
    # The first passage before each span, or after the last.
    passages = {bisect_left(starts, passage.start): passage for passage in reversed(draft.headings)}
    strays = sorted(draft.markup.strays) if draft.markup else []
    group = 0
    for index, (span, block) in enumerate(zip(spans, blocks, strict=True)):
        group += index > 0 and not (
            len(block) == len(blocks[index - 1]) == 1
            and shapes[index] == shapes[index - 1]
            and (is_spaced or bool(shapes[index].strip(" \t>")))
        )
        anchored = [False] * len(block)
        if draft.markup:
            anchored = [
                bisect_left(strays, start) < bisect_left(strays, end)
                or bool(_MARKUP_AT_LINE_START.search(text[start:end]))
                for start, end in block
            ]
        first, last = (unmarked[slice(*block[end])] for end in (0, -1))
        # Without a full stop, a sentence would run into the one that comes to follow it.
        shares_lines = any(not unmarked[a[1] : b[0]].strip(" ") for a, b in pairwise(block))
        if shares_lines or (draft.markup and (len(block) > 1 or draft.headings)):
            for at, (start, end) in enumerate(block):
                anchored[at] |= not is_closed(unmarked[start:end])
        if len(block) > 1:
            anchored[0] |= bool(draft.markup and _LEAD_IN.match(text, span.start))
            anchored[0] |= bool(_CAPTION.fullmatch(first))
        if (previous := passages.get(index)) and previous.kind != "heading":
            anchored[0] |= first[:1].islower()  # It goes on after a formula: "where x is..."
        following = passages.get(index + 1)
        if following is not None:
            anchored[-1] |= _has_caption(following, last, margins[index])
        if index + 1 < len(spans):
            is_parent = span.item and _depth(margins[index + 1]) > _depth(margins[index])
            is_loose = is_spaced and shapes[index] == shapes[index + 1]
            anchored[-1] |= bool(is_parent) or (last.endswith(":") and not is_loose)
        yield group, anchored


def _has_caption(passage: Passage, sentence: str, before: str) -> bool:
    """Whether the sentence before a passage belongs to it. `before` is that sentence's margin."""
    is_shown = passage.kind in ("code", "table") or passage.text.startswith(("$$", "\\", "!["))
    is_nested = bool(before.strip()) and _depth(passage.text) > _depth(before)
    return is_shown or is_nested or sentence.endswith(":")


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip(" \t>"))
