"""A draft is written back with nothing changed but the places of whole sentences.

All the texts are invented.
"""

import random
import re
import textwrap

import pytest
from hypothesis import given, settings, strategies as st
from markdown_it import MarkdownIt
from mdit_py_plugins.admon import admon_plugin
from mdit_py_plugins.container import container_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.footnote import footnote_plugin

from cohjax.errors import InputError
from cohjax.text.editing.layout import render, with_sentence
from cohjax.text.layout import position, sections
from cohjax.text.reading import as_document, read
from tests.text.orders import allowed_order

seeded = settings(derandomize=True, deadline=None, max_examples=150, database=None)
MARKDOWN = (
    MarkdownIt("commonmark")
    .enable(["table", "strikethrough"])
    .use(admon_plugin)
    .use(container_plugin, "tip")
    .use(dollarmath_plugin, allow_space=False, allow_digits=False)
    .use(footnote_plugin, move_to_end=False)
)
SENTENCES = [
    "The engine quit.",
    "The pilot chose a long field beside the river and landed there.",
    "It read `Out.  Land now` in red.",
    "See [the log. It is short](https://example.org/A.B 'The. Log').",
    "*It was low. It was wide.*",
    "**Check** the ~~old~~ oil &amp; the fuel.[^note]",
    'She said, "Go. Go now."',
    "(It held. Nobody knows why.)",
    "The lift is $c v. X$ here.",
    "<b>It is hot. Stay back.</b>",
    "#5 was late - 3 hours > the plan + 1.",
    "1990. It was cold.",
    "A star* fell.",
    "A *star rose.",
    "Use [a][ref] or ![a. B](a.png) now.",
    "Run this:",
]
OTHER = [
    "# Title",
    "Title\n=====",
    "```sh\nRun it. Then stop.\n```",
    "| A. B. | C |\n|---|---|\n| D. E. | F |",
    "$$\nx = 1. Y\n$$",
    "<!-- One. Two. -->",
    "[^note]: One. Two.",
    "[ref]: https://example.org",
    "***",
]


@st.composite
def prose(draw):
    sentences = draw(st.lists(st.sampled_from(SENTENCES), min_size=1, max_size=4))
    style = draw(st.sampled_from([" ", "\n", "  \n", "\\\n", 30, 55]))
    return (
        style.join(sentences)
        if isinstance(style, str)
        else textwrap.fill(" ".join(sentences), style)
    )


def nested(blocks):
    def wrap(first, rest, closing=""):
        return lambda parts: first + "\n\n".join(parts).replace("\n", "\n" + rest) + closing

    parts = st.lists(blocks, min_size=1, max_size=2)
    lists = [
        st.lists(parts.map(wrap(marker, " " * indent)), min_size=1, max_size=3).map("\n".join)
        for marker, indent in (("- ", 2), ("1. ", 3), ("* [ ] ", 2))
    ]
    return st.one_of(
        *lists,
        parts.map(wrap("> ", "> ")),
        parts.map(wrap("> [!NOTE]\n> ", "> ")),
        parts.map(wrap("!!! note\n    ", "    ")),
        parts.map(wrap("::: tip\n", "", "\n:::")),
    )


BLOCK = st.recursive(prose() | prose() | st.sampled_from(OTHER), nested, max_leaves=4)
DRAFT = st.lists(BLOCK, min_size=1, max_size=4).map(
    lambda b: "\n\n".join(["It flew. It sank.", *b])
)
OPTIONS = st.sampled_from([{}, {"across_paragraphs": True}, {"unit": "paragraph"}])


def markdown(text):
    return as_document(text, format="markdown", syntax=False)


def structure(text):
    """The blocks in order, and the inline markup and words in any order."""
    tokens = MARKDOWN.parse(text)
    inline = [child for token in tokens for child in token.children or ()]
    return (
        [(t.type, t.markup, t.info, "" if t.type == "inline" else t.content) for t in tokens],
        sorted((c.type, str(c.attrs)) for c in inline if c.type not in ("text", "softbreak")),
        sorted(word for child in inline for word in child.content.split()),
    )


@seeded
@given(DRAFT, OPTIONS, st.integers(0, 99))
def test_an_allowed_order_keeps_the_structure(text, options, seed):
    document = markdown(text)
    written = render(document, allowed_order(document, random.Random(seed), **options))
    assert structure(written) == structure(text)


