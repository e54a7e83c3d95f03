"""An ensemble of pair networks as a model that scores orders."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from cohjax.models.ensemble import ScaledTables
from cohjax.models.estimator import Estimator, Training
from cohjax.models.pairs.cues import Cues, cue_codes, read_cues
from cohjax.models.pairs.features import Blocks, Lengths, Vocabulary, pack
from cohjax.models.pairs.network import SENTENCE_WIDTH, Network
from cohjax.models.pairs.training import Trainer
from cohjax.models.storage import stored
from cohjax.models.topic.estimator import TopicModel
from cohjax.scoring.padding import Size, size_for_count
from cohjax.scoring.scorer import BOUNDARY, pytree
from cohjax.scoring.tables import NearnessScorer
from cohjax.text.document import Document
from cohjax.text.grid import GridOptions

# What the tables `adjacent`, `before` and `near` are multiplied by, until held-out documents say.
USUAL_SCALES = (0.2, 0.5, 0.2)

_PLACES = 8
_PLACE_CODES = np.array(cue_codes("topics", map(str, range(_PLACES))))


def document_cues(
    document: Document, topic: TopicModel | None = None, pronouns: bool = False
) -> list[Cues]:
    """The cues of each sentence. The other arguments add the `FORMER_GROUPS`.

    A topic posterior is grouped by where in a text the topics tend to stand, which means the same
    in every chain and in every model.
    """
    sentences = [read_cues(sentence.parse, pronouns) for sentence in document.sentences]
    if topic is None:
        return sentences
    nearness = 1 - abs(topic.positions[..., None] * (_PLACES - 1) - np.arange(_PLACES))
    places = np.tensordot(topic.sentence_posteriors(document), np.maximum(nearness, 0))
    places = (places / len(nearness)).astype(np.float32)
    return [
        cues._replace(
            codes=np.concatenate([cues.codes, _PLACE_CODES]),
            weights=np.concatenate([cues.weights, shares]),
        )
        for cues, shares in zip(sentences, places, strict=True)
    ]


@pytree
class PairFeatures:
    """One document, as a single block."""

    count: Int[np.ndarray, ""]
    blocks: Blocks

    def scorer(self, parameters: dict[str, Any]) -> NearnessScorer:
        """The scorer that the members' mean predictions give."""
        blocks = jax.tree.map(jnp.asarray, self.blocks)

        def add(total: Array, member: Network) -> tuple[Array, None]:
            before, near, neighbours = member.forward(blocks)[-1]
            return total + jnp.concatenate([before, near, *neighbours]), None

        members, capacity = parameters["members"], blocks.documents.shape[1]
        with jax.default_matmul_precision("highest"):
            total, _ = jax.lax.scan(add, jnp.zeros((4, capacity, capacity), jnp.float32), members)
        mean = total / len(members.embeddings)
        return prediction_scorer(jnp.asarray(self.count), mean, parameters["scales"])


def prediction_scorer(
    count: Int[Array, ""], tables: Float[Array, "4 capacity capacity"], scales: Float[Array, " 3"]
) -> NearnessScorer:
    """The scorer of one document's `Predictions`, whose tables are stacked."""
    (before, near, successor, predecessor), capacity = tables, tables.shape[1]
    real = jnp.arange(capacity) < count
    pairs = real[:, None] & real & ~jnp.eye(capacity, dtype=bool)
    adjacent = jnp.pad(jnp.where(pairs, successor, 0.0), ((0, 1), (0, 1)))
    adjacent = adjacent.at[:-1, BOUNDARY].set(real * successor.diagonal())
    adjacent = adjacent.at[BOUNDARY, :-1].set(real * predecessor.diagonal())
    # Centred, nearness says which sentences go together and not which stand at the ends.
    usual = (near * pairs).sum(axis=1) / jnp.maximum(count - 1, 1)
    near -= usual[:, None] + usual - usual.sum() / count
    # Each sentence is in many pairs that say much the same, so they share one vote.
    before, near = (jnp.where(pairs, table / count, 0.0) for table in (before / 2, near))
    return NearnessScorer(count, scales[0] * adjacent, scales[1] * before, scales[2] * near)


@stored("pair-network")
@dataclass(frozen=True, eq=False)
class PairNetwork(ScaledTables):
    """Networks whose predictions are averaged.

    The parameters are `{"members": a stacked `Network`, "scales": one for each table}`.

    Attributes:
        vocabulary: The cues that have an embedding.
        topic: The model whose topic posteriors are among the cues, if any are.
    """

    vocabulary: Vocabulary
    topic: TopicModel | None

    @classmethod
    def fit(cls, documents: Sequence[Document], training: Training) -> Self:
        """Train a single network."""
        trainer = Trainer.of([document_cues(document) for document in documents], training)
        kept, settings = range(len(documents)), trainer.candidates[0]
        return cls.of(
            [trainer.train(kept, settings, 0, "Training the network")], trainer.vocabulary
        )

    @classmethod
    def of(cls, members: Sequence[Network], vocabulary: Vocabulary) -> Self:
        """The ensemble of these networks."""
        stacked = jax.tree.map(lambda *leaves: np.stack(leaves), *members)
        parameters = {"members": stacked, "scales": np.array(USUAL_SCALES, np.float32)}
        return cls(GridOptions(), parameters, vocabulary, None)

    def linked(self, parts: Sequence[Estimator]) -> Self:
        topic = next((part for part in parts if isinstance(part, TopicModel)), None)
        return replace(self, topic=topic if self.vocabulary.uses("topics") else None)

    def parameter_shapes(self) -> dict[str, Any]:
        members, rows, _ = self.parameters["members"].embeddings.shape
        if rows < len(self.vocabulary.codes):
            raise ValueError("some cues have no embedding")
        one = Network(np.empty((rows, SENTENCE_WIDTH), np.float32), np.random.default_rng(0))
        stacked = jax.tree.map(lambda leaf: np.broadcast_to(leaf, (members, *leaf.shape)), one)
        return {"members": stacked, "scales": np.array(USUAL_SCALES)}

    def size(self, document: Document) -> Size:
        return size_for_count(len(document))

    def features(self, document: Document, size: Size) -> PairFeatures:
        cues = document_cues(document, self.topic, self.vocabulary.uses("pronouns"))
        example = self.vocabulary.describe(cues)
        blocks = pack([example], [0], (1, size.sentences), Lengths.for_sentences(size.sentences))
        return PairFeatures(np.asarray(len(document), np.int32), blocks)
