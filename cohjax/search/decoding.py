"""Searching many documents at once, so that the order they arrive in cannot matter."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from zlib import crc32

import jax
import numpy as np
from jaxtyping import Float, Int

from cohjax.errors import InputError
from cohjax.numerics import devices
from cohjax.scoring.batching import ScorerSource, prepare_scorer
from cohjax.search import exact, subsets
from cohjax.search.consensus import Marginals
from cohjax.search.layout import Constraints
from cohjax.search.methods import Decoder as Decoder, Search
from cohjax.search.objective import Objective
from cohjax.text.document import Document
from cohjax.text.limits import ORDERING

# `exact` enumerates up to this many orders, where it has no better way: those of 8 sentences.
_MOST_ENUMERATED = 40320


@dataclass(frozen=True, eq=False)
class Found:
    """What a search found for one document. Indices are those of its sentences as given.

    Attributes:
        order: The decoder's order.
        score: Its score.
        given_score: The score of the order given, which the search never saw.
        best_orders: The best distinct orders met, best first.
        best_scores: Their scores.
        marginals: The posterior's marginals, if they were computed.
    """

    order: Int[np.ndarray, " sentences"]
    score: float
    given_score: float
    best_orders: Int[np.ndarray, "kept sentences"]
    best_scores: Float[np.ndarray, " kept"]
    marginals: Marginals | None


def decode(
    source: ScorerSource,
    documents: Sequence[Document],
    *,
    decoder: Decoder = "best",
    temperature: float = 1.0,
    effort: float = 1.0,
    seed: int = 0,
    marginals: bool = False,
    top: bool = True,
    constraints: Sequence[Constraints] | None = None,
) -> list[Found]:
    """Order each document's sentences.

    Args:
        source: The model.
        documents: The documents.
        decoder: `best` seeks the highest score, and `exact` proves it. `consensus` seeks the order
            that agrees best with the posterior.
        temperature: The posterior is proportional to exp(score / temperature).
        effort: Multiplies the search budget.
        seed: Fixes the result.
        marginals: Compute the marginals even if the decoder has no need of them.
        top: Seek the best orders even if the decoder has no need of them. The decoder's order does
            not depend on it.
        constraints: Limits on each document's order.
    """
    for document in documents:
        ORDERING.check(document)
    constraints = constraints or [Constraints.none(len(document)) for document in documents]
    if decoder == "exact":
        for document, limits in zip(documents, constraints, strict=True):
            check_provable(source, document, limits)
    samples = marginals or decoder == "consensus"
    parameters = cache(partial(jax.device_put, source.parameters))

    def solve(index: int, device: jax.Device | None) -> list[np.ndarray]:
        # Search sees the sentences in an order that depends only on what they say.
        canonical = _canonical_order(documents[index])
        neutral, given = documents[index].select(canonical), np.argsort(canonical)
        limits, rng = constraints[index].renumbered(given), np.random.default_rng(seed)
        with jax.default_device(device):
            features = source.features(neutral, source.size(neutral))
            scorer = prepare_scorer(parameters(device), features)
            search = Search(scorer, limits, temperature, effort, rng)
            order, posterior = search.run(decoder, samples, top)
            objective = search.objective
            scores = objective.terms(np.stack([order, given])).sum(axis=1)
        arrays = [canonical[order], scores, canonical[objective.best_orders], objective.best_scores]
        if posterior:
            before, adjacent, position = (table[given] for table in posterior)
            arrays += [before[:, given], adjacent[:, given], position]
        return arrays

    # The longest go first, so that no core is left with one at the end.
    queue = sorted(range(len(documents)), key=lambda index: -len(documents[index]))
    results = dict(zip(queue, devices.in_processes(solve, queue), strict=True))
    found = []
    for _, (order, scores, best, best_scores, *tables) in sorted(results.items()):
        (score, given_score), posterior = scores.tolist(), Marginals(*tables) if tables else None
        found.append(Found(order, score, given_score, best, best_scores, posterior))
    return found


def check_provable(source: ScorerSource, document: Document, limits: Constraints) -> None:
    """Refuse a document that the exact decoder cannot solve."""
    if limits.count_orders() <= _MOST_ENUMERATED:
        return
    if subsets.is_feasible(limits):
        features = source.features(document, source.size(document))
        scorer = prepare_scorer(source.parameters, features)
        if Objective(scorer).is_tables or exact.can_solve(scorer, limits):
            return
    raise InputError(
        f"{document.source or document.id}: {len(document)} sentences are too many for the exact "
        f"decoder. It takes 8, or {exact.MAX_SUBSET_SENTENCES} with a grid model or a topic model "
        f"of one chain under Viterbi, or {subsets.MAX_SENTENCES} with a model of tables. Use the "
        "decoder 'best', with more effort."
    )


def _canonical_order(document: Document) -> Int[np.ndarray, " sentences"]:
    """An order that depends only on the set of sentences, and says nothing about their topics."""
    keys = [
        crc32(repr((sentence.text, sentence.parse.mentions)).encode(errors="replace"))
        for sentence in document.sentences
    ]
    return np.array(sorted(range(len(keys)), key=lambda i: (keys[i], document.sentences[i].text)))
