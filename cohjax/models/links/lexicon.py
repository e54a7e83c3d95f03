"""What a corpus says about words: how rare each is, and which ones share documents."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Float, Int

from cohjax.models.quantised import Quantised
from cohjax.models.storage import stored
from cohjax.text.document import Document, Parse

_WORD = re.compile(r"\w+")
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ies|ied|ed|es|ly|[esy])$")
_STEM_LETTERS = 7
_MOST_TERMS = 12_000
# A smaller corpus cannot show which words go together.
_FEWEST_FOR_VECTORS, _MOST_FOR_VECTORS = 1000, 20_000
_SUBSPACE, _WIDTH = 512, 128


class Terms(NamedTuple):
    """The distinct stems of a sentence, and its distinct pairs of neighbouring stems."""

    stems: frozenset[str]
    bigrams: frozenset[str]
    length: int


def sentence_terms(document: Document) -> list[Terms]:
    """The terms of each sentence. They need no parse."""
    return [_terms(_words(sentence.parse)) for sentence in document.sentences]


def _words(parse: Parse) -> str:
    # An entity-grid file has only its entities.
    return parse.text or " ".join(mention.entity for mention in parse.mentions)


@lru_cache(4096)
def _terms(text: str) -> Terms:
    stems = [_ENDING.sub("", word)[:_STEM_LETTERS] for word in _WORD.findall(text.lower())]
    return Terms(frozenset(stems), frozenset(map(" ".join, pairwise(stems))), len(stems))


@stored("lexicon")
@dataclass(frozen=True, eq=False)
class Lexicon:
    """The common stems and bigrams of a corpus.

    Attributes:
        terms: The terms.
        rarity: Each one's inverse sentence frequency, from 0 to 1. Any other term's is 1.
        embeddings: Each one's vector, if the corpus was large enough. Two sentences' sums of these
            are close if the sentences are likely to come from one document.
    """

    terms: tuple[str, ...]
    rarity: Float[np.ndarray, " terms"]
    embeddings: Quantised | None = None

    @classmethod
    def of(cls, documents: Sequence[Document], embed: bool = True) -> Self:
        """Count a corpus, and if `embed` allows and it is large, learn the embeddings."""
        sample = documents[:: -(-len(documents) // _MOST_FOR_VECTORS)]
        sentences = [t.stems | t.bigrams for document in sample for t in sentence_terms(document)]
        counts = Counter(term for sentence in sentences for term in sentence)
        embed = embed and len(documents) >= _FEWEST_FOR_VECTORS
        # Bigrams serve only the embeddings.
        common = (
            term for term, count in counts.items() if count > 2 and (embed or " " not in term)
        )
        terms = tuple(sorted(common, key=lambda term: (-counts[term], term))[:_MOST_TERMS])
        frequency = np.array([counts[term] for term in terms]) / (len(sentences) + 1)
        rarest = max(frequency.min(initial=1e-2), 1e-6) / 2
        lexicon = cls(terms, (np.log(frequency) / np.log(rarest)).astype(np.float32))
        if not embed or len(terms) <= _SUBSPACE:
            return lexicon
        rows = [lexicon.rows(sentence) for sentence in sentences]
        embeddings = _same_document_embeddings(rows, [*map(len, sample)], lexicon.rarity)
        return cls(terms, lexicon.rarity, Quantised.of(embeddings, levels_per_deviation=4))

    def rows(self, terms: Iterable[str]) -> Int[np.ndarray, " _known"]:
        """The indices of those terms that the lexicon has, in ascending order."""
        return np.array(sorted(self._row[term] for term in terms if term in self._row), int)

    def rarities(self, terms: Iterable[str]) -> Float[np.ndarray, " _terms"]:
        """The rarity of each term."""
        return self._rarity_with_unknown[[self._row.get(term, -1) for term in terms]]

    def vectors(self, sentences: Sequence[Terms]) -> Float[np.ndarray, "sentences width"] | None:
        """The sum of each sentence's embeddings, if there are any."""
        if self.embeddings is None:
            return None
        table = self.embeddings.values
        return np.stack([table[self.rows(s.stems | s.bigrams)].sum(axis=0) for s in sentences])

    @cached_property
    def _row(self) -> dict[str, int]:
        return {term: row for row, term in enumerate(self.terms)}

    @cached_property
    def _rarity_with_unknown(self) -> Float[np.ndarray, " terms+1"]:
        return np.append(self.rarity, np.float32(1))


def _same_document_embeddings(
    sentences: Sequence[Int[np.ndarray, " _known"]],
    lengths: Sequence[int],
    rarity: Float[np.ndarray, " terms"],
) -> Float[np.ndarray, "terms width"]:
    """Canonical correlation analysis between tf-idf vectors of two sentences of one document.

    The directions w maximise wᵀ B w / wᵀ T w, where B is the covariance between different
    sentences of a document and T that of a sentence with itself.
    """
    from scipy import linalg, sparse

    columns, starts = np.concatenate(sentences), np.cumsum([0, *map(len, sentences)])
    matrix = sparse.csr_array((rarity[columns], columns, starts), (len(sentences), len(rarity)))
    norms = np.sqrt(matrix.power(2).sum(axis=1)) + 1e-3
    matrix = sparse.diags_array(1 / norms) @ matrix
    membership = (
        np.ones(len(sentences), np.float32),
        range(len(sentences)),
        np.cumsum([0, *lengths]),
    )
    by_document = sparse.csr_array(membership) @ matrix

    # Subspace iteration finds the directions in which documents differ most.
    basis = np.random.default_rng(0).standard_normal((len(rarity), _SUBSPACE), np.float32)
    for _ in range(3):
        basis = np.linalg.qr(by_document.T @ (by_document @ basis))[0]
    # The mean sentence is projected out, so that sums of embeddings are centred.
    mean = basis.T @ matrix.mean(axis=0)
    basis = basis @ linalg.null_space(mean[None]).astype(np.float32)

    sums = by_document @ basis
    total = basis.T @ (matrix.T @ (matrix @ basis))
    between = (sums.T @ sums - total) * len(sentences) / sum(n * (n - 1) for n in lengths)
    ridge = 0.05 * total.trace() / len(total) * np.eye(len(total))
    correlations, directions = linalg.eigh(between, total + ridge)
    weights = np.maximum(correlations[-_WIDTH:], 0) ** 0.75
    return (rarity[:, None] * (basis @ (directions[:, -_WIDTH:] * weights))).astype(np.float32)
