"""Recognising copies of a text."""

from collections.abc import Sequence
from hashlib import blake2b

import numpy as np
from jaxtyping import Int

from cohjax.text.document import Document, Sentence


def fingerprint(document: Document) -> int:
    """A 64-bit hash of a text's normalised words, whatever their case, spacing and layout.

    Model files hold these, so the definition is part of their format.
    """
    text = "".join(map(_spelling, document.sentences)).casefold()
    return int.from_bytes(blake2b(text.encode(errors="replace"), digest_size=8).digest())


def _spelling(sentence: Sentence) -> str:
    # A row of a grid file has no words, only entities and their roles.
    cells = (f"{mention.entity}:{mention.role:d} " for mention in sentence.parse.mentions)
    words = sentence.parse.text.split() or sentence.parse.words
    return "".join(words) or "".join(sorted(cells)) + f"{sentence.text}\n"


def copy_groups(documents: Sequence[Document]) -> Int[np.ndarray, " documents"]:
    """Number the distinct texts from 0, as they first appear. Copies share a number."""
    numbers: dict[int, int] = {}
    return np.array([numbers.setdefault(fingerprint(d), len(numbers)) for d in documents], int)
