"""Measuring a way of training on a corpus that has no test split."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cohjax.errors import InputError, check_seed
from cohjax.evaluation.evaluate import evaluate
from cohjax.evaluation.ratings import column_values
from cohjax.evaluation.summary import Evaluation
from cohjax.evaluation.systems import Evaluable, Function
from cohjax.models.copies import copy_groups
from cohjax.text.document import Document
from cohjax.text.reading import Text, as_documents
from cohjax.text.syntax.parsing import DEFAULT_PIPELINE


def assign_folds(
    documents: Sequence[Document], folds: int, seed: int = 0, groups: Sequence[str | None] = ()
) -> list[int]:
    """Each document's fold, at random. Copies and groups share a fold, or they would leak."""
    from scipy.cluster.hierarchy import DisjointSet

    check_seed(seed)
    texts = copy_groups(documents).tolist()
    linked = DisjointSet([*texts, *groups])
    for text, group in zip(texts, groups, strict=False):
        if group is not None:
            linked.merge(text, group)
    roots = [linked[text] for text in texts]
    distinct = dict.fromkeys(roots)
    if not 2 <= folds <= len(distinct):
        units = "groups" if any(groups) else "distinct texts"
        raise InputError(f"{len(distinct):,} {units} cannot make {folds} folds.")
    drawn = np.random.default_rng(seed).permutation(len(distinct)) % folds
    fold_of = dict(zip(distinct, drawn.tolist(), strict=True))
    return [fold_of[root] for root in roots]


def held_out_indices(documents: Sequence[Document], labels: Sequence[Hashable]) -> list[list[int]]:
    """The documents of each fold that has an order to evaluate."""
    if len(labels) != len(documents) or len(set(labels)) < 2:
        raise InputError("Give each text a fold's label, and use at least two labels.")
    folds = [
        [i for i, each in enumerate(labels) if each == label] for label in dict.fromkeys(labels)
    ]
    folds = [fold for fold in folds if any(len(documents[index]) > 1 for index in fold)]
    if not folds:
        raise InputError("There is no order to evaluate: no text has two sentences.")
    return folds


def split(documents: Sequence[Document], fold: list[int]) -> tuple[list[Document], list[Document]]:
    """The documents outside a fold, and those in it."""
    held_out = set(fold)
    return [d for i, d in enumerate(documents) if i not in held_out], [documents[i] for i in fold]


def cross_validate(
    fit: Callable[[list[Document]], Evaluable | Function],
    texts: Iterable[Text],
    *,
    folds: int | Sequence[Hashable] = 10,
    seed: int = 0,
    pipeline: str = DEFAULT_PIPELINE,
    **options: Any,
) -> Evaluation:
    """Evaluate each text with a model that was trained on the other folds.

    Args:
        fit: Trains a model, such as `functools.partial(cohjax.train, kind="topic")`, or returns
            a function as `evaluate` takes it.
        texts: Texts in their true order.
        folds: The number of folds, or a label for each text, such as its genre, to leave out
            one label at a time.
        seed: Fixes the folds, the shuffles and the search.
        pipeline: The spaCy pipeline for texts that have no parse yet.
        options: Those of `evaluate`. The texts of a `group` share a fold.

    Returns:
        One evaluation of all the texts, in the order given.
    """
    documents = list(as_documents(texts, pipeline))
    named = [name for name in ("ratings", "group") if options.get(name) is not None]
    columns = {name: column_values(documents, options[name]) for name in named}
    if isinstance(folds, int):
        folds = assign_folds(documents, folds, seed, columns.get("group", ()))
    parts, held_out = [], held_out_indices(documents, list(folds))
    for fold in held_out:
        train, test = split(documents, fold)
        options |= {name: [values[index] for index in fold] for name, values in columns.items()}
        parts.append(evaluate(fit(train), test, seed=seed, **options))
    pooled, places = Evaluation.pooled(parts), np.argsort(np.concatenate(held_out))
    return replace(pooled, documents=tuple(pooled.documents[place] for place in places))
