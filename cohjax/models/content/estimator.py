"""The content model of Barzilay and Lee (2004): an HMM whose states emit sentences by bigrams."""

from collections.abc import Sequence
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from cohjax.models.content.bigrams import ETCETERA, Bigrams, TopicBigrams
from cohjax.models.content.wording import WordList, count_pairs, sample_documents
from cohjax.models.estimator import Estimator, Training
from cohjax.models.folds import make_folds
from cohjax.models.held_out import choose_by_coordinate
from cohjax.models.storage import stored
from cohjax.numerics import hmm
from cohjax.numerics.hmm import BOUNDARY_STATE
from cohjax.numerics.optimise import pad_rows
from cohjax.scoring.grid_hmm import GridHmmFeatures, LogitFeatures, to_logits
from cohjax.scoring.padding import Size, pad_to, size_for_count
from cohjax.scoring.pooling import HISTORIES
from cohjax.text.document import Document, Role
from cohjax.text.grid import GridOptions

# Clustering is quadratic in the sentences, and re-estimation passes over them many times.
_MOST_CLUSTERED = 2_500
_MOST_REESTIMATED = 30_000
_MOST_ROUNDS = 10
# States are padded to a multiple of this, so that candidates share compiled shapes.
_STATE_ROOM = 64


@dataclass(frozen=True)
class ContentSettings:
    """What is chosen on held-out documents.

    Attributes:
        clusters: The number of clusters to start from.
        smallest: A cluster with fewer sentences than this joins the etcetera state.
        word_smoothing: What is added to the count of each bigram.
        state_smoothing: What is added to the count of each transition.
    """

    clusters: int = 40
    smallest: int = 4
    word_smoothing: float = 0.1
    state_smoothing: float = 0.1


_CANDIDATES: dict[str, Sequence[object]] = {
    "word_smoothing": (0.001, 0.01, 0.3, 1.0),
    "clusters": (10, 20, 60),
    "state_smoothing": (0.01, 1.0),
}


def cluster_sentences(
    bigrams: Bigrams, words: int, settings: ContentSettings
) -> Int[np.ndarray, " sentences"]:
    """Label sentences by complete-link clustering, on the cosine of their bigram counts.

    Complete link cannot choose among merges once every two clusters hold sentences that share no
    bigram. From there on, clusters are merged by average link.
    """
    if bigrams.sentences == 1:
        return np.array([ETCETERA])
    keys, column = np.unique(bigrams.keys(words), return_inverse=True)
    vectors = count_pairs(bigrams.sentence, column, (bigrams.sentences, len(keys)))
    products = (vectors @ vectors.T).toarray()
    lengths = np.sqrt(products.diagonal())
    cosines = products / lengths / lengths[:, None]
    tree = _link(cosines, "complete")
    linked = bigrams.sentences - int((tree[:, 2] < 1).sum())
    labels = _cut(tree, max(linked, settings.clusters))
    if linked > settings.clusters:
        members = count_pairs(labels - 1, np.arange(len(labels)), (linked, len(labels)))
        sizes = members.sum(axis=1)
        means = members @ (members @ cosines).T / sizes / sizes[:, None]
        labels = _cut(_link(means, "average"), settings.clusters)[labels - 1]
    return _renumber(np.where(np.bincount(labels)[labels] < settings.smallest, ETCETERA, labels))


def _link(similarity: Float[np.ndarray, "items items"], method: str) -> Float[np.ndarray, "_ 4"]:
    return linkage(squareform(1 - similarity, checks=False).clip(0), method)


def _cut(tree: Float[np.ndarray, "merges 4"], clusters: int) -> Int[np.ndarray, " items"]:
    """Label items from 1. Merges are taken by rank, so that ties cannot leave too few clusters."""
    return fcluster(tree, clusters, "maxclust_monocrit", monocrit=np.arange(len(tree), dtype=float))


def _renumber(labels: Int[np.ndarray, " sentences"]) -> Int[np.ndarray, " sentences"]:
    """Close the gaps that topics without sentences leave."""
    return np.searchsorted(np.union1d(labels, [ETCETERA]), labels)


def count_transitions(
    labels: Int[np.ndarray, " sentences"],
    first: Bool[np.ndarray, " sentences"],
    label_count: int,
    smoothing: float,
) -> Float[np.ndarray, "states states"]:
    """Smoothed transition probabilities. After the boundary, there is a state for each label."""
    path = np.append(np.insert(labels + 1, np.flatnonzero(first), BOUNDARY_STATE), BOUNDARY_STATE)
    counts = (
        count_pairs(path[:-1], path[1:], (label_count + 1, label_count + 1)).toarray() + smoothing
    )
    counts[BOUNDARY_STATE, BOUNDARY_STATE] = 0
    states = _padded_states(label_count)
    return pad_to((counts / counts.sum(axis=1, keepdims=True)).astype(np.float32), states, states)


