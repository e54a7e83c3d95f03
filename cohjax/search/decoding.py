"""Searching many documents at once, so that the order they arrive in cannot matter."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal
from zlib import crc32

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from cohjax.errors import InputError
from cohjax.numerics import noise
from cohjax.scoring.batching import ScorerSource, map_scorers, one_scorer
from cohjax.scoring.orders import batch_terms, score_orders
from cohjax.scoring.padding import Size
from cohjax.scoring.scorer import BOUNDARY, Scorer
from cohjax.search import exact
from cohjax.search.annealing import CHAINS, KEPT, SAMPLES, Schedule, anneal
from cohjax.search.consensus import Marginals, agree, tally
from cohjax.search.layout import Constraints, Layout
from cohjax.text.document import Document
from cohjax.text.limits import ORDERING

Decoder = Literal["best", "consensus", "exact"]

# With no more allowed orders than this, scoring them all is quicker than annealing.
_FEW_ORDERS = SAMPLES * CHAINS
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
        marginals: The posterior's marginals, if it was sampled.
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
        marginals: Sample the posterior even if the decoder has no need of it.
        constraints: Limits on each document's order.
    """
    for document in documents:
        ORDERING.check(document)
    samples = marginals or decoder == "consensus"
    canonical = [_canonical_order(document) for document in documents]
    neutral = [d.select(order) for d, order in zip(documents, canonical, strict=True)]
    given = [np.argsort(order) for order in canonical]
    constraints = constraints or [Constraints.none(len(document)) for document in documents]
    limits = [c.renumbered(numbers) for c, numbers in zip(constraints, given, strict=True)]
    proven = (
        [_prove(source, d, c) for d, c in zip(neutral, limits, strict=True)]
        if decoder == "exact"
        else given
    )

    def arguments(index: int, size: Size) -> tuple[object, ...]:
        opening, schedule = _plan(
            limits[index], size.sentences, decoder, effort, seed, temperature, samples
        )
        extra = np.full((2, size.sentences), BOUNDARY, np.int32)
        extra[:, : len(given[index])] = given[index], proven[index]
        weighed = np.arange(_FEW_ORDERS) < min(limits[index].count_orders(), _FEW_ORDERS)
        layout = Layout.of(limits[index], size.sentences)
        return (
            np.asarray(seed, np.uint32),
            layout,
            opening,
            schedule,
            weighed,
            extra,
            np.asarray(samples),
        )

    found = []
    results = map_scorers(_search, source, neutral, arguments)
    for order, numbers, (finals, final_scores, best, scores, tallies) in zip(
        canonical, given, results, strict=True
    ):
        count, kept = len(order), np.isfinite(scores)
        best, scores = order[best[kept, :count]], scores[kept]
        row = ("given", "exact", "consensus", "best").index(decoder)
        sampled = Marginals(
            tallies.before[np.ix_(numbers, numbers)],
            tallies.adjacent[np.ix_(numbers, numbers)],
            tallies.position[numbers, :count],
        )
        chosen, score = order[finals[row, :count]], float(final_scores[row])
        found.append(
            Found(chosen, score, float(final_scores[0]), best, scores, sampled if samples else None)
        )
    return found


def check_provable(source: ScorerSource, document: Document, limits: Constraints) -> None:
    """Refuse a document that the exact decoder cannot solve."""
    if limits.count_orders() > _MOST_ENUMERATED and not _suits_subsets(source, document, limits):
        raise InputError(
            f"{document.source or document.id}: {len(document)} sentences are too many for the "
            f"exact decoder. It takes 8, or {exact.MAX_SUBSET_SENTENCES} with a grid model or a "
            "topic model of one chain under Viterbi. Use the decoder 'best', with more effort."
        )


def _suits_subsets(source: ScorerSource, document: Document, limits: Constraints) -> bool:
    free = len(limits.items) == len(document) and len(limits.groups) == 1
    if not free or len(document) > exact.MAX_SUBSET_SENTENCES:
        return False
    return exact.has_sufficient_state(one_scorer(source, document))


def _canonical_order(document: Document) -> Int[np.ndarray, " sentences"]:
    """An order that depends only on the set of sentences, and says nothing about their topics."""
    keys = [
        crc32(repr((sentence.text, sentence.parse.mentions)).encode(errors="replace"))
        for sentence in document.sentences
    ]
    return np.array(sorted(range(len(keys)), key=lambda i: (keys[i], document.sentences[i].text)))


