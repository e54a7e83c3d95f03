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
from itertools import chain, count, pairwise
from operator import attrgetter
from typing import IO

import numpy as np

from cohjax.errors import InputError
from cohjax.files import atomic_write
from cohjax.text.document import Document, Mention, Parse, Passage, Role, Sentence

MAGIC = b"\x89cohjax parsed documents "
VERSION = 1

_LENGTH = struct.Struct("<I")
_BLOCK_SENTENCES = 2_000
_TOKEN_FIELDS = ("words", "starts", "ends", "lemmas", "pos", "tags", "morphs", "deps", "heads")
_INTEGER_FIELDS = ("starts", "ends", "heads")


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
            packed = zlib.compress(_encode(block), level=3)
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
        if int(version) != VERSION:
            raise ValueError(version)
        while length := _LENGTH.unpack(file.read(_LENGTH.size))[0]:
            yield from _decode(zlib.decompress(file.read(length)))
        if file.read(1):
            raise ValueError("bytes follow the last block")
    except (struct.error, zlib.error, ValueError, LookupError, TypeError) as error:
        raise InputError(f"{name}: it is damaged or cut short. Parse the texts again") from error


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


def _encode(documents: list[Document]) -> bytes:
    parse_ids: dict[Parse, int] = defaultdict(count().__next__)
    string_ids: dict[str, int] = defaultdict(count().__next__)
    records = [
        {
            "id": document.id,
            "text": document.text,
            "source": document.source,
            "pipeline": document.pipeline,
            "fields": dict(document.fields),
            "headings": [(h.text, h.start, h.before) for h in document.headings],
            "sentences": [
                (_own_text(s, document.text), parse_ids[s.parse], s.start, s.paragraph)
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
        for entity, kind, role, token in parse.mentions:
            numbers += string_ids[entity], string_ids[kind], role, token
    header = {"strings": list(string_ids), "parses": len(parse_ids), "documents": records}
    return json.dumps(header).encode() + b"\n" + np.array(numbers, "<i4").tobytes()


def _own_text(sentence: Sentence, text: str) -> str | int:
    """A sentence's length, if its document's text holds it, and otherwise the sentence."""
    return len(sentence.text) if text.startswith(sentence.text, sentence.start) else sentence.text


def _decode(block: bytes) -> list[Document]:
    line, _, arrays = block.partition(b"\n")
    header = json.loads(line)
    strings = np.array(header["strings"], object)
    parses = _decode_parses(np.frombuffer(arrays, "<i4"), header["parses"], strings)
    documents = []
    for record in header["documents"]:
        text = record["text"]
        record["headings"] = tuple(Passage(*heading) for heading in record["headings"])
        record["sentences"] = tuple(
            Sentence(own if isinstance(own, str) else text[at : at + own], parses[i], at, paragraph)
            for own, i, at, paragraph in record["sentences"]
        )
        documents.append(Document(**record))
    return documents


def _decode_parses(numbers: np.ndarray, size: int, strings: np.ndarray) -> list[Parse]:
    token_counts, mention_counts, rest = np.split(numbers, [size, 2 * size])
    tokens, mentions = np.split(rest, [len(_TOKEN_FIELDS) * token_counts.sum()])
    columns = [
        _cut((ids if field in _INTEGER_FIELDS else strings[ids]).tolist(), token_counts)
        for field, ids in zip(_TOKEN_FIELDS, np.split(tokens, len(_TOKEN_FIELDS)), strict=True)
    ]
    entities, kinds, roles, heads = mentions.reshape(-1, 4).T
    values = strings[entities], strings[kinds], np.array(list(Role), object)[roles], heads
    columns.append(_cut(map(Mention, *(array.tolist() for array in values)), mention_counts))
    return list(map(Parse, *columns))


def _cut(values: Iterable, counts: np.ndarray) -> list[tuple]:
    flat = tuple(values)
    return [flat[start:end] for start, end in pairwise([0, *counts.cumsum().tolist()])]
