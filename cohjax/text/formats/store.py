"""The file of parsed documents. It streams in both directions and needs no spaCy.

After a first line that gives the version come blocks of documents, each a length and that many
bytes of zlib, and then a length of zero, which shows that nothing is missing. A block is a line
of JSON (its strings and documents) and then little-endian int32 arrays (its tokens and mentions).
"""

import json
import os
import struct
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, count, pairwise
from operator import attrgetter
from typing import IO

import numpy as np

from cohjax.errors import InputError
from cohjax.files import atomic_write
from cohjax.text.document import Document, Mention, Parse, Passage, Role, Sentence
from cohjax.text.layout import list_item, margin, passage_by_look
from cohjax.text.limits import MAX_BINARY_BYTES
from cohjax.text.normalize import HIDDEN, LIST_MARKER, normalize

MAGIC = b"\x89cohjax parsed documents "
VERSION = 2

_LENGTH = struct.Struct("<I")
_BLOCK_SENTENCES = 2_000
_TOKEN_FIELDS = ("words", "starts", "ends", "lemmas", "pos", "tags", "morphs", "deps", "heads")
_INTEGER_FIELDS = ("starts", "ends", "heads")
_LAYOUT = attrgetter("start", "paragraph", "unmarked", "item", "group", "tied", "anchored")


def write_parsed(documents: Iterable[Document], path: str | os.PathLike[str]) -> int:
    """Save documents so that `cohjax.read` gives them back without parsing.

    The file appears only once it is complete.

    Returns:
        The number of documents written.
    """
    written = 0
    with atomic_write(path) as file:
        file.write(MAGIC + b"%d\n" % VERSION)
        for block in _blocks(documents):
            packed = zlib.compress(encode_block(block), level=3)
            file.write(_LENGTH.pack(len(packed)) + packed)
            written += len(block)
        file.write(_LENGTH.pack(0))
    return written


def read_parsed(file: IO[bytes], name: str) -> Iterator[Document]:
    """The documents in an open file. `name` is for messages."""
    header = file.readline(len(MAGIC) + 10)
    version = header.removeprefix(MAGIC).strip()
    if not header.startswith(MAGIC):
        raise InputError(f"{name}: it is not a file that `cohjax parse` wrote")
    if version.isdigit() and int(version) > VERSION:
        raise InputError(
            f"{name}: a newer cohjax wrote it (format {int(version)}; this one reads {VERSION}). "
            "Upgrade cohjax, or parse the texts again"
        )
    try:
        if int(version) < 1:
            raise ValueError(version)
        while length := _LENGTH.unpack(file.read(_LENGTH.size))[0]:
            yield from decode_block(_read_block(file, length), int(version))
        if file.read(1):
            raise ValueError("bytes follow the last block")
    except (struct.error, zlib.error, ValueError, LookupError, TypeError) as error:
        raise InputError(f"{name}: it is damaged or cut short. Parse the texts again") from error


def _read_block(file: IO[bytes], length: int) -> bytes:
    inflater = zlib.decompressobj()
    block = inflater.decompress(file.read(min(length, MAX_BINARY_BYTES)), MAX_BINARY_BYTES)
    if not inflater.eof or inflater.unused_data:
        raise ValueError("the block is not whole")
    return block


def _blocks(documents: Iterable[Document]) -> Iterator[list[Document]]:
    block, size = [], 0
    for document in documents:
        block.append(document)
        size += len(document)
        if size >= _BLOCK_SENTENCES:
            yield block
            block, size = [], 0
    if block:
        yield block


def encode_block(documents: list[Document]) -> bytes:
    """A block, before it is compressed."""
    parse_ids: dict[Parse, int] = defaultdict(count().__next__)
    string_ids: dict[str, int] = defaultdict(count().__next__)
    records = [
        {
            "id": document.id,
            "text": document.text,
            "source": document.source,
            "pipeline": document.pipeline,
            "fields": dict(document.fields),
            "coreference": document.coreference,
            "headings": [(h.text, h.start, h.before, h.kind, h.level) for h in document.headings],
            "sentences": [
                (_text_or_length(s, document.text), parse_ids[s.parse], *_LAYOUT(s))
                for s in document.sentences
            ],
        }
        for document in documents
    ]
    numbers = [len(parse.words) for parse in parse_ids]
    numbers += [len(parse.mentions) for parse in parse_ids]
    for field in _TOKEN_FIELDS:
        values = chain.from_iterable(map(attrgetter(field), parse_ids))
        numbers += values if field in _INTEGER_FIELDS else map(string_ids.__getitem__, values)
    for parse in parse_ids:
        for entity, kind, *integers in parse.mentions:
            numbers += string_ids[entity], string_ids[kind], *integers
    header = {
        "strings": list(string_ids),
        "parses": len(parse_ids),
        "texts": [parse.text for parse in parse_ids],
        "documents": records,
    }
    return json.dumps(header).encode() + b"\n" + np.array(numbers, "<i4").tobytes()


