"""The counts of finished Gibbs chains, frozen, and the probabilities that they give."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from jaxtyping import Float, Int

from cohjax.inference import hdp, pitman_yor
from cohjax.inference.lexical_grid import hit_rate
from cohjax.inference.observations import neighbours
from cohjax.models.grid.events import CONTEXT_SHAPE, CONTEXTS
from cohjax.models.sparse import SparseCounts
from cohjax.models.storage import check_shape, stored
from cohjax.models.topic_corpus import NEW_ENTITIES, TopicCorpus
from cohjax.numerics.hmm import BOUNDARY_STATE
from cohjax.text.grid import MAX_SALIENCE, Grid

if TYPE_CHECKING:
    from cohjax.inference.chains import Chain

# The number of states is padded to a multiple of this, which suits vector units.
_STATE_MULTIPLE = 16
_CELLS = CONTEXTS // MAX_SALIENCE


@stored("word-counts")
@dataclass(frozen=True, eq=False)
class WordCounts:
    """One word model. Its columns, `topics`, run over every chain's states.

    Attributes:
        vocabulary: The words seen. One more row, always empty, stands for every other word.
        counts: The customers and the tables of each word in each topic.
        shape: The number of chains, and of states in each.
    """

    vocabulary: tuple[str, ...]
    counts: SparseCounts
    shape: tuple[int, int]

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.vocabulary)}

    @cached_property
    def _totals(self) -> Float[np.ndarray, "2 topics"]:
        topics = self.shape[0] * self.shape[1]
        totals = [np.bincount(self.counts.columns, values, topics) for values in self.counts.values]
        return np.array(totals, np.float32)

    @cached_property
    def _corpus_model(self) -> Float[np.ndarray, "words+1 chains"]:
        chains, words = self.shape[0], len(self.vocabulary) + 1
        cells = self.counts.columns.astype(int) // self.shape[1] * words + self.counts.rows
        tables = np.bincount(cells, self.counts.values[1], chains * words).reshape(chains, words)
        seen, unseen = pitman_yor.corpus_masses(tables)
        # Every unseen word gets the same share, which no order changes. This one is about as
        # likely as a word seen once.
        masses = np.where(seen > 0, seen, unseen[:, None] / words)
        return (masses / (seen.sum(axis=1) + unseen)[:, None]).T.astype(np.float32)

    def numbers(self, words: Sequence[str]) -> Int[np.ndarray, " words"]:
        """Each word's row."""
        return np.array([self._numbers.get(word, len(self.vocabulary)) for word in words], int)

    def log_probabilities(
        self, words: Sequence[str], concentration: float
    ) -> Float[np.ndarray, "words topics"]:
        """The log probability of each word in each topic."""
        rows, (all_customers, all_tables) = self.numbers(words), self._totals
        base = np.repeat(self._corpus_model[rows], self.shape[1], axis=1)
        mass = pitman_yor.new_table_mass(concentration, all_tables) * base
        which, topic, (customers, tables) = self.counts.cells(rows)
        mass[which, topic] = pitman_yor.word_mass(customers, tables, mass[which, topic])
        return np.log(mass / (concentration + all_customers))