@settings(seeded, max_examples=80)
@given(
    text=DRAFT,
    name=st.sampled_from(["a.md", "a.txt"]),
    mark=st.sampled_from(["", "\ufeff"]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    ending=st.sampled_from(["", "\n", "\n\n \n"]),
    options=OPTIONS,
)
def test_bytes_are_kept(tmp_path_factory, text, name, mark, newline, ending, options):
    def saved(text):
        return (mark + (text + ending).replace("\n", newline)).encode()

    path = tmp_path_factory.getbasetemp() / name
    path.write_bytes(saved(text))
    [document] = read(path, syntax=False)
    assert render(document, range(len(document))).encode() == path.read_bytes()
    clean = as_document(text, format="markdown" if name == "a.md" else "prose", syntax=False)
    assert [s.parse for s in document.sentences] == [s.parse for s in clean.sentences]
    order = allowed_order(document, random.Random(0), **options)
    assert render(document, order).encode() == saved(render(clean, order))


def results(text, **options):
    document, rng = markdown(text), random.Random(0)
    return {render(document, allowed_order(document, rng, **options)) for _ in range(40)}


@pytest.mark.parametrize(
    ("text", "moved"),
    [
        ("- A ran.\n- B ran.", "- B ran.\n- A ran."),
        ("1. A ran.\n2. B ran.", "1. B ran.\n2. A ran."),
        ("1. A ran. 2. B ran.", "1. B ran. 2. A ran."),
        ("A ran.\n\nB ran.", "B ran.\n\nA ran."),
        ("- A ran. B ran.\n- C ran.", "- B ran. A ran.\n- C ran."),
        ("A ran. B ran. Type it.\n\n    go", "B ran. A ran. Type it.\n\n    go"),
        ('"A ran.\nB ran." C ran.', 'C ran. "A ran.\nB ran."'),
        ("> A\n> ran. B ran.", "> B ran. A\n> ran."),
        ("# Steps\n\n1. A ran. B ran.\n2. C ran.\n3. D ran.", None),
        ("# Title\n\nA ran.\n\nB ran.", None),
        ("- A ran.\n- B ran.\n  - C ran.\n- D ran.", None),
        ("- [x] A ran.\n- [ ] B ran.", None),
        ("**Speed.** A ran.", None),
        ("A ran. B ran", None),
    ],
)
def test_what_may_move(text, moved):
    assert results(text) == {text, moved or text}


def test_wider_moves():
    assert results("# T\n\nA ran.\n\nB ran. C ran.\n\n- D ran.", unit="paragraph") == {
        "# T\n\nA ran.\n\nB ran. C ran.\n\n- D ran.",
        "# T\n\nB ran. C ran.\n\nA ran.\n\n- D ran.",
    }
    assert "B\nran.\n\n> A ran.\n\n# T" in results(
        "A ran.\n\n> B\n> ran.\n\n# T", across_paragraphs=True
    )


def test_a_pin_moves_a_whole_quotation_or_is_refused():
    document, rng = markdown('A ran. B ran. "C ran. D ran."'), random.Random(0)
    assert allowed_order(document, rng, pins={2: 0})[:2] == [2, 3]
    assert allowed_order(document, rng, pins={0: 1}) == [1, 0, 2, 3]
    for pins in ({3: 0}, {0: 2}):
        with pytest.raises(InputError, match="quotation"):
            allowed_order(document, rng, pins=pins)


def test_given_sentences_are_all_free():
    document = as_document(['"It rained', "Run this:", '# 5 froze."'], syntax=False)
    assert not any(s.tied or s.anchored or s.group for s in document.sentences)


GUIDE = """\
+++
title = "Invented"
+++
It flew.

## Steps

1. Drain it.
   - Use a cup.

<!-- quiet -->

- Wait. Look.

| a |
|---|

```
go
```
"""


def test_passages_items_sections_and_positions():
    document = markdown("\ufeff" + GUIDE.replace("\n", "\r\n"))
    assert [(h.kind, h.level, h.before) for h in document.headings] == [
        ("other", 0, 0),
        ("heading", 2, 1),
        ("comment", 0, 3),
        ("table", 0, 5),
        ("code", 0, 5),
    ]
    assert [s.item for s in document.sentences] == [None, "step", "step", "bullet", "bullet"]
    assert [section.sentences for section in sections(document)] == [range(1), range(1, 5)]
    places = [position(document, s.start) for s in document.sentences]
    assert places == [(4, 1), (8, 4), (9, 6), (13, 3), (13, 9)]


@pytest.mark.parametrize(
    "marked",
    [
        "{New one. }A ran. B ran.",
        "A ran.{ New one.} B ran.\n",
        "A ran.\r\nB ran.{\r\nNew one.}\r\n",
        "> A ran.{\n> New one.}\n> B ran.",
        "- A ran.\n- B ran.{\n- New one.}",
        "# T\n\n1. A ran.{ New one.}\n2. B ran.",
        "Type:\n\n    go\n\n{New one. }A ran.",
        "Type:\n\n    go{\n\nNew one.}\n",
    ],
)
def test_a_new_sentence(marked):
    document = markdown(re.sub(r"\{[^}]*\}", "", marked))
    at = sum(sentence.start < marked.index("{") for sentence in document.sentences)
    assert with_sentence(document, at, "New one.") == re.sub("[{}]", "", marked)


def test_a_new_sentence_stays_out_of_a_quotation_and_can_open_a_paragraph():
    document = markdown('"A ran. B ran."\n\nC ran.')
    assert with_sentence(document, 1, "New.") == '"A ran. B ran." New.\n\nC ran.'
    assert with_sentence(document, 2, "New.", opens=True) == '"A ran. B ran."\n\nNew. C ran.'