def _text_or_length(sentence: Sentence, text: str) -> str | int:
    """A sentence's length, if its document's text holds it, and otherwise the sentence."""
    return len(sentence.text) if text.startswith(sentence.text, sentence.start) else sentence.text


def decode_block(block: bytes, version: int = VERSION) -> Iterator[Document]:
    """The documents of a block."""
    line, _, arrays = block.partition(b"\n")
    header = json.loads(line)
    parses = _decode_parses(np.frombuffer(arrays, "<i4"), header)
    for record in header["documents"]:
        text = record["text"]
        record["headings"] = tuple(Passage(*heading) for heading in record["headings"])
        record["coreference"] = tuple(
            tuple(map(tuple, group)) for group in record.get("coreference", ())
        )
        record["sentences"] = tuple(
            Sentence(held if isinstance(held, str) else text[at : at + held], parses[i], at, *rest)
            for held, i, at, *rest in record["sentences"]
        )
        document = Document(**record)
        yield _from_version_1(document) if version == 1 else document


def _decode_parses(numbers: np.ndarray, header: dict) -> list[Parse]:
    size, strings = header["parses"], np.array(header["strings"], object)
    token_counts, mention_counts, rest = np.split(numbers, [size, 2 * size])
    tokens, mentions = np.split(rest, [len(_TOKEN_FIELDS) * token_counts.sum()])
    columns = [
        _cut((ids if field in _INTEGER_FIELDS else strings[ids]).tolist(), token_counts)
        for field, ids in zip(_TOKEN_FIELDS, np.split(tokens, len(_TOKEN_FIELDS)), strict=True)
    ]
    shape = (mention_counts.sum(), -1) if len(mentions) else (0, len(Mention._fields))
    entities, kinds, roles, *integers = mentions.reshape(shape).T
    values = strings[entities], strings[kinds], np.array(list(Role), object)[roles], *integers
    columns.append(_cut(map(Mention, *(array.tolist() for array in values)), mention_counts))
    return list(map(Parse, *columns, header.get("texts", [""] * size)))


def _from_version_1(document: Document) -> Document:
    """Add what version 1 did not hold. The tokens and mentions stay as they were saved."""
    sentences = []
    for sentence in document.sentences:
        parse, unmarked = sentence.parse, None
        text = normalize(sentence.text).text if parse.words else ""
        if document.pipeline and _has_markup(sentence):
            unmarked = _only_tokens(sentence)
            text = normalize(unmarked).text
        marker = LIST_MARKER.fullmatch(margin(document.text, sentence.start).lstrip(" \t>"))
        item = list_item(marker[0] if marker else "")
        parse = replace(parse, text=text)
        sentences.append(replace(sentence, parse=parse, unmarked=unmarked, item=item))
    headings = tuple(passage_by_look(h.text, h.start, h.before) for h in document.headings)
    return replace(document, sentences=tuple(sentences), headings=headings)


def _has_markup(sentence: Sentence) -> bool:
    parse = sentence.parse
    return "".join(normalize(sentence.text).text.split()) != "".join("".join(parse.words).split())


def _only_tokens(sentence: Sentence) -> str:
    """A sentence with everything hidden that the parser did not see, which was its markup."""
    parse, text = sentence.parse, sentence.text
    shown = [character if character.isspace() else HIDDEN for character in text]
    for word, start, end in zip(parse.words, parse.starts, parse.ends, strict=True):
        fits = len(word) <= end - start
        shown[start:end] = word.ljust(end - start, HIDDEN) if fits else text[start:end]
    return "".join(shown)


def _cut(values: Iterable, counts: np.ndarray) -> list[tuple]:
    flat = tuple(values)
    return [flat[start:end] for start, end in pairwise([0, *counts.cumsum().tolist()])]
