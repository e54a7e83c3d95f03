"""The grid events of each block, laid out for the sweep.

Most entities compete at nearly the same rate in every topic. A proposal looks up only the others,
the *contenders*, and all of a sentence's events are read only if it is to change its topic.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Array, Bool, Float, Int

from cohjax.inference import SLOT_ROLES
from cohjax.inference.layout.places import Places, bundle, round_up
from cohjax.inference.observations import AnyArray, Chances

_BUNDLE = 4
# This only trades a proposal's cost against its quality. At 0.3, about 1 move in 100 is refused.
_CONTENDER_SWAY = 0.3


class BlockGrid(NamedTuple):
    """The grid events of a block.

    Attributes:
        hits: The events that were hits.
        contenders: The contenders, in bundles that each belong to one slot.
        rest: For each lane and kind of slot, the weight of all other events at their prior rates.
        first_bundle: Where each lane's events start among those that `pack` gives.
        bundles: How many bundles they fill.
    """

    hits: Chances
    contenders: Chances
    rest: Float[AnyArray, "*blocks slots"]
    first_bundle: Int[AnyArray, "*blocks lanes"]
    bundles: Int[AnyArray, "*blocks lanes"]

    @classmethod
    def of(
        cls, events: Chances, contends: Bool[np.ndarray, " events"], places: Places
    ) -> "BlockGrid":
        """Lay out a corpus's events."""
        slot, slots = slot_of(events), len(places.block) * SLOT_ROLES

        def stack(owner: np.ndarray, columns: Sequence[np.ndarray]) -> Chances:
            lane = places.lane[columns[0]]
            return Chances(*places.stack(places.block[owner], [lane, *columns[1:]]))

        (hit,) = np.nonzero(events.hits > 0)
        hit = hit[np.argsort(events.key[hit], kind="stable")]
        hits = [column[hit] for column in events]
        groups, contenders = bundle(slot[contends], [field[contends] for field in events], _BUNDLE)
        rest = np.bincount(slot, ~contends * events.competitors * events.prior, slots).astype(float)
        bundles = -(-np.bincount(slot, minlength=slots) // _BUNDLE)
        bundles = places.by_lane(bundles.reshape(-1, SLOT_ROLES).sum(axis=1))
        return cls(
            stack(hits[0], hits),
            stack(groups // SLOT_ROLES, contenders),
            places.by_lane(rest.reshape(-1, SLOT_ROLES)).reshape(len(places.numbers), -1),
            bundles.cumsum(dtype=np.int32).reshape(bundles.shape) - bundles,
            bundles,
        )


def slot_of(events: Chances) -> Int[AnyArray, "*events"]:
    """A number for each event's sentence and kind of slot."""
    return events.sentence * SLOT_ROLES + events.slot


def find_contenders(events: Chances, concentration: float) -> Bool[np.ndarray, " events"]:
    """Whether each event's key has counts enough to take its rate far from the prior."""
    hits = np.bincount(events.key, events.hits)[events.key]
    chances = np.bincount(events.key, events.chances)[events.key]
    sway = events.competitors * np.maximum(hits, events.prior * chances) / concentration
    return (events.key > 0) & (sway > _CONTENDER_SWAY)


def pack(events: Chances, places: Places) -> Int[np.ndarray, "bundles fields*bundle"]:
    """All events in bundles, by block, lane and slot, and then at least one empty bundle.

    What a block reads together lies together, which spares trips to memory.
    """
    place = places.block * places.numbers.shape[1] + places.lane
    slot = slot_of(events._replace(sentence=place[events.sentence]))
    groups, columns = bundle(slot, events[1:], _BUNDLE)
    packed = np.hstack([column.view(np.int32) for column in columns])
    return np.pad(packed, ((0, round_up(len(groups) + 1) - len(groups)), (0, 0)))


def unpack(packed: Int[Array, "bundles fields*bundle"], lane: Int[Array, " bundles"]) -> Chances:
    """The events in some of `pack`'s bundles, with a column for each bundle."""
    key, slot, *amounts = packed.T.reshape(-1, _BUNDLE, len(lane))
    return Chances(lane[None], key, slot, *(amount.view(np.float32) for amount in amounts))
