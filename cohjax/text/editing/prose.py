"""The parts of a draft that are judged: running prose that no comment has silenced."""

import re
from dataclasses import replace
from itertools import accumulate, groupby

from cohjax.text.document import Document

_DIRECTIVE = re.compile(r"<!--\s*cohjax[:\s-]+(ignore|off|on)\b")


def running_prose(document: Document) -> list[list[int]]:
    """Each paragraph's sentences, without list items, captions and fragments."""
    sentences, after_passage = document.sentences, {h.before for h in document.headings}
    stretch = list(accumulate(index in after_passage for index in range(len(document))))
    prose = (i for i, s in enumerate(sentences) if s.item is None and not s.anchored)
    runs = groupby(prose, lambda i: (sentences[i].paragraph, sentences[i].group, stretch[i]))
    return [list(run) for _, run in runs]


def silenced(document: Document) -> set[int]:
    r"""The sentences that comments silence.

    `<!-- cohjax: ignore -->` covers the next paragraph or list, and `<!-- cohjax: off -->` all up
    to `<!-- cohjax: on -->`.

    Examples:
        >>> text = "# Log\n\n<!-- cohjax: ignore -->\nIt rained. It froze.\n\nWe slid."
        >>> silenced(cohjax.parse(text, format="markdown"))
        {0, 1}
    """
    sentences, count = document.sentences, len(document)
    quiet: set[int] = set()
    off = count
    for passage in document.headings:
        match = _DIRECTIVE.search(passage.text) if passage.kind == "comment" else None
        if match is None or (first := passage.before) == count:
            continue
        if match[1] == "ignore":
            paragraph = sentences[first].paragraph
            quiet.update(i for i in range(first, count) if sentences[i].paragraph == paragraph)
        elif match[1] == "off":
            off = min(off, first)
        else:
            quiet.update(range(off, first))
            off = count
    return quiet.union(range(off, count))


def without(document: Document, indices: set[int]) -> Document:
    """A document without some of its sentences. The others keep their layout."""
    kept = [index not in indices for index in range(len(document))]
    before = [0, *accumulate(map(int, kept))]
    return replace(
        document,
        sentences=tuple(s for s, stays in zip(document.sentences, kept, strict=True) if stays),
        headings=tuple(replace(h, before=before[h.before]) for h in document.headings),
    )
