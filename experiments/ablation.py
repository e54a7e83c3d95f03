"""What each part of `full`, and each group of its network's cues, adds on dev data.

    python -m experiments.ablation DATA --checkpoint FOLDER

The model has every candidate, including the parts and groups that only release 0.1.0 trained.
Each part is trained once, and leaving one out refits only the weights. Leaving out a group of cues
trains one network again, which is measured alone. A network with another seed shows how much of a
change is luck in training. Weights are cross-validated on the held-out texts, each of which is cut
to its first 16 sentences. No test split is read.

The loss is the logistic loss of each true order against 63 negative orders, which is less noisy
than τ. Each p is from a paired permutation test over the texts.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from cohjax.cli.runtime import configure_jax

if __name__ == "__main__":
    configure_jax()  # Before anything imports JAX.

import jax
import numpy as np

from cohjax.evaluation.metrics import first_share, kendall_tau, share
from cohjax.evaluation.resampling import swap_test
from cohjax.models.ensemble import fit_weights
from cohjax.models.estimator import Estimator, Training
from cohjax.models.folds import PASSAGE_SENTENCES, negative_orders, shuffled_ranks
from cohjax.models.full import FORMER_PARTS, TOPIC_PRIOR
from cohjax.models.grid.relaxed import RelaxedGrid
from cohjax.models.held_out import choose_grid_options
from cohjax.models.kinds import estimator_class
from cohjax.models.pairs.cues import FORMER_GROUPS, GROUPS
from cohjax.models.pairs.estimator import USUAL_SCALES, PairNetwork, document_cues
from cohjax.models.pairs.settings import ensemble_size
from cohjax.models.pairs.training import Trainer
from cohjax.models.topic.estimator import TopicModel
from cohjax.scoring.batching import prepare_scorer
from cohjax.scoring.scorer import Scorer
from cohjax.scoring.tables import NearnessScorer
from cohjax.scoring.weighted import WeightedScorer
from cohjax.search.layout import Constraints
from cohjax.search.methods import Search
from cohjax.search.objective import Objective
from cohjax.text.document import Document
from cohjax.text.reading import as_documents
from experiments import bundle
from experiments.benchmarks import Benchmark, passages
from experiments.common import Corpora, argument_parser, print_row, start_table

CORPORA = ("airplane", "nips", "ntsb", "prose")
_FOLDS = 5
# The samples that keep a run to minutes: texts to train on and to hold out, and Gibbs settings.
_TRAINED, _HELD_OUT = {"ntsb": 1200, "prose": 700}, 400
_CHAINS, _SWEEPS = 2, 40
_TABLES = ("adjacent", "before", "near")
_GRID_DOCUMENTS = 2000
_PARTS, _GROUPS = ("topic", *FORMER_PARTS, "network"), (*GROUPS, *FORMER_GROUPS)
# The part that each component of the score belongs to, and its usual weight.
_OWNERS = (*_PARTS[:-1], *["network"] * len(_TABLES))
_PRIOR = np.array([*[TOPIC_PRIOR] * len(_PARTS[:-1]), *USUAL_SCALES])


def benchmark(corpora: Corpora, name: str) -> Benchmark:
    """A corpus's training texts and held-out texts."""
    if name == "airplane":
        return Benchmark.folded("AIRPLANE train", corpora["airplane-train"], _FOLDS)
    if name == "prose":
        documents = [d for source in bundle.DEV_SOURCES for d in corpora.prose("prose-dev", source)]
        shuffled = [documents[i] for i in np.random.default_rng(0).permutation(len(documents))]
        halves = _parsed(shuffled[::2], _TRAINED[name]), _parsed(shuffled[1::2], _HELD_OUT)
        return Benchmark("Dev prose", [halves])
    train, held_out = corpora[f"{name}-train"], corpora[f"{name}-dev"]
    return Benchmark(f"{name.upper()} dev", [(train[: _TRAINED.get(name)], held_out[:_HELD_OUT])])


