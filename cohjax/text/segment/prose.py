"""What the layout of plain text shows: paragraphs, list items, headings and line breaks."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from cohjax.text.draft import Draft, Span, Split
from cohjax.text.layout import list_item, passage_by_look
from cohjax.text.limits import check_size
from cohjax.text.normalize import HIDDEN, LIST_MARKER
from cohjax.text.segment.splitting import is_closed

_LINE = re.compile(r"[^\r\n\f\x85\u2028\u2029]*(?:\r\n|.|\Z)", re.DOTALL)
_OPEN_ENDED = re.compile(
    r"(?:[,;&-]|\b(?:a|an|the|and|or|but|of|to|in|on|at|by|for|from|with|near|that|is|was))$",
    re.IGNORECASE,
)
_MAX_HEADING_WORDS = 12
_MAX_STACKED_HEADINGS = 3


class Line(NamedTuple):
    """A line without its margins. `body` is where its text starts after any list marker."""

    text: str
    start: int
    body: int
    end: int
    after_blank: bool


def from_text(
    text: str,
    id: str,
    source: str = "",
    split: Split = "prose",
    fields: Mapping[str, str] | None = None,
) -> Draft:
    """A draft of one plain text."""
    check_size(len(text), source or f"text {id}")
    lines = list(find_lines(text))
    if split == "prose":
        lines = _without_false_markers(text, lines)
    headings = _find_headings(lines) if split == "prose" else set()
    spans: list[Span] = []
    paragraph = -1
    for index, line in enumerate(lines):
        if index in headings:
            continue
        is_new = not spans or line.after_blank or index - 1 in headings
        paragraph += is_new
        if is_new or split == "lines" or line.body > line.start:
            spans.append(
                Span(line.body, line.end, paragraph, list_item(text[line.start : line.body]))
            )
        else:
            spans[-1] = spans[-1]._replace(end=line.end)
    kept = [passage_by_look(lines[index].text, lines[index].start) for index in sorted(headings)]
    return Draft(id, text, spans, "prose" if split == "prose" else None, kept, source, fields or {})


def find_lines(text: str) -> Iterator[Line]:
    """The lines that are not blank."""
    after_blank = True
    for match in _LINE.finditer(text):
        content = match.group().strip().lstrip("\ufeff").rstrip("\x1a").strip()
        if content.strip(HIDDEN + " "):
            first = match.start() + match.group().index(content)
            marker = LIST_MARKER.match(content)
            body = first + (marker.end() if marker and marker.end() < len(content) else 0)
            yield Line(content, first, body, first + len(content), after_blank)
        after_blank = not content or match.group().endswith("\u2029")


def _without_false_markers(text: str, lines: list[Line]) -> list[Line]:
    """Wrapping can put "21." or a dash first on a line. A real marker there has a neighbour."""
    markers = [_marker(text, line) for line in lines]
    checked = lines.copy()
    for index, (line, marker) in enumerate(zip(lines, markers, strict=True)):
        if marker is None or line.after_blank:
            continue
        if is_closed(lines[index - 1].text) or lines[index - 1].text.endswith(":"):
            continue
        style, number = marker
        nearby = markers[max(0, index - 8) : index] + markers[index + 1 : index + 9]
        if not any(other and other[0] == style and abs(other[1] - number) <= 1 for other in nearby):
            checked[index] = line._replace(body=line.start)
    return checked


def _marker(text: str, line: Line) -> tuple[str, int] | None:
    """A list marker's punctuation and its number, which is 0 for a bullet."""
    marker = text[line.start : line.body].strip()
    count = marker.strip("()[].")
    if not count.isalnum():
        return (marker, 0) if marker else None
    return marker.replace(count, ""), int(count) if count.isdigit() else ord(count)


def _find_headings(lines: Sequence[Line]) -> set[int]:
    """Rules, lines marked with "#", and short unpunctuated lines that introduce real sentences."""
    rules = {i for i, line in enumerate(lines) if not any(map(str.isalnum, line.text))}
    rules = {i for i in rules if lines[i].after_blank or len(lines[i].text) >= 3}
    headings = rules | {i for i, line in enumerate(lines) if re.match(r"#{1,6} ", line.text)}
    width = max((len(line.text) for line in lines), default=0)
    titles: list[int] = []
    for index, line in enumerate(lines):
        if index in headings:
            continue
        follows_heading = index - 1 in headings or index - 1 in titles[-1:]
        may_start = line.after_blank or follows_heading or is_closed(lines[index - 1].text)
        if may_start and index + 1 < len(lines) and _is_title(line, lines[index + 1], width):
            titles.append(index)
            continue
        if 0 < len(titles) <= _MAX_STACKED_HEADINGS and _opens_prose(lines, index):
            headings.update(titles)
        titles = []
    return headings if len(headings) < len(lines) else set()


def _is_title(line: Line, following: Line, width: int) -> bool:
    words = line.text.split()
    if is_closed(line.text) or len(words) > _MAX_HEADING_WORDS or _OPEN_ENDED.search(line.text):
        return False
    if line.text.endswith(":") and len(words) > 3:
        return False
    if line.body > line.start:
        return line.after_blank and following.after_blank and following.body == following.start
    if following.after_blank or following.body > following.start:
        return True
    if not any(map(str.isalnum, following.text)):
        return True  # It is underlined.
    # Without a blank line, only stopping well short of the margin tells it from a wrapped line.
    stops_short = len(line.text) + len(following.text.split()[0]) < 0.8 * width
    return stops_short and following.text.lstrip("\"'(\u201c\u2018")[:1].isupper()


def _opens_prose(lines: Sequence[Line], first: int) -> bool:
    for index in range(first, len(lines)):
        if index > first and lines[index].after_blank:
            break
        if is_closed(lines[index].text) or lines[index].body > lines[index].start:
            return True
        if lines[index].text.endswith(":"):
            return True
    return False