def _plan(
    limits: Constraints,
    capacity: int,
    decoder: Decoder,
    effort: float,
    seed: int,
    temperature: float,
    samples: bool,
) -> tuple[Int[np.ndarray, "samples chains capacity"], Schedule]:
    """The orders to open with, and the schedule."""
    items, allowed = len(limits.items), limits.count_orders()
    if allowed <= _FEW_ORDERS:
        orders = limits.all_orders()[np.arange(_FEW_ORDERS) % allowed]
        rounds = [-(-allowed // CHAINS), 0, 1, 0]
    else:
        orders = limits.random_orders(_FEW_ORDERS, np.random.default_rng(seed))
        # The surrogate cannot see which items end up beside a pin, so it guides search less well.
        effort *= 4 if limits.pins else 1
        runs, length = _runs(items, decoder)
        # Past a point, several short runs find more than one long one.
        cycles = max(1, round(runs * effort**0.75))
        annealing = effort / cycles * runs * length
        thinning = samples * np.ceil(effort * min(items / 8, 4))
        rounds = [min(2 + items // 16, SAMPLES), np.ceil(annealing), cycles, thinning]
    opening = np.full((_FEW_ORDERS, capacity), BOUNDARY, np.int32)
    opening[:, :items] = orders
    numbers = (np.asarray(number, np.int32) for number in (*rounds, items))
    schedule = Schedule(*numbers, np.asarray(temperature, np.float32))  # type: ignore[arg-type, call-arg]
    return opening.reshape(SAMPLES, CHAINS, capacity), schedule


def _runs(items: int, decoder: Decoder) -> tuple[int, float]:
    """How many times to anneal at the default effort, and for how many rounds."""
    length = min(items**2 / 5, 100 + items)
    if decoder == "consensus":  # It rests on the samples, and not on the highest peak.
        return 1, length
    # From about a dozen items on, a run often settles on a lower peak, however long it is.
    length = min(length, max(20, items**2 / 10))
    return int(np.clip(min((items - 8) // 2, 300 // length), 1, 4)), length


def _search(
    scorer: Scorer,
    seed: Int[Array, ""],
    layout: Layout,
    opening: Int[Array, "samples chains capacity"],
    schedule: Schedule,
    weighed: Bool[Array, " samples*chains"],
    extra: Int[Array, "2 capacity"],
    samples: Bool[Array, ""],
) -> tuple[Array, Array, Array, Array, Marginals]:
    best, seen = anneal(noise.branch(seed, 0), scorer, layout, opening, schedule)
    expand = jax.jit(jax.vmap(layout.expand))

    def consult() -> tuple[Array, Marginals]:
        # Samples count equally. Where every order was scored instead, each has its probability.
        logits = jnp.where(schedule.thinning > 0, 0, seen.scores.ravel() / schedule.temperature)
        weights = jax.nn.softmax(logits, where=weighed)
        marginals = tally(jax.lax.map(expand, seen.orders).reshape(len(weights), -1), weights)
        return agree(noise.branch(seed, 1), marginals, layout, best.orders), marginals

    blank = jnp.zeros((scorer.capacity, scorer.capacity), jnp.float32)
    agreed, marginals = jax.lax.cond(
        samples, consult, lambda: (best.orders[0], Marginals(blank, blank, blank))
    )
    best_orders = expand(best.orders)
    finals = jnp.concatenate(
        [extra, expand(best.orders.at[0].set(agreed))[:1], best_orders[: KEPT - 3]]
    )
    return finals, batch_terms(scorer, finals).sum(axis=1), best_orders, best.scores, marginals


def _prove(
    source: ScorerSource, document: Document, limits: Constraints
) -> Int[np.ndarray, " sentences"]:
    """The best allowed order, for certain."""
    check_provable(source, document, limits)
    if _suits_subsets(source, document, limits):
        return exact.best_order(one_scorer(source, document))
    items = limits.all_orders()
    padded = np.pad(items, ((0, 0), (0, len(document) - items.shape[1])), constant_values=BOUNDARY)
    orders = np.asarray(
        jax.jit(jax.vmap(Layout.expand, (None, 0)))(Layout.of(limits, len(document)), padded)
    )
    return orders[score_orders(source, [document], [orders])[0].argmax()]
