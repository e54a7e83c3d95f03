"""The joint model: the topic model and pair networks, weighted on held-out documents."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cohjax.models.ensemble import (
    Ensemble,
    FittedPart,
    Part,
    Stacking,
    component_scores,
    fit_weights,
)
from cohjax.models.estimator import Training
from cohjax.models.folds import MOST_FOR_MEMBERS, make_folds, shuffled_ranks
from cohjax.models.grid.relaxed import RelaxedGrid
from cohjax.models.held_out import choose_grid_options, ranking_loss
from cohjax.models.pairs.cues import FORMER_GROUPS, GROUPS
from cohjax.models.pairs.estimator import USUAL_SCALES, PairNetwork, document_cues
from cohjax.models.pairs.network import Network
from cohjax.models.pairs.settings import NetworkSettings, ensemble_size
from cohjax.models.pairs.training import Trainer
from cohjax.models.storage import stored
from cohjax.models.topic.estimator import TopicModel
from cohjax.text.document import Document

# On a corpus of three times this many sentences, the topics train on a sample of this many.
_TOPIC_SENTENCES = 12_000
_SAMPLE_CHAINS, _SAMPLE_SWEEPS = 2, 40
# With fewer held-out passages than this, luck could choose the networks' settings.
_ENOUGH_TO_CHOOSE = 80
# The weight of the topic model, until held-out documents say.
TOPIC_PRIOR = 0.1
# Only a model from release 0.1.0 has these parts, which add nothing beside the others.
FORMER_PARTS = ("naive-grid", "relaxed-grid")


def _members(documents: Sequence[Document]) -> int:
    return ensemble_size(sum(map(len, documents)))


def _topics(stacking: Stacking) -> FittedPart:
    """Train the topic model, and find for each fold a model that has not counted it.

    A topic model is far too sure of its own training documents. On a large corpus it trains on a
    sample outside the folds. On a small one it trains on everything, and each fold gets the same
    topics without that fold's counts.
    """
    documents, training, folds = stacking.documents, stacking.training, stacking.folds
    # These are the ranks that the folds were made by, which hold out the lowest.
    ranks = shuffled_ranks(documents, np.random.default_rng(training.seed))
    lengths = np.array([*map(len, documents)])
    if ranks.max() + 1 >= 2 * MOST_FOR_MEMBERS and lengths.sum() >= 3 * _TOPIC_SENTENCES:
        candidates = np.argsort(-ranks, kind="stable")[: (ranks >= MOST_FOR_MEMBERS).sum()]
        sample = candidates[: np.searchsorted(lengths[candidates].cumsum(), _TOPIC_SENTENCES) + 1]
        chains, sweeps = training.chains or _SAMPLE_CHAINS, training.sweeps or _SAMPLE_SWEEPS
        quick = replace(training, chains=chains, sweeps=sweeps)
        model = TopicModel.fit([documents[index] for index in sample], quick)
        return FittedPart(model, [model] * len(folds), (TOPIC_PRIOR,))
    (model, _), recount = TopicModel.sample(documents, training)
    out_of_fold = [model if training.dev else recount(fold.kept) for fold in folds]
    return FittedPart(model, out_of_fold, (TOPIC_PRIOR,), optimistic=not training.dev)


def _networks(stacking: Stacking) -> FittedPart:
    """Train a network for each fold, with the settings that do best on the first folds."""
    documents, training, folds = stacking.documents, stacking.training, stacking.folds
    cues, members = [], _members(documents)
    for document in documents:
        cues.append(document_cues(document))
        training.progress("Reading cues", len(cues), len(documents), {})
    trainer = Trainer.of(cues, training, members)
    del cues

    def train(number: int, settings: NetworkSettings) -> Network:
        kept = folds[number % len(folds)].kept if folds else range(len(documents))
        return trainer.train(kept, settings, number, f"Training network {number + 1} of {members}")

    def out_of_fold(networks: list[Network], fold: int) -> PairNetwork:
        # Dev documents are new to every network, but a fold only to the one that held it out.
        return PairNetwork.of(networks if training.dev else [networks[fold]], trainer.vocabulary)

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


PARTS: dict[str, Part] = {"topic": _topics, "network": _networks}


@stored("full")
@dataclass(frozen=True, eq=False)
class FullModel(Ensemble):
    """A weighted sum of the topic model and pair networks."""

    ablations = (*PARTS, *GROUPS)

    @classmethod
    def check_ablations(cls, without: Collection[str]) -> None:
        super().check_ablations(set(without) - {*FORMER_PARTS, *FORMER_GROUPS})

    @classmethod
    def available_parts(cls, training: Training) -> dict[str, Part]:
        if training.encoder is None:
            return PARTS
        from cohjax.models.encoder.part import fit_encoder

        # The network stays last, where users of `parameters` expect it.
        return {"topic": _topics, "encoder": fit_encoder, "network": _networks}

    @classmethod
    def prepare(cls, documents: Sequence[Document], training: Training) -> Stacking:
        options = choose_grid_options(RelaxedGrid.count, documents, training)
        folds = make_folds(documents, training, _members(documents))
        return Stacking(documents, replace(training, grid=options), folds)

    @property
    def topic(self) -> TopicModel | None:
        """The topic model, unless an ablation left it out."""
        return next((part for part in self.parts if isinstance(part, TopicModel)), None)
