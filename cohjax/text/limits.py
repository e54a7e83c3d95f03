"""How long a text may be for each job. A longer one is refused, if possible before it is parsed."""

from typing import NamedTuple, TypeVar

from cohjax.errors import InputError
from cohjax.text.document import Document
from cohjax.text.draft import Draft
from cohjax.text.segment.splitting import split_sentences

_Text = TypeVar("_Text", bound=Document | Draft)


class Limit(NamedTuple):
    """The most sentences that a job takes, and a verb that names the job in messages."""

    sentences: int
    verb: str

    def check(self, text: _Text) -> _Text:
        """The text, unless it is too long. Prose that is only perhaps too long must be parsed."""
        if isinstance(text, Document):
            count, is_exact = len(text), True
        elif len(text.spans) + sum(map(text.text.count, ".!?")) <= self.sentences:
            return text
        else:
            # Without spaCy to judge the doubtful stops, only the certain ones count.
            count, is_exact = len(split_sentences(text, lambda _: set())), text.is_split
        if count > self.sentences:
            name = text.source or f"text {text.id}"
            raise InputError(
                f"{name}: {'' if is_exact else 'at least '}{count:,} sentences, "
                f"and cohjax can {self.verb} at most {self.sentences:,} at once. Split the text at "
                "its sections, into one file or one JSON Lines row each."
            )
        return text


SCORING = Limit(2048, "score")
TRAINING = Limit(SCORING.sentences, "train on")
# Up to here, tables over pairs and triples of sentences fit in memory, and search is feasible.
ORDERING = Limit(160, "order")
INSERTING = Limit(ORDERING.sentences - 1, "find a place among")
