"""IBM Model 1 between neighbouring sentences, as in Soricut and Marcu (2006)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, Int
from scipy.sparse import csr_array, hstack

from cohjax.models.content.wording import MARK, WordList, count_pairs, sample_documents
from cohjax.models.estimator import Estimator, Training
from cohjax.models.sparse import SparseCounts
from cohjax.models.storage import check_shape, stored
from cohjax.scoring.padding import Size, size_for_count
from cohjax.scoring.scorer import BOUNDARY, pytree
from cohjax.scoring.tables import PairScorer
from cohjax.text.document import Document
from cohjax.text.grid import GridOptions

ROUNDS = 5
# Each word's translations get this many counts in all from the unigram distribution.
SMOOTHING = 1.0
# Expected counts below this are dropped, and their mass goes to the unigram distribution too.
PRUNED_BELOW = 0.02

# A link joins a word to one in the next sentence, so their number is quadratic in a sentence's
# length. Both limits bound the memory.
_MOST_SENTENCES = 60_000
_MOST_LINKS = 12_000_000
_BLOCK = 256


def expected_counts(sources: csr_array, targets: csr_array, rounds: int = ROUNDS) -> csr_array:
    """How often each source word gives each target word, after EM from a uniform start.

    Args:
        sources: The count of each word (column) in the source of each pair of sentences (row).
        targets: The same for the targets.
    """
    entries = targets.tocoo()
    # A row for each word of each target, with the words of its source.
    links = sources[entries.row].tocoo()
    width = targets.shape[1]
    keys = links.col.astype(np.int64) * width + entries.col[links.row]
    keys, key = np.unique(keys, return_inverse=True)
    source, target = np.divmod(keys, width)
    table = np.ones(len(keys))
    for _ in range(rounds):
        shares = links.data * table[key]
        shares *= (entries.data / np.bincount(links.row, shares, entries.nnz))[links.row]
        counts = np.bincount(key, shares, len(keys))
        table = counts / np.bincount(source, counts)[source]
    return csr_array((counts, (source, target)), shape=(sources.shape[1], width))


def _bags(vocabulary: WordList, documents: Sequence[Document]) -> csr_array:
    """The word counts of each sentence, and last those of the boundary, whose word is `MARK`."""
    ids, lengths = vocabulary.encode(documents)
    sentence = np.repeat(np.arange(len(lengths) + 1), [*lengths, 1])
    return count_pairs(sentence, np.append(ids, MARK), (len(lengths) + 1, len(vocabulary)))


def _with_null(bags: csr_array) -> csr_array:
    """Give each sentence the empty word, in a column after the last."""
    return hstack([bags, np.ones((bags.shape[0], 1))], format="csr")


@pytree
class NeighbourFeatures:
    """The score for each sentence (row) directly before each other. It takes no parameters."""

    count: Int[np.ndarray, ""]
    adjacent: Float[np.ndarray, "capacity+1 capacity+1"]

    def scorer(self, parameters: tuple[()]) -> PairScorer:
        """The scorer."""
        adjacent = jnp.asarray(self.adjacent)
        return PairScorer(jnp.asarray(self.count), adjacent, jnp.zeros_like(adjacent[1:, 1:]))


@stored("translation")
@dataclass(frozen=True, eq=False)
class Translation(Estimator):
    """The words of each sentence are translations of the words of its neighbour.

    Attributes:
        vocabulary: The words that it knows.
        unigram: Each word's probability on its own.
        table: P(target | source), less the unigram's share. The last source is the empty word.
        inverse: Whether a sentence gives the one before it, rather than the one after.
    """

    vocabulary: WordList
    unigram: Float[np.ndarray, " words"]
    table: SparseCounts
    inverse: bool

    @classmethod
    def fit(
        cls, documents: Sequence[Document], training: Training, *, inverse: bool = False
    ) -> Self:
        rng = np.random.default_rng(training.seed)
        sample = sample_documents(documents, _MOST_SENTENCES, rng)
        vocabulary = WordList.of(sample)
        bags = _bags(vocabulary, sample)
        ends = np.cumsum([0, *map(len, sample)])
        path = np.insert(np.arange(ends[-1]), ends, ends[-1])
        if inverse:
            path = path[::-1]
        sources, targets = _with_null(bags)[path[:-1]], bags[path[1:]]
        frequencies = targets.sum(axis=0) + 1

        links = np.diff(sources.indptr).astype(np.int64) * np.diff(targets.indptr)
        pairs = rng.permutation(len(links))
        pairs = pairs[links[pairs] <= _MOST_LINKS]
        pairs = pairs[links[pairs].cumsum() <= _MOST_LINKS]
        table = expected_counts(sources[pairs], targets[pairs])
        totals = np.repeat(table.sum(axis=1) + SMOOTHING, np.diff(table.indptr))
        table.data = np.where(table.data < PRUNED_BELOW, 0, table.data / totals)
        table.eliminate_zeros()
        unigram = (frequencies / frequencies.sum()).astype(np.float32)
        options = training.grid or GridOptions()
        return cls(options, (), vocabulary, unigram, SparseCounts.of(table), inverse)

    def check_arrays(self) -> None:
        check_shape("unigram", self.unigram, len(self.vocabulary))
        self.table.check_layout("table", len(self.vocabulary) + 1)

    def log_ratios(self, document: Document) -> Float[np.ndarray, "sentences+1 sentences+1"]:
        """log P(column | row) for the sentences and the boundary, less the column's unigram score.

        No order changes the sum of the unigram scores, and leaving them out saves precision.
        """
        bags = _bags(self.vocabulary, [document])
        sources = _with_null(bags)
        sources = sources.multiply(1 / sources.sum(axis=1)[:, None]).tocsr()
        used = np.unique(bags.indices)
        targets, blocks = bags[:, used], []
        for first in range(0, sources.shape[0], _BLOCK):
            translated = sources[first : first + _BLOCK] @ self.table.matrix
            rest = 1 - translated.sum(axis=1)[:, None]
            ratios = translated[:, used].toarray() / self.unigram[used] + rest
            blocks.append(np.log(ratios) @ targets.T)
        return np.vstack(blocks)

    def size(self, document: Document) -> Size:
        return size_for_count(len(document))

    def features(self, document: Document, size: Size) -> NeighbourFeatures:
        ratios = self.log_ratios(document)
        places = np.append(np.arange(len(document)), BOUNDARY)
        adjacent = np.zeros((size.sentences + 1, size.sentences + 1), np.float32)
        adjacent[np.ix_(places, places)] = ratios.T if self.inverse else ratios
        return NeighbourFeatures(np.asarray(len(document), np.int32), adjacent)
