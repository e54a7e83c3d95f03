"""The places in a text for a new sentence."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from cohjax.errors import InputError
from cohjax.render import html
from cohjax.render.views import InsertionView
from cohjax.report.protocol import Explainable
from cohjax.report.wording import headings_before, wording
from cohjax.scoring.edits import moved_orders
from cohjax.scoring.orders import score_orders
from cohjax.text.document import Document
from cohjax.text.limits import INSERTING
from cohjax.text.reading import Text, as_document

# A place that is less likely than this is not displayed, unless it is the best.
_WORTH_SHOWING = 0.02


class Place(NamedTuple):
    """A place for a new sentence.

    Attributes:
        position: The number of sentences before it, as in `list.insert`.
        probability: The probability that it belongs there, given that it belongs in the text.
        score: The log score of the text with the sentence there.
    """

    position: int
    probability: float
    score: float

    def __str__(self) -> str:
        return f"after sentence {self.position}" if self.position else "at the start"


@dataclass(frozen=True, eq=False)
class Insertion:
    """The places for a new sentence.

    Attributes:
        document: The text, without the sentence.
        sentence: The new sentence.
        places: Every place, best first.
        warnings: Reasons not to trust them.
    """

    document: Document = field(repr=False)
    sentence: str
    places: list[Place]
    warnings: tuple[str, ...] = ()

    @property
    def id(self) -> str:
        """The document's id."""
        return self.document.id

    @property
    def position(self) -> int:
        """The best place, as the number of sentences before it."""
        return self.places[0].position

    @property
    def sentences(self) -> list[str]:
        """The text's sentences, with the new one in the best place."""
        given = [sentence.text for sentence in self.document.sentences]
        return [*given[: self.position], self.sentence, *given[self.position :]]

    @property
    def likely(self) -> dict[int, Place]:
        """The places worth showing, by position, best first."""
        others = [place for place in self.places[1:] if place.probability >= _WORTH_SHOWING]
        return {place.position: place for place in [self.places[0], *others]}

    def to_dict(self) -> dict[str, Any]:
        """The fields that `cohjax insert --json` prints."""
        return {
            "id": self.id,
            "sentence": self.sentence,
            "position": self.position,
            "places": [place._asdict() for place in self.places],
            "sentences": self.sentences,
            "warnings": list(self.warnings),
        }

    def _repr_html_(self) -> str:
        return html.render("insertion", view=self._view())

    def __rich__(self) -> Any:
        from cohjax.render import terminal

        return terminal.insertion(self._view())

    def _view(self) -> InsertionView:
        places = {at: (str(place), place.probability) for at, place in self.likely.items()}
        sentences = [wording(self.document, index) for index in range(len(self.document))]
        headings = headings_before(self.document)
        return InsertionView(self.sentence, places, self.warnings, sentences, headings)


def insert(model: Explainable, text: Text, sentence: str) -> Insertion:
    """Rank the places in a text for a new sentence, which is never split.

    Examples:
        >>> text = ["The engine quit in cruise.", "The pilot landed in a field."]
        >>> insertion = insert(cohjax.load("aviation"), text, "The airplane struck a fence.")
        >>> sorted(place.position for place in insertion.places)
        [0, 1, 2]
        >>> round(sum(place.probability for place in insertion.places), 6)
        1.0
    """
    if not isinstance(sentence, str) or not sentence.strip():
        raise InputError(f"The sentence to insert must be a string with words, not {sentence!r}.")
    document = as_document(text, model.pipeline, limit=INSERTING)
    (new,) = as_document([sentence], model.pipeline).sentences
    count = len(document) + 1
    joined = replace(document, sentences=(*document.sentences, new)).select(range(count))
    orders = moved_orders(count, np.array([(count - 1, position) for position in range(count)]))
    (scores,) = score_orders(model.estimator, [joined], [orders])
    logits = scores.astype(float) / model.temperature
    probabilities = np.exp(logits - np.logaddexp.reduce(logits))
    places = map(Place, range(count), probabilities.tolist(), scores.tolist())
    ranked = sorted(places, key=lambda place: -place.score)
    # A stray sentence would go unnoticed among the many words of the text.
    alone = model.warnings(joined.select([count - 1]))
    warnings = model.warnings(joined) or tuple(f"The new sentence: {reason}" for reason in alone)
    return Insertion(document, new.text, ranked, warnings)
