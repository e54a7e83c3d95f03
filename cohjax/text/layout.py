"""The shape of a text: margins, lines, columns and sections."""

import re
from itertools import pairwise
from typing import NamedTuple

from cohjax.text.document import Document, ListItem, Passage

NEWLINE = r"(?:\r\n?|\n)"
# At the start of a line, Markdown would take these for the start of a block.
BLOCK_MARKUP = (
    r"[-+*:~](?:\s|$)|\d{1,9}[.)](?:\s|$)|[#>=<|{]|--|\+\+\+|\*\*\*|___|```|~~~|:::|!!!|\?\?\?"
    r"|\$\$|\\[\[b]|\[[ xX]\]|\[!\w+\]|\*?\[[^\]]{1,200}\]:"
)
# A longer run before a sentence is other text, not its margin.
_MAX_MARGIN = 400

_PASSAGES = re.compile(
    rf"""(?P<heading>(?P<marks>\#{{1,6}})\s|.*\w.*{NEWLINE}(?P<rule>=+|-+)\s*\Z)
      | (?P<code>[\s>]*(?:```|~~~)|[ ]{{4}}|\t)
      | (?P<table>.*\|.*{NEWLINE}[\s>|:]*-)
      | (?P<comment>\s*<!--)
      | (?P<other>\W*\Z|---|\+\+\+|\s*<|\s*\[?!\[)""",
    re.VERBOSE,
)


class Position(NamedTuple):
    """A place in a text, as an editor shows it. Both count from 1."""

    line: int
    column: int


class Section(NamedTuple):
    """The indices of the sentences from one heading to the next. The first may have no heading."""

    heading: Passage | None
    sentences: range


def position(document: Document, offset: int) -> Position:
    r"""The line and column of an offset in a document's text, such as a sentence's `start`.

    The text of a plain or Markdown file is the whole file. That of a row is only its cell, and
    `Document.source` names the row's line.

    Examples:
        >>> document = cohjax.parse("Log\n\nIt rained. It froze.")
        >>> position(document, document.sentences[1].start)
        Position(line=3, column=12)
    """
    lines = re.split(NEWLINE, document.text[:offset].removeprefix("\ufeff"))
    return Position(len(lines), len(lines[-1]) + 1)


def sections(document: Document) -> list[Section]:
    r"""The sections that have sentences, each under the last heading before it.

    Examples:
        >>> document = cohjax.parse("It rained.\n\n## Later\n\nIt froze.", format="markdown")
        >>> [(s.heading and s.heading.level, s.sentences) for s in sections(document)]
        [(None, range(0, 1)), (2, range(1, 2))]
    """
    headings = {h.before: h for h in document.headings if h.kind == "heading"}
    bounds = sorted({0, *headings, len(document)})
    return [Section(headings.get(start), range(start, stop)) for start, stop in pairwise(bounds)]


def passage_by_look(text: str, start: int, before: int = 0) -> Passage:
    """A passage whose kind no parser has given."""
    match = _PASSAGES.match(text)
    if match is None:
        return Passage(text, start, before)
    level = len(match["marks"] or "") or {"=": 1, "-": 2, "": 0}[(match["rule"] or "")[:1]]
    return Passage(text, start, before, match.lastgroup, level)  # type: ignore[arg-type]


def list_item(marker: str) -> ListItem | None:
    """The kind of item that a list marker opens, or None for no marker."""
    return None if not marker else "step" if any(map(str.isalnum, marker)) else "bullet"


def margin(text: str, offset: int) -> str:
    """What stands before an offset on its line."""
    return re.split(NEWLINE, text[max(0, offset - _MAX_MARGIN) : offset])[-1].lstrip("\ufeff")


def margin_shape(margin: str) -> str:
    """A margin without its numbering, which is the same for the items of one list."""
    return re.sub(r" ?\d+|\b[a-z](?=[.)])", "0", margin)