@stored("topic-counts")
@dataclass(frozen=True, eq=False)
class TopicCounts:
    """What several chains counted.

    In each chain, state 0 is the boundary, the topics follow in order of their typical position,
    and the next state stands for all topics not yet seen. The rest is padding.

    Attributes:
        transitions: The count of each transition.
        weights: The shared weights of the transition process, at their posterior mean.
        alpha: Each chain's concentration around those weights.
        positions: The mean position of each topic's sentences, from 0 (first) to 1 (last).
        words: The models of other words and of new entities.
        grid: The hits and chances of each entity's word and salience, by history, role and topic.
        rates: The grid's rates without topics or words.
    """

    transitions: Float[np.ndarray, "chains states states"]
    weights: Float[np.ndarray, "chains states"]
    alpha: Float[np.ndarray, " chains"]
    positions: Float[np.ndarray, "chains states"]
    words: tuple[WordCounts, ...]
    grid: SparseCounts
    rates: Float[np.ndarray, "salience 16 4"]

    @classmethod
    def freeze(
        cls, corpus: TopicCorpus, chains: Sequence["Chain"], documents: np.ndarray | None = None
    ) -> "TopicCounts":
        """Count a corpus under the chains' topics, or only the documents with these indices."""
        lengths = corpus.lengths
        chosen = (
            np.ones(len(lengths), bool) if documents is None else np.isin(corpus.owners, documents)
        )
        kept = np.repeat(chosen, lengths)
        place = np.concatenate([(np.arange(length) + 0.5) / length for length in lengths])
        sampled = [np.asarray(chain.latent.topics)[1 : len(kept) + 1] for chain in chains]
        slots = [_slots_by_position(topics, place) for topics in sampled]
        states = -(-(max(map(len, slots)) + 1) // _STATE_MULTIPLE) * _STATE_MULTIPLE
        shape = (len(chains), states)

        topics = np.zeros((len(chains), len(kept)), int)
        transitions = np.zeros((*shape, states), np.float32)
        weights, positions = np.zeros(shape, np.float32), np.full(shape, 0.5, np.float32)
        before, after = (side[1:] for side in neighbours(lengths))
        for n, (chain, used) in enumerate(zip(chains, slots, strict=True)):
            topics[n] = np.argsort(used)[np.searchsorted(np.sort(used), sampled[n])]
            previous = np.append(BOUNDARY_STATE, topics[n])[before]
            np.add.at(transitions[n], (previous[kept], topics[n, kept]), 1)
            np.add.at(transitions[n], (topics[n, kept & (after == 0)], BOUNDARY_STATE), 1)
            tables = np.minimum(
                np.asarray(chain.latent.dish_tables)[used], transitions[n].sum(axis=0)[: len(used)]
            )
            weights[n, : len(used) + 1] = np.append(tables, chain.gamma) / (
                tables.sum() + chain.gamma
            )
            sizes = np.bincount(topics[n, kept], minlength=states)
            positions[n] = (np.bincount(topics[n, kept], place[kept], states) + 0.5) / (sizes + 1)
        columns = topics + states * np.arange(len(chains))[:, None]

        def word_counts(model: int) -> WordCounts:
            sentence, word, copies = corpus.bags[model]
            size = (len(corpus.vocabularies[model]) + 1, len(chains) * states)
            # A cell's tables are shared out among its sentences, so that a subset gets its part.
            shares = []
            for chain, slot in zip(chains, sampled, strict=True):
                tables = np.asarray(chain.latent.tables)[
                    corpus.first_word(model) + word, slot[sentence]
                ]
                _, cell = np.unique(
                    word.astype(np.int64) * (slot.max() + 1) + slot[sentence], return_inverse=True
                )
                shares.append(tables * copies / np.bincount(cell, copies)[cell])
            counted = kept[sentence]
            counts = SparseCounts.tally(
                size,
                np.tile(word[counted], len(chains)),
                columns[:, sentence[counted]].ravel(),
                np.tile(copies[counted], len(chains)),
                np.array(shares)[:, counted].ravel(),
            )
            return WordCounts(corpus.vocabularies[model], counts, shape)

        counted = kept[corpus.events[0]]
        sentence, entity, context, hits, chances, _ = corpus.events[:, counted]
        salience, cell = np.divmod(context, _CELLS)
        grid = SparseCounts.tally(
            (
                (len(corpus.vocabularies[NEW_ENTITIES]) + 1) * MAX_SALIENCE,
                _CELLS * len(chains) * states,
            ),
            np.tile(entity * MAX_SALIENCE + salience, len(chains)),
            (cell * len(chains) * states + columns[:, sentence]).ravel(),
            np.tile(hits, len(chains)),
            np.tile(chances, len(chains)),
        )
        alpha = np.array([chain.alpha for chain in chains], np.float32)
        words = tuple(word_counts(model) for model in range(len(corpus.bags)))
        return cls(transitions, weights, alpha, positions, words, grid, corpus.rates(counted))

    def check_arrays(self) -> None:
        chains, states = self.words[NEW_ENTITIES].shape
        check_shape("transitions", self.transitions, chains, states, states)
        check_shape("weights", self.weights, chains, states)
        check_shape("alpha", self.alpha, chains)
        check_shape("positions", self.positions, chains, states)
        check_shape("rates", self.rates, *CONTEXT_SHAPE)
        for model in self.words:
            model.counts.check_layout("words", len(model.vocabulary) + 1, 2)
        entities = len(self.words[NEW_ENTITIES].vocabulary) + 1
        self.grid.check_layout("grid", entities * MAX_SALIENCE, 2)

    def transition_probabilities(
        self, smoothing: float
    ) -> Float[np.ndarray, "chains states states"]:
        """The transition probabilities, with each chain's alpha multiplied by `smoothing`."""
        departures = self.transitions.sum(axis=-1, keepdims=True)
        alpha = smoothing * self.alpha[:, None, None]
        return hdp.transition_probability(
            self.transitions, departures, self.weights[:, None], alpha
        )

    def hit_rates(
        self, grid: Grid, concentration: float
    ) -> Float[np.ndarray, "columns 16 4 topics"]:
        """The rate at which each of a grid's entities takes each role, by history and topic."""
        salience, topics = grid.salience - 1, self.weights.size
        prior = self.rates[salience].reshape(-1, _CELLS)
        rates = np.repeat(prior, topics, axis=1)
        rows = self.words[NEW_ENTITIES].numbers(grid.words) * MAX_SALIENCE + salience
        which, column, (hits, chances) = self.grid.cells(rows)
        rates[which, column] = hit_rate(hits, chances, rates[which, column], concentration)
        return rates.reshape(len(rows), *CONTEXT_SHAPE[1:], topics)


def _slots_by_position(topics: np.ndarray, place: np.ndarray) -> np.ndarray:
    """The sampler's states that are in use: the boundary, then the topics, earliest first."""
    slots, which, sizes = np.unique(topics, return_inverse=True, return_counts=True)
    return np.append(
        BOUNDARY_STATE, slots[np.argsort(np.bincount(which, place) / sizes, kind="stable")]
    )
