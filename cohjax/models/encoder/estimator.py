"""The kind of `general`: a fine-tuned cross-encoder, as a table scorer and as evidence of links."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, Int

from cohjax.errors import InputError
from cohjax.models.encoder.cross_encoder import LONE_RELATIONS, PAIR_RELATIONS, SHARES, Relation
from cohjax.models.encoder.reader import Reader
from cohjax.models.encoder.tokenizer import hashed_order
from cohjax.models.ensemble import ScaledTables
from cohjax.models.estimator import ORDER_FEATURES, Evidence, Needs, Training
from cohjax.models.links.linker import weighed_apart
from cohjax.models.storage import stored
from cohjax.scoring.padding import Size, pad_to
from cohjax.scoring.scorer import BOUNDARY, pytree
from cohjax.scoring.tables import NearnessScorer
from cohjax.text.document import Document

# The weights of the tables of `TableFeatures`, in its order, until held-out passages say.
USUAL_SCALES = (0.8, 0.5, 0.8, 0.5, 0.2)
# A text gets this many pairs a sentence read, so all of them up to 13 sentences.
PAIRS_PER_SENTENCE = 6
_MIRRORED = [Relation.PREVIOUS, Relation.NEXT, Relation.EARLIER, Relation.LATER, Relation.FOREIGN]


@pytree
class TableFeatures:
    """Tables over a document's pairs of sentences, each of which has a scale.

    Attributes:
        count: The number of sentences.
        adjacent: The evidence that b is next after a, and that b opens the text.
        before: The evidence that a comes anywhere before b.
        near: How related a and b are, by the cross-encoder and by their vectors.
    """

    count: Int[np.ndarray, ""]
    adjacent: Float[np.ndarray, "2 capacity+1 capacity+1"]
    before: Float[np.ndarray, "1 capacity capacity"]
    near: Float[np.ndarray, "2 capacity capacity"]

    def scorer(self, parameters: dict[str, Any]) -> NearnessScorer:
        """The scorer of the scaled sums of the tables."""
        scales = jnp.split(jnp.reshape(parameters["scales"], (-1, 1, 1)), [2, 3])
        tables = zip(scales, (self.adjacent, self.before, self.near), strict=True)
        return NearnessScorer(jnp.asarray(self.count), *((s * t).sum(axis=0) for s, t in tables))


@stored("encoder")
@dataclass(frozen=True, eq=False)
class EncoderModel(ScaledTables):
    """Reads any English prose. The parameters are `{"scales": one for each table}`."""

    reader: Reader

    @classmethod
    def fit(cls, documents: Sequence[Document], training: Training) -> Self:
        raise InputError("This kind has a recipe of its own: see `cohjax.training.train_general`.")

    @property
    def needs(self) -> Needs:
        return Needs.WORDS

    def calibrated_temperature(self) -> float:
        # The scales were fitted as a log probability.
        return 1.0

    def sentence_vectors(self, documents: Sequence[Document]) -> Sequence[np.ndarray]:
        vectors = self.reader.vectors([text for d in documents for text in _texts(d)])
        return _by_document(vectors, documents)

    def evidence(self, documents: Sequence[Document], temperature: float) -> list[Evidence]:
        """Read each section's first sentence alone, and each later one after the one before it.

        That is linear in the text's length. So is the score, which has only these terms.
        """
        groups: list[tuple[str, ...]] = []
        for document in documents:
            texts = _texts(document)
            for section in weighed_apart(document):
                groups += (texts[section.start],), *pairwise(texts[section.start : section.stop])
        logits = self.reader.relations(groups).reshape(-1, len(Relation))
        is_lone = np.array([len(group) == 1 for group in groups], bool)
        lone, pairs = _log_ratios(logits[is_lone], LONE_RELATIONS), _log_ratios(logits[~is_lone])
        order = np.zeros((len(groups), ORDER_FEATURES), np.float32)
        order[is_lone, LONE_RELATIONS], order[~is_lone, PAIR_RELATIONS] = lone, pairs
        order[~is_lone, -2], order[~is_lone, -1] = _is_next(pairs), 2
        terms = self.parameters["scales"][0] * order[:, -2]
        terms[is_lone] = self.parameters["scales"][1] * _opens(lone)
        by_text = zip(_by_document(terms, documents), _by_document(order, documents), strict=True)
        return [Evidence(float(scores.sum()), rows / 2) for scores, rows in by_text]

    def features(self, document: Document, size: Size) -> TableFeatures:
        given, count = _texts(document), len(document)
        # Each pair is read one way round, which a hash chooses so that the order given cannot.
        order = hashed_order(given)
        texts, places = [given[index] for index in order], np.argsort(order)
        vectors = self.reader.vectors(texts)
        similarity = vectors @ vectors.T
        first, second = _likeliest_pairs(similarity)
        groups = [(texts[a], texts[b]) for a, b in zip(first, second, strict=True)]
        logits = self.reader.relations([*((text,) for text in texts), *groups])
        opens, read = (
            _opens(_log_ratios(logits[:count], LONE_RELATIONS)),
            _log_ratios(logits[count:]),
        )

        # A pair that is not read is taken to be like the least similar third of those that are.
        distant = read[np.argsort(similarity[first, second])[: len(read) // 3 + 1]]
        usual = np.concatenate([distant, distant[:, _MIRRORED]]).sum(axis=0) / max(
            2 * len(distant), 1
        )
        ratios = np.tile(usual, (count, count, 1))
        ratios[first, second], ratios[second, first] = read, read[:, _MIRRORED]
        forward = np.logaddexp(ratios[..., Relation.NEXT], ratios[..., Relation.LATER])
        related = np.logaddexp(forward, forward.T) - ratios[..., Relation.FOREIGN]

        def table(values: np.ndarray, length: int = size.sentences) -> np.ndarray:
            pairs = values[np.ix_(places, places)] * (1 - np.eye(count))
            return pad_to(pairs.astype(np.float32), length, length)

        start = np.zeros((size.sentences + 1,) * 2, np.float32)
        start[BOUNDARY, :count] = opens[places]
        # Each sentence is in many pairs that say much the same, so they share one vote.
        votes = min(count, 2 * PAIRS_PER_SENTENCE + 1)
        return TableFeatures(
            np.asarray(count, np.int32),
            np.stack([table(_is_next(ratios), size.sentences + 1), start]),
            table((forward - forward.T) / votes)[None],
            np.stack([table(_centred(related) / count), table(10 * _centred(similarity) / count)]),
        )


def _texts(document: Document) -> list[str]:
    if not all(
        sentence.parse.text or not sentence.parse.mentions for sentence in document.sentences
    ):
        raise InputError(
            f"{document.source or document.id}: an entity grid has no words for an encoder to "
            "read. Name a grid model."
        )
    return [sentence.parse.text for sentence in document.sentences]


def _by_document(rows: np.ndarray, documents: Sequence[Document]) -> list[np.ndarray]:
    return np.split(rows, np.cumsum([*map(len, documents)], dtype=int))[:-1]


def _log_ratios(
    logits: Float[np.ndarray, "*batch relations"], relations: slice = PAIR_RELATIONS
) -> Float[np.ndarray, "*batch _relations"]:
    """log P(relation | sentences) - log P(relation), where the latter is its share in training."""
    logits, shares = logits[..., relations], SHARES[relations]
    log_total = np.logaddexp.reduce(logits, axis=-1, keepdims=True)
    return logits - log_total - np.log(shares / shares.sum())


def _is_next(ratios: Float[np.ndarray, "*batch 5"]) -> Float[np.ndarray, "*batch"]:
    """The log likelihood ratio of being next, against standing anywhere else in the same text."""
    elsewhere = ratios[..., Relation.PREVIOUS : Relation.FOREIGN] + np.log([0.2, 0.4, 0.4])
    return ratios[..., Relation.NEXT] - np.logaddexp.reduce(elsewhere, axis=-1)


def _opens(ratios: Float[np.ndarray, "*batch 3"]) -> Float[np.ndarray, "*batch"]:
    """The log likelihood ratio of opening a text or a paragraph, against standing inside one."""
    return np.logaddexp(ratios[..., 0], ratios[..., 1]) - np.log(2) - ratios[..., 2]


def _likeliest_pairs(similarity: Float[np.ndarray, "count count"]) -> tuple[np.ndarray, np.ndarray]:
    """The pairs a < b to read: those in which either is among the other's most similar."""
    ranks = np.argsort(np.argsort(-similarity, axis=1, kind="stable"), axis=1)
    first, second = np.triu_indices(len(similarity), 1)
    closest = np.minimum(ranks, ranks.T)[first, second]
    chosen = np.argsort(closest, kind="stable")[: PAIRS_PER_SENTENCE * len(similarity)]
    return first[chosen], second[chosen]


def _centred(table: Float[np.ndarray, "count count"]) -> Float[np.ndarray, "count count"]:
    """A symmetric table less what is usual for each sentence, so that none is favoured."""
    usual = (table.sum(axis=1) - table.diagonal()) / max(len(table) - 1, 1)
    return table - usual[:, None] - usual + usual.mean()
