"""The content model's emissions: a bigram model for each topic, and one for everything else."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy.sparse import csr_array

from cohjax.models.content.wording import MARK, Tokens, count_pairs
from cohjax.models.sparse import SparseCounts
from cohjax.models.storage import check_shape, stored

# The label of a sentence that belongs to no topic. Topics are numbered from 1.
ETCETERA = 0


class Bigrams(NamedTuple):
    """The bigrams of some sentences, each of which starts and ends with `MARK`."""

    sentence: Int[np.ndarray, " bigrams"]
    first: Int[np.ndarray, " bigrams"]
    second: Int[np.ndarray, " bigrams"]

    @classmethod
    def of(cls, tokens: Tokens) -> "Bigrams":
        """Pair each word with the next."""
        second = np.insert(tokens.ids, tokens.lengths.cumsum(), MARK)
        sentence = np.repeat(np.arange(len(tokens.lengths)), tokens.lengths + 1)
        return cls(sentence, np.roll(second, 1), second)

    @property
    def sentences(self) -> int:
        """The number of sentences."""
        return int(self.sentence[-1]) + 1

    def head(self, sentences: int) -> "Bigrams":
        """Those of the first sentences."""
        return Bigrams(*(column[self.sentence < sentences] for column in self))

    def keys(self, words: int) -> Int[np.ndarray, " bigrams"]:
        """One number for each bigram, given the size of the vocabulary."""
        return self.first * words + self.second


class _Tables(NamedTuple):
    """What is worked out once from the counts.

    A topic's log probability of a bigram is `gains[bigram] - costs[first word] - log(words)`, and
    both tables are zero wherever the topic has no count.

    Attributes:
        likeliest: The highest probability that any topic gives each bigram in the table.
        likeliest_unseen: The same for any other bigram, by its first word.
        left_over: The sum of one less those over all second words, by the first word.
    """

    gains: csr_array
    costs: csr_array
    likeliest: Float[np.ndarray, " keys"]
    likeliest_unseen: Float[np.ndarray, " words"]
    left_over: Float[np.ndarray, " words"]


@stored("topic-bigrams")
@dataclass(frozen=True, eq=False)
class TopicBigrams:
    """Smoothed bigram models.

    Attributes:
        words: The size of the vocabulary.
        keys: The bigrams of the training sentences, sorted.
        counts: How often each of those occurs in each topic.
        smoothing: What is added to every count.
    """

    words: int
    keys: Int[np.ndarray, " keys"]
    counts: SparseCounts
    smoothing: float

    @classmethod
    def count(
        cls, bigrams: Bigrams, labels: Int[np.ndarray, " sentences"], words: int, smoothing: float
    ) -> "TopicBigrams":
        """Count the bigrams of each topic's sentences."""
        keys, row = np.unique(bigrams.keys(words), return_inverse=True)
        label = labels[bigrams.sentence]
        counts = count_pairs(row, label, (len(keys), max(labels.max(), 1) + 1))[:, 1:]
        return cls(words, keys, SparseCounts.of(counts), smoothing)

    def check_arrays(self) -> None:
        check_shape("keys", self.keys, None)
        self.counts.check_layout("counts", len(self.keys))

    @property
    def labels(self) -> int:
        """The number of topics, and one for `ETCETERA`."""
        return self.counts.width + 1

    def log_likelihoods(self, bigrams: Bigrams) -> Float[np.ndarray, "sentences labels"]:
        """The log probability of each sentence under `ETCETERA` and then under each topic."""
        tables, sentences, keys = self._tables, bigrams.sentences, bigrams.keys(self.words)
        row = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        seen = self.keys[row] == keys
        pairs = count_pairs(bigrams.sentence[seen], row[seen], (sentences, len(self.keys)))
        firsts = count_pairs(bigrams.sentence, bigrams.first, (sentences, self.words))
        topics = (pairs @ tables.gains).toarray() - (firsts @ tables.costs).toarray()
        topics -= np.bincount(bigrams.sentence)[:, None] * np.log(self.words)

        likeliest = np.where(seen, tables.likeliest[row], tables.likeliest_unseen[bigrams.first])
        complement = np.log((1 - likeliest) / tables.left_over[bigrams.first])
        return np.column_stack([np.bincount(bigrams.sentence, complement), topics])

    @cached_property
    def _tables(self) -> _Tables:
        counts, first = self.counts.matrix, self.keys // self.words
        totals = count_pairs(first, np.arange(len(first)), (self.words, len(first))) @ counts
        added = self.smoothing * self.words
        likeliest_unseen = self.smoothing / (totals.min(axis=1).toarray().ravel() + added)
        likeliest = likeliest_unseen[first]
        entries = counts.tocoo()
        if entries.nnz:
            topic_totals = totals[first[entries.row], entries.col]
            probabilities = (entries.data + self.smoothing) / (topic_totals + added)
            np.maximum.at(likeliest, entries.row, probabilities)
        excess = np.bincount(first, likeliest - likeliest_unseen[first], self.words)
        return _Tables(
            (counts / self.smoothing).log1p(),
            (totals / added).log1p(),
            likeliest,
            likeliest_unseen,
            self.words * (1 - likeliest_unseen) - excess,
        )
