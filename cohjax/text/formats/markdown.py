"""Markdown. Paragraphs, lists and quotations are text, and everything else is kept in place."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate

from markdown_it import MarkdownIt
from markdown_it.token import Token

from cohjax.text.draft import Draft, Span
from cohjax.text.formats.source import Item, Source
from cohjax.text.normalize import HIDDEN
from cohjax.text.segment.prose import Split, find_lines, join_lines

_MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"]).disable("text_join")
_FRONT_MATTER = re.compile(r"---[ \t]*\n(?=[\w-]+:)(?:.*\n)+?(?:---|\.\.\.)[ \t]*$", re.MULTILINE)
_KEPT = ("heading_open", "fence", "code_block", "table_open", "html_block", "hr")
_BOLD_TITLE = re.compile(r"\*\*[^*\n]{0,80}[^*.!?\n]\*\*")
_TARGET = r"\](?:\((?:[^()]|\([^()]*\))*\)|\[[^\]]*\])?"
_UNSEEN = {"link_close": re.compile(_TARGET + "|>"), "image": re.compile(r"!\[[^\]]*" + _TARGET)}


def read_markdown(source: Source) -> Iterator[Item]:
    """One document. A whole list counts as one paragraph, like sentences that were numbered."""
    text = source.text()
    front = _FRONT_MATTER.match(text)
    kept = [Span(*front.span())] if front else []
    body = "\n" * front.group().count("\n") + text[front.end() :] if front else text
    line_starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    unmarked = list(text)
    spans: list[Span] = []
    paragraph, is_new = -1, True
    tokens = _MARKDOWN.parse(body)
    for index, token in enumerate(tokens):
        is_new |= token.level == 0
        if token.map is None or token.type not in (*_KEPT, "paragraph_open"):
            continue
        start, end = (min(line_starts[line], len(text)) for line in token.map)
        if token.type == "paragraph_open":
            inline = tokens[index + 1]
            first = max(start, text.find(inline.content.split("\n")[0].strip(), start, end))
            unmarked[first:end] = _hide_markup(text[first:end], inline.children or ())
            shown = "".join(unmarked[first:end])
            if any(map(str.isalnum, shown)) and not (
                token.level == 0 and _BOLD_TITLE.fullmatch(inline.content)
            ):
                paragraph, is_new = paragraph + is_new, False
                for a, b in _stretches(text[first:end], shown, source.options.split):
                    spans.append(Span(first + a, first + b, paragraph))
                continue
        kept.append(Span(start, start + len(text[start:end].rstrip())))
    is_split = source.options.split == "lines"
    yield Draft(source.id, text, spans, is_split, kept, source.name, unmarked="".join(unmarked))


def _stretches(text: str, shown: str, split: Split) -> Iterator[tuple[int, int]]:
    """The parts of a paragraph that no sentence crosses, without a quotation's margin."""
    lines = [line._replace(body=line.start) for line in find_lines(shown, 0, len(shown))]
    for start, end, _ in join_lines(lines, 0, split):
        yield end - len(text[start:end].lstrip("> \t")), end


def _hide_markup(text: str, children: Sequence[Token]) -> list[str]:
    """A paragraph's characters, with `HIDDEN` for those that a reader would not see."""
    shown = [character if character.isspace() else HIDDEN for character in text]
    cursor = 0
    for child in children:
        if child.type in _UNSEEN:
            match = _UNSEEN[child.type].search(text, cursor)
            cursor = match.end() if match else cursor
        elif child.type in ("text", "code_inline"):
            for word in child.content.split():
                if (at := text.find(word, cursor)) >= 0:
                    cursor = at + len(word)
                    shown[at:cursor] = word
        else:
            spelling = child.content if child.type == "html_inline" else child.markup
            if (at := text.find(spelling, cursor)) >= 0:
                cursor = at + len(spelling)
                if child.type == "text_special":  # An escape or a character reference.
                    shown[at] = child.content[0]
                elif spelling.lower().startswith("<br"):
                    shown[at] = " "
    return shown