def _parsed(documents: Sequence[Document], most: int) -> list[Document]:
    pieces = [passage for document in documents for passage in passages(document)][:most]
    return list(as_documents([sentence.text for sentence in piece.sentences] for piece in pieces))


@dataclass(frozen=True)
class Shuffled:
    """A held-out text with its sentences shuffled, so that no tie favours the true order.

    Attributes:
        document: The shuffled text.
        truth: The true position of each of its sentences.
        orders: Its true order, and then negative orders.
    """

    document: Document
    truth: np.ndarray
    orders: np.ndarray

    @classmethod
    def of(cls, document: Document, rng: np.random.Generator) -> "Shuffled":
        """Shuffle a text's opening sentences."""
        truth = rng.permutation(min(len(document), PASSAGE_SENTENCES))
        return cls(document.select(truth), truth, truth.argsort()[negative_orders(len(truth), rng)])


@dataclass(frozen=True)
class Scored:
    """A text under each component of a model: its scorers, and their scores of its orders."""

    text: Shuffled
    scorers: list[Scorer]
    scores: np.ndarray

    @classmethod
    def of(cls, text: Shuffled, parts: Sequence[Estimator]) -> "Scored":
        """Run each part once. A network's three tables are three components."""
        scorers: list[Scorer] = []
        for part in parts:
            features = part.features(text.document, part.size(text.document))
            scorer = prepare_scorer(part.parameters, features)
            scorers += _each_table(scorer) if isinstance(scorer, NearnessScorer) else [scorer]
        scores = [Objective(scorer).terms(text.orders).sum(axis=1) for scorer in scorers]
        return cls(text, scorers, np.stack(scores, axis=-1).astype(np.float32))

    def measure(self, weights: np.ndarray) -> tuple[float, float]:
        """The τ of the consensus order under these weights, and the loss."""
        scorer = WeightedScorer(self.scorers[0].count, tuple(self.scorers), weights)
        limits, rng = Constraints.none(len(self.text.truth)), np.random.default_rng(0)
        order, _ = Search(scorer, limits, 1.0, 1.0, rng).run("consensus", True, False)
        true, *negatives = self.scores @ weights
        loss = np.logaddexp(0, np.array(negatives) - true).mean()
        return kendall_tau(self.text.truth[order]), float(loss)


def _each_table(scorer: NearnessScorer) -> Iterator[NearnessScorer]:
    scorer = jax.device_get(scorer)
    for kept in _TABLES:
        yield replace(scorer, **{t: 0 * getattr(scorer, t) for t in _TABLES if t != kept})


def cross_validated(texts: Sequence[Scored], prior: np.ndarray) -> np.ndarray:
    """Each text's τ and loss, with weights from the other texts. A prior of 0 drops a component."""
    scores, folds = np.stack([text.scores for text in texts]), np.arange(len(texts)) % _FOLDS
    weights = [fit_weights([scores[folds != k] * (prior > 0)], prior) for k in range(_FOLDS)]
    return np.array([text.measure(weights[k]) for text, k in zip(texts, folds, strict=True)])


class Split:
    """The parts of `full`, trained on some texts, and the texts that they have not seen."""

    def __init__(
        self, train: list[Document], held_out: list[Document], training: Training, is_mixed: bool
    ) -> None:
        training = replace(training, grid=choose_grid_options(RelaxedGrid.count, train, training))
        (topic, _), recount = TopicModel.sample(train, training)
        ranks = shuffled_ranks(train, np.random.default_rng(training.seed))
        sample = [train[index] for index in np.argsort(ranks, kind="stable")[-_GRID_DOCUMENTS:]]
        self.parts = [
            topic,
            *(estimator_class(kind).fit(sample, training) for kind in FORMER_PARTS),
        ]
        # A text's topic cues come from a model that has not counted it.
        self._members = ensemble_size(sum(map(len, train)))
        folds = ranks % self._members
        topics = [recount(np.flatnonzero(folds != k)) for k in range(self._members)]
        self._cues = [document_cues(d, topics[k], True) for d, k in zip(train, folds, strict=True)]
        self._training, self._is_mixed = training, is_mixed
        rng = np.random.default_rng(0)
        self._texts = [Shuffled.of(document, rng) for document in held_out if len(document) > 1]

    def network(self, without: Collection[str] = (), number: int = 0) -> PairNetwork:
        """One network without these groups of cues, with the settings that suit the corpus."""
        trainer = Trainer.of(self._cues, replace(self._training, without=without), self._members)
        settings = trainer.candidates[-1 if self._is_mixed else 0]
        trained = trainer.train(range(len(self._cues)), settings, number, "")
        _, network = PairNetwork.of([trained], trainer.vocabulary).weighted(np.ones(len(_TABLES)))
        return network.linked(self.parts)

    def scored(self, parts: Sequence[Estimator]) -> list[Scored]:
        """The held-out texts under these parts."""
        return [Scored.of(text, parts) for text in self._texts]


