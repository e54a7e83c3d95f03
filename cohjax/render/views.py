"""The plain data that is drawn. Indices count from 0, and are displayed from 1."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

ROLE_KEY = "S subject, O object, X any other role"
_MOST_ENTITIES = 40


class TopicView(NamedTuple):
    """A topic. `stage` is its position in words."""

    number: int
    words: tuple[str, ...]
    position: float
    stage: str
    size: int
    successors: str


class Block(NamedTuple):
    """A `heading`, `code`, a `table` with its header first, or `other` source that is no prose."""

    kind: str
    text: str
    level: int = 0
    rows: Sequence[Sequence[str]] = ()


class Piece(NamedTuple):
    """Part of a sentence. Only a mention has an entity and a role. `style` is Markdown's."""

    text: str
    entity: str
    role: str
    style: str


class Note(NamedTuple):
    """A finding, and what becomes of the entities there."""

    sentence: int
    kind: str
    message: str
    probability: float
    entities: str


class Line(NamedTuple):
    """A sentence. `marker` is the bullet or number of the list item that it opens."""

    pieces: list[Piece]
    starts_paragraph: bool
    marker: str
    is_quoted: bool
    follows_weakly: bool = False
    topic: TopicView | None = None
    advice: str = ""
    note: Note | None = None

    @property
    def text(self) -> str:
        """Its words."""
        return "".join(piece.text for piece in self.pieces)


class ExplanationView(NamedTuple):
    """An explanation. `blocks` has a list for each gap between lines, and for both ends."""

    name: str
    verdict: str
    coherence: float | None
    warnings: tuple[str, ...]
    lines: list[Line]
    blocks: list[list[Block]]
    notes: list[Note]
    moves: list[tuple[int, str]]  # The sentence and the evidence.
    sections: list[tuple[str, float]]  # The title and the coherence.
    weakest: list[tuple[int, float, bool, str]]  # The later sentence, strength, weak, summary.
    columns: dict[str, str]


class InsertionView(NamedTuple):
    """A new sentence, and the name and probability of each likely position, best first."""

    sentence: str
    places: dict[int, tuple[str, float]]
    warnings: tuple[str, ...]
    lines: list[Line]
    blocks: list[list[Block]]
    follows_blocks: bool


def grid_rows(columns: Mapping[str, str], least: int = 1) -> dict[str, str]:
    """The 40 commonest entities that are in at least so many sentences, by first mention."""
    counts = {entity: len(roles.replace("-", "")) for entity, roles in columns.items()}
    commonest = sorted(columns, key=lambda entity: -counts[entity])[:_MOST_ENTITIES]
    commonest.sort(key=lambda entity: -len(columns[entity].lstrip("-")))
    return {entity: columns[entity] for entity in commonest if counts[entity] >= least}
