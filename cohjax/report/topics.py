"""What a topic model learned, in words.

The chains of a model number their topics independently, so everything here is of the first chain.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cohjax.errors import InputError
from cohjax.models.domain import FUNCTION_WORDS
from cohjax.models.topic.counts import TopicCounts
from cohjax.models.topic.estimator import TopicModel
from cohjax.numerics.hmm import BOUNDARY_STATE
from cohjax.render import html
from cohjax.render.views import TopicView
from cohjax.report.protocol import Explainable
from cohjax.text.document import Document
from cohjax.text.grid import NAME_WORD

_WORDS, _SUCCESSORS = 8, 3
_DULL = FUNCTION_WORDS | {NAME_WORD, "a", "an", "as", "in", "on", "so"}


class Successor(NamedTuple):
    """A topic that comes next, or None for the end of the text, and how often it does."""

    topic: int | None
    probability: float

    def __str__(self) -> str:
        return f"{'end' if self.topic is None else self.topic} ({self.probability:.0%})"


@dataclass(frozen=True)
class Topic:
    """A kind of sentence.

    Attributes:
        number: Its name. Topics are numbered from 1, in order of their typical position.
        words: The words that set it apart, most telling first.
        position: The mean position of its sentences, from 0 (first) to 1 (last). That of a small
            topic is drawn towards the middle.
        size: How many training sentences it has.
        successors: What most often comes next.
    """

    number: int
    words: tuple[str, ...]
    position: float
    size: int
    successors: tuple[Successor, ...]

    @property
    def stage(self) -> str:
        """Its typical position, in words."""
        stages = ("at the start", "early", "midway", "late", "at the end")
        return stages[np.searchsorted([0.15, 0.4, 0.6, 0.85], self.position)]

    def to_dict(self) -> dict[str, Any]:
        """Its fields, ready for JSON."""
        successors = [successor._asdict() for successor in self.successors]
        return vars(self) | {"words": list(self.words), "successors": successors}

    def view(self) -> TopicView:
        """What is displayed of it."""
        successors = ", ".join(map(str, self.successors))
        return TopicView(self.number, self.words, self.position, self.stage, self.size, successors)


@dataclass(frozen=True)
class Topics:
    """A model's topics, in order of their typical position. Iterate over it, or display it."""

    topics: tuple[Topic, ...]

    def __iter__(self) -> Iterator[Topic]:
        return iter(self.topics)

    def __len__(self) -> int:
        return len(self.topics)

    def __repr__(self) -> str:
        return f"<{len(self)} topics>"

    def to_dict(self) -> dict[str, Any]:
        """The fields that `cohjax topics --json` prints."""
        return {"topics": [topic.to_dict() for topic in self]}

    def _repr_html_(self) -> str:
        return html.render("topics", topics=map(Topic.view, self))

    def __rich__(self) -> Any:
        from cohjax.render import terminal

        return terminal.topics(map(Topic.view, self))


def describe_topics(model: Explainable) -> Topics:
    """Each topic's distinctive words, typical position, size and likely successors.

    Raises:
        InputError: The model is of a kind without such topics.

    Examples:
        >>> topics = describe_topics(cohjax.load("aviation"))
        >>> any("weather" in topic.words or "visual" in topic.words for topic in topics)
        True
    """
    counts = topic_model(model).counts
    transitions = counts.transitions[0]
    words = _distinctive_words(counts)
    topics = []
    for state, size in enumerate(transitions.sum(axis=1).tolist()):
        if state == BOUNDARY_STATE or not size:
            continue
        row = transitions[state]
        successors = tuple(
            Successor(None if after == BOUNDARY_STATE else after, float(row[after]) / size)
            for after in np.argsort(-row, kind="stable")[:_SUCCESSORS].tolist()
            if row[after]
        )
        position = float(counts.positions[0, state])
        topics.append(Topic(state, words[state], position, round(size), successors))
    return Topics(tuple(topics))


def sentence_topics(model: Explainable, document: Document) -> list[Topic] | None:
    """Each sentence's likeliest topic, or None for a kind without topics.

    Only the sentence's own words decide, so a misplaced one does not take its neighbours' topic.
    """
    if (estimator := _find_topic_model(model)) is None:
        return None
    topics = describe_topics(model).topics
    posteriors = estimator.sentence_posteriors(document)[:, 0, [topic.number for topic in topics]]
    return [topics[index] for index in posteriors.argmax(axis=1)]


def topic_model(model: Explainable) -> TopicModel:
    """The topic model that a model is or holds.

    Raises:
        InputError: It has none.
    """
    if (estimator := _find_topic_model(model)) is None:
        raise InputError(
            f"A {model.kind} model has no topics to show. "
            "Train one of the kinds topic, topic-naive or full."
        )
    return estimator


def _find_topic_model(model: Explainable) -> TopicModel | None:
    estimator = getattr(model.estimator, "topic", model.estimator)
    return estimator if isinstance(estimator, TopicModel) else None


def _distinctive_words(counts: TopicCounts) -> list[tuple[str, ...]]:
    """For each state, the words that add most to its divergence from the whole corpus."""
    states = counts.transitions.shape[1]
    weights: list[Counter[str]] = [Counter() for _ in range(states)]
    for model in counts.words:
        used = model.counts.columns < states
        word, state = model.counts.rows[used], model.counts.columns[used]
        seen = model.counts.values[0, used].astype(float)
        expected = np.bincount(word, seen)[word] * np.bincount(state, seen)[state] / seen.sum()
        # One is added below, or a word seen once would be the most telling of all.
        telling = seen * np.log((seen + 1) / (expected + 1))
        for row, column, weight in zip(
            word.tolist(), state.tolist(), telling.tolist(), strict=True
        ):
            name = model.vocabulary[row]
            if name not in _DULL and name.isalpha():
                weights[column][name] += weight
    return [tuple(name for name, _ in words.most_common(_WORDS)) for words in weights]
