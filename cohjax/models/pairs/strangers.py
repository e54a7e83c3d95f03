"""Topic models that have not counted a given document.

A topic model is far too sure of the documents that it trained on. So the network's cues and the
weights of the parts come from each document's *stranger* instead.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from jaxtyping import Int

from cohjax.models.estimator import Training
from cohjax.models.topic.estimator import TopicModel
from cohjax.text.document import Document

_SAMPLE_SENTENCES = 12_000
_SAMPLE_CHAINS, _SAMPLE_SWEEPS = 2, 40


def fit_with_strangers(
    documents: Sequence[Document],
    shuffled: Int[np.ndarray, " documents"],
    folds: int,
    held_out: int,
    training: Training,
) -> tuple[TopicModel, list[TopicModel | None]]:
    """The topic model, and each document's stranger if it has one.

    On a large corpus the model trains on a sample that spares the first `held_out` of `shuffled`,
    and is the stranger of all the rest. On a small one it trains on everything, and the stranger of
    `shuffled[k::folds]` has the same topics without those documents' counts.
    """
    strangers: list[TopicModel | None] = [None] * len(documents)
    # Sampled documents have no stranger, so they must be few among the rest.
    if len(documents) >= 2 * held_out and sum(map(len, documents)) >= 3 * _SAMPLE_SENTENCES:
        candidates = shuffled[held_out:][::-1]
        sentences = np.cumsum([len(documents[index]) for index in candidates])
        sample = candidates[: np.searchsorted(sentences, _SAMPLE_SENTENCES) + 1]
        quick = replace(
            training,
            chains=training.chains or _SAMPLE_CHAINS,
            sweeps=training.sweeps or _SAMPLE_SWEEPS,
        )
        model = TopicModel.fit([documents[index] for index in sample], quick)
        for index in shuffled[: -len(sample)]:
            strangers[index] = model
        return model, strangers

    parts = [shuffled[k::folds] for k in range(folds)] if len(documents) >= folds else []
    model, copies = TopicModel.fit_with_holdouts(documents, training, parts)
    for part, stranger in zip(parts, copies, strict=True):
        for index in part:
            strangers[index] = stranger
    return model, strangers
