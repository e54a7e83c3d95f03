"""A text's coherence: the share of small edits that it beats."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from cohjax.scoring.batching import ScorerSource
from cohjax.scoring.orders import score_orders, tolerance
from cohjax.text.document import Document
from cohjax.text.limits import ORDERING

# An edit moves one sentence by at most this many places.
REACH = 3
# In a longer text, edits are judged in excerpts of this many sentences, whose margins overlap.
_EXCERPT, _MARGIN = 64, 8


class Edits(NamedTuple):
    """What moving one sentence a few places does to a text's score.

    Attributes:
        score: The score of the text as it is.
        moves: The sentence that each edit moves, and the position that it ends at.
        gains: How much each edit raises the score. A tie within rounding is exactly 0.
    """

    score: float
    moves: Int[np.ndarray, "edits 2"]
    gains: Float[np.ndarray, " edits"]

    @property
    def coherence(self) -> float | None:
        """The share of edits that lower the score, a tie counting half. None if there are none."""
        return float((1 - np.sign(self.gains)).mean(dtype=float) / 2) if len(self.gains) else None


def moved_orders(count: int, moves: Int[np.ndarray, "moves 2"]) -> Int[np.ndarray, "moves count"]:
    """The order that each move of a sentence to a position makes of the order 0, 1, 2, ..."""
    sentence, position = np.reshape(moves, (-1, 2)).T[:, :, None]
    places = np.arange(count)
    among_rest = places - (places > position)
    return np.where(places == position, sentence, among_rest + (among_rest >= sentence))


@cache
def distinct_moves(count: int, reach: int = REACH) -> Int[np.ndarray, "moves 2"]:
    """Every move within reach. Swapping two neighbours is listed once, as a move of the first."""
    distance = np.arange(count) - np.arange(count)[:, None]
    return np.argwhere((abs(distance) <= reach) & (distance != 0) & (distance != -1))


def judge_edits(
    source: ScorerSource, documents: Sequence[Document], reach: int = REACH
) -> list[Edits]:
    """Score each document, and every move within reach. In excerpts the reach is at most 8."""
    pieces = [list(_pieces(document, reach)) for document in documents]
    flat = [piece for own in pieces for piece in own]
    orders = [moved_orders(len(text), np.vstack([[0, 0], moves])) for text, _, moves in flat]
    scores = iter(score_orders(source, [text for text, _, _ in flat], orders))
    judged = []
    for own in pieces:
        rows = [next(scores) for _ in own]
        gains = [(row[1:] - row[0]) * (abs(row[1:] - row[0]) > tolerance(row[0])) for row in rows]
        moves = [offset + moves for _, offset, moves in own]
        judged.append(Edits(float(rows[0][0]), np.concatenate(moves), np.concatenate(gains)))
    return judged


def _pieces(
    document: Document, reach: int
) -> Iterator[tuple[Document, int, Int[np.ndarray, "_moves 2"]]]:
    """The whole text, then any excerpts, each with its offset and the moves to judge in it."""
    count = len(document)
    if count <= ORDERING.sentences:
        yield document, 0, distinct_moves(count, reach)
        return
    yield document, 0, np.zeros((0, 2), int)
    stride = _EXCERPT - 2 * _MARGIN
    for first in range(0, count, stride):
        start, stop = max(first - _MARGIN, 0), min(first + stride + _MARGIN, count)
        moves = distinct_moves(stop - start, min(reach, _MARGIN))
        own = (start + moves[:, 0] >= first) & (start + moves[:, 0] < first + stride)
        yield document.select(range(start, stop)), start, moves[own]
