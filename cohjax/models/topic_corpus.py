"""From documents to what a topic model counts, and on to the Gibbs sampler's input."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int

from cohjax.inference.observations import Chances, Observations, Words
from cohjax.inference.pitman_yor import MAX_COPIES
from cohjax.models.grid.events import CONTEXTS, context_rates, grid_events
from cohjax.text.document import Document, Role
from cohjax.text.grid import GridOptions, build_grid, other_words

OTHER_WORDS, NEW_ENTITIES = 0, 1
# Grid events grow with the square of a text's length, so longer texts are learned in passages.
_LONGEST_PASSAGE = 48


@dataclass(frozen=True, eq=False)
class TopicCorpus:
    """A corpus in numbers. Sentences count through all its documents.

    Attributes:
        relaxed: Whether the events are those of the relaxed grid.
        lengths: The number of sentences in each passage. Most are whole documents.
        owners: The index of the document that each passage is from.
        vocabularies: The other words, and the entities' words.
        bags: For each vocabulary, the sentence, word and copies of each word that is emitted.
        events: The sentence, entity's word, context, hits, chances and number of entities of each
            distinct grid event.
    """

    relaxed: bool
    lengths: Int[np.ndarray, " passages"]
    owners: Int[np.ndarray, " passages"]
    vocabularies: tuple[tuple[str, ...], ...]
    bags: tuple[Int[np.ndarray, "3 _words"], ...]
    events: Int[np.ndarray, "6 events"]

    @classmethod
    def of(
        cls, documents: Sequence[Document], options: GridOptions, *, relaxed: bool
    ) -> "TopicCorpus":
        """Number the words and list the events."""
        numbers: tuple[dict[str, int], ...] = ({}, {})
        bags: tuple[list[np.ndarray], ...] = ([], [])
        events, first = [], 0

        def number(model: int, words: Sequence[str]) -> list[int]:
            return [numbers[model].setdefault(word, len(numbers[model])) for word in words]

        passages = [
            (owner, whole if len(rows) == len(whole) else whole.select(rows))
            for owner, whole in enumerate(documents)
            for rows in np.array_split(np.arange(len(whole)), -(-len(whole) // _LONGEST_PASSAGE))
        ]
        for _, document in passages:
            grid = build_grid(document, options)
            entity_words = np.array(number(NEW_ENTITIES, grid.words), int)
            emitted = {
                OTHER_WORDS: Counter(
                    (row, word)
                    for row, sentence in enumerate(document.sentences)
                    for word in number(OTHER_WORDS, other_words(sentence.parse, options))
                ),
                NEW_ENTITIES: Counter(
                    zip((grid.roles > 0).argmax(axis=0), entity_words, strict=True)
                ),
            }
            for model, bag in emitted.items():
                rows = [(first + row, word, min(n, MAX_COPIES)) for (row, word), n in bag.items()]
                bags[model].append(np.array(rows, np.int32).reshape(-1, 3))

            # Names share a word, so one sentence can have the same event more than once.
            found = grid_events(grid, relaxed=relaxed)
            shape = (len(document), len(numbers[NEW_ENTITIES]) + 1, CONTEXTS)
            codes = np.ravel_multi_index(
                (found.sentence, entity_words[found.column], found.context), shape
            )
            codes, which, entities = np.unique(codes, return_inverse=True, return_counts=True)
            sentence, word, context = np.unravel_index(codes, shape)
            hits, chances = np.bincount(which, found.hits), np.bincount(which, found.chances)
            events.append(
                np.array([first + sentence, word, context, hits, chances, entities], np.int32)
            )
            first += len(document)

        return cls(
            relaxed,
            np.array([len(passage) for _, passage in passages]),
            np.array([owner for owner, _ in passages]),
            tuple(tuple(vocabulary) for vocabulary in numbers),
            tuple(np.concatenate(bag).T for bag in bags),
            np.concatenate(events, axis=1),
        )

    def rates(self, kept: np.ndarray | slice = slice(None)) -> Float[np.ndarray, "salience 16 4"]:
        """The rates of the grid without topics or words, counted over these events."""
        _, _, context, hits, chances, _ = self.events[:, kept]
        return context_rates([(context, hits, chances)], relaxed=self.relaxed)

    def first_word(self, model: int) -> int:
        """The sampler's number for the first word of a vocabulary."""
        return sum(map(len, self.vocabularies[:model]))

    def observations(self) -> Observations:
        """The sampler's input."""
        bags = [
            bag + np.array([[0], [self.first_word(model)], [0]])
            for model, bag in enumerate(self.bags)
        ]
        in_sentence, word, copies = np.concatenate(bags, axis=1)
        word_model = np.repeat([OTHER_WORDS, NEW_ENTITIES], [len(v) for v in self.vocabularies])

        sentence, entity, context, hits, chances, entities = self.events
        _, key, sentences = np.unique(
            entity.astype(np.int64) * CONTEXTS + context, return_inverse=True, return_counts=True
        )
        # A sentence never sees its own counts, so a key that it alone has needs no row.
        shared = sentences > 1
        # The rows that a sweep reads most come first, which keeps them together in the cache.
        order = np.lexsort((-sentences, np.bincount(key, hits) == 0, ~shared))
        return Observations(
            self.lengths,
            word_model,
            Words(in_sentence, word, copies.astype(np.float32)),
            Chances(
                sentence,
                ((np.argsort(order) + 1) * shared)[key],
                np.maximum(context % len(Role) - 1, 0),
                (entities * self.relaxed).astype(np.float32),
                hits.astype(np.float32),
                chances.astype(np.float32),
                self.rates().ravel()[context],
            ),
        )
