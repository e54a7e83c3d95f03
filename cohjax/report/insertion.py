"""The places in a text for a new sentence."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from cohjax.errors import InputError
from cohjax.render import html
from cohjax.render.views import InsertionView
from cohjax.report.protocol import Explainable
from cohjax.report.wording import blocks_before, lines
from cohjax.scoring.edits import moved_orders
from cohjax.scoring.orders import score_orders
from cohjax.text.document import Document, Sentence
from cohjax.text.editing.layout import with_sentence
from cohjax.text.editing.movement import paragraphs
from cohjax.text.layout import sections
from cohjax.text.limits import INSERTING, SCORING
from cohjax.text.reading import Text, as_document
from cohjax.text.syntax.coreference import link_mentions

# A place that is less likely than this is not displayed, unless it is the best.
_WORTH_SHOWING = 0.02


class Place(NamedTuple):
    """A place for a new sentence.

    Attributes:
        position: The number of sentences before it, as in `list.insert`.
        probability: The probability that it belongs there, given that it belongs in the text.
        score: The log score of the text with the sentence there. In a text of over 159 sentences,
            it is what the sentence adds to the score of its section.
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
        opens: Whether the sentence opens a paragraph, where its place is between two.
    """

    document: Document = field(repr=False)
    sentence: str
    places: list[Place]
    warnings: tuple[str, ...] = ()
    opens: bool = field(default=False, repr=False)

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
    def text(self) -> str:
        """The whole text with the sentence in the best place. Nothing else changes."""
        return with_sentence(self.document, self.position, self.sentence, opens=self.opens)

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
        shown, blocks = lines(self.document), blocks_before(self.document)
        opens = self.opens or self.position == 0
        return InsertionView(self.sentence, places, self.warnings, shown, blocks, opens)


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
    document = as_document(text, model.pipeline, limit=SCORING, syntax=model.needs_syntax)
    (new,) = as_document([sentence], model.pipeline, syntax=model.needs_syntax).sentences
    count, parts = len(document), _parts(document)
    scores, opens = np.full(count + 1, -np.inf), np.zeros(count + 1, bool)
    for part in parts:
        text = document.select(part)
        moves = np.array([(len(part), position) for position in range(len(part) + 1)])
        orders = moved_orders(len(part) + 1, moves)
        (found,) = score_orders(model.estimator, [_joined(text, new)], [orders])
        if len(parts) > 1:
            found = found - score_orders(model.estimator, [text], [np.arange(len(part))[None]])[0]
        opens[part.start] = found[0] > scores[part.start]
        scores[part.start : part.stop + 1] = np.maximum(scores[part.start : part.stop + 1], found)
    logits = scores / model.temperature
    probabilities = np.exp(logits - np.logaddexp.reduce(logits))
    places = map(Place, range(count + 1), probabilities.tolist(), scores.tolist())
    ranked = sorted(places, key=lambda place: -place.score)
    # A stray sentence would go unnoticed among the many words of the text.
    joined = _joined(document, new)
    alone = model.warnings(joined.select([count]))
    warnings = model.warnings(joined) or tuple(f"The new sentence: {reason}" for reason in alone)
    best = ranked[0].position
    is_between_parts = any(part.start == best for part in parts)
    is_opener = opens[best] if is_between_parts else _opens(model, document, joined, best)
    return Insertion(document, new.text, ranked, warnings, bool(is_opener))


def _opens(model: Explainable, document: Document, joined: Document, position: int) -> bool:
    """Whether a place is between paragraphs, and the new sentence links better to the later."""
    if position not in {run[0] for run in paragraphs(document)[1:]}:
        return False
    new = len(document)
    pairs = [joined.select([position - 1, new]), joined.select([new, position])]
    closing, opening = (assessment.links[0] for assessment in model.assess(pairs))
    return bool(opening > closing)


def _parts(document: Document) -> list[range]:
    """A text whole, or its sections if it is too long, cut where they are too long themselves."""
    most = INSERTING.sentences
    if len(document) <= most:
        return [range(len(document))]
    whole = (section.sentences for section in sections(document))
    return [each[start : start + most] for each in whole for start in range(0, len(each), most)]


def _joined(document: Document, new: Sentence) -> Document:
    """A text with a new last sentence, whose names are linked to those of the text."""
    joined = replace(document, sentences=(*document.sentences, new))
    joined = joined.select(range(len(joined)))
    return link_mentions(joined) if joined.has_syntax else joined