def _padded_states(label_count: int) -> int:
    return -(-(label_count + 1) // _STATE_ROOM) * _STATE_ROOM


@jax.jit
def best_paths(
    log_emissions: Float[Array, "sentences states"],
    inside: Bool[Array, " sentences"],
    transitions: Float[Array, "states states"],
) -> Int[Array, " sentences"]:
    """The Viterbi paths of texts laid end to end. `inside` is false where a text starts."""

    def forward(message: Array, row: tuple[Array, Array]) -> tuple[Array, Array]:
        log_emission, continues = row
        message = jnp.where(continues, message, hmm.initial_probs(transitions))
        following, _ = hmm.filter_step(message, log_emission, transitions, viterbi=True)
        return following, hmm.condition_on(message, log_emission)[0]

    def backward(following: Array, row: tuple[Array, Array]) -> tuple[Array, Array]:
        joint, continues = row
        state = jnp.argmax(joint * transitions[:, following]).astype(jnp.int32)
        return jnp.where(continues, state, BOUNDARY_STATE), state

    _, joints = jax.lax.scan(forward, hmm.initial_probs(transitions), (log_emissions, inside))
    return jax.lax.scan(backward, jnp.int32(BOUNDARY_STATE), (joints, inside), reverse=True)[1]


@stored("content")
@dataclass(frozen=True, eq=False)
class ContentModel(Estimator):
    """An HMM over topics. The parameters are the logits of its transitions.

    Attributes:
        vocabulary: The words that it knows.
        emissions: Each state's language model.
        viterbi: Whether to score the best path of topics, rather than all of them.
    """

    vocabulary: WordList
    emissions: TopicBigrams
    viterbi: bool

    @classmethod
    def fit(cls, documents: Sequence[Document], training: Training) -> "ContentModel":
        settings = cls.choose_settings(documents, training)
        training.progress("Fitting the content model", 0, 1, {})
        model = cls.estimate(documents, settings, training)
        training.progress("Fitting the content model", 1, 1, {"topics": model.emissions.labels})
        return model

    @classmethod
    def choose_settings(cls, documents: Sequence[Document], training: Training) -> ContentSettings:
        """The settings under which held-out documents are ranked best."""
        rng = np.random.default_rng(training.seed)
        samples = [
            (sample_documents([documents[i] for i in fold.kept], _MOST_REESTIMATED, rng), fold)
            for fold in make_folds(documents, training)
        ]
        return choose_by_coordinate(
            ContentSettings(),
            _CANDIDATES,
            lambda settings: ((cls.estimate(s, settings, training), fold) for s, fold in samples),
            training,
            "Choosing topics and smoothing",
        )

    @classmethod
    def estimate(
        cls, documents: Sequence[Document], settings: ContentSettings, training: Training
    ) -> "ContentModel":
        """Cluster the sentences, then count and relabel them by turns until they settle."""
        vocabulary = WordList.of(documents)

        def lay_out(texts: Sequence[Document]) -> tuple[Bigrams, np.ndarray]:
            first = np.concatenate([np.arange(len(text)) == 0 for text in texts])
            return Bigrams.of(vocabulary.encode(texts)), first

        def count(bigrams: Bigrams, first: np.ndarray, labels: np.ndarray) -> ContentModel:
            emissions = TopicBigrams.count(
                bigrams, labels, len(vocabulary), settings.word_smoothing
            )
            moves = count_transitions(labels, first, emissions.labels, settings.state_smoothing)
            options = training.grid or GridOptions()
            return cls(options, to_logits(moves[None]), vocabulary, emissions, training.viterbi)

        rng = np.random.default_rng(training.seed)
        sample = sample_documents(documents, _MOST_REESTIMATED, rng)
        bigrams, first = lay_out(sample)
        clustered = bigrams.head(_MOST_CLUSTERED)
        labels = cluster_sentences(clustered, len(vocabulary), settings)
        model = count(clustered, first[:_MOST_CLUSTERED], labels)
        for _ in range(_MOST_ROUNDS):
            previous, labels = labels, _renumber(model.label(bigrams, first))
            if np.array_equal(previous, labels):
                break
            model = count(bigrams, first, labels)
        if len(sample) < len(documents):
            bigrams, first = lay_out(documents)
            model = count(bigrams, first, _renumber(model.label(bigrams, first)))
        return model

    def label(
        self, bigrams: Bigrams, first: Bool[np.ndarray, " sentences"]
    ) -> Int[np.ndarray, " sentences"]:
        """The labels on the best path of each text. `first` marks where texts start."""
        emissions = pad_rows(self._log_emissions(bigrams))
        states = best_paths(emissions, pad_rows(~first), np.exp(self.parameters[0]))
        return np.asarray(states)[: len(first)] - 1

    def size(self, document: Document) -> Size:
        return size_for_count(len(document))

    def parameter_shapes(self) -> np.ndarray:
        states = _padded_states(self.emissions.labels)
        return np.empty((1, states, states))

    def features(self, document: Document, size: Size) -> GridHmmFeatures:
        emissions = self._log_emissions(Bigrams.of(self.vocabulary.encode([document])))
        states = emissions.shape[1]
        # The grid has only its blank entity, so the states emit nothing but words.
        blank = np.zeros((size.sentences + 1, 1), np.int32)
        return LogitFeatures(
            np.asarray(len(document), np.int32),
            roles=blank,
            mentions=blank,
            words=pad_to(emissions, size.sentences),
            new=np.zeros((1, states), np.float32),
            table=np.zeros((1, HISTORIES, len(Role), states), np.float32),
            viterbi=self.viterbi,
        )

    def _log_emissions(self, bigrams: Bigrams) -> Float[np.ndarray, "sentences states"]:
        """The log likelihoods less each sentence's highest, which saves precision."""
        by_label = self.emissions.log_likelihoods(bigrams)
        by_state = np.zeros((len(by_label), self.parameters.shape[-1]), np.float32)
        by_state[:, 1 : 1 + self.emissions.labels] = by_label - by_label.max(axis=1, keepdims=True)
        return by_state
