"""Markdown's inline markup, with the exact place of each piece."""

import re
from collections.abc import Callable
from html import unescape
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.footnote import footnote_plugin

from cohjax.text.draft import Markup
from cohjax.text.normalize import HIDDEN

_Rule = Callable[[StateInline, bool], bool]
_TAG = re.compile(r"<(/?)([a-zA-Z][\w-]*)")
_STRAY = re.compile(
    r"`|(?<=\S)(?:\*|~~|\$(?!\d)|_(?!\w))|(?:\*|~~|\$(?!\d)|(?<!\w)_)(?=\S)|<[a-z!/?]"
)


def read_inline(source: str, references: dict[str, Any]) -> Markup:
    """The markup of one paragraph. `references` are the links that its document defines."""
    env: dict[str, Any] = {"references": references, "source": source, "found": [], "runs": []}
    _INLINE.inline.parse(source, _INLINE, env, [])
    markup = Markup(source)
    shown, literal = list(source), list(source)
    opened: dict[str, list[int]] = {}

    def hide(start: int, end: int, filler: str = HIDDEN) -> None:
        shown[start:end] = filler * (end - start)

    def pair(name: str, is_closing: bool, start: int, end: int) -> None:
        if not is_closing:
            opened.setdefault(name, []).append(start)
        elif opened.get(name):
            markup.pairs.append((opened[name].pop(), end))

    for rule, start, end, label_end in env["found"]:
        spelling = source[start:end]
        if rule == "link":
            hide(start, start + 1)
            hide(label_end, end)
        elif rule in ("backticks", "math_inline", "autolink"):
            if not spelling.strip("`"):
                continue
            width = 1 if rule == "autolink" else len(spelling) - len(spelling.lstrip(spelling[0]))
            hide(start, start + width)
            hide(end - width, end)
        elif rule in ("escape", "entity"):
            meant = unescape(spelling) if rule == "entity" else spelling[1:]
            if meant.startswith("\n"):
                hide(start, start + 1, " ")
            elif rule == "entity" or not (meant.isalnum() or meant.isspace()):
                hide(start, end)
                shown[start] = meant[:1] or spelling[0]
        else:
            tag = _TAG.match(spelling) if rule == "html_inline" else None
            hide(start, end, " " if tag and tag[2].lower() == "br" else HIDDEN)
            if tag:
                pair(tag[2].lower(), bool(tag[1]), start, end)
        literal[start:end] = "x" * (end - start)
        if rule != "escape":
            markup.atoms.append((start, end))
    # Only now is it known which runs of "*", "_" and "~" found a partner.
    for start, end, token in sorted(env["runs"], key=lambda run: run[0]):
        if token.nesting or not token.content:
            hide(start, end)
            literal[start:end] = "x" * (end - start)
        if token.nesting:
            pair(token.tag, token.nesting < 0, start, end)
    markup.unmarked = "".join(shown)
    markup.strays = [match.start() for match in _STRAY.finditer("".join(literal))]
    markup.strays += _unpaired_brackets("".join(literal))
    return markup


def _unpaired_brackets(text: str) -> list[int]:
    opened, closed = [], []
    for match in re.finditer(r"\[|\]\(?", text):
        if match[0] == "[":
            opened.append(match.start())
        elif not opened or match[0] == "](":
            closed.append(match.start())
        else:
            opened.pop()
    return opened + closed


def _with_places(name: str, rule: _Rule) -> _Rule:
    """A rule that notes where it matched, since markdown-it gives inline tokens no offsets."""

    def noted(state: StateInline, silent: bool) -> bool:
        start, count = state.pos, len(state.tokens)
        if not rule(state, silent):
            return False
        # The text of an image or a note is parsed as a source of its own.
        if silent or state.src is not state.env["source"]:
            return True
        if name in ("emphasis", "strikethrough"):
            end = state.pos
            for token in reversed(state.tokens[count:]):
                if end > start:
                    state.env["runs"].append((end - len(token.content), end, token))
                end -= len(token.content)
        else:
            label_end = state.md.helpers.parseLinkLabel(state, start) if name == "link" else 0
            state.env["found"].append((name, start, state.pos, label_end))
        return True

    return noted


def _inline_parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark").enable("strikethrough").disable("fragments_join")
    parser.use(dollarmath_plugin, allow_space=False, allow_digits=False, double_inline=True)
    parser.use(footnote_plugin, always_match_refs=True)
    ruler = parser.inline.ruler
    for name, rule in zip(ruler.get_active_rules(), ruler.getRules(""), strict=True):
        if name not in ("text", "newline"):
            ruler.at(name, _with_places(name, rule))
    return parser


_INLINE = _inline_parser()
