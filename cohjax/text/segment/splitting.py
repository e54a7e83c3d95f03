"""Where prose breaks into sentences.

Most full stops leave no doubt. Only a stretch with a doubtful one goes to spaCy, so that prose
costs little more than sentences that are already split.
"""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise

from cohjax.text.draft import Draft, Span
from cohjax.text.normalize import normalize
from cohjax.text.segment.abbreviations import is_abbreviation, needs_more

# Gives the offsets at which spaCy starts the sentences of a text.
Judge = Callable[[str], set[int]]

# Closing quotation marks and citations such as "[2]" stay with the sentence that they follow.
_STOP = re.compile(
    r"""(?P<stop>(?<![.!?])[.!?]++) (?: ["')\]] | [ ]?\[\d[\d, -]*\] | [ ](?:''|\))(?=[ ]) )*+
        [ ] (?=\W{0,8}(?P<next>\w+))""",
    re.VERBOSE,
)
_OPENER = re.compile(
    r"(?:The|An?|This|These|That|There|He|She|It|They|We|I|His|Her|Their|Our|However|After|When|"
    r"According|During|In|On|At|As|But)[ ,']"
)
_MARGIN = re.compile(r"\s*")
_QUOTED_MARGIN = re.compile(r"(?:\s*\n[ \t>]*)?\s*")


def split_sentences(draft: Draft, judge: Judge) -> list[Span]:
    """A draft's sentences. Between them they hold all of its spans but white space."""
    if draft.is_split:
        return list(draft.spans)
    text = draft.unmarked or draft.text
    margin = _MARGIN if draft.unmarked is None else _QUOTED_MARGIN
    sentences = []
    for start, end, paragraph in draft.spans:
        stretch = text[start:end]
        clean = normalize(stretch)
        is_uncased = stretch.isupper() or stretch.islower()
        cuts = [start + clean.starts[at - 1] for at in _starts(clean.text, is_uncased, judge)]
        for first, last in pairwise([start, *cuts, end]):
            piece = margin.sub("", draft.text[first:last], count=1)
            first = last - len(piece)
            sentences.append(Span(first, first + len(piece.rstrip()), paragraph))
    return sentences


def _starts(text: str, is_uncased: bool, judge: Judge) -> Iterator[int]:
    """Where each sentence but the first starts in a clean text."""
    certain, doubtful = [0], set()
    for match in _STOP.finditer(text):
        before = text[max(certain[-1], match.start() - 20) : match.end("stop")]
        if needs_more(before) or (not any(map(str.isalpha, before)) and len(before) < 8):
            continue
        if is_abbreviation(before) or before.endswith(".."):
            is_certain = bool(_OPENER.match(text, match.end()))
        else:
            is_certain = match["next"][0].isupper() or (is_uncased and match["stop"] == ".")
        if is_certain:
            certain.append(match.end())
        else:
            doubtful.add(match.end())
    for start, end in pairwise([*certain, len(text)]):
        if start:
            yield start
        if not doubtful.isdisjoint(range(start, end)):
            yield from sorted(doubtful & {start + at for at in judge(text[start:end])})
