"""What scoring and ordering return."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
from jaxtyping import Float

from cohjax.render import html
from cohjax.render.strings import from_one
from cohjax.text.document import Document
from cohjax.text.editing.layout import render

ONE_SENTENCE = "One sentence has no order to judge."


@dataclass(frozen=True)
class Score:
    """How well a text hangs together.

    Attributes:
        document: The text.
        coherence: The probability that the text is intact, and not shuffled, spliced or otherwise
            damaged. None for one sentence. This is the number to compare texts by.
        score: The log score. It compares orders of the same sentences, never different texts,
            between which it mostly measures length. That of `general` has only the terms of
            neighbouring sentences: `rank` gives the whole.
        warnings: Reasons not to trust these numbers.
        links: For each sentence after the first, the probability that it follows from what
            precedes it. After a heading it is 1.
        order_fit: The share of small edits (one sentence moved up to three places) that the text
            beats. None for one sentence, and under `general` unless it was asked for.
        reason: Why there is no coherence, if there is none. A text that could not be read has a
            document without sentences, and no score.
    """

    document: Document = field(repr=False)
    coherence: float | None
    score: float | None
    warnings: tuple[str, ...] = ()
    links: list[float] = field(default_factory=list, repr=False)
    order_fit: float | None = field(default=None, repr=False)
    reason: str | None = None

    @classmethod
    def failed(cls, document: Document, reason: str) -> Self:
        """The result for a text that could not be read."""
        return cls(document, None, None, reason=reason)

    @property
    def id(self) -> str:
        """The document's id."""
        return self.document.id

    def to_dict(self) -> dict[str, Any]:
        """The fields that `cohjax score --json` prints."""
        return {
            "id": self.id,
            "coherence": self.coherence,
            "links": self.links,
            "score": self.score,
            "warnings": list(self.warnings),
            "reason": self.reason,
        }

    def to_row(self) -> dict[str, Any]:
        """One flat row for a table, with the columns of `cohjax score --csv`."""
        return {
            "id": self.id,
            "sentences": len(self.document),
            "coherence": self.coherence,
            "warnings": " ".join(self.warnings),
            "reason": self.reason,
        }

    def _repr_html_(self) -> str:
        return html.render("score", **self.to_dict())


class Candidate(NamedTuple):
    """An order of a text's sentences, and its score."""

    order: list[int]
    score: float


@dataclass(frozen=True, eq=False)
class Ordering:
    """A text's sentences, put in order.

    Attributes:
        document: The text as it was given.
        order: The index of each sentence in the input, first sentence first.
        score: The log score of that order.
        input_score: The log score of the order given.
        improves: Whether the first is higher than the second, beyond rounding.
        best: The highest-scoring orders met, best first, if `top` asked for them.
        confidence: For each position, the probability that its sentence belongs exactly there.
        precedence: The probability that one sentence (row) belongs before another (column), by
            their indices in the input. Like `confidence`, it is None unless orders were sampled.
        warnings: Reasons not to trust the order.
        rearranged: False for a draft in which only the moves that `check` supports were tried.
    """

    document: Document = field(repr=False)
    order: list[int]
    score: float
    input_score: float
    improves: bool
    best: tuple[Candidate, ...] = field(default=(), repr=False)
    confidence: list[float] | None = field(default=None, repr=False)
    precedence: Float[np.ndarray, "sentences sentences"] | None = field(default=None, repr=False)
    warnings: tuple[str, ...] = ()
    rearranged: bool = field(default=True, repr=False)

    @property
    def id(self) -> str:
        """The document's id."""
        return self.document.id

    @property
    def sentences(self) -> list[str]:
        """The sentences in the new order, in the user's own characters."""
        return [self.document.sentences[index].text for index in self.order]

    @property
    def text(self) -> str:
        """The whole text in the new order, with its headings and layout."""
        return render(self.document, self.order)

    def to_row(self) -> dict[str, Any]:
        """One flat row, with the columns of `cohjax order --csv`. Its orders count from 1."""
        row = {
            "id": self.id,
            "order": from_one(self.order),
            "text": self.text.strip(),
            "improves": self.improves,
        }
        if self.confidence is not None:
            row["confidence"] = " ".join(f"{each:.2f}" for each in self.confidence)
        if self.best:
            row["best"] = " | ".join(from_one(candidate.order) for candidate in self.best)
        return row | {"warnings": " ".join(self.warnings)}

    def to_dict(self) -> dict[str, Any]:
        """The fields that `cohjax order --json` prints."""
        names = ("id", "order", "sentences", "score", "input_score", "improves")
        record = {name: getattr(self, name) for name in names}
        if self.confidence is not None and self.precedence is not None:
            record["confidence"] = np.round(self.confidence, 4).tolist()
            record["precedence"] = self.precedence.astype(float).round(4).tolist()
        if self.best:
            record["best"] = [candidate._asdict() for candidate in self.best]
        return record | {"warnings": list(self.warnings)}

    def _repr_html_(self) -> str:
        names = ("order", "sentences", "improves", "confidence", "warnings")
        return html.render("ordering", **{name: getattr(self, name) for name in names})
