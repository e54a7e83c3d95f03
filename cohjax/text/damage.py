"""Known faults, planted in sound texts: what `coherence` is fitted on and measured by."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from cohjax.text.document import Document, Parse, Sentence

Fault = Literal["off-topic", "break", "repeat", "misplaced", "dangling"]


class Damaged(NamedTuple):
    """A damaged text, as one paragraph, and the fault at each sentence that has one, by index."""

    document: Document
    faults: dict[int, Fault]


# Takes a text and a donor of foreign sentences. Both have at least two sentences.
Damage = Callable[[Document, Document, np.random.Generator], Damaged]


def shuffle(document: Document, donor: Document, rng: np.random.Generator) -> Damaged:
    """Any other order of the sentences."""
    order = np.arange(len(document))
    while (np.diff(order) == 1).all():
        rng.shuffle(order)
    strays = np.flatnonzero(np.diff(order, prepend=-1) != 1).tolist()
    return Damaged(document.select(order), dict.fromkeys(strays, "misplaced"))


def move(document: Document, donor: Document, rng: np.random.Generator) -> Damaged:
    """One sentence moved to another place."""
    source, target = rng.choice(len(document), 2, replace=False).tolist()
    order = [index for index in range(len(document)) if index != source]
    order.insert(target, source)
    return Damaged(document.select(order), {target: "misplaced"})


def intruder(document: Document, donor: Document, rng: np.random.Generator) -> Damaged:
    """One of the donor's sentences, inserted anywhere after the first."""
    sentences, place = list(document.sentences), int(rng.integers(1, len(document) + 1))
    sentences.insert(place, donor.sentences[rng.integers(len(donor))])
    return Damaged(_with(document, sentences), {place: "off-topic"})


def splice(document: Document, donor: Document, rng: np.random.Generator) -> Damaged:
    """The first half of the text, then the second half of the donor."""
    head = document.sentences[: len(document) // 2]
    tail = donor.sentences[len(donor) // 2 :]
    return Damaged(_with(document, head + tail), {len(head): "break"})


def repeat(document: Document, donor: Document, rng: np.random.Generator) -> Damaged:
    """A copy of one sentence, inserted anywhere after it."""
    source, place = sorted(rng.choice(len(document) + 1, 2, replace=False).tolist())
    sentences = list(document.sentences)
    sentences.insert(place, sentences[source])
    return Damaged(_with(document, sentences), {place: "repeat"})


DAMAGE: dict[str, Damage] = {
    damage.__name__: damage for damage in (shuffle, move, intruder, splice, repeat)
}


# The rest are only fitted on, so that `coherence` learns more than the tasks that measure it.


def substitute(document: Document, donor: Document, rng: np.random.Generator) -> Damaged:
    """One sentence replaced by one of the donor's."""
    sentences, place = list(document.sentences), int(rng.integers(len(document)))
    sentences[place] = donor.sentences[rng.integers(len(donor))]
    return Damaged(_with(document, sentences), {place: "off-topic"})


def uneven_splice(document: Document, donor: Document, rng: np.random.Generator) -> Damaged:
    """Any start of the text, then any run of the donor's sentences."""
    head = document.sentences[: rng.integers(2, len(document) + 1)]
    tail = donor.sentences[rng.integers(len(donor) - 1) :][: max(len(document) - len(head), 2)]
    return Damaged(_with(document, head + tail), {len(head): "break"})


def echo(document: Document, donor: Document, rng: np.random.Generator) -> Damaged:
    """A repeat of most of a sentence, perhaps joined to a few other words. It has no syntax."""
    repeated, faults = repeat(document, donor, rng)
    sentences, (place,) = list(repeated.sentences), faults
    words, others = (s.parse.text.split() for s in (sentences[place], donor.sentences[0]))
    first, last = rng.integers(len(words) // 4 + 1, size=2)
    text = " ".join(others[: rng.integers(len(words) // 2 + 1)] + words[first : len(words) - last])
    sentences[place] = Sentence(text, Parse(text=text)) if text else sentences[place]
    return Damaged(_with(document, sentences), faults)


def behead(document: Document, donor: Document, rng: np.random.Generator) -> Damaged:
    """The text without its first sentence, so that it starts in mid-thought."""
    return Damaged(document.select(range(1, len(document))), {0: "dangling"})


def excerpt(document: Document, donor: Document, rng: np.random.Generator) -> Damaged:
    """Sentences picked with gaps between them, as an extractive summary has them."""
    picked = np.cumsum([rng.integers(2), *rng.integers(2, 4, len(document))])
    return Damaged(document.select(picked[picked < len(document)]), {})


def medley(documents: Sequence[Document], rng: np.random.Generator) -> Damaged:
    """One sentence from each of some unrelated texts."""
    sentences = [document.sentences[rng.integers(len(document))] for document in documents]
    return Damaged(_with(documents[0], sentences), {})


def _with(document: Document, sentences: Sequence[Sentence]) -> Document:
    return replace(document, sentences=tuple(sentences)).select(range(len(sentences)))
