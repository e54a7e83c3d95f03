"""Text as people save it must read as clean text does, and go back into its own layout."""

import textwrap
import unicodedata

import pytest
from hypothesis import given, settings, strategies as st

from cohjax.errors import InputError
from cohjax.text.editing.layout import render
from cohjax.text.grid import GridOptions, build_grid
from cohjax.text.normalize import normalize
from cohjax.text.reading import as_document, read

seeded = settings(derandomize=True, deadline=None, max_examples=100, database=None)

SENTENCES = [
    "The single-engine airplane left the café at 5 p.m. with Dr. Marsh aboard.",
    'The pilot said, "I can\'t see runway 21."',
    "A gust pushed the left wing into a fence near runway 3.",
    "The owner repaired it.",
]
CLEAN = " ".join(SENTENCES)
SAVED = {
    "byte-order mark": "\ufeff" + CLEAN,
    "a sentence a line": "\n".join(SENTENCES),
    "crlf": "\r\n".join(textwrap.wrap(CLEAN, 50)),
    "blank lines": "\n\n" + "\n \n".join(SENTENCES) + "\n\n",
    "curly quotes": CLEAN.replace(' "', " “").replace('"', "”").replace("'", "’"),
    "non-breaking spaces": CLEAN.replace(" ", "\u00a0"),
    "double spaces": "  ".join(SENTENCES),
    "missing spaces": "".join(SENTENCES),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "numbered": "\n".join(f"{n}. {s}" for n, s in enumerate(SENTENCES, 1)),
    "bulleted": "\n".join(f"• {s}" for s in SENTENCES),
    "heading": "Accident report\n\n" + CLEAN,
    "heading without a gap": "ACCIDENT REPORT\n" + textwrap.fill(CLEAN, 70),
    "underlined heading": "Report\n======\n" + CLEAN,
    "pasted styling": CLEAN.replace("pilot", "<b>pilot</b>").replace("gust", "**gust**"),
    **{f"wrapped at {width}": textwrap.fill(CLEAN, width) for width in range(20, 90)},
}


def analysis(document):
    return [(s.parse.words, s.parse.mentions, s.paragraph) for s in document.sentences]


def texts(document):
    return [sentence.text for sentence in document.sentences]


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_saved_text_reads_as_clean_text(text, tmp_path):
    (tmp_path / "a.txt").write_bytes(text.encode())
    for document in (as_document(text), *read(tmp_path / "a.txt")):
        assert analysis(document) == analysis(as_document(SENTENCES))
        assert all(document.text.startswith(s.text, s.start) for s in document.sentences)


def test_capitals_give_the_same_grid_and_stay_capitals():
    document = as_document(" ".join(SENTENCES[1:]).upper())
    assert texts(document) == [sentence.upper() for sentence in SENTENCES[1:]]
    clean = build_grid(as_document(SENTENCES[1:]), GridOptions())
    assert build_grid(document, GridOptions()).columns() == clean.columns()


@pytest.mark.parametrize(
    "sentences",
    [
        ["It left at 5 p.m.", "The wind rose."],
        ["It left the field at 5 p.m.", "Rain fell."],
        ["At 5 p.m. Ada left.", "It was 6 p.m. Monday in the U.S. Virgin Islands."],
        ["The tank held 5 gal. of fuel."],
        ["J. A. Marsh flew No. 5 on Jan. 3.", "12 people watched."],
        [
            "It sank.[2]",
            "Nobody knows why. [3]",
            "It was new.\u00b2",
            'She said "no."4,5',
            "It ended.",
        ],
        ["we use a prior , e.g . a gaussian .", "it works ."],
        ["It was the pilot's.", "Rain fell, or it didn't.", "Marsh waited...", "Snow came."],
        ["Did it burn?", "No!", '"It sank," he said.'],
        ["\u201cIs it full?\u201d Mr. Marsh asked.", '"Go!"', "The glider climbed."],
        ["Call time.After or pandas.Series on notes.TXT first.", "Then see a.org/b.The end."],
        ["The pilot (who was tired. He had flown all day) landed.", "It rained."],
        ["It printed `Done. Bye` twice.", "It stopped\u2026 and rolled back."],
    ],
)
def test_sentence_boundaries(sentences):
    assert texts(as_document(" ".join(sentences), syntax=False)) == sentences


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Check these:\n- the oil\n- the fuel", ["the oil", "the fuel"]),
        ("It rained\n\nThe road flooded", ["It rained", "The road flooded"]),
        (
            "It was sold by Acme Inc.\nPilots liked it.",
            ["It was sold by Acme Inc.", "Pilots liked it."],
        ),
    ],
)
def test_layout_ends_sentences(text, expected):
    assert texts(as_document(text))[-2:] == expected


PIECES = st.sampled_from(
    [*"aA1.!\"'-*#>(é’…\u0301\u200b\u00a0\t\r\n\n   ", "The pilot", "ß", "ﬁ", "2. ", "**", "[x](y)"]
)
MESSY = st.lists(PIECES, max_size=30).map("".join)


@seeded
@given(MESSY)
def test_offsets_run_forwards_within_the_original(text):
    clean = normalize(text)
    places = [(clean.starts[i], clean.ends[i + 1]) for i in range(len(clean.text))]
    assert places == sorted(places)
    assert all(0 <= start <= end <= len(text) for start, end in places)


