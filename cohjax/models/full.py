"""The joint model: topics, both grids and a pair network, weighted on held-out documents."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Float, Int

from cohjax.errors import InputError
from cohjax.models.estimator import Estimator, Training
from cohjax.models.grid.naive import NaiveGrid
from cohjax.models.grid.relaxed import RelaxedGrid
from cohjax.models.held_out import Fold, choose_grid_options, ranking_loss, rival_orders
from cohjax.models.pairs.batches import passages
from cohjax.models.pairs.cues import GROUPS, Cues
from cohjax.models.pairs.estimator import USUAL_SCALES, PairNetwork, document_cues
from cohjax.models.pairs.network import Weights
from cohjax.models.pairs.school import School, ensemble_size
from cohjax.models.pairs.strangers import fit_with_strangers
from cohjax.models.pairs.training import Regime
from cohjax.models.stacking import fit_weights, part_scores
from cohjax.models.storage import stored
from cohjax.models.topic.estimator import TopicModel
from cohjax.scoring.padding import Size
from cohjax.scoring.weighted import WeightedFeatures
from cohjax.text.document import Document

PARTS = ("topic", "naive-grid", "relaxed-grid", "network")
# What an ablation can leave out: a part, or a group of the network's cues.
ABLATIONS = (*PARTS, *GROUPS)

_TOPIC_PRIOR, _GRID_PRIOR = (0.1,), (0.1,)
_MOST_HELD_OUT = 400
_FEWEST_TO_SPLIT = 8
# With fewer held-out texts than this, luck can choose how the networks are trained.
_ENOUGH_TO_CHOOSE = 80
_GRID_DOCUMENTS = 2000


class _Part(NamedTuple):
    """A trained part, and what it takes to weight it.

    Attributes:
        estimator: The part.
        judges: For each fold, a stand-in for each of its scores that has not seen the fold.
        prior: The usual weight of each of its scores.
    """

    estimator: Estimator
    judges: list[list[Estimator]]
    prior: tuple[float, ...]


@stored("full")
@dataclass(frozen=True, eq=False)
class FullModel(Estimator):
    """A weighted sum of parts. The parameters are those of `WeightedFeatures`.

    Attributes:
        names: Which of `PARTS` it has.
        shells: The parts, without their parameters or the network's topic model, so that the file
            holds nothing twice.
    """

    names: tuple[str, ...]
    shells: tuple[Estimator, ...]

    @cached_property
    def parts(self) -> tuple[Estimator, ...]:
        """The models that `names` lists, each of which can also score alone."""
        own = zip(self.names, self.shells, self.parameters["parts"], strict=True)
        parts = {name: shell.with_parameters(parameters) for name, shell, parameters in own}
        if isinstance(network := parts.get("network"), PairNetwork):
            topic = parts.get("topic")
            assert topic is None or isinstance(topic, TopicModel)
            parts["network"] = replace(network, topic=topic)
        return tuple(parts.values())

    @property
    def topic(self) -> TopicModel | None:
        """The topic model, unless an ablation left it out."""
        return next((part for part in self.parts if isinstance(part, TopicModel)), None)

    @classmethod
    def fit(
        cls, documents: Sequence[Document], training: Training, without: Collection[str] = ()
    ) -> Self:
        """Learn from documents in their true order, without these of `ABLATIONS`."""
        names = tuple(name for name in PARTS if name not in without)
        if not names or not set(without) <= set(ABLATIONS):
            raise InputError(
                f"Cannot train without {', '.join(sorted(without))}. One part must remain, and "
                f"what can be left out is {', '.join(ABLATIONS)}."
            )
        options = choose_grid_options(RelaxedGrid.count, documents, training)
        training = replace(training, grid=options)
        rng = np.random.default_rng(training.seed)
        shuffled = rng.permutation(len(documents))
        members = ensemble_size(sum(map(len, documents)))
        folds = _folds(documents, shuffled, members, training, rng)

        fitted: dict[str, _Part] = {}
        strangers: Sequence[TopicModel | None] = [None] * len(documents)
        fold_topics: Sequence[TopicModel | None] = [None] * len(folds)
        if "topic" in names:
            topic, strangers = fit_with_strangers(
                documents, shuffled, members, _MOST_HELD_OUT, training
            )
            # The documents of a fold share one stranger, and dev documents need none.
            firsts = [None] if training.dev else [strangers[i] for i in shuffled[: len(folds)]]
            fold_topics = own = [stranger or topic for stranger in firsts[: len(folds)]]
            fitted["topic"] = _Part(topic, [[judge] for judge in own], _TOPIC_PRIOR)
        for name, kind in (("naive-grid", NaiveGrid), ("relaxed-grid", RelaxedGrid)):
            if name in names:
                grid, *judges = (
                    kind.count([documents[i] for i in kept[-_GRID_DOCUMENTS:]], options)
                    for kept in (shuffled, *(fold.kept for fold in folds))
                )
                fitted[name] = _Part(grid, [[judge] for judge in judges], _GRID_PRIOR)
        if "network" in names:
            school = School.of(_read(documents, strangers, training), training, members, without)
            fitted["network"] = _fit_network(school, members, folds, fold_topics)

        weights, parts = _weigh(list(fitted.values()), folds, training)
        parameters = {"weights": weights, "parts": tuple(part.parameters for part in parts)}
        return cls(options, parameters, names, tuple(part.with_parameters(None) for part in parts))

    def calibrated_temperature(self) -> float:
        # The weights were fitted as a log probability.
        return 1.0

    def features(self, document: Document, size: Size) -> WeightedFeatures:
        return WeightedFeatures(tuple(part.features(document, size) for part in self.parts))


def _folds(
    documents: Sequence[Document],
    shuffled: Int[np.ndarray, " documents"],
    members: int,
    training: Training,
    rng: np.random.Generator,
) -> list[Fold]:
    """The dev documents, or a fold for each network. Fold k starts at `shuffled[k]`."""
    if training.dev:
        splits = [(shuffled, [training.dev[i] for i in rng.permutation(len(training.dev))])]
    elif len(documents) < _FEWEST_TO_SPLIT:
        return []
    else:
        held = shuffled[: min(_MOST_HELD_OUT, len(documents) * members // 4)]
        splits = [
            (shuffled[~np.isin(shuffled, own)], [documents[i] for i in own])
            for own in (held[k::members] for k in range(members))
        ]
    folds = []
    for kept, held_out in splits:
        spans = [(d, span) for d in held_out for span in passages(len(d), 1, rng)]
        chosen = rng.permutation(len(spans))[: _MOST_HELD_OUT // len(splits)]
        excerpts = [spans[i][0].select(spans[i][1]) for i in chosen]
        folds.append(Fold(kept, excerpts, [rival_orders(len(d), rng) for d in excerpts]))
    return folds if all(fold.held_out for fold in folds) else []


def _read(
    documents: Sequence[Document], strangers: Sequence[TopicModel | None], training: Training
) -> list[list[Cues]]:
    cues = []
    for document, stranger in zip(documents, strangers, strict=True):
        cues.append(document_cues(document, stranger))
        training.progress("Reading cues", len(cues), len(documents), {})
    return cues


def _fit_network(
    school: School, members: int, folds: Sequence[Fold], topics: Sequence[TopicModel | None]
) -> _Part:
    """Train a network for each fold, in the regime that does best on the first folds."""

    def train(number: int, regime: Regime) -> Weights:
        kept = folds[number % len(folds)].kept if folds else range(len(school.examples))
        stage = f"Training network {number + 1} of {members}"
        return school.train(kept, regime, number, stage)

    def judges(networks: list[Weights], topic: TopicModel | None) -> list[Estimator]:
        ensemble = PairNetwork.of(networks, school.vocabulary, topic)
        return [ensemble.scaled(scales) for scales in np.eye(len(USUAL_SCALES))]

    def loss(networks: list[Weights]) -> float:
        own = zip(networks, topics, folds, strict=False)
        scores = [part_scores(judges([network], topic), fold) for network, topic, fold in own]
        return ranking_loss(np.concatenate(scores) @ fit_weights(scores, USUAL_SCALES))

    regimes = school.regimes if folds else school.regimes[:1]
    held_out = np.cumsum([len(fold.held_out) for fold in folds])
    tried = 1 + np.count_nonzero(held_out[:-1] < _ENOUGH_TO_CHOOSE)
    trials = [[train(number, regime) for number in range(tried)] for regime in regimes]
    best = int(np.argmin([loss(trial) for trial in trials])) if len(trials) > 1 else 0
    trained = [*trials[best], *(train(number, regimes[best]) for number in range(tried, members))]
    # Dev documents are new to every network, but a fold only to its own.
    unseen = [trained] if school.training.dev else [[network] for network in trained]
    return _Part(
        PairNetwork.of(trained, school.vocabulary, None),
        [judges(networks, topic) for networks, topic in zip(unseen, topics, strict=False)],
        USUAL_SCALES,
    )


def _weigh(
    fitted: Sequence[_Part], folds: Sequence[Fold], training: Training
) -> tuple[Float[np.ndarray, " parts"], list[Estimator]]:
    """The weight of each part, and the parts. The network, which is last, takes its own in."""
    scores = []
    for number, fold in enumerate(folds):
        scores.append(part_scores([own for part in fitted for own in part.judges[number]], fold))
        training.progress("Weighting the parts", number + 1, len(folds), {})
    prior = [weight for part in fitted for weight in part.prior]
    weights = fit_weights(scores, prior)
    first = fitted[0]
    has_topics = bool(folds) and len(fitted) > 1 and isinstance(first.estimator, TopicModel)
    if has_topics and first.judges[0][0] is not first.estimator:
        # These strangers' topics were sampled with the held-out documents, which about doubles
        # their weight. So go half way to the weights without them.
        rest = fit_weights([own[..., 1:] for own in scores], prior[1:])
        weights = (weights + np.pad(rest, (1, 0))) / 2
    *others, last = (part.estimator for part in fitted)
    if isinstance(last, PairNetwork):
        last = last.scaled(weights[len(others) :])
        weights = np.append(weights[: len(others)], np.float32(1))
    return weights, [*others, last]
