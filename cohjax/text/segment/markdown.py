"""What the layout of Markdown shows. Paragraphs are prose, and all else is kept in place."""

import re
from collections.abc import Iterator
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from mdit_py_plugins.admon import admon_plugin
from mdit_py_plugins.amsmath import amsmath_plugin
from mdit_py_plugins.container import container_plugin
from mdit_py_plugins.deflist import deflist_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.footnote import footnote_plugin

from cohjax.errors import InputError
from cohjax.text.document import ListItem, Passage, PassageKind
from cohjax.text.draft import Draft, Markup, Offsets, Span, Split
from cohjax.text.layout import NEWLINE
from cohjax.text.limits import MAX_SENTENCE_MARKS, Limit, check_size
from cohjax.text.segment.inline import read_inline

# markdown-it drops what is nested deeper. A level of a list counts twice.
_MAX_NESTING = 120
_MAX_BRACKETS = 5 * MAX_SENTENCE_MARKS
_BLOCKS = (
    MarkdownIt("commonmark", {"maxNesting": _MAX_NESTING})
    .enable("table")
    .disable("inline")
    .use(admon_plugin)
    .use(amsmath_plugin)
    .use(container_plugin, "any", validate=lambda *_: True)
    .use(deflist_plugin)
    .use(dollarmath_plugin)
    .use(footnote_plugin, move_to_end=False)
)
_KINDS: dict[str, PassageKind] = {
    "heading_open": "heading",
    "fence": "code",
    "code_block": "code",
    "table_open": "table",
    **dict.fromkeys(("html_block", "hr", "footnote_reference_open"), "other"),
    **dict.fromkeys(("math_block", "math_block_label", "amsmath"), "other"),
}
# The plugin for front matter knows no TOML, and takes any prose between two rules for YAML.
_FRONT_MATTER = re.compile(
    r"""(?:---[ ]*\n(?=(?:[ ]*(?:\#.*)?\n)*+["']?[\w -]+["']?:\s)(?:.*\n)+?(?:---|\.\.\.)
      | \+\+\+[ ]*\n(?:.*\n)*?\+\+\+)[ \t]*$""",
    re.MULTILINE | re.VERBOSE,
)
# Lines that markdown-it leaves within a paragraph, though they are no prose.
_DIRECTIVE = re.compile(
    r"""^[ \t]*+(?:\[!\w+\].* | \$\$[^$]+\$\$ | \\\[[ ]*\n[^\0]{1,5000}?\\\] | :::.* | \{[%{:\#].*\}
        | \[\[?_?TOC_?\]\]? | ===\+?[ ]".*" | \*\[.+\]:.* | --8<--.*
        | import[ ].*[ ]from[ ]['"].*
        )[ \t]*$""",
    re.MULTILINE | re.VERBOSE,
)
_CHECKBOX = re.compile(r"\[[ xX]\][ \t]+")
_BOLD_TITLE = re.compile(r"\*\*[^*\n]{0,80}[^*.!?\n]\*\*")


