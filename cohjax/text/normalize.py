"""The clean copy of a text that the parser sees, and the way back to the user's characters."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from cohjax.text.segment.abbreviations import SURE_OPENERS

HIDDEN = "\u200b"  # Stands for a character of markup. The clean copy leaves it out.

_INVISIBLE = HIDDEN + "\u00ad\u200c\u200d\u200e\u200f\u2060\ufeff"
_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))
_BULLETS = "\u2022\u2023\u2043\u25aa\u25cf\u25e6\u00b7\uf0b7"
LIST_MARKER = re.compile(
    rf"(?:[-*+\u2013\u2014]|\d{{1,4}}[.)]|[a-z]\)|\((?:\d{{1,3}}|[a-z])\)|\[\d{{1,3}}\])\s+"
    rf"|[{_BULLETS}]\s*|\d{{1,3}}[.)](?=[A-Z][a-z])"
)

_PLAIN = str.maketrans(
    {
        **dict.fromkeys("\u2018\u2019\u201a\u201b\u02bc", "'"),
        **dict.fromkeys("\u201c\u201d\u201e\u201f\u00ab\u00bb", '"'),
        **dict.fromkeys("\u2010\u2011\u2012\u2013\u2212", "-"),
        **dict.fromkeys(_INVISIBLE, ""),
        "\u2014": "--",
    }
)
# Terminal colours and bold or italic markup, which come along when text is pasted.
STYLING = r"\x1b\[[\d;]*m|</?(?:b|i|u|em|strong)>"
_BOLD = r"(?<!\w)\*\*(?=\S)|(?<=\S)\*\*(?!\w)"
CLOSERS = "\"')]}\u201d\u2019\u00bb"
# What may follow a full stop to point to a note or a source: [2], [^fuel], [@log], a raised number.
NOTE = (
    r"\s?\[(?:\d[\d, \u2013-]{0,40}|[\^@][^\]]{1,80}|[a-z]|note\s\d+|[a-z]+\sneeded)\]"
    r"(?![(\[][^\d^])"
    r"|[\u00b9\u00b2\u00b3\u2070-\u2079\u2020\u2021]++"
    r"|(?:(?<=[a-z)][a-z)][.!?])|(?<=[.!?][\"\u201d)]))\d{1,3}(?:[,\u2013-]\d{1,3})*+(?!\S)"
)
_LAST_NOTES = re.compile(rf"[.!?][{re.escape(CLOSERS)}{HIDDEN}]*+((?:{NOTE}){{1,20}}+){HIDDEN}*$")
_LINE_BREAK = r"[ \t]*(?:\r\n?|\n)\s*"
_IRREGULAR = re.compile(
    rf"""(?P<dropped>{STYLING}|{_BOLD}|\u00ad{_LINE_BREAK}|(?<=\w-){_LINE_BREAK}(?=\w)(?!(?:and|or|to)\s))
      | (?P<space>\s[\s{_INVISIBLE}]*\s|[^\S ])
      | (?P<joined>(?<=\w\w|\s\d|.[)\]"'\u201d\u2019])[.!?]["'\u201d\u2019)]?
            (?=(?:{SURE_OPENERS}|{SURE_OPENERS.upper()})[\s,]))
      | (?P<other>[A-Za-z]?[\u0300-\u036f]+|[^\x00-\x7f])""",
    re.VERBOSE,
)
# Far quicker than `_IRREGULAR`, and most sentences have none of these.
_SUSPECT = re.compile(r"""[^ -~]|  |[<*]|[.!?]["')]?[A-Z]""")


class Normalized(NamedTuple):
    """A clean copy. Its slice `[i:j]` came from the original's `[starts[i]:ends[j]]`."""

    text: str
    starts: Sequence[int]
    ends: Sequence[int]


def normalize(original: str) -> Normalized:
    """Undo what editors and typists do to a sentence.

    A list marker before it and note marks after it are dropped, as their numbers tell its place.
    """
    end = len(original.rstrip(_SPACES + _INVISIBLE))
    start = end - len(original[:end].lstrip(_SPACES + _INVISIBLE))
    if marker := LIST_MARKER.match(original, start, end):
        start = end - len(original[marker.end() : end].lstrip(_SPACES + _INVISIBLE))
    if notes := _LAST_NOTES.search(original, max(start, end - 200), end):
        end = notes.start(1)
    if not _SUSPECT.search(original, start, end):
        offsets = range(start, end + 1)
        return Normalized(_restore_case(original[start:end]), offsets, offsets)
    pieces: list[str] = []
    starts: list[int] = []
    ends = [start]
    for match in _IRREGULAR.finditer(original, start, end):
        plain, (first, last) = _plain(match), match.span()
        pieces += original[start:first], plain
        starts += range(start, first)
        ends += range(start + 1, first + 1)
        if match.lastgroup == "joined":
            starts += range(first, last + 1)
            ends += *range(first + 1, last + 1), last
        else:
            starts += [first] * len(plain)
            ends += [last] * len(plain)
        start = last
    pieces.append(original[start:end])
    starts += range(start, end)
    ends += range(start + 1, end + 1)
    return Normalized(_restore_case("".join(pieces)), starts, ends)


def plain_word(word: str) -> str:
    """A word or mark in its plainest spelling."""
    plain = word.translate(_PLAIN)
    # Only an ellipsis and the ligatures are spelled out. A superscript is not a digit.
    spelled_out = plain == "\u2026" or "\ufb00" <= plain <= "\ufb06"
    return unicodedata.normalize("NFKC" if spelled_out else "NFC", plain)


def _plain(match: re.Match[str]) -> str:
    if match.lastgroup == "dropped":
        return ""
    if match.lastgroup == "space":
        return " "
    return plain_word(match.group()) + (" " if match.lastgroup == "joined" else "")


def _restore_case(text: str) -> str:
    """A tagger takes most words in capitals for names, but copes with names in lower case."""
    if not text.isupper() or len(restored := text.capitalize()) != len(text):
        return text
    return re.sub(r"\bi\b(?!\.)", "I", restored)
