"""CoNLL-U, whose own syntax is used."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import conllu

from cohjax.errors import InputError
from cohjax.text.document import Document, Parse, Passage, Sentence
from cohjax.text.draft import check_decoded
from cohjax.text.formats.source import Item, Source, attempt
from cohjax.text.syntax.parsing import without_syntax
from cohjax.text.syntax.tokens import Token, build_parse

_NEW_DOCUMENT = re.compile(r"^#\s*newdoc\b(?:\s+id\s*=(.*))?", re.MULTILINE)
_NEW_PARAGRAPH = re.compile(r"^#\s*newpar\b", re.MULTILINE)
_HEADING = re.compile(r"^#\s*newpar_block\s*=\s*head\b", re.MULTILINE)
_FIELDS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")


class Block(NamedTuple):
    """The lines of one sentence."""

    place: str
    text: str


def read_conllu(source: Source) -> Iterator[Item]:
    """A document for each `# newdoc`, or one for the file."""
    blocks: list[Block] = []
    id, count = source.id, 0
    for is_blank, group in groupby(enumerate(source.lines(), 1), lambda row: row[1].isspace()):
        if is_blank:
            continue
        numbers, lines = zip(*group, strict=True)
        block = Block(source.place(numbers[0]), "".join(lines).lstrip("\ufeff"))
        if start := _NEW_DOCUMENT.search(block.text):
            if any(map(_has_tokens, blocks)):
                yield attempt(_document, blocks, id)
            count += 1
            blocks, id = [], (start[1] or "").strip() or f"{source.id}:{count}"
        blocks.append(block)
    if blocks:
        yield attempt(_document, blocks, id)


def _has_tokens(block: Block) -> bool:
    return any(not line.startswith("#") for line in block.text.strip().split("\n"))


def _document(blocks: list[Block], id: str) -> Document:
    sentences: list[Sentence] = []
    headings: list[Passage] = []
    text, paragraph, is_heading, is_new = "", -1, False, True
    for block in blocks:
        check_decoded(block.text, block.place)
        if _NEW_PARAGRAPH.search(block.text):
            is_new, is_heading = True, bool(_HEADING.search(block.text))
        if not _has_tokens(block):
            continue
        words, parse = _sentence(block)
        text += "" if not text else "\n\n" if is_new else " "
        if is_heading:
            headings.append(Passage(words, len(text), len(sentences)))
        else:
            paragraph += is_new
            sentences.append(Sentence(words, parse, len(text), paragraph))
        text, is_new = text + words, False
    if not sentences:
        raise InputError(f"{blocks[0].place}: it has no sentences")
    document = Document(id, tuple(sentences), text, tuple(headings), blocks[0].place)
    return document if all(s.parse.words for s in sentences) else without_syntax(document)


def _sentence(block: Block) -> tuple[str, Parse]:
    """A sentence's text and its parse, which is empty if the file has no syntax."""
    try:
        [rows] = conllu.parse(block.text, _FIELDS, {"feats": lambda line, i: line[i]})
    except (conllu.exceptions.ParseException, ValueError) as error:
        raise InputError(f"{block.place}: this sentence is not CoNLL-U: {error}") from error
    if any("deprel" not in row for row in rows):
        raise InputError(f"{block.place}: a token in this sentence lacks some of the 10 columns")
    words = [row for row in rows if isinstance(row["id"], int)]
    if not words or [word["id"] for word in words] != list(range(1, len(words) + 1)):
        raise InputError(f"{block.place}: this sentence's tokens are not numbered 1, 2, 3...")
    text, spans = _align(rows)
    if any(word["head"] is None or word["upos"] == "_" for word in words):
        return text, Parse()
    if not all(0 <= word["head"] <= len(words) for word in words):
        raise InputError(f"{block.place}: a token's head is outside this sentence")
    return text, build_parse(
        [
            Token(
                word["form"],
                start,
                end,
                _given(word["lemma"]),
                word["upos"],
                _given(word["xpos"]),
                _given(word["feats"]),
                word["deprel"],
                (word["head"] or word["id"]) - 1,
            )
            for word, (start, end) in zip(words, spans, strict=True)
        ],
        text,
    )


def _given(value: str | None) -> str:
    return "" if value in (None, "_") else str(value)


def _align(rows: conllu.TokenList) -> tuple[str, list[tuple[int, int]]]:
    """The text that the tokens spell, and each word's place in it."""
    text, spans = "", []
    last_word = cursor = end = 0
    for row in rows:
        is_word = isinstance(row["id"], int)
        if not is_word and (row["id"] is None or row["id"][1] == "."):
            continue  # An empty node is not in the text.
        if not is_word or row["id"] > last_word:
            last_word = row["id"] if is_word else row["id"][2]
            cursor, end = len(text), len(text) + len(row["form"])
            is_joined = (row.get("misc") or {}).get("SpaceAfter") == "No"
            text += row["form"] + ("" if is_joined else " ")
        if is_word:
            # The words of a contraction need not spell it: "won't" may be "will" and "not".
            spans.append((cursor, min(end, cursor + len(row["form"]))))
            cursor = spans[-1][1]
    return text[:end], spans
