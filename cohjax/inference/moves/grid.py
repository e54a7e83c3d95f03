"""The grid's part in moving a block of sentences: its proposal, correction and new counts."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from cohjax.inference.corpus import Corpus
from cohjax.inference.layout.grid import BlockGrid, slot_of, unpack
from cohjax.inference.lexical_grid import hit_rate
from cohjax.inference.observations import Chances
from cohjax.numerics import cells
from cohjax.numerics.special import quick_log

_State = TypeVar("_State")


class GridCounts(NamedTuple):
    """The hits and chances of each key in each topic."""

    hits: Float[Array, "hit_keys states"]
    chances: Float[Array, "keys states"]


class GridMove:
    """A block's known entities, under the counts of all sentences but their own."""

    def __init__(
        self, counts: GridCounts, corpus: Corpus, block: BlockGrid, old: Int[Array, " lanes"]
    ) -> None:
        self._counts, self._corpus, self._block, self._old = counts, corpus, block, old
        rows = [Chances(*row) for row in zip(*block.contenders, strict=True)]
        topic = cells.rows(old, rows[0].sentence)
        weights = cells.add_up(row.competitors[:, None] * self._rates(row, topic) for row in rows)
        rest = jnp.broadcast_to(block.rest[:, None], (len(block.rest), weights.shape[1]))
        self._totals = cells.add_rows(rest, slot_of(rows[0]), weights)

    def log_proposal(self) -> Float[Array, "lanes states"]:
        """Roughly the log probability of each sentence's known entities under each topic."""
        hits = self._block.hits
        totals = jnp.where(
            hits.competitors[:, None] > 0, cells.rows(self._totals, slot_of(hits)), 1
        )
        # In a short loop of their own, the cache misses for rare keys overlap.
        rates = cells.unfused(self._rates(hits, cells.rows(self._old, hits.sentence)))
        log_shares = hits.hits[:, None] * quick_log(rates / totals + 1e-30)
        return cells.sums(log_shares, hits.sentence, len(self._old))

    def log_correction(self, new: Int[Array, " lanes"]) -> Float[Array, " lanes"]:
        """The log Metropolis-Hastings ratio that corrects for the rates a proposal skips."""
        hits, slots = self._block.hits, len(self._block.rest)
        both, is_old = jnp.stack([self._old, new]), jnp.array([1.0, 0.0], jnp.float32)

        def add_weights(
            events: Chances, totals: Float[Array, "2 slots"]
        ) -> Float[Array, "2 slots"]:
            topics = cells.rows(both.T, events.sentence[0]).T[:, None]
            rates = self._rate(
                events,
                lambda table, key: cells.get(table, key, topics),
                lambda count: is_old[:, None, None] * count,
            )
            weights = cells.add_up((events.competitors * rates).swapaxes(0, 1))
            return cells.add(totals, jnp.arange(2)[:, None], slot_of(events)[0], weights)

        moves = new != self._old
        empty = jnp.zeros((2, slots), jnp.float32)
        exact = _visit_events(add_weights, empty, self._corpus, self._block, moves)
        proposed = cells.get(self._totals, slot_of(hits), cells.rows(both.T, hits.sentence).T)
        old_error, new_error = proposed / cells.rows(exact.T, slot_of(hits)).T
        matters = (hits.competitors > 0) & cells.rows(moves, hits.sentence)
        gains = hits.hits * jnp.log(jnp.where(matters, new_error / old_error, 1))
        return cells.sums(gains, hits.sentence, len(new))

    def _rates(self, events: Chances, old: Int[Array, " events"]) -> Float[Array, "events states"]:
        is_old = jnp.arange(self._counts.hits.shape[1]) == old[:, None]
        events = events._replace(prior=events.prior[:, None])
        return self._rate(events, cells.rows, lambda count: jnp.where(is_old, count[:, None], 0))

    def _rate(
        self,
        events: Chances,
        look_up: Callable[[Array, Array], Array],
        spread: Callable[[Array], Array],
    ) -> Array:
        """`hit_rate` from the counts that `look_up` reads, without the events' own counts."""
        hits, chances = (
            look_up(table, jnp.minimum(events.key, len(table) - 1)) - spread(_counted(events, n))
            for table, n in zip(self._counts, (events.hits, events.chances), strict=True)
        )
        return hit_rate(hits, chances, events.prior, self._corpus.grid_concentration)


def add_events(
    counts: GridCounts,
    corpus: Corpus,
    block: BlockGrid,
    chosen: Bool[Array, " lanes"],
    topics: Int[Array, "changes lanes"],
    signs: Float[Array, "changes lanes"],
) -> GridCounts:
    """Add the events of the chosen sentences to these topics, times these signs."""

    def add(table: Array, lane: Array, key: Array, amounts: Array) -> Array:
        topic, sign = (cells.rows(rows.T, lane).T[:, None] for rows in (topics, signs * chosen))
        return cells.add(table, key, topic, sign * amounts)

    def add_chances(events: Chances, table: Array) -> Array:
        return add(table, events.sentence[0], events.key, _counted(events, events.chances))

    hits = block.hits
    return GridCounts(
        add(counts.hits, hits.sentence, hits.key, _counted(hits, hits.hits)),
        _visit_events(add_chances, counts.chances, corpus, block, chosen),
    )


def _visit_events(
    visit: Callable[[Chances, _State], _State],
    state: _State,
    corpus: Corpus,
    block: BlockGrid,
    chosen: Bool[Array, " lanes"],
) -> _State:
    """Fold over the events of the chosen sentences, a batch of bundles at a time."""
    batch, sizes = max(len(chosen), 8), block.bundles * chosen
    ends = sizes.cumsum()

    def visit_batch(number: Int[Array, ""], state: _State) -> _State:
        place = number * batch + jnp.arange(batch)
        lane = jnp.minimum(
            jnp.searchsorted(ends, place, "right", method="scan_unrolled"), len(ends) - 1
        )
        index = cells.rows(block.first_bundle + sizes - ends, lane) + place
        index = jnp.where(place < ends[-1], index, len(corpus.events) - 1)
        return visit(unpack(cells.unfused(cells.rows(corpus.events, index)), lane), state)

    return jax.lax.fori_loop(0, -(-ends[-1] // batch), visit_batch, state)


def _counted(events: Chances, amounts: Float[Array, "*events"]) -> Float[Array, "*events"]:
    """Zero the amounts of key 0, which stands for keys that only one sentence has."""
    return jnp.where(events.key > 0, amounts, 0)
