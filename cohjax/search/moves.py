"""The move of annealing: take out a block of items, and put it back by its Boltzmann weight."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, UInt
from numpy.typing import ArrayLike

from cohjax.numerics import noise
from cohjax.numerics.cells import Values
from cohjax.numerics.devices import jit_one
from cohjax.scoring.orders import BLOCK
from cohjax.scoring.padding import pad_to, size_for_count
from cohjax.search.layout import Constraints, Orders
from cohjax.search.surrogate import Tables
from cohjax.text.limits import ORDERING

CHAINS = BLOCK

# A chain that ends on an order already scored makes up to this many more moves.
_PUSHES = 3
_HASH_BITS = 14
_MULTIPLIERS = np.random.default_rng(0).integers(2**32, size=ORDERING.sentences, dtype=np.uint32)


class Visited:
    """A hash table of orders, in which a new one replaces any that it collides with."""

    def __init__(self) -> None:
        self.slots = np.zeros(2**_HASH_BITS, np.uint32)

    def add(self, orders: Orders) -> None:
        """Remember these orders."""
        hashes, slots = _hash(orders)
        self.slots[slots] = hashes


class _Chain(NamedTuple):
    """One chain during a walk.

    Attributes:
        order: The item at each place.
        places: The place of each item, or -1 for padding.
        balance: Each item's `near` summed over the later items, less that over the earlier ones.
        gain: How much the score has risen.
    """

    order: Int[Any, "*chains capacity"]
    places: Int[Any, "*chains capacity"]
    balance: Float[Any, "*chains capacity"]
    gain: Float[Any, "*chains"]


class Walker:
    """Makes heat-bath moves on tables. Each move is reversible for exp(score / temperature).

    Args:
        limits: Items never pass one of another rank.
        rng: Fixes the moves.
        nearness: Whether the tables' `near` counts, or else `apart`. Each costs time, and a scorer
            needs only one.
    """

    def __init__(self, limits: Constraints, rng: np.random.Generator, nearness: bool) -> None:
        self._ranks, self._rng, self._nearness = np.array(limits.ranks), rng, nearness
        self._capacity = size_for_count(len(self._ranks)).sentences

    def walk(
        self,
        tables: Tables,
        orders: Orders,
        temperatures: ArrayLike,
        moves: Int[np.ndarray, " chains"],
        apart: Float[np.ndarray, "items+1 items+1"] | None = None,
        avoid: Visited | None = None,
    ) -> tuple[Orders, Float[np.ndarray, " chains"]]:
        """Move each chain. Returns the orders reached, and how much their scores rose.

        A chain that ends on an order in `avoid` is pushed on, by moves that are not reversible.
        """
        count, capacity = len(self._ranks), self._capacity

        def padded(table: np.ndarray) -> np.ndarray:
            """A boundary's row and column stay last."""
            index = [*range(count), capacity][: len(table)]
            wider = np.zeros((capacity + len(table) - count,) * 2, np.float32)
            wider[np.ix_(index, index)] = table
            return wider

        forbidden = np.pad(self._ranks[:, None] > self._ranks, (0, 1))
        places, balance = orders.argsort(axis=1).astype(np.int16), np.zeros(orders.shape)
        if self._nearness:
            sides = np.sign(places[:, None] - places[:, :, None])
            balance = np.einsum("oab,ab->oa", sides, tables.near.astype(np.float32))
        start = _Chain(
            pad_to(orders.astype(np.int32), CHAINS, capacity),
            pad_to(places.astype(np.int32) + 1, CHAINS, capacity) - 1,
            pad_to(balance.astype(np.float32), CHAINS, capacity),
            np.zeros(CHAINS, np.float32),
        )
        walked, gains = jax.device_get(
            jit_one(_random_walk)(
                self._rng.integers(2**32, dtype=np.uint32),
                np.int32(count),
                padded(np.where(forbidden, -np.inf, tables.adjacent)),
                padded(tables.before - tables.before.T),
                padded(tables.near) if self._nearness else None,
                None if self._nearness else padded(0 * tables.adjacent if apart is None else apart),
                start,
                np.full(CHAINS, temperatures, np.float32),
                moves.astype(np.int32),
                (avoid or Visited()).slots,
                np.int32(_PUSHES if avoid else 0),
            )
        )
        return walked[:, :count].astype(int), gains


def _hash(orders: Values) -> tuple[Values, Values]:
    """Each order's hash, which padding with zeros leaves as it is, and its slot."""
    hashes = (orders.astype(np.uint32) * _MULTIPLIERS[: orders.shape[1]]).sum(1, dtype=np.uint32)
    return hashes, hashes >> (32 - _HASH_BITS)