def ablate(texts: Benchmark, training: Training, without: Sequence[str]) -> None:
    """Print the tables of one corpus. Each item of `without` is names joined by "+"."""
    splits = [Split(*pair, training, texts.name == "Dev prose") for pair in texts.splits]
    networks = [split.network() for split in splits]
    columns = ("tau", "Change", "p", "Loss", "Change", "p")

    if dropped := [names for names in without if set(names.split("+")) <= set(_PARTS)]:
        pairs = zip(splits, networks, strict=True)
        scored = [
            text for split, network in pairs for text in split.scored([*split.parts, network])
        ]
        start_table(f"Parts: {texts.name}, {len(scored)} texts", "Without", *columns)
        whole = cross_validated(scored, _PRIOR)
        _print_change("nothing", whole, whole)
        for names in dropped:
            kept = ~np.isin(_OWNERS, names.split("+"))
            _print_change(names, cross_validated(scored, _PRIOR * kept), whole)

    def alone(networks: Sequence[PairNetwork]) -> np.ndarray:
        pairs = zip(splits, networks, strict=True)
        scored = [text for split, network in pairs for text in split.scored([network])]
        return cross_validated(scored, np.array(USUAL_SCALES))

    if groups := [names for names in without if names not in dropped]:
        start_table(f"Cues of one network: {texts.name}", "Without", *columns)
        whole = alone(networks)
        _print_change("nothing", whole, whole)
        _print_change("nothing, another seed", alone([s.network(number=1) for s in splits]), whole)
        for names in groups:
            _print_change(names, alone([s.network(names.split("+")) for s in splits]), whole)


def _print_change(name: str, figures: np.ndarray, whole: np.ndarray) -> None:
    cells = []
    for ours, theirs, digits in zip(figures.T, whole.T, (3, 4), strict=True):
        tallies = (np.array([share(value) for value in side]) for side in (ours, theirs))
        change, p_value = (ours - theirs).mean(), swap_test(first_share, *tallies)
        cells += [f"{ours.mean():.{digits}f}", f"{change:+.{digits}f}", f"{p_value:.3f}"]
    print_row(name, *cells)


def main(argv: Sequence[str] | None = None) -> None:
    """Print the tables."""
    parser = argument_parser(__doc__)
    parser.add_argument("--corpora", nargs="+", choices=CORPORA, default=CORPORA)
    parser.add_argument(
        "--without",
        nargs="+",
        default=[*_PARTS, *_GROUPS],
        metavar="NAME",
        help="parts or groups of cues; join several with + (default: each in turn)",
    )
    parser.add_argument("--checkpoint", type=Path, metavar="FOLDER", help="reuse what is trained")
    arguments = parser.parse_args(argv)
    for names in arguments.without:
        if not any(set(names.split("+")) <= set(known) for known in (_PARTS, _GROUPS)):
            parser.error(f"{names} must be parts of {_PARTS}, or groups of {_GROUPS}")
    corpora = Corpora(arguments.data, arguments.parsed)
    training = Training(chains=_CHAINS, sweeps=_SWEEPS, checkpoint=arguments.checkpoint)
    for name in arguments.corpora:
        ablate(benchmark(corpora, name), training, arguments.without)


if __name__ == "__main__":
    main()
