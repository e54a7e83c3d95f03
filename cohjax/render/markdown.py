"""Markdown's source as the plain data that is drawn. No link or image is ever followed."""

import re
from collections.abc import Iterator
from functools import cache
from textwrap import dedent
from typing import TYPE_CHECKING

from cohjax.render.views import Block

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_FRONT_MATTER = re.compile(r"---\s*\n.*\n(?:---|\.\.\.)|\+\+\+\s*\n.*\+\+\+", re.DOTALL)
_INLINE_MARK = re.compile(r"\\.|`+|\*\*|__|[*_[]|\](?:\([^)]*\)|\[[^]]*\])?|<[^>]*>")
_STYLES = {"**": "strong", "__": "strong", "*": "em", "_": "em"}


def block(kind: str, source: str, level: int = 0) -> Block | None:
    """A heading, code block, table or the like, or None for a comment and for front matter."""
    if kind == "comment" or not source or _FRONT_MATTER.fullmatch(source):
        return None
    if kind == "heading":
        return Block(kind, heading_text(source), level)
    source = dedent(re.sub(r"\r\n?", "\n", source))
    tokens = _parser().parse(source) if kind in ("code", "table") else []
    if kind == "code":
        fences = [token.content for token in tokens if token.type == "fence"]
        return Block(kind, (fences[0] if fences else source).rstrip())
    rows: list[list[str]] = []
    for token in tokens:
        if token.type == "tr_open":
            rows.append([])
        elif token.type == "inline" and rows:
            rows[-1].append(_plain(token))
    return Block("table", "", rows=rows) if rows else Block("other", source)


def heading_text(source: str) -> str:
    """A heading without its marks.

    Examples:
        >>> heading_text("## The `order` *command* ##")
        'The order command'
    """
    tokens = _parser().parse(source.strip())
    is_marked = any(token.type == "heading_open" for token in tokens) or source.startswith("**")
    return " ".join(_plain(t) for t in tokens if t.type == "inline") if is_marked else source


def inline_styles(text: str, is_markup: list[bool], active: set[str]) -> Iterator[str]:
    """The styles of each character: any of `code`, `em`, `link` and `strong`, between spaces.

    Args:
        text: A sentence's source.
        is_markup: Whether each of its characters is markup.
        active: The styles that are open at its start. It is left with those open at its end.
    """
    end = 0
    for index, is_mark in enumerate(is_markup):
        if is_mark and index >= end and (match := _INLINE_MARK.match(text, index)):
            mark, end = match[0], match.end()
            if mark[0] in "[]":
                (active.add if mark == "[" else active.discard)("link")
            elif style := "code" if mark[0] == "`" else _STYLES.get(mark):
                active ^= {style}
        yield " ".join(sorted(active))


def _plain(inline: "Token") -> str:
    parts = (token for token in inline.children or () if token.type != "html_inline")
    return "".join(" " if token.type == "softbreak" else token.content for token in parts)


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").enable("table")
