"""Tables of strings as plain text, Markdown and LaTeX. The first row is the header."""

import re
from collections.abc import Sequence

from cohjax.render.strings import one_line

Rows = Sequence[Sequence[str]]

_LATEX_WORDS = {
    "\\": "backslash",
    "~": "asciitilde",
    "^": "asciicircum",
    "<": "less",
    ">": "greater",
    "|": "bar",
}
_LATEX_ESCAPES = str.maketrans(
    {mark: rf"\{mark}" for mark in "&%$#_{}"}
    | {mark: rf"\text{word}{{}}" for mark, word in _LATEX_WORDS.items()}
    # After a row's end, these would be read as its options.
    | {mark: f"{{{mark}}}" for mark in "[*"}
)


def aligned(rows: Rows) -> str:
    """A table whose rows are a label, figures and a remark."""
    rows = [[one_line(cell) for cell in row] for row in rows]
    first, *widths, _ = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "  ".join([label.ljust(first), *map(str.rjust, figures, widths), remark]).rstrip()
        for label, *figures, remark in rows
    )


def markdown(rows: Rows, note: str) -> str:
    """A table whose rows are a label and figures, with a note under it."""

    def escaped(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&$~]", r"\\\g<0>", one_line(text))

    header, *body = (f"| {' | '.join(map(escaped, row))} |" for row in rows)
    return "\n".join([header, "|---" + "|--:" * (len(rows[0]) - 1) + "|", *body, "", escaped(note)])


def latex(rows: Rows, note: str) -> str:
    """The same as a `tabular`, which needs no package. The note is a comment."""

    def escaped(text: str) -> str:
        return re.sub(r"(?<![^ (])-(?=\d)", "$-$", one_line(text).translate(_LATEX_ESCAPES))

    header, *body = (" & ".join(map(escaped, row)) + r" \\" for row in rows)
    start = rf"\begin{{tabular}}{{l{'r' * (len(rows[0]) - 1)}}}"
    rule = r"\hline"
    return "\n".join(
        [f"% {one_line(note)}", start, rule, header, rule, *body, rule, r"\end{tabular}"]
    )
