"""The words that the content and translation models see."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
from jaxtyping import Int
from scipy.sparse import csr_array

from cohjax.models.storage import stored
from cohjax.text.document import Document, Parse
from cohjax.text.grid import NAME_WORD

# The two ids that are not words of the corpus.
MARK, UNSEEN = 0, 1

_GENERIC = {"PROPN": NAME_WORD, "NUM": "NUMBER"}


def generic_words(parse: Parse) -> list[str]:
    """A sentence's lower-cased words, without punctuation. All names are one word, as are numbers.

    A sentence from a grid file has no words, so its entities stand in, in alphabetical order.
    """
    if not parse.words:
        return sorted(mention.entity for mention in parse.mentions)
    return [
        _GENERIC.get(pos) or word.lower()
        for word, pos in zip(parse.words, parse.pos, strict=True)
        if pos not in ("PUNCT", "SPACE")
    ]


class Tokens(NamedTuple):
    """Sentences as word ids, end to end, and the length of each."""

    ids: Int[np.ndarray, " tokens"]
    lengths: Int[np.ndarray, " sentences"]


@stored("word-list")
@dataclass(frozen=True, eq=False)
class WordList:
    """The words of a corpus, numbered after `MARK` and `UNSEEN`."""

    words: tuple[str, ...]

    @classmethod
    def of(cls, documents: Iterable[Document]) -> "WordList":
        """Every word of these documents."""
        return cls(tuple(sorted(set(chain.from_iterable(_sentence_words(documents))))))

    def __len__(self) -> int:
        return UNSEEN + 1 + len(self.words)

    def encode(self, documents: Iterable[Document]) -> Tokens:
        """The ids of the words of these documents."""
        sentences = list(_sentence_words(documents))
        ids = [self._ids.get(word, UNSEEN) for words in sentences for word in words]
        return Tokens(np.array(ids, np.int64), np.array([*map(len, sentences)], np.int64))

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {word: index for index, word in enumerate(self.words, UNSEEN + 1)}


def _sentence_words(documents: Iterable[Document]) -> Iterable[list[str]]:
    return (generic_words(s.parse) for document in documents for s in document.sentences)


def count_pairs(
    rows: Int[np.ndarray, " pairs"], columns: Int[np.ndarray, " pairs"], shape: tuple[int, int]
) -> csr_array:
    """How often each row occurs with each column."""
    return csr_array((np.ones(len(rows)), (rows, columns)), shape=shape)


def sample_documents(
    documents: Sequence[Document], sentences: int, rng: np.random.Generator
) -> list[Document]:
    """Random documents, until they have this many sentences. The last may go beyond that."""
    shuffled = rng.permutation(len(documents))
    ends = np.cumsum([len(documents[index]) for index in shuffled])
    return [documents[index] for index in shuffled[: np.searchsorted(ends, sentences) + 1]]
