"""Hard-wrapped lines, filled again once their sentences have changed places."""

import re
import textwrap
from collections.abc import Sequence

from cohjax.text.layout import BLOCK_MARKUP, NEWLINE
from cohjax.text.normalize import LIST_MARKER

_BREAK = re.compile(rf"[ \t]*({NEWLINE})([ \t]*)")
# Breaks that are more than spaces: after a hyphen, Markdown's forced ones, and in a quotation.
_MEANT = re.compile(rf"(?:\w[-\u00ad\u2010][ \t]*|\\|  |<br ?/?>){NEWLINE}|{NEWLINE}[ \t]*>|\S\t")
# A break at these spaces would read as a list, a heading, a hyphenation or a sentence's end.
_BEFORE_MARKUP = re.compile(rf" +(?={LIST_MARKER.pattern}|{BLOCK_MARKUP}|[-_]|import )")
_VERBATIM = re.compile(r"(?<!`)(`++).+?(?<!`)\1(?!`)|<[^<>]+>|\]\([^()]*\)|\$\S[^$]*\$")
_AFTER_STOP = re.compile(r"(?<=[.!?\\-]) +")
_GLUE = "\0"  # No document holds one.


def refill(sentences: Sequence[str], gaps: Sequence[str], old: str, margin: str) -> str:
    r"""Sentences joined and wrapped as the old text was, if only spaces need change for that.

    Args:
        sentences: The sentences in their new order.
        gaps: The white space before each.
        old: The hard-wrapped text that they replace.
        margin: What stands before it on its first line.

    Examples:
        >>> old = "It rained. The road\nfroze."
        >>> refill(["The road\nfroze.", "It rained."], ["", " "], old, "")
        'The road froze. It\nrained.'
    """
    text = "".join(gap + sentence for gap, sentence in zip(gaps, sentences, strict=True))
    first_break = _BREAK.search(old)
    if first_break is None or ">" in margin or _MEANT.search(text):
        return text
    newline, indent = first_break.groups()
    line = "".join(
        _BREAK.sub(" ", gap) + _AFTER_STOP.sub(_glue, _BREAK.sub(" ", sentence))
        for gap, sentence in zip(gaps, sentences, strict=True)
    )
    lines = textwrap.wrap(
        _VERBATIM.sub(_glue, _BEFORE_MARKUP.sub(_glue, line)),
        width=max(map(len, (margin + old).splitlines())),
        initial_indent=margin,
        subsequent_indent=indent,
        expand_tabs=False,
        replace_whitespace=False,
        break_long_words=False,
        break_on_hyphens=False,
    )
    return newline.join(lines).removeprefix(margin).replace(_GLUE, " ")


def _glue(match: re.Match[str]) -> str:
    return match[0].replace(" ", _GLUE)
