"""Small edits of a text's order, and what they do to its score."""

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
    def order_fit(self) -> float | None:
        """The share of edits that lower the score, a tie counting half. None if there are none."""
        return float((1 - np.sign(self.gains)).mean(dtype=float) / 2) if len(self.gains) else None

    def with_mirrored_swaps(self) -> "Edits":
        """The same edits with each swap of neighbours listed twice, as either may have strayed."""
        swaps = self.moves[:, 1] - self.moves[:, 0] == 1
        moves = np.concatenate([self.moves, self.moves[swaps, ::-1]])
        return Edits(self.score, moves, np.concatenate([self.gains, self.gains[swaps]]))

    def margins(self, count: int, temperature: float) -> Float[np.ndarray, "count 6"]:
        """How much the edits would gain, as the inverse hyperbolic sine of log odds.

        The soft maximum and the mean are given for the edits that move each sentence, for those
        that part it from the one before, and for all.
        """
        _, moves, gains = self.with_mirrored_swaps()
        gains = gains[:, None] / temperature
        columns = []
        for groups in (moves[:, :1], broken_gaps(moves), 0 * moves[:, :1]):
            sizes = np.bincount(groups.ravel(), minlength=count + 1)
            peaks, sums = np.where(sizes, -np.inf, 0), np.zeros(count + 1)
            np.logaddexp.at(peaks, groups, gains)
            np.add.at(sums, groups, np.arcsinh(gains))
            sizes = np.maximum(sizes, 1)
            columns += [np.arcsinh(peaks - np.log(sizes)), sums / sizes]
        columns[-2:] = [np.full(count + 1, column[0]) for column in columns[-2:]]
        return np.stack(columns, axis=1)[:count]


def broken_gaps(moves: Int[np.ndarray, "moves 2"]) -> Int[np.ndarray, "moves 3"]:
    """The gaps on each side of the sentence, and the one it fills. Gap i is before sentence i."""
    sentence, position = moves.T
    return np.stack([sentence, sentence + 1, position + (position > sentence)], axis=1)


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


def score_edits(
    source: ScorerSource, documents: Sequence[Document], reach: int = REACH
) -> list[Edits]:
    """Score each document, and every move within reach. In excerpts the reach is at most 8."""
    pieces = [list(_pieces(document, reach)) for document in documents]
    flat = [piece for of_one in pieces for piece in of_one]
    orders = [moved_orders(len(text), np.vstack([[0, 0], moves])) for text, _, moves in flat]
    scores = iter(score_orders(source, [text for text, _, _ in flat], orders))
    edits = []
    for of_one in pieces:
        rows = [next(scores) for _ in of_one]
        gains = [(row[1:] - row[0]) * (abs(row[1:] - row[0]) > tolerance(row[0])) for row in rows]
        moves = [offset + moves for _, offset, moves in of_one]
        edits.append(Edits(float(rows[0][0]), np.concatenate(moves), np.concatenate(gains)))
    return edits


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
        inside = (start + moves[:, 0] >= first) & (start + moves[:, 0] < first + stride)
        yield document.select(range(start, stop)), start, moves[inside]
