"""spaCy's `DocBin` files."""

import zlib
from collections.abc import Iterator

from spacy.tokens import DocBin
from spacy.vocab import Vocab

from cohjax.errors import InputError
from cohjax.text.formats.source import Item, Source, attempt
from cohjax.text.limits import MAX_BINARY_BYTES, check_size
from cohjax.text.syntax.spacy_docs import from_spacy


def read_docbin(source: Source) -> Iterator[Item]:
    """A document a `Doc`, named by `user_data["id"]` or after its file and its number."""
    data = source.file.read(MAX_BINARY_BYTES + 1)
    check_size(len(data), source.name, MAX_BINARY_BYTES)
    try:
        size = len(zlib.decompressobj().decompress(data, MAX_BINARY_BYTES + 1))
    except zlib.error:
        size = 0  # The cause is reported below.
    check_size(size, source.name, MAX_BINARY_BYTES)
    try:
        docs = DocBin(store_user_data=True).from_bytes(data).get_docs(Vocab())
        for number, doc in enumerate(docs, 1):
            id = str(doc.user_data.get("id", f"{source.id}:{number}"))
            yield attempt(from_spacy, doc, id, f"{source.name}, document {number}")
    except (ValueError, LookupError, TypeError, zlib.error) as error:
        raise InputError(f"{source.name}: it is damaged, or not a spaCy DocBin") from error
