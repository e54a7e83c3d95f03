"""The model of Elsner, Austerweil and Charniak (2007): an entity grid inside an infinite HMM."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from jaxtyping import Float

from cohjax.inference import SLOT_ROLES
from cohjax.inference.corpus import deal
from cohjax.models.estimator import Estimator, Training
from cohjax.models.grid.relaxed import RelaxedGrid
from cohjax.models.held_out import (
    choose_by_coordinate,
    choose_grid_options,
    held_out_loss,
    held_out_temperature,
    make_folds,
)
from cohjax.models.storage import stored
from cohjax.models.topic.counts import TopicCounts
from cohjax.models.topic_corpus import NEW_ENTITIES, OTHER_WORDS, TopicCorpus
from cohjax.numerics.hmm import BOUNDARY_STATE
from cohjax.scoring.grid_hmm import GridHmmFeatures, LogitFeatures, to_logits
from cohjax.scoring.padding import Size
from cohjax.text.document import Document
from cohjax.text.grid import Grid, build_grid, other_words

DEFAULT_CHAINS = 4
INITIAL_TOPICS = 40
# What each training constant is multiplied by, to give the candidates for scoring.
_SMOOTHING_FACTORS = {"words": (3,), "entities": (4,), "grid": (4, 16), "transitions": (0.25,)}


@stored("smoothing")
@dataclass(frozen=True)
class Smoothing:
    """How strongly a topic's distributions back off to those of the whole corpus.

    Attributes:
        words: The concentration of the model of other words.
        entities: The concentration of the model of new entities.
        grid: The concentration of the grid.
        transitions: A factor on the sampled concentration of the transitions.
    """

    words: float
    entities: float
    grid: float
    transitions: float = 1.0

    @classmethod
    def for_training(cls, sentences: int) -> "Smoothing":
        """The constants that training uses. They grow with the corpus, to keep the topics few."""
        scale = (sentences / 1000) ** 0.7
        return cls(words=270 * scale, entities=70 * scale, grid=20 * scale)


@stored("topic")
@dataclass(frozen=True, eq=False)
class TopicModel(Estimator):
    """Topics that emit words, new entities, and known entities through the relaxed grid.

    The parameters are the logits of each chain's transitions.

    Attributes:
        counts: What the chains counted.
        smoothing: The smoothing for scoring, chosen on held-out documents.
        temperature: The temperature of its posterior over orders, chosen there too.
        viterbi: Whether to score the best path of topics rather than all of them.
        trace: The log joint, number of topics, alpha, gamma and acceptance, by sweep and chain.
    """

    relaxed: ClassVar[bool] = True

    counts: TopicCounts
    smoothing: Smoothing
    temperature: float
    viterbi: bool
    trace: dict[str, Float[np.ndarray, "sweeps chains"]]

    @classmethod
    def fit(cls, documents: Sequence[Document], training: Training) -> Self:
        return cls.fit_with_holdouts(documents, training, ())[0]

    @classmethod
    def fit_with_holdouts(
        cls, documents: Sequence[Document], training: Training, holdouts: Sequence[np.ndarray]
    ) -> tuple[Self, list[Self]]:
        """The model, and copies without the counts of each set of documents, given by index."""
        from cohjax.inference.chains import run_chains  # Scoring need not import NumPyro.

        options = choose_grid_options(RelaxedGrid.count, documents, training)
        corpus = TopicCorpus.of(documents, options, relaxed=cls.relaxed)
        sentences = int(corpus.lengths.sum())
        smoothing = Smoothing.for_training(sentences)
        sweeps = training.sweeps or int(np.clip(2_000_000 // sentences, 30, 80))
        chains, trace = run_chains(
            deal(corpus.observations(), (smoothing.words, smoothing.entities), smoothing.grid),
            seed=training.seed,
            chains=training.chains or DEFAULT_CHAINS,
            sweeps=sweeps,
            initial_topics=INITIAL_TOPICS,
            checkpoints=training.checkpoint,
            report=lambda sweep, figures: training.progress(
                "Sampling topics",
                sweep,
                sweeps,
                {name: figures[name] for name in ("log_joint", "topics")},
            ),
        )

        counts = TopicCounts.freeze(corpus, chains)
        model = cls(options, None, counts, smoothing, 1.0, training.viterbi, trace)

        folds = make_folds(documents, training)
        judges = [replace(model, counts=TopicCounts.freeze(corpus, chains, f.kept)) for f in folds]
        candidates = {
            name: [factor * getattr(smoothing, name) for factor in factors]
            for name, factors in _SMOOTHING_FACTORS.items()
        }
        total = 1 + sum(map(len, candidates.values()))
        tried = iter(range(1, total + 1))

        def loss(setting: Smoothing) -> float:
            value = held_out_loss((judge.smoothed(setting) for judge in judges), folds)
            training.progress("Choosing the smoothing", next(tried), total, {})
            return value

        chosen = choose_by_coordinate(smoothing, candidates, loss)
        temperature = held_out_temperature((judge.smoothed(chosen) for judge in judges), folds)
        kept = (np.setdiff1d(np.arange(len(documents)), own) for own in holdouts)
        copies = (replace(model, counts=TopicCounts.freeze(corpus, chains, own)) for own in kept)
        return replace(model.smoothed(chosen), temperature=temperature), [
            own.smoothed(chosen) for own in copies
        ]

    def calibrated_temperature(self) -> float:
        return self.temperature

    def smoothed(self, smoothing: Smoothing) -> Self:
        """The same counts under other smoothing."""
        transitions = self.counts.transition_probabilities(smoothing.transitions)
        return replace(self, parameters=to_logits(transitions), smoothing=smoothing)

    @property
    def positions(self) -> Float[np.ndarray, "chains states"]:
        """The mean position of each topic's sentences, from 0 (first) to 1 (last)."""
        return self.counts.positions

    def features(self, document: Document, size: Size) -> GridHmmFeatures:
        grid = build_grid(document, self.grid_options)
        rates = self.counts.hit_rates(grid, self.smoothing.grid)
        table = rates[:, :, -SLOT_ROLES:] if self.relaxed else np.log(rates)
        words, new = self._log_emissions(document, grid)
        return LogitFeatures.of(grid, size, table, words, new, viterbi=self.viterbi)

    def sentence_posteriors(
        self, document: Document
    ) -> Float[np.ndarray, "sentences chains states"]:
        """The distribution of each sentence's topic, given its own words and entities alone."""
        grid = build_grid(document, self.grid_options)
        words, new = self._log_emissions(document, grid)
        sizes = self.counts.transitions.sum(axis=-1)
        logits = (words + (grid.roles > 0) @ new).reshape(len(document), *sizes.shape)
        logits = logits + np.log(sizes + 1e-30)
        logits[..., BOUNDARY_STATE] = -np.inf
        odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
        return odds / odds.sum(axis=-1, keepdims=True)

    def _log_emissions(
        self, document: Document, grid: Grid
    ) -> tuple[Float[np.ndarray, "sentences topics"], Float[np.ndarray, "columns topics"]]:
        """The log likelihood of each sentence's other words, and of each entity as a new one."""
        bags = [other_words(sentence.parse, self.grid_options) for sentence in document.sentences]
        flat = [word for bag in bags for word in bag]
        each = self.counts.words[OTHER_WORDS].log_probabilities(flat, self.smoothing.words)
        ends = np.cumsum([len(bag) for bag in bags])
        words = np.stack([part.sum(axis=0) for part in np.split(each, ends[:-1])])
        return words, self.counts.words[NEW_ENTITIES].log_probabilities(
            grid.words, self.smoothing.entities
        )


@stored("topic-naive")
@dataclass(frozen=True, eq=False)
class NaiveTopicModel(TopicModel):
    """The topic model with the naive grid for its known entities."""

    relaxed: ClassVar[bool] = False
