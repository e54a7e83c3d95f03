"""Quotations, brackets and code: the stretches of prose that must stay in one piece."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from itertools import accumulate

from cohjax.text.draft import Offsets

_OPENER_OF = dict(zip(")]}\u201d\u2019\u00bb", "([{\"'\u00ab", strict=True))
_MARK = re.compile(
    r"""(?P<code>(?<!`)`(?!`)[^`\s](?:[^`]{0,200}[^`\s'])?`(?![`\w]))
      | ``|''|[()\[\]{}"\u201c\u201d\u00ab\u00bb]
      | (?<!\w)(?:['\u2018](?=[^\W\d])(?!(?:s|re|ve|ll|d|m|em|tis)\b)|(?:\*{1,2}+|_{1,2}+)(?=[\w"]))
      | (?<=\S)(?:['\u2019]|\*{1,2}+|_{1,2}+)(?!\w)""",
    re.VERBOSE,
)
_PLAIN = {"\u201c": '"', "``": '"', "''": "\u201d", "\u2018": "'"}
# Marks that are further apart may be two accidents, so they only tie their sentences together.
_MAX_ASIDE = 400


class Stretches:
    """Stretches of a text, which may overlap."""

    def __init__(self, offsets: Iterable[Offsets]) -> None:
        ordered = sorted(offsets)
        self._starts = [start for start, _ in ordered]
        self._ends = [0, *accumulate((end for _, end in ordered), max)]

    def __contains__(self, offset: int) -> bool:
        """Whether a cut at this offset would divide one of them."""
        return self._ends[bisect_right(self._starts, offset - 1)] > offset


def find_enclosures(
    text: str, start: int, end: int, code: Stretches, quote_goes_on: bool
) -> tuple[list[Offsets], list[Offsets]]:
    """The enclosures within which no sentence ends, and those that hold whole sentences.

    Args:
        text: The whole text.
        start: Where the paragraph to search starts.
        end: Where it ends.
        code: The stretches whose marks mean nothing.
        quote_goes_on: Whether a quotation may be left open, because the next paragraph has more.
    """
    atoms: list[Offsets] = []
    pairs: list[Offsets] = []
    opened: dict[str, list[int]] = defaultdict(list)
    for match in _MARK.finditer(text, start, end):
        at, mark = match.start(), _PLAIN.get(match[0], match[0])
        before, after = (
            text[at - 1] if at > start else " ",
            text[match.end() : min(end, match.end() + 1)],
        )
        if at in code:
            continue
        if match["code"]:
            atoms.append(match.span())
        elif match[0] in ("(", "[", "{", "\u00ab", "\u201c", "\u2018", "``") or (
            mark not in _OPENER_OF
            and after.isalnum()
            and not before.isalnum()
            and before not in ".!?"
        ):
            opened[mark].append(at)
        elif stack := opened[_OPENER_OF.get(mark, mark)]:
            if mark in "'\u2019" and before == "s" and at - stack[-1] > 40:
                continue  # It is a possessive: "the pilots' log".
            first = stack.pop()
            is_aside = mark in ")]}" and at - first < _MAX_ASIDE and before not in '.!?"\u201d '
            (atoms if is_aside else pairs).append((first, match.end()))
        elif mark == '"' and not before.isalnum():
            opened[mark].append(at)
    if quote_goes_on:
        pairs += [(first, end) for first in opened['"']]
    return atoms, pairs
