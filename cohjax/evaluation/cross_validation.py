"""Measuring a way of training on a corpus that has no test split."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cohjax.errors import InputError, check_seed
from cohjax.evaluation.evaluate import evaluate
from cohjax.evaluation.summary import Evaluation
from cohjax.evaluation.tasks import Evaluable
from cohjax.text.document import Document
from cohjax.text.reading import Text, as_documents
from cohjax.text.syntax.parsing import DEFAULT_PIPELINE


def assign_folds(documents: Sequence[Document], folds: int, seed: int = 0) -> list[int]:
    """Each document's fold, at random. Copies of one text share a fold, or they would leak."""
    check_seed(seed)
    texts = [tuple((s.text, s.parse.mentions) for s in d.sentences) for d in documents]
    distinct = dict.fromkeys(texts)
    if not 2 <= folds <= len(distinct):
        raise InputError(f"{len(distinct):,} distinct texts cannot make {folds} folds.")
    drawn = np.random.default_rng(seed).permutation(len(distinct)) % folds
    fold_of = dict(zip(distinct, drawn.tolist(), strict=True))
    return [fold_of[text] for text in texts]


def cross_validate(
    fit: Callable[[list[Document]], Evaluable],
    texts: Iterable[Text],
    *,
    folds: int | Sequence[Hashable] = 10,
    seed: int = 0,
    pipeline: str = DEFAULT_PIPELINE,
    **options: Any,
) -> Evaluation:
    """Evaluate each text with a model that was trained on the other folds.

    Args:
        fit: Trains a model, such as `functools.partial(cohjax.train, kind="topic")`.
        texts: Texts in their true order.
        folds: The number of folds, or a label for each text, such as its genre, to leave out
            one label at a time.
        seed: Fixes the folds, the shuffles and the search.
        pipeline: The spaCy pipeline for texts that have no parse yet.
        options: Those of `evaluate`.

    Returns:
        One evaluation of all the texts, in the order given.
    """
    documents = list(as_documents(texts, pipeline))
    labels = assign_folds(documents, folds, seed) if isinstance(folds, int) else list(folds)
    if len(labels) != len(documents) or len(set(labels)) < 2:
        raise InputError("Give each text a fold's label, and use at least two labels.")
    parts, places = [], []
    for label in dict.fromkeys(labels):
        held_out = [index for index, each in enumerate(labels) if each == label]
        if any(len(documents[index]) > 1 for index in held_out):
            model = fit([d for d, each in zip(documents, labels, strict=True) if each != label])
            parts.append(evaluate(model, [documents[i] for i in held_out], seed=seed, **options))
            places += held_out
    if not parts:
        raise InputError("There is no order to evaluate: no text has two sentences.")
    pooled = Evaluation.pooled(parts)
    return replace(pooled, documents=tuple(pooled.documents[i] for i in np.argsort(places)))
