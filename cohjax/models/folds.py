"""Splitting a corpus into documents to train on and documents to hold out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from jaxtyping import Int

from cohjax.models.copies import copy_groups
from cohjax.text.document import Document

# Held-out texts are cut to this many sentences, so that they share one compiled shape.
PASSAGE_SENTENCES = 16
_SHORTEST_WINDOW = 5
_NEGATIVES = 63
_FOLDS = 5
# The most documents that are held out for choosing settings, and for an ensemble's members.
_MOST_FOR_SETTINGS, MOST_FOR_MEMBERS = 200, 400
_FEWEST_FOR_MEMBERS = 8


class _Run(Protocol):
    @property
    def seed(self) -> int: ...

    @property
    def dev(self) -> Sequence[Document]: ...


@dataclass(frozen=True, eq=False)
class Fold:
    """Documents to train on, and others to measure the result on.

    Attributes:
        kept: The indices of the training documents to train on.
        documents: The held-out documents, whole.
        held_out: Passages of those documents, which have 2 to 16 sentences.
        orders: For each passage, its true order and then negative orders.
    """

    kept: Int[np.ndarray, " kept"]
    documents: list[Document]
    held_out: list[Document]
    orders: list[Int[np.ndarray, "_orders _sentences"]]


def shuffled_ranks(
    documents: Sequence[Document], rng: np.random.Generator
) -> Int[np.ndarray, " documents"]:
    """Each document's place in a shuffle of the distinct texts. Copies share a place."""
    groups = copy_groups(documents)
    return np.argsort(rng.permutation(groups.max() + 1))[groups]


def make_folds(documents: Sequence[Document], training: _Run, members: int = 0) -> list[Fold]:
    """One fold of the dev documents if there are any, and otherwise folds of the corpus.

    A small corpus is cross-validated, a large one gives up a sample, and a tiny one has no folds.
    A text is held out once, and none of its copies is then kept.

    Args:
        documents: The corpus.
        training: Gives the seed and the dev documents.
        members: Make a fold for each of this many members of an ensemble. Fold k then holds out
            documents whose `shuffled_ranks`, the seed's first draw, are k modulo `members`. Its
            passages cover whole documents, and `kept` is shuffled. Without members, there are up
            to five folds, whose passages are the documents' openings.
    """
    rng = np.random.default_rng(training.seed)
    order = np.arange(len(documents))
    if members or not training.dev:
        ranks = shuffled_ranks(documents, rng)
        order = np.argsort(ranks, kind="stable") if members else order
    if training.dev:
        sample = rng.permutation(len(training.dev))[: None if members else _MOST_FOR_SETTINGS]
        splits = [(order, [training.dev[index] for index in sample])]
    else:
        _, by_rank = np.unique(ranks, return_index=True)
        splits = [
            (order[~np.isin(ranks[order], held)], [documents[index] for index in by_rank[held]])
            for held in _held_out_ranks(len(by_rank), members)
        ]
    folds = []
    for kept, whole in splits:
        if members:
            spans = [(d, span) for d in whole for span in passages(len(d), 1, rng)]
            spans = [spans[i] for i in rng.permutation(len(spans))]
            spans = spans[: MOST_FOR_MEMBERS // len(splits)]
        else:
            spans = [(d, range(min(len(d), PASSAGE_SENTENCES))) for d in whole if len(d) > 1]
        if len(kept) and spans:
            orders = [negative_orders(len(span), rng) for _, span in spans]
            folds.append(Fold(kept, whole, [d.select(span) for d, span in spans], orders))
    return [] if members and len(folds) < len(splits) else folds


def _held_out_ranks(count: int, members: int) -> list[Int[np.ndarray, " _held"]]:
    if members:
        held = min(MOST_FOR_MEMBERS, count * members // 4, count)
        return [np.arange(k, held, members) for k in range(members) if count >= _FEWEST_FOR_MEMBERS]
    size = max(1, min(-(-count // _FOLDS), _MOST_FOR_SETTINGS))
    return [np.arange(count)[k : k + size] for k in range(0, min(count, _MOST_FOR_SETTINGS), size)]


def passages(count: int, tilings: int, rng: np.random.Generator) -> list[range]:
    """Spans of 2 to 16 sentences: a whole document, its two ends, or random tilings of it."""
    if count <= PASSAGE_SENTENCES:
        return [range(count)] if count > 1 else []
    if count <= 3 * PASSAGE_SENTENCES // 2:
        return [range(PASSAGE_SENTENCES), range(count - PASSAGE_SENTENCES, count)]
    windows = []
    for _ in range(tilings):
        start = 0
        while start < count - 1:
            end = start + int(rng.integers(_SHORTEST_WINDOW, PASSAGE_SENTENCES + 1))
            windows.append(range(start, min(end, count)))
            start = end
    return windows


def negative_orders(
    count: int, rng: np.random.Generator, negatives: int = _NEGATIVES
) -> Int[np.ndarray, "negatives+1 count"]:
    """The true order, then wrong ones that run from one swap of adjacent blocks to a shuffle."""
    orders = np.tile(np.arange(count), (negatives + 1, 1))
    swaps = np.ceil(np.geomspace(0.25, count, negatives))
    steps = np.arange(count)
    for swap in range(count):
        cuts = np.sort(rng.random((negatives, count + 1)).argsort(axis=1)[:, :3], axis=1)
        first, middle, last = cuts.T[:, :, None]
        moves = (swap < swaps)[:, None] & (steps >= first) & (steps < last)
        source = np.where(moves, first + (steps + middle - 2 * first) % (last - first), steps)
        orders[1:] = np.take_along_axis(orders[1:], source, axis=1)
    orders[1:][(orders[1:] == steps).all(axis=1)] = steps[::-1]
    return orders
