"""The move of every search: take out a block of items, and put it back by its Boltzmann weight."""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from cohjax.numerics import noise
from cohjax.scoring.tables import PairScorer

_PUSHES = 3


def random_walk(
    seed: noise.Seed,
    surrogate: PairScorer,
    ranks: Int[Array, " capacity"],
    orders: Int[Array, "chains capacity"],
    temperatures: Float[Array, " chains"],
    moves: Int[Array, " chains"],
    stale: Callable[[Array], Bool[Array, " chains"]] | None = None,
) -> tuple[Int[Array, "chains capacity"], Float[Array, " chains"]]:
    """Make heat-bath moves on a surrogate. Each is reversible, for exp(score / temperature).

    Args:
        seed: Fixes the moves.
        surrogate: The score to move by.
        ranks: Items never pass one of another rank.
        orders: Where each chain starts.
        temperatures: Each chain's temperature.
        moves: How many moves each chain makes.
        stale: Tells which orders are not worth stopping at. A chain that ends on one is pushed on,
            by a few moves that are not reversible.

    Returns:
        The orders reached, and how much the surrogate's score rose on the way.
    """
    capacity, count = surrogate.capacity, surrogate.count
    lean = surrogate.before - surrogate.before.T
    forbidden = jnp.pad(ranks[:, None] > ranks, (0, 1))
    adjacent = jnp.where(forbidden, -jnp.inf, surrogate.adjacent)
    places = jnp.arange(capacity, dtype=jnp.int32)
    # Running sums as matrix products, which are far quicker than `cumsum` on a CPU.
    earlier = (places[:, None] < places).astype(jnp.float32)
    up_to = (places[:, None] <= places).astype(jnp.float32)

    def pick(row: Array, index: Array) -> Array:
        return row.at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)

    def link(left: Array, right: Array, table: Array = adjacent) -> Array:
        return pick(table.ravel(), left * (capacity + 1) + right)

    def move(
        order: Array, temperature: Array, draws: Array, active: Array, forced: Array
    ) -> tuple[Array, Array]:
        # Short blocks are likelier. A long one is covered by moving its short neighbour.
        length = jnp.floor((count // 2 + 1) ** draws[0]).astype(jnp.int32).clip(1, count)
        room = count - length
        first = jnp.minimum((draws[1] * (room + 1)).astype(jnp.int32), room)

        def rest(place: Array) -> Array:
            item = pick(order, (place + length * (place >= first)).clip(0, capacity - 1))
            return jnp.where((place >= 0) & (place < room), item, capacity)

        left, right = rest(places - 1), rest(places)
        in_block = jnp.where((places >= first) & (places < first + length), order, capacity)
        members = (in_block[:, None] == places).any(axis=0).astype(jnp.float32)
        passing = pick(lean @ members, jnp.minimum(right, capacity - 1))
        head, tail = pick(order, first), pick(order, first + length - 1)
        joins = link(left, head) + link(tail, right) - link(left, right)
        if surrogate.apart is not None:
            skip = partial(link, table=surrogate.apart)
            far_left, far_right = rest(places - 2), rest(places + 1)
            second = pick(order, jnp.minimum(first + 1, capacity - 1))
            last_but_one = pick(order, jnp.maximum(first + length - 2, 0))
            joins += skip(far_left, head) - skip(far_left, right)
            joins += (places < room) * (skip(tail, far_right) - skip(left, far_right))
            joins += jnp.where(
                length > 1, skip(left, second) + skip(last_but_one, right), skip(left, right)
            )
        scores = jnp.where(places <= room, passing @ earlier + joins, -jnp.inf)
        offered = jnp.where(forced & (places == first), -jnp.inf, scores)
        cumulative = jnp.exp((offered - offered.max()) / temperature) @ up_to
        to = (cumulative <= draws[2] * cumulative[-1]).sum().astype(jnp.int32).clip(0, room)
        to = jnp.where(active & (pick(offered, to) > -jnp.inf), to, first)

        outside = jnp.where(places < to, places, places - length)
        outside += length * (outside >= first)
        source = jnp.where((places >= to) & (places < to + length), first + places - to, outside)
        return pick(order, source), pick(scores, to) - pick(scores, first)

    def step(number: Int[Array, ""], state: tuple[Array, Array]) -> tuple[Array, Array]:
        orders, gain = state
        forced = (number >= moves) & (stale(orders) if stale else False)
        orders, more = jax.vmap(move)(
            orders,
            temperatures,
            noise.uniform(seed, number, len(orders), 3),
            (number < moves) | forced,
            forced,
        )
        return orders, gain + more

    return jax.lax.fori_loop(
        0, moves.max() + (_PUSHES if stale else 0), step, (orders, jnp.zeros_like(temperatures))
    )
