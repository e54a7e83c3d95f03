"""The plain data that is drawn. Indices count from 0, and are displayed from 1."""

from collections.abc import Mapping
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


class Line(NamedTuple):
    """A sentence in pieces of (text, entity, role). Only a mention has an entity and a role."""

    pieces: list[tuple[str, str, str]]
    starts_paragraph: bool
    follows_weakly: bool
    topic: TopicView | None
    advice: str


class ExplanationView(NamedTuple):
    """An explanation. `headings` has a list for each gap between lines, and for both ends."""

    name: str
    verdict: str
    coherence: float | None
    warnings: tuple[str, ...]
    lines: list[Line]
    headings: list[list[str]]
    moves: list[tuple[int, str, str]]  # The sentence, its text and the evidence.
    weakest: list[tuple[int, float, bool, str]]  # The later sentence, strength, weak, summary.
    columns: dict[str, str]


class InsertionView(NamedTuple):
    """A new sentence, and the name and probability of each likely position, best first."""

    sentence: str
    places: dict[int, tuple[str, float]]
    warnings: tuple[str, ...]
    sentences: list[str]
    headings: list[list[str]]


def grid_rows(columns: Mapping[str, str], least: int = 1) -> dict[str, str]:
    """The 40 commonest entities that are in at least so many sentences, by first mention."""
    counts = {entity: len(roles.replace("-", "")) for entity, roles in columns.items()}
    commonest = sorted(columns, key=lambda entity: -counts[entity])[:_MOST_ENTITIES]
    commonest.sort(key=lambda entity: -len(columns[entity].lstrip("-")))
    return {entity: columns[entity] for entity in commonest if counts[entity] >= least}