def _random_walk(
    seed: noise.Seed,
    count: Int[Array, ""],
    adjacent: Float[Array, "capacity+1 capacity+1"],
    lean: Float[Array, "capacity capacity"],
    near: Float[Array, "capacity capacity"] | None,
    apart: Float[Array, "capacity+1 capacity+1"] | None,
    start: _Chain,
    temperatures: Float[Array, " chains"],
    moves: Int[Array, " chains"],
    visited: UInt[Array, " slots"],
    pushes: Int[Array, ""],
) -> tuple[Int[Array, "chains capacity"], Float[Array, " chains"]]:
    capacity = len(lean)
    places = jnp.arange(capacity, dtype=jnp.int32)
    # Running sums as matrix products, which are far quicker than `cumsum` on a CPU.
    earlier = (places[:, None] < places).astype(jnp.float32)
    up_to = (places[:, None] <= places).astype(jnp.float32)

    def pick(row: Array, index: Array) -> Array:
        return row.at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)

    def link(left: Array, right: Array, table: Array = adjacent) -> Array:
        return pick(table.ravel(), left * (capacity + 1) + right)

    def total(table: Array, weights: Array) -> Array:
        return table @ weights.astype(jnp.float32)

    def move(
        chain: _Chain, temperature: Array, draws: Array, active: Array, forced: Array
    ) -> _Chain:
        # Take out a block. Short ones are likelier: a long one is covered by moving its neighbour.
        order = chain.order
        length = jnp.floor((count // 2 + 1) ** draws[0]).astype(jnp.int32).clip(1, count)
        room = count - length
        first = jnp.minimum((draws[1] * (room + 1)).astype(jnp.int32), room)
        offsets = chain.places - first
        members = (offsets >= 0) & (offsets < length)

        def rest(place: Array) -> Array:
            item = pick(order, (place + length * (place >= first)).clip(0, capacity - 1))
            return jnp.where((place >= 0) & (place < room), item, capacity)

        # What the score gains as the block passes each other item on its way to the right.
        left, right = rest(places - 1), rest(places)
        passed, passing = jnp.minimum(right, capacity - 1), total(lean, members)
        if near is not None:
            # That item moves `length` places to the left, and to the other side of each member.
            pull = total(near, members)
            passing -= length * (chain.balance + jnp.sign(offsets) * pull)
            passing -= total(near, members * (2 * offsets + 1 - length))
            # The block moves one place away from the items behind it, and towards those ahead.
            pulls = jnp.where(places < room, pick(pull, passed), 0)
            passing = pick(passing, passed) - 2 * (pulls @ earlier) - pulls + pulls.sum()
        else:
            passing = pick(passing, passed)

        # What it gains by the neighbours that the block has at each place.
        head, tail = pick(order, first), pick(order, first + length - 1)
        joins = link(left, head) + link(tail, right) - link(left, right)
        if apart is not None:
            skip = partial(link, table=apart)
            far_left, far_right = rest(places - 2), rest(places + 1)
            second = pick(order, jnp.minimum(first + 1, capacity - 1))
            last_but_one = pick(order, jnp.maximum(first + length - 2, 0))
            joins += skip(far_left, head) - skip(far_left, right)
            joins += (places < room) * (skip(tail, far_right) - skip(left, far_right))
            joins += jnp.where(
                length > 1, skip(left, second) + skip(last_but_one, right), skip(left, right)
            )

        # Draw a place, and put the block there.
        scores = jnp.where(places <= room, passing @ earlier + joins, -jnp.inf)
        offered = jnp.where(forced & (places == first), -jnp.inf, scores)
        cumulative = jnp.exp((offered - offered.max()) / temperature) @ up_to
        to = (cumulative <= draws[2] * cumulative[-1]).sum().astype(jnp.int32).clip(0, room)
        to = jnp.where(active & (pick(offered, to) > -jnp.inf), to, first)

        def shifted(place: Array, old: Array, new: Array) -> Array:
            """Where each place goes when the block goes from `old` to `new`."""
            among_rest = place - length * (place >= old)
            outside = among_rest + length * (among_rest >= new)
            return jnp.where((place >= old) & (place < old + length), place - old + new, outside)

        moved, balance = shifted(chain.places, first, to), chain.balance
        if near is not None:
            crossed = jnp.where(members, 0, jnp.sign(chain.places - moved))
            balance += 2 * (crossed * pull - members * total(near, crossed))
        gain = chain.gain + pick(scores, to) - pick(scores, first)
        return _Chain(pick(order, shifted(places, to, first)), moved, balance, gain)

    def step(number: Int[Array, ""], chains: _Chain) -> _Chain:
        hashes, slots = _hash(chains.order)
        forced = (number >= moves) & (pushes > 0) & (visited[slots] == hashes)
        draws, active = noise.uniform(seed, number, CHAINS, 3), (number < moves) | forced
        return jax.vmap(move)(chains, temperatures, draws, active, forced)

    with jax.default_matmul_precision("highest"):
        end = jax.lax.fori_loop(0, moves.max() + pushes, step, start)
    return end.order, end.gain
