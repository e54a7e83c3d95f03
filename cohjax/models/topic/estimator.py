"""The model of Elsner, Austerweil and Charniak (2007): an entity grid inside an infinite HMM."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from jaxtyping import Float

from cohjax.inference import SLOT_ROLES
from cohjax.inference.corpus import deal
from cohjax.models.estimator import CrossFit, Estimator, Training
from cohjax.models.folds import Fold, make_folds
from cohjax.models.grid.relaxed import RelaxedGrid
from cohjax.models.held_out import (
    best_temperature,
    choose_by_coordinate,
    choose_grid_options,
    held_out_scores,
)
from cohjax.models.memo import grid_of, per_document
from cohjax.models.storage import check_shape, stored
from cohjax.models.topic.counts import TopicCounts
from cohjax.models.topic_corpus import NEW_ENTITIES, OTHER_WORDS, TopicCorpus
from cohjax.numerics.hmm import BOUNDARY_STATE
from cohjax.scoring.grid_hmm import GridHmmFeatures, LogitFeatures, to_logits
from cohjax.scoring.padding import Size
from cohjax.text.document import Document
from cohjax.text.grid import other_words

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
        temperature: The temperature that ranks their orders best. Calibration starts from it.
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
        return cls.cross_fit(documents, training).estimator

    @classmethod
    def cross_fit(cls, documents: Sequence[Document], training: Training) -> CrossFit[Self]:
        return cls.sample(documents, training)[0]

    @classmethod
    def sample(
        cls, documents: Sequence[Document], training: Training
    ) -> tuple[CrossFit[Self], Callable[[np.ndarray], Self]]:
        """Sample the topics once. An out-of-fold model shares them, without its fold's counts.

        Returns:
            The fit, and a function that recounts the model from the documents with given indices.
        """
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

        def count(kept: np.ndarray | None, smoothing: Smoothing) -> Any:
            counts = TopicCounts.freeze(corpus, chains, kept)
            model = cls(options, None, counts, smoothing, 1.0, training.viterbi, trace)
            return model.smoothed(smoothing)

        def out_of_fold(smoothing: Smoothing) -> list[tuple[Self, Fold]]:
            return [(model.smoothed(smoothing), fold) for model, fold in counted]

        counted = [(count(fold.kept, smoothing), fold) for fold in make_folds(documents, training)]
        candidates = {
            name: [factor * getattr(smoothing, name) for factor in factors]
            for name, factors in _SMOOTHING_FACTORS.items()
        }
        stage = "Choosing the smoothing"
        chosen = choose_by_coordinate(smoothing, candidates, out_of_fold, training, stage)
        temperature = best_temperature(held_out_scores(out_of_fold(chosen)))
        model = replace(count(None, chosen), temperature=temperature)
        return CrossFit(model, out_of_fold(chosen)), lambda kept: count(kept, chosen)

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

    def check_arrays(self) -> None:
        super().check_arrays()
        sweeps = max(map(len, self.trace.values()), default=0)
        for name, values in self.trace.items():
            check_shape(name, values, sweeps, len(self.counts.alpha))

    def parameter_shapes(self) -> np.ndarray:
        return self.counts.transitions

    def features(self, document: Document, size: Size) -> GridHmmFeatures:
        grid = grid_of(document, self.grid_options)
        rates = self.counts.hit_rates(grid, self.smoothing.grid)
        table = rates[:, :, -SLOT_ROLES:] if self.relaxed else np.log(rates)
        words, new = _emissions_of(document, self)
        return LogitFeatures.of(grid, size, table, words, new, viterbi=self.viterbi)

    def sentence_posteriors(
        self, document: Document
    ) -> Float[np.ndarray, "sentences chains states"]:
        """The distribution of each sentence's topic, given its own words and entities alone."""
        grid = grid_of(document, self.grid_options)
        words, new = _emissions_of(document, self)
        sizes = self.counts.transitions.sum(axis=-1)
        logits = (words + (grid.roles > 0) @ new).reshape(len(document), *sizes.shape)
        logits = logits + np.log(sizes + 1e-30)
        logits[..., BOUNDARY_STATE] = -np.inf
        odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
        return odds / odds.sum(axis=-1, keepdims=True)


def _log_emissions(
    document: Document, model: TopicModel
) -> tuple[Float[np.ndarray, "sentences topics"], Float[np.ndarray, "columns topics"]]:
    """The log likelihood of each sentence's other words, and of each entity as a new one."""
    options, counts, smoothing = model.grid_options, model.counts.words, model.smoothing
    bags = [other_words(sentence.parse, options) for sentence in document.sentences]
    each = counts[OTHER_WORDS].log_probabilities([w for bag in bags for w in bag], smoothing.words)
    ends = np.cumsum([len(bag) for bag in bags])
    words = np.stack([part.sum(axis=0) for part in np.split(each, ends[:-1])])
    entities = grid_of(document, options).words
    return words, counts[NEW_ENTITIES].log_probabilities(entities, smoothing.entities)


# In `full`, the pair network asks for these just after the topic model has.
_emissions_of = per_document(_log_emissions, 1)


@stored("topic-naive")
@dataclass(frozen=True, eq=False)
class NaiveTopicModel(TopicModel):
    """The topic model with the naive grid for its known entities."""

    relaxed: ClassVar[bool] = False
