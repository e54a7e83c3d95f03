"""A set reader, fine-tuned on the user's corpus, as one more part of `full`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, Int

from cohjax.errors import InputError
from cohjax.models.encoder.packing import compiled
from cohjax.models.encoder.set_reader import SetReader, fitted, make_row
from cohjax.models.encoder.set_training import tune_set_reader
from cohjax.models.encoder.tokenizer import Tokenizer, hashed_order
from cohjax.models.ensemble import FittedPart, ScaledTables, Stacking
from cohjax.models.estimator import Needs, Training
from cohjax.models.folds import PASSAGE_SENTENCES
from cohjax.models.pairs.estimator import USUAL_SCALES, prediction_scorer
from cohjax.models.pairs.network import LINK_WIDTH, SENTENCE_WIDTH, same_document
from cohjax.models.quantised import quantise, restore
from cohjax.models.storage import stored
from cohjax.scoring.padding import Size
from cohjax.scoring.scorer import pytree
from cohjax.scoring.tables import NearnessScorer
from cohjax.text.document import Document
from cohjax.text.grid import GridOptions

# Up to this many sentences, a corpus cannot spare any, and can afford out-of-fold encoders.
_SMALL = 5000


@pytree
class SetFeatures:
    """What the encoder found in one document."""

    count: Int[np.ndarray, ""]
    sentences: Float[np.ndarray, "capacity width"]
    links: Float[np.ndarray, "capacity capacity link"]

    def scorer(self, parameters: dict[str, Any]) -> NearnessScorer:
        """The scorer that the pair head gives."""
        real = jnp.arange(len(self.sentences)) < self.count
        with jax.default_matmul_precision("highest"):
            before, near, neighbours = parameters["head"].alone(
                jnp.asarray(self.sentences)[None],
                jnp.asarray(self.links)[None],
                same_document(real[None].astype(jnp.int32)),
            )
        tables = jnp.concatenate([before, near, *neighbours])
        return prediction_scorer(jnp.asarray(self.count), tables, parameters["scales"])


@stored("encoder-part")
@dataclass(frozen=True, eq=False)
class EncoderPart(ScaledTables):
    """A fine-tuned set reader. The parameters are `{"head": its pair head, "scales": ...}`.

    Attributes:
        reader: The quantised reader, without its head.
        tokenizer: Its tokenizer.
        origin: The pretrained encoder that it started from.
    """

    reader: SetReader
    tokenizer: Tokenizer
    origin: str

    @classmethod
    def fit(
        cls, documents: Sequence[Document], training: Training, stage: str = "Tuning the encoder"
    ) -> Self:
        """Fine-tune `training.encoder` to order these documents."""
        if (base := training.encoder) is None:
            raise InputError("There is no encoder to fine-tune. Name one with `encoder=`.")
        reader = tune_set_reader(base, documents, training, stage)
        parameters = {"head": reader.head, "scales": np.array(USUAL_SCALES, np.float32)}
        headless = quantise(replace(reader, head=None), levels_per_deviation=24)  # type: ignore[arg-type]
        return cls(GridOptions(), parameters, headless, base.tokenizer, base.origin)

    @property
    def needs(self) -> Needs:
        return Needs.WORDS

    def features(self, document: Document, size: Size) -> SetFeatures:
        texts = [sentence.parse.text for sentence in document.sentences]
        tokens = self.tokenizer(texts)
        sentences = np.zeros((size.sentences, SENTENCE_WIDTH), np.float32)
        links = np.zeros((size.sentences, size.sentences, LINK_WIDTH), np.float32)
        # A long text is read in groups, which a hash makes independent of the order given.
        slots = PASSAGE_SENTENCES * (1 if len(texts) <= PASSAGE_SENTENCES else 2)
        order = hashed_order(texts)
        for group in np.array_split(order, -(-len(order) // slots)):
            row = make_row([fitted([tokens[i] for i in group], slots)], self.tokenizer, slots)
            vectors, pairs = jax.device_get(self._read(jax.tree.map(lambda a: a[None], row)))
            sentences[group] = vectors[0, : len(group)]
            links[np.ix_(group, group)] = pairs[0, : len(group), : len(group)]
        return SetFeatures(np.asarray(len(texts), np.int32), sentences, links)

    @cached_property
    def _read(self) -> Any:
        return compiled(SetReader.read, restore(self.reader))


def fit_encoder(stacking: Stacking) -> FittedPart:
    """Fine-tune an encoder, and have one that has not seen each fold that weighs the parts."""
    documents, training, folds = stacking.documents, stacking.training, stacking.folds

    def fit(kept: Sequence[int] | np.ndarray, stage: str = "Tuning the encoder") -> EncoderPart:
        return EncoderPart.fit([documents[index] for index in kept], training, stage)

    everything = np.arange(len(documents))
    if training.dev or not folds:
        part = fit(everything)
        return FittedPart(part, [part] * len(folds), USUAL_SCALES)
    if sum(map(len, documents)) > _SMALL:
        part = fit(folds[0].kept)
        return FittedPart(part, [part], USUAL_SCALES)
    halves = [
        fit(
            everything[np.all([np.isin(everything, fold.kept) for fold in folds[k::2]], axis=0)],
            f"Tuning out-of-fold encoder {k + 1} of 2",
        )
        for k in range(2)
    ]
    return FittedPart(fit(everything), [halves[k % 2] for k in range(len(folds))], USUAL_SCALES)