def from_markdown(
    text: str, id: str, source: str = "", split: Split = "prose", limit: Limit | None = None
) -> Draft:
    """A draft of one Markdown text. A whole list counts as one paragraph."""
    place = source or f"text {id}"
    check_size(len(text), place)
    # Offsets in this copy are those of the text, whatever its line ends.
    plain = text.replace("\r\n", "\n ").replace("\r", "\n")
    lines = [int(text.startswith("\ufeff")), *(m.end() for m in re.finditer(NEWLINE, text))]
    lines.append(len(text))
    body = re.sub(NEWLINE, "\n", text[lines[0] :])
    kept: list[Passage] = []

    def keep(start: int, end: int, kind: PassageKind, level: int = 0) -> None:
        passage = text[start:end].rstrip()
        is_comment = kind == "other" and passage.lstrip(" \t>").startswith("<!--")
        kept.append(Passage(passage, start, 0, "comment" if is_comment else kind, level))

    done = 0  # The lines that have been dealt with.
    if front := _FRONT_MATTER.match(body):
        done = front[0].count("\n") + 1
        keep(lines[0], lines[done], "other")
        body = "\n" * (done - 1) + body[front.end() :]

    def keep_lines_up_to(stop: int) -> None:
        """Keep what no token covers, such as definitions of links and the fences of containers."""
        for line in range(done, stop):
            if text[lines[line] : lines[line + 1]].replace(">", "").strip():
                keep(lines[line], lines[line + 1], "other")

    env: dict[str, Any] = {}
    tokens = _BLOCKS.parse(body, env)
    if any(token.level >= _MAX_NESTING - 1 for token in tokens):
        raise InputError(f"{place}: its lists or quotations are nested too deeply")
    markup, unmarked = Markup(""), list(text)
    spans: list[Span] = []
    lists: list[ListItem] = []
    paragraph, is_new = -1, True
    for index, token in enumerate(tokens):
        if token.type in ("bullet_list_open", "ordered_list_open"):
            is_new |= not lists
            lists.append("step" if token.tag == "ol" or "step" in lists else "bullet")
        elif token.type in ("bullet_list_close", "ordered_list_close"):
            lists.pop()
        is_leaf = token.type in _KINDS or token.type == "paragraph_open"
        if not is_leaf or token.map is None or token.map[0] < done:
            continue
        keep_lines_up_to(token.map[0])
        done = min(token.map[1], len(lines) - 1)
        start, end = lines[token.map[0]], lines[done]
        if token.type in _KINDS:
            level = int(token.tag[1]) if token.type == "heading_open" else 0
            keep(start, end, _KINDS[token.type], level)
            continue
        for (first, last), prose in _parts(plain, start, end, tokens[index + 1], bool(lists)):
            if prose.count("[") > _MAX_BRACKETS:
                raise InputError(f"{place}: a paragraph has over {_MAX_BRACKETS:,} brackets")
            inline = read_inline(prose, env.get("references", {}))
            shown = inline.unmarked
            if token.level == 0 and _BOLD_TITLE.fullmatch(prose):
                keep(first, last, "heading")
            elif not any(map(str.isalnum, shown)):
                keep(first, last, "other")
            else:
                paragraph, is_new = paragraph + (is_new or not lists), False
                bounds = first + len(shown) - len(shown.lstrip()), first + len(shown.rstrip())
                spans.append(Span(*bounds, paragraph, lists[-1] if lists else None))
                if limit:
                    limit.check_count(len(spans), place, is_exact=False)
                for at, (old, new) in enumerate(zip(plain[first:last], shown, strict=True), first):
                    if old != new:
                        unmarked[at] = new
                markup.atoms += [(first + a, first + b) for a, b in inline.atoms]
                markup.pairs += [(first + a, first + b) for a, b in inline.pairs]
                markup.strays += [first + at for at in inline.strays]
    keep_lines_up_to(len(lines) - 1)
    markup.unmarked = "".join(unmarked)
    return Draft(id, text, spans, split, kept, source, markup=markup)


def _parts(
    text: str, start: int, end: int, inline: Token, in_list: bool
) -> Iterator[tuple[Offsets, str]]:
    """The parts of a paragraph, each with its text. That is empty for a part that is no prose."""
    first_line = text[start:end].partition("\n")[0]
    start += max(0, first_line.rfind(inline.content.partition("\n")[0].strip()))
    if in_list and (checkbox := _CHECKBOX.match(text, start, end)):
        start = checkbox.end()
    blanked = re.sub(r"(?<=\n)[ \t>]+", lambda margin: " " * len(margin[0]), text[start:end])
    cuts = [0, *(at for match in _DIRECTIVE.finditer(blanked) for at in match.span()), len(blanked)]
    for index in range(len(cuts) - 1):
        part = blanked[cuts[index] : cuts[index + 1]]
        if part.strip():
            first = start + cuts[index] + len(part) - len(part.lstrip())
            yield (first, first + len(part.strip())), "" if index % 2 else part.strip()
