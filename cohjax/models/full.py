"""The joint model: topics, both grids and a pair network, weighted on held-out documents."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from cohjax.models.ensemble import (
    Ensemble,
    FittedPart,
    Part,
    Stacking,
    component_scores,
    fit_weights,
)
from cohjax.models.estimator import Estimator, Training
from cohjax.models.folds import MOST_FOR_MEMBERS, make_folds, shuffled_ranks
from cohjax.models.grid.naive import NaiveGrid
from cohjax.models.grid.relaxed import RelaxedGrid
from cohjax.models.held_out import choose_grid_options, ranking_loss
from cohjax.models.pairs.cues import GROUPS, Cues
from cohjax.models.pairs.estimator import USUAL_SCALES, PairNetwork, document_cues
from cohjax.models.pairs.network import Network
from cohjax.models.pairs.settings import NetworkSettings, ensemble_size
from cohjax.models.pairs.training import Trainer
from cohjax.models.storage import stored
from cohjax.models.topic.estimator import TopicModel
from cohjax.text.document import Document

# On a large corpus, the grids count this many documents and the topics this many sentences.
_GRID_DOCUMENTS, _TOPIC_SENTENCES = 2000, 12_000
_SAMPLE_CHAINS, _SAMPLE_SWEEPS = 2, 40
# With fewer held-out passages than this, luck could choose the networks' settings.
_ENOUGH_TO_CHOOSE = 80


def _members(documents: Sequence[Document]) -> int:
    return ensemble_size(sum(map(len, documents)))


def _ranks(stacking: Stacking) -> np.ndarray:
    """The ranks that the folds were made by."""
    return shuffled_ranks(stacking.documents, np.random.default_rng(stacking.training.seed))


def _topics(stacking: Stacking) -> FittedPart:
    """Train the topic model, and find for each document a model that has not counted it.

    A topic model is far too sure of its own training documents. On a large corpus it trains on a
    sample outside the folds, and is new to all the rest. On a small one it trains on everything,
    and each fold gets the same topics without that fold's counts.
    """
    documents, training, ranks = stacking.documents, stacking.training, _ranks(stacking)
    lengths, members = np.array([*map(len, documents)]), _members(documents)
    by_rank: list[Estimator | None] = [None] * (ranks.max() + 1)
    # Sampled documents get no topic cues, so they must be few among the rest.
    large = len(by_rank) >= 2 * MOST_FOR_MEMBERS and lengths.sum() >= 3 * _TOPIC_SENTENCES
    if large:
        candidates = np.argsort(-ranks, kind="stable")[: (ranks >= MOST_FOR_MEMBERS).sum()]
        sample = candidates[: np.searchsorted(lengths[candidates].cumsum(), _TOPIC_SENTENCES) + 1]
        chains, sweeps = training.chains or _SAMPLE_CHAINS, training.sweeps or _SAMPLE_SWEEPS
        quick = replace(training, chains=chains, sweeps=sweeps)
        model = TopicModel.fit([documents[index] for index in sample], quick)
        by_rank[: ranks[sample].min()] = [model] * ranks[sample].min()
    else:
        fit, recount = TopicModel.sample(documents, training)
        model = fit.estimator
        if len(by_rank) >= members:
            copies = [recount(np.flatnonzero(ranks % members != k)) for k in range(members)]
            by_rank = [copies[rank % members] for rank in range(len(by_rank))]
    shares_topics = not large and not training.dev
    out_of_fold = [(shares_topics and by_rank[k]) or model for k in range(len(stacking.folds))]
    return FittedPart(model, out_of_fold, (0.1,), shares_topics, [by_rank[r] for r in ranks])


def _grid(kind: type[Estimator], stacking: Stacking) -> FittedPart:
    return stacking.refit(
        lambda documents: kind.fit(documents[-_GRID_DOCUMENTS:], stacking.training),
        0.1,
        "Counting grids",
        np.argsort(_ranks(stacking), kind="stable"),
    )


def _fitted_topics(stacking: Stacking) -> FittedPart | None:
    return next((p for p in stacking.fitted if isinstance(p.estimator, TopicModel)), None)


def corpus_cues(stacking: Stacking) -> list[list[Cues]]:
    """Each training document's cues, with topics from a model that has not counted it."""
    cues, topics = [], _fitted_topics(stacking)
    for index, document in enumerate(stacking.documents):
        topic = topics and topics.by_document[index]
        cues.append(document_cues(document, topic if isinstance(topic, TopicModel) else None))
        stacking.training.progress("Reading cues", index + 1, len(stacking.documents), {})
    return cues


def _networks(stacking: Stacking) -> FittedPart:
    """Train a network for each fold, with the settings that do best on the first folds."""
    documents, training, folds = stacking.documents, stacking.training, stacking.folds
    topics, members = _fitted_topics(stacking), _members(documents)
    trainer = Trainer.of(corpus_cues(stacking), training, members)

    def train(number: int, settings: NetworkSettings) -> Network:
        kept = folds[number % len(folds)].kept if folds else range(len(documents))
        return trainer.train(kept, settings, number, f"Training network {number + 1} of {members}")

    def out_of_fold(networks: list[Network], fold: int) -> PairNetwork:
        # Dev documents are new to every network, but a fold only to the one that held it out.
        part = PairNetwork.of(networks if training.dev else [networks[fold]], trainer.vocabulary)
        return part.linked([topics.out_of_fold[fold]] if topics else [])

    def loss(networks: list[Network]) -> float:
        scores = [component_scores([out_of_fold(networks, k)], folds[k]) for k in range(tried)]
        return ranking_loss(np.concatenate(scores) @ fit_weights(scores, USUAL_SCALES))

    candidates = trainer.candidates if folds else trainer.candidates[:1]
    held_out = np.cumsum([len(fold.held_out) for fold in folds])
    tried = 1 + np.count_nonzero(held_out[:-1] < _ENOUGH_TO_CHOOSE)
    trials = [[train(number, settings) for number in range(tried)] for settings in candidates]
    best = int(np.argmin([loss(trial) for trial in trials])) if len(trials) > 1 else 0
    networks = trials[best] + [train(number, candidates[best]) for number in range(tried, members)]
    return FittedPart(
        PairNetwork.of(networks, trainer.vocabulary),
        [out_of_fold(networks, k) for k in range(len(folds))],
        USUAL_SCALES,
    )


PARTS: dict[str, Part] = {
    "topic": _topics,
    "naive-grid": partial(_grid, NaiveGrid),
    "relaxed-grid": partial(_grid, RelaxedGrid),
    "network": _networks,
}


@stored("full")
@dataclass(frozen=True, eq=False)
class FullModel(Ensemble):
    """A weighted sum of the topic model, the naive and relaxed grids, and pair networks."""

    ablations = (*PARTS, *GROUPS)

    @classmethod
    def available_parts(cls, training: Training) -> dict[str, Part]:
        if training.encoder is None:
            return PARTS
        from cohjax.models.encoder.part import fit_encoder

        # The network stays last, where users of `parameters` expect it.
        *others, network = PARTS.items()
        return dict([*others, ("encoder", fit_encoder), network])

    @classmethod
    def prepare(cls, documents: Sequence[Document], training: Training) -> Stacking:
        options = choose_grid_options(RelaxedGrid.count, documents, training)
        folds = make_folds(documents, training, _members(documents))
        return Stacking(documents, replace(training, grid=options), folds)

    @property
    def topic(self) -> TopicModel | None:
        """The topic model, unless an ablation left it out."""
        return next((part for part in self.parts if isinstance(part, TopicModel)), None)