@settings(seeded, max_examples=150)
@given(text=MESSY, name=st.sampled_from(["a.txt", "a.md"]), random=st.randoms())
def test_no_text_is_lost_or_doubled(tmp_path_factory, text, name, random):
    path = tmp_path_factory.getbasetemp() / name
    path.write_bytes(("It flew. " + text).encode())
    errors = []
    for document in read(path, on_error=errors.append):
        cursor = 0
        for part in sorted((*document.sentences, *document.headings), key=lambda p: p.start):
            assert part.start >= cursor
            assert "pilot" not in document.text[cursor : part.start]
            assert part.text.strip()
            assert document.text.startswith(part.text, part.start)
            cursor = part.start + len(part.text)
        assert "pilot" not in document.text[cursor:]
        order = random.sample(range(len(document)), len(document))
        assert sorted("".join(render(document, order).split())) == sorted(
            "".join(document.text.split())
        )
    assert all("no sentences" in str(error) for error in errors)


MARKDOWN = """\
---
title: Invented
---
# Report

The **pilot** saw [a fence](https://example.org/A.B). *It was low.* He
climbed &amp; turned.

```
Not a sentence.
```

- The `wing` bent.
- The tail held.

> It was close. We
> were lucky.
"""


def test_markdown_is_parsed_without_its_markup_and_returned_with_it(tmp_path):
    (tmp_path / "a.md").write_text(MARKDOWN)
    [document] = read(tmp_path / "a.md")
    assert [(" ".join(s.parse.words), s.paragraph) for s in document.sentences] == [
        ("The pilot saw a fence .", 0),
        ("It was low .", 0),
        ("He climbed & turned .", 0),
        ("The wing bent .", 1),
        ("The tail held .", 1),
        ("It was close .", 2),
        ("We were lucky .", 2),
    ]
    first = document.sentences[0]
    assert first.text[first.parse.starts[1] : first.parse.ends[1]] == "pilot"
    assert document.sentences[1].text == "*It was low.*"
    assert [(h.text[:3], h.before) for h in document.headings] == [
        ("---", 0),
        ("# R", 0),
        ("```", 3),
    ]


DRAFT = "Title\n\nIt rained. It froze.\n\nLater\n\n1. We left.\n2. We slid.\n3. We won.\n"


@pytest.mark.parametrize(
    ("order", "expected"),
    [
        ([0, 1, 2, 3, 4], DRAFT),
        (
            [1, 0, 4, 2, 3],
            "Title\n\nIt froze. It rained.\n\nLater\n\n1. We won.\n2. We left.\n3. We slid.\n",
        ),
        (
            [2, 0, 1, 3, 4],
            "Title\n\nWe left. It rained.\n\nLater\n\n1. It froze.\n2. We slid.\n3. We won.\n",
        ),
        (
            [3, 2, 4, 0, 1],
            "Title\n\nWe slid. We left.\n\nLater\n\n1. We won.\n2. It rained.\n3. It froze.\n",
        ),
    ],
)
def test_render(order, expected):
    assert render(as_document(DRAFT), order) == expected


def test_numbers_stay_when_numbered_paragraphs_move():
    document = as_document("1. It rained. It froze.\n\n2. We left.")
    assert render(document, [2, 0, 1]) == "1. We left.\n\n2. It rained. It froze."
    with pytest.raises(InputError, match="each of the 3 sentences"):
        render(document, [0, 0, 1])


@pytest.mark.parametrize("width", [24, 37, 50, 72])
@pytest.mark.parametrize(("marker", "newline"), [("", "\n"), ("- ", "\r\n")])
def test_a_wrapped_paragraph_is_wrapped_again(width, marker, newline):
    indent = " " * len(marker)
    lines = textwrap.wrap(CLEAN, width, initial_indent=marker, subsequent_indent=indent)
    rest = newline * 2 + f"It{newline}rained. It froze.{newline}"
    text = render(as_document(newline.join(lines) + rest), [3, 2, 1, 0, 4, 5])
    assert text.endswith(rest)
    first, *others = text.removesuffix(rest).split(newline)
    assert all(line.startswith(indent) for line in others)
    assert max(map(len, [first, *others])) <= width
    assert min(map(len, [first, *others[:-1]])) > width - 20
    assert analysis(as_document(text))[:4] == analysis(as_document(SENTENCES[::-1]))


@pytest.mark.parametrize("sentence", ["An air-\nplane left.", "One  \nleft.", "One\\\nleft."])
def test_line_breaks_that_mean_something_stay(sentence):
    assert render(as_document(f"{sentence} It rained."), [1, 0]) == f"It rained. {sentence}"


def test_sentences_that_each_start_a_line_still_do():
    document = as_document("It froze.\nThe pilot of the airplane\nleft.\nIt rained.")
    assert render(document, [2, 0, 1]) == "It rained.\nIt froze.\nThe pilot of the airplane\nleft."


def test_a_hyphen_that_only_breaks_a_word_is_dropped():
    document = as_document(
        "An exami-\r\nnation of the single-\r\nengine plane began.3", syntax=False
    )
    assert document.sentences[0].parse.text == "An examination of the single-engine plane began."
