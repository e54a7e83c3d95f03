"""CoNLL-U, whose own syntax is used."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, groupby
from typing import Any, NamedTuple

import conllu

from cohjax.errors import InputError
from cohjax.text.document import Document, Parse, Passage, Sentence
from cohjax.text.draft import NoSentencesError, Offsets, check_decoded
from cohjax.text.formats.source import Item, ReadOptions, Source, attempt
from cohjax.text.limits import MAX_FILE_CHARACTERS, check_size
from cohjax.text.syntax.coreference import link_mentions
from cohjax.text.syntax.parsing import without_syntax
from cohjax.text.syntax.roles import has_known_labels
from cohjax.text.syntax.tokens import Token, build_parse, universal_tag

_NEW_DOCUMENT = re.compile(r"^#\s*newdoc\b(?:\s+id\s*=(.*))?", re.MULTILINE)
_NEW_PARAGRAPH = re.compile(r"^#\s*newpar\b", re.MULTILINE)
_HEADING = re.compile(r"^#\s*newpar_block\s*=\s*head\b", re.MULTILINE)
_COLUMNS = re.compile(r"^#\s*global\.columns\s*=(.*)", re.MULTILINE)
_FIELDS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
_AS_WRITTEN = dict.fromkeys(("feats", "deps", "misc"), lambda line, index: line[index])
_ENTITY = re.compile(r"(?:^|\|)Entity=([^|]+)")
# A mention opens with "(id-type-...", and closes with "id)" or, on the same word, with ")".
_BRACKET = re.compile(r"(?P<opens>\()?(?P<id>[^()\[-]+)[^()]*(?P<closes>\))?")


class Block(NamedTuple):
    """The lines of one sentence, and the names of their columns."""

    place: str
    text: str
    fields: tuple[str, ...]


def read_conllu(source: Source) -> Iterator[Item]:
    """A document for each `# newdoc`, or one for the file."""
    blocks: list[Block] = []
    id, count, size = source.id, 0, 0
    for block in _blocks(source):
        if start := _NEW_DOCUMENT.search(block.text):
            if any(map(_has_tokens, blocks)):
                yield attempt(_document, blocks, id, source.options)
            count += 1
            blocks, id, size = [], (start[1] or "").strip() or f"{source.id}:{count}", 0
        blocks.append(block)
        size += len(block.text)
        check_size(size, blocks[0].place, MAX_FILE_CHARACTERS)
    if blocks:
        yield attempt(_document, blocks, id, source.options)


def _blocks(source: Source) -> Iterator[Block]:
    fields: tuple[str, ...] = _FIELDS
    for is_blank, group in groupby(enumerate(source.lines(), 1), lambda row: row[1].isspace()):
        if is_blank:
            continue
        first = next(group)
        place, lines, size = source.place(first[0]), [], 0
        for _, line in chain([first], group):
            lines.append(line)
            size += len(line)
            check_size(size, place)
        text = "".join(lines)
        if declared := _COLUMNS.search(text):
            fields = tuple(declared[1].lower().split())
            if not {"id", "form"} <= set(fields):
                raise InputError(f"{place}: its global.columns must include ID and FORM")
        yield Block(place, text, fields)


def _has_tokens(block: Block) -> bool:
    return any(not line.startswith("#") for line in block.text.strip().split("\n"))


def _document(blocks: list[Block], id: str, options: ReadOptions) -> Document:
    sentences: list[Sentence] = []
    headings: list[Passage] = []
    entities: dict[str, list[Offsets]] = defaultdict(list)
    text, paragraph, is_heading, is_new = "", -1, False, True
    for block in blocks:
        check_decoded(block.text, block.place)
        if _NEW_PARAGRAPH.search(block.text):
            is_new, is_heading = True, bool(_HEADING.search(block.text))
        if not _has_tokens(block):
            continue
        rows = _rows(block)
        words = [row for row in rows if isinstance(row["id"], int)]
        spelling, spans = _align(rows)
        text += "" if not text else "\n\n" if is_new else " "
        if is_heading:
            headings.append(Passage(spelling, len(text), len(sentences)))
        else:
            paragraph += is_new
            sentences.append(
                Sentence(spelling, _parse(words, spans, spelling), len(text), paragraph)
            )
            if options.limit:
                options.limit.check_count(len(sentences), blocks[0].place, is_exact=False)
            for entity, start, end in _mentions(words, spans) if options.coreference else ():
                entities[entity].append((len(text) + start, len(text) + end))
        text, is_new = text + spelling, False
    if not sentences:
        raise NoSentencesError(blocks[0].place)
    groups = tuple(tuple(group) for group in entities.values() if len(group) > 1)
    document = Document(
        id, tuple(sentences), text, tuple(headings), blocks[0].place, coreference=groups
    )
    labels = (label for sentence in sentences for label in sentence.parse.deps)
    if all(sentence.parse.words for sentence in sentences) and has_known_labels(labels):
        return link_mentions(document)
    return without_syntax(document)


def _rows(block: Block) -> conllu.TokenList:
    try:
        [rows] = conllu.parse(block.text, block.fields, _AS_WRITTEN)
    except (conllu.exceptions.ParseException, ValueError) as error:
        raise InputError(f"{block.place}: this sentence is not CoNLL-U: {error}") from error
    needed = [field for field in block.fields if field in _FIELDS[:8]]
    if any(field not in row for row in rows for field in needed):
        raise InputError(
            f"{block.place}: a token in this sentence lacks some of the {len(block.fields)} columns"
        )
    words = [row for row in rows if isinstance(row["id"], int)]
    if not words or [word["id"] for word in words] != list(range(1, len(words) + 1)):
        raise InputError(f"{block.place}: this sentence's tokens are not numbered 1, 2, 3...")
    if not all(0 <= (word.get("head") or 0) <= len(words) for word in words):
        raise InputError(f"{block.place}: a token's head is outside this sentence")
    return rows


def _parse(words: list[Any], spans: list[Offsets], text: str) -> Parse:
    """A sentence's parse, which is empty if the file has no syntax that can be used."""
    tokens = []
    for word, (start, end) in zip(words, spans, strict=True):
        lemma, coarse, fine, features, label = (
            "" if word.get(field) in (None, "_") else word[field]
            for field in ("lemma", "upos", "xpos", "feats", "deprel")
        )
        pos = universal_tag(coarse) or universal_tag(fine)
        if pos is None or word.get("head") is None:
            return Parse()
        tag = fine or ("" if coarse == pos else coarse)
        head = (word["head"] or word["id"]) - 1
        tokens.append(Token(word["form"], start, end, lemma, pos, tag, features, label, head))
    return build_parse(tokens, text)


def _mentions(words: list[Any], spans: list[Offsets]) -> Iterator[tuple[str, int, int]]:
    """The entity, start and end of each mention that `Entity=` marks in a sentence."""
    opened = defaultdict(list)
    for word, (start, end) in zip(words, spans, strict=True):
        marks = _ENTITY.search(word.get("misc", ""))
        for bracket in _BRACKET.finditer(marks[1]) if marks else ():
            if bracket["opens"]:
                opened[bracket["id"]].append(start)
            if bracket["closes"] and opened[bracket["id"]]:
                yield bracket["id"], opened[bracket["id"]].pop(), end


def _align(rows: conllu.TokenList) -> tuple[str, list[Offsets]]:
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
            text += row["form"] + ("" if "SpaceAfter=No" in row.get("misc", "") else " ")
        if is_word:
            # The words of a contraction need not spell it: "won't" may be "will" and "not".
            spans.append((cursor, min(end, cursor + len(row["form"]))))
            cursor = spans[-1][1]
    return text[:end], spans
