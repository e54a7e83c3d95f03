"""What a search may move: pinned sentences, runs that move as one, and groups that keep order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, permutations, product
from math import comb, factorial, prod

import numpy as np
from jaxtyping import Bool, Float, Int

Orders = Int[np.ndarray, "orders length"]


@dataclass(frozen=True)
class Constraints:
    """Limits on the order of a document's sentences.

    Attributes:
        items: The runs of sentences that search arranges, each kept whole. With the pins they
            cover every sentence once.
        ranks: A number for each item, in ascending order. Items never pass one of another rank.
        pins: The position of each sentence that stays put. The items fill the other positions.
    """

    items: Sequence[Sequence[int]]
    ranks: Sequence[int]
    pins: Mapping[int, int] = field(default_factory=dict)

    @classmethod
    def none(cls, sentences: int) -> "Constraints":
        """Any sentence can go anywhere."""
        return cls([[sentence] for sentence in range(sentences)], [0] * sentences)

    def renumbered(self, numbers: Int[np.ndarray, " sentences"]) -> "Constraints":
        """The same limits once each sentence has a new number, with the items sorted by it."""
        runs = ([int(numbers[sentence]) for sentence in run] for run in self.items)
        ranked = sorted(zip(self.ranks, runs, strict=True))
        pins = {int(numbers[sentence]): position for sentence, position in self.pins.items()}
        return Constraints([run for _, run in ranked], [rank for rank, _ in ranked], pins)

    @cached_property
    def members(self) -> Bool[np.ndarray, "sentences items"]:
        """Whether each sentence belongs to each item."""
        members = np.zeros((sum(map(len, self.items)) + len(self.pins), len(self.items)), bool)
        for item, run in enumerate(self.items):
            members[list(run), item] = True
        return members

    @cached_property
    def groups(self) -> list[list[int]]:
        """The items of each rank."""
        return [
            np.flatnonzero(np.equal(self.ranks, rank)).tolist() for rank in sorted(set(self.ranks))
        ]

    def count_orders(self) -> int:
        """How many orders are allowed."""
        return prod(factorial(len(group)) for group in self.groups)

    def count_subsets(self) -> int:
        """A bound on how many sets of sentences an allowed order can start with."""
        widest = max(map(len, self.groups))
        total = len(self.pins) * comb(widest, widest // 2)
        for group in self.groups:
            inside = sum(len(self.items[item]) - 1 for item in group)
            total += 2 ** (len(group) - 1) * (2 + inside)
        return total

    def all_orders(self) -> Orders:
        """Every allowed order of the items."""
        choices = product(*(permutations(group) for group in self.groups))
        return np.array([list(chain(*choice)) for choice in choices], np.int32)

    def random_orders(self, count: int, rng: np.random.Generator) -> Orders:
        """Allowed orders of the items, drawn uniformly."""
        return np.argsort(rng.random((count, len(self.items))) + self.ranks, axis=1)

    def may_follow(
        self, placed: Bool[np.ndarray, "sentences sets"], position: int
    ) -> Bool[np.ndarray, "sentences sets"]:
        """Whether each sentence may stand at a position, after each set of sentences."""
        allowed = np.zeros_like(placed)
        if pinned := [sentence for sentence, at in self.pins.items() if at == position]:
            allowed[pinned] = True
            return allowed
        waiting = ~placed[[run[0] for run in self.items]]
        for run in self.items:
            allowed[list(run[1:])] = placed[list(run[:-1])] & ~placed[list(run[1:])]
        ranks = np.array(self.ranks)
        is_due = ranks[:, None] == ranks[waiting.argmax(axis=0)]
        allowed[[run[0] for run in self.items]] = waiting & is_due & ~allowed.any(axis=0)
        return allowed

    def expand(self, orders: Orders) -> Orders:
        """The orders of sentences that orders of items stand for."""
        free = np.concatenate(self.items)
        places = orders.argsort(axis=1)[:, self.members[free].argmax(axis=1)]
        expanded = np.empty((len(orders), len(self.members)), int)
        expanded[:, self._free_positions] = free[places.argsort(axis=1, kind="stable")]
        expanded[:, list(self.pins.values())] = list(self.pins)
        return expanded

    def contract(self, orders: Orders) -> Orders:
        """The orders of items that allowed orders of sentences stand for."""
        return orders.argsort(axis=1)[:, [run[0] for run in self.items]].argsort(axis=1)

    def by_item(
        self, orders: Orders, terms: Float[np.ndarray, "orders sentences+1"]
    ) -> Float[np.ndarray, "orders items+1"]:
        """Sum each sentence's term by item. A pinned one counts for the next item, or the end."""
        sums = np.column_stack([terms[:, :-1] @ self.members, terms[:, -1]])
        for sentence, position in self.pins.items():
            later = self._free_positions[self._free_positions > position]
            owners = self.members[orders[:, later[0]]].argmax(axis=1) if len(later) else -1
            sums[np.arange(len(orders)), owners] += terms[:, sentence]
        return sums

    @cached_property
    def _free_positions(self) -> Int[np.ndarray, " free"]:
        return np.setdiff1d(range(len(self.members)), list(self.pins.values()))
