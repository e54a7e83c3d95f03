"""How large a text may be. A larger one is refused as soon as the limit is passed."""

from typing import NamedTuple

from cohjax.errors import InputError
from cohjax.text.document import Document

MAX_TEXT_CHARACTERS = 5_000_000
# For what holds annotation or many texts, and yet has to be in memory at once.
MAX_FILE_CHARACTERS = 100_000_000
# For a `DocBin`, or a block of a parsed file, once it is decompressed.
MAX_BINARY_BYTES = 500_000_000
MAX_SENTENCE_CHARACTERS = 50_000
# spaCy's tokenizer takes time that is quadratic in a run of marks.
MAX_SENTENCE_MARKS = 2_000

_ADVICE = "Split the text at its sections, into one file or one JSON Lines row each."


class Limit(NamedTuple):
    """The most sentences that a job takes, and a verb that names the job in messages."""

    sentences: int
    verb: str

    def check(self, document: Document) -> Document:
        """The document, unless it is too long."""
        self.check_count(len(document), document.source or f"text {document.id}")
        return document

    def check_count(self, count: int, place: str, *, is_exact: bool = True) -> None:
        """Refuse a text that has this many sentences, or at least this many, if it is too long."""
        if count > self.sentences:
            raise InputError(
                f"{place}: {'' if is_exact else 'at least '}{count:,} sentences, "
                f"and cohjax can {self.verb} at most {self.sentences:,} at once. {_ADVICE}"
            )


def check_size(size: int, place: str, most: int = MAX_TEXT_CHARACTERS) -> None:
    """Refuse a text of too many characters."""
    if size > most:
        raise InputError(
            f"{place}: it is larger than {most // 10**6} MB, "
            f"the most that cohjax reads at once. {_ADVICE}"
        )


SCORING = Limit(2048, "score")
TRAINING = Limit(SCORING.sentences, "train on")
# Up to here, tables over pairs and triples of sentences fit in memory, and search is feasible.
ORDERING = Limit(160, "order")
INSERTING = Limit(ORDERING.sentences - 1, "find a place among")
