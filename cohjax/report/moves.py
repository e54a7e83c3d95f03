"""Which sentences are out of place, and which transitions are weak.

A term of the score mostly measures its sentence's length, so both are judged by alternatives.
Suppose that a text is as likely to be intact as to have had one random sentence moved to a random
place. The odds that a given move undoes the damage, against the text being intact, are then
exp(gain / temperature) over the number of possible moves. Odds add up over the moves that agree on
a sentence, or on a transition to break.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from cohjax.report.protocol import Explainable
from cohjax.scoring.edits import Edits, broken_gaps, score_edits
from cohjax.text.document import Document

# The log odds above which a move is suggested and a transition is weak.
# `python -m experiments.explain` shows what other values would do.
THRESHOLD = -0.4

# Moves go as far as this many sentences divided by the text's length, which bounds their number.
_REACH_BUDGET = 2048
_LEAST_REACH = 8


class Suggestion(NamedTuple):
    """A move of one sentence that would improve a text.

    Attributes:
        sentence: The index of the sentence, from 0.
        position: Its index after the move.
        gain: How much the move raises the score.
        log_odds: The log odds that this sentence is out of place, rather than the text intact.
    """

    sentence: int
    position: int
    gain: float
    log_odds: float

    def __str__(self) -> str:
        side = "before" if self.position < self.sentence else "after"
        return f"Move sentence {self.sentence + 1} to just {side} sentence {self.position + 1}"

    @property
    def evidence(self) -> str:
        """How far the odds are above the threshold, in words."""
        return "strong evidence" if self.log_odds > THRESHOLD + 2 else "some evidence"


@dataclass(frozen=True, eq=False)
class Alternatives:
    """A text, weighed against every move of one sentence that crosses no heading.

    Attributes:
        count: The number of sentences.
        score: The text's score.
        moves: The sentence that each move takes, and the position that it ends at. A swap of
            neighbours is here twice, as either sentence may have strayed.
        gains: How much each move raises the score.
        log_odds: The log odds that each move undoes damage, against the text being intact.
    """

    count: int
    score: float
    moves: Int[np.ndarray, "moves 2"]
    gains: Float[np.ndarray, " moves"]
    log_odds: Float[np.ndarray, " moves"]

    @classmethod
    def of(cls, document: Document, edits: Edits, temperature: float) -> "Alternatives":
        """Weigh the edits that `score_edits` has scored."""
        _, moves, gains = edits.with_mirrored_swaps()
        gains = gains.astype(float)
        sections = np.searchsorted([h.before for h in document.headings], moves, "right")
        allowed = sections[:, 0] == sections[:, 1]
        moves, gains = moves[allowed], gains[allowed]
        log_odds = gains / temperature - np.log(max(len(moves), 1))
        return cls(len(document), edits.score, moves, gains, log_odds)

    def suggestions(self, threshold: float = THRESHOLD) -> list[Suggestion]:
        """The sentences that are out of place, likeliest first, each with its best move.

        A move is left out if a likelier one breaks any of the same transitions, since it is
        another cure for the same fault.
        """
        candidates = []
        for sentence in np.unique(self.moves[self.gains > 0, 0]).tolist():
            rows = np.flatnonzero(self.moves[:, 0] == sentence)
            best = rows[self.gains[rows].argmax()]
            position = int(self.moves[best, 1])
            total = np.logaddexp.reduce(self.log_odds[rows])
            if abs(position - sentence) == 1:
                # A swap is just as right if it was the neighbour that strayed.
                total = np.logaddexp(total, self.log_odds[best])
            candidates.append(Suggestion(sentence, position, float(self.gains[best]), float(total)))

        chosen: list[Suggestion] = []
        broken: set[int] = set()
        for candidate in sorted(candidates, key=lambda candidate: -candidate.log_odds):
            (gaps,) = broken_gaps(np.array([candidate[:2]])).tolist()
            if candidate.log_odds > threshold and broken.isdisjoint(gaps):
                chosen.append(candidate)
                broken.update(gaps)
        return chosen

    def strengths(self) -> Float[np.ndarray, " count-1"]:
        """How well each pair of neighbours holds against the moves that would part them.

        Each is 1 less the probability that the pair is parted, if one sentence may have strayed,
        for the sentence that makes this highest. A stray's moves share one unit of probability, so
        it does not weaken every place that would suit it better than its own.
        """
        sentences = self.moves[:, 0]
        totals = np.full(self.count, THRESHOLD)
        np.logaddexp.at(totals, sentences, self.log_odds)
        parted = np.zeros((self.count, self.count + 1))
        shares = np.exp(self.log_odds - totals[sentences])
        np.add.at(parted, (sentences[:, None], broken_gaps(self.moves)), shares[:, None])
        return np.clip(1 - parted.max(axis=0)[1:-1], 0, 1)


def weigh_alternatives(model: Explainable, documents: Sequence[Document]) -> list[Alternatives]:
    """Score each document's alternatives, in batches."""
    reaches = [_reach(len(document)) for document in documents]
    weighed = {}
    for reach in set(reaches):
        indices = [index for index, each in enumerate(reaches) if each == reach]
        judged = score_edits(model.estimator, [documents[index] for index in indices], reach)
        for index, edits in zip(indices, judged, strict=True):
            weighed[index] = Alternatives.of(documents[index], edits, model.temperature)
    return [weighed[index] for index in range(len(documents))]


def _reach(count: int) -> int:
    # Texts in which every move is within reach share one value, and so one batch.
    return max(_LEAST_REACH, _REACH_BUDGET // count) if count**2 > _REACH_BUDGET else _REACH_BUDGET
