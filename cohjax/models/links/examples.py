"""Intact and damaged passages, as the arrays that the link network learns from."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from cohjax.models.estimator import ORDER_FEATURES, Estimator
from cohjax.models.links.linker import PASSAGE, Linker
from cohjax.models.links.network import FAULTS, LOCAL_FAULTS, possible_faults
from cohjax.numerics.cores import ONE_BLAS_THREAD
from cohjax.scoring.padding import pad_to
from cohjax.text import damage
from cohjax.text.damage import Damage, Damaged
from cohjax.text.document import Document

INTACT = -1
# Donors are drawn from this many passages at a time, whose sentences an encoder still has cached.
CHUNK = 64

# The damage that plants each fault. One is drawn where there are several.
_DAMAGE: dict[str, tuple[Damage, ...]] = {
    "off-topic": (damage.intruder, damage.intruder, damage.substitute),
    "break": (damage.splice, damage.splice, damage.uneven_splice),
    "repeat": (damage.repeat,),
    "misplaced": (damage.move,),
    "dangling": (damage.behead,),
    "shuffled": (damage.shuffle,),
    "gapped": (damage.excerpt,),
}


class Examples(NamedTuple):
    """Passages, padded to one length.

    Attributes:
        cohesion: Each sentence's cohesion features.
        order: Its order evidence, or zeros where none was asked for.
        possible: Where each fault could lie. Nowhere in padding.
        follows: Whether each sentence follows the one that its author put before it.
        fault: The index in `FAULTS` of the fault that was planted, or `INTACT`.
        place: The sentence that a local fault lies at.
    """

    cohesion: Float[np.ndarray, "examples sentences cohesion"]
    order: Float[np.ndarray, "examples sentences order"]
    possible: Bool[np.ndarray, "examples sentences faults"]
    follows: Bool[np.ndarray, "examples sentences"]
    fault: Int[np.ndarray, " examples"]
    place: Int[np.ndarray, " examples"]

    @classmethod
    def joined(cls, parts: Sequence["Examples"]) -> "Examples":
        """The examples of several sets."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def damaged_examples(
    linker: Linker,
    estimator: Estimator,
    temperature: float | None,
    passages: Sequence[Document],
    rng: np.random.Generator,
) -> Examples:
    """`make_examples` for any number of passages, a chunk at a time."""
    indices = np.array_split(np.arange(len(passages)), -(-len(passages) // CHUNK))
    chunks = ([passages[index] for index in chunk] for chunk in indices)
    return Examples.joined([make_examples(linker, estimator, temperature, c, rng) for c in chunks])


def make_examples(
    linker: Linker,
    estimator: Estimator,
    temperature: float | None,
    passages: Sequence[Document],
    rng: np.random.Generator,
) -> Examples:
    """Each passage intact and with each fault, with the other passages as donors.

    Args:
        linker: Gives the cohesion features.
        estimator: A model that has not seen the passages.
        temperature: Its temperature, or None to leave out order evidence, which is dear.
        passages: Passages of 2 to 15 sentences.
        rng: Draws the damage.
    """
    planted = [
        each for text in passages for each in _plant(text, passages, temperature is None, rng)
    ]
    documents = [damaged.document for _, damaged in planted]
    order = [np.zeros((0, ORDER_FEATURES), np.float32)] * len(documents)
    if temperature is not None:
        order = [evidence.order for evidence in estimator.evidence(documents, temperature)]
    vectors = estimator.sentence_vectors(documents)
    with ONE_BLAS_THREAD:
        cohesion = list(map(linker.cohesion, documents, vectors))
    neighbours = {pair for text in passages for pair in pairwise(_keys(text))}

    def stack(arrays: Iterator[np.ndarray] | list[np.ndarray]) -> np.ndarray:
        return np.stack([pad_to(array, PASSAGE) for array in arrays])

    follows = ([False, *(p in neighbours for p in pairwise(_keys(d)))] for d in documents)
    return Examples(
        stack(cohesion).astype(np.float16),
        stack(order),
        stack([possible_faults(len(document)) for document in documents]),
        stack(map(np.array, follows)),
        np.array([fault for fault, _ in planted], np.int32),
        np.array([min(damaged.faults, default=0) for _, damaged in planted], np.int32),
    )


def _keys(document: Document) -> list[int]:
    # A copy of a sentence keeps its `Parse`, wherever it is put.
    return [id(sentence.parse) for sentence in document.sentences]


def _overlap(passage: Document, other: Document) -> bool:
    return 2 * len(set(_keys(passage)) & set(_keys(other))) >= len(passage)


def _plant(
    passage: Document, others: Sequence[Document], cohesion_only: bool, rng: np.random.Generator
) -> Iterator[tuple[int, Damaged]]:
    """A passage intact, and then with each fault that it is long enough for."""
    yield INTACT, Damaged(passage, {})
    donors = [other for other in others if not _overlap(passage, other)]
    # A corpus of one long text has only its own passages to give.
    donors = [other for other in donors if other.id != passage.id] or donors
    if not donors:
        return
    for fault, choices in _DAMAGE.items():
        # An echo has no parse, so only cohesion can be read from it.
        choices += (damage.echo,) * (cohesion_only and fault == "repeat")
        plant = choices[rng.integers(len(choices))]
        damaged = plant(passage, donors[rng.integers(len(donors))], rng)
        is_planted = damaged.faults or fault not in LOCAL_FAULTS
        if (
            is_planted
            and 1 < len(damaged.document) <= PASSAGE
            and _keys(damaged.document) != _keys(passage)
        ):
            yield FAULTS.index(fault), damaged
    if cohesion_only and len(passage) > 2:
        sources = [donors[i] for i in rng.permutation(len(donors))[: len(passage) - 1]]
        yield FAULTS.index("unrelated"), damage.medley([passage, *sources], rng)
