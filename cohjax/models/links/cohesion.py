"""Cohesion: how much each sentence has in common with those around it."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from cohjax.models.links.lexicon import Lexicon, Terms

# A sentence is compared with this many on each side.
_REACH = 7
_OFFSETS = np.arange(-_REACH, _REACH + 1)
_GROUPS = {
    "this": _OFFSETS == 0,
    "previous": _OFFSETS == -1,
    "next": _OFFSETS == 1,
    "last two": (_OFFSETS < 0) & (_OFFSETS >= -2),
    "this and next": (_OFFSETS >= 0) & (_OFFSETS < 2),
    "before": _OFFSETS < 0,
    "after": _OFFSETS > 0,
    "onwards": _OFFSETS >= 0,
    "others": _OFFSETS != 0,
}
# The pairs of groups whose similarity is a feature. A splice parts "before" from "onwards", and an
# intruder parts "this" from "others" while "before" and "after" stay close.
_COMPARED = [
    ("this", "previous"),
    ("this", "next"),
    ("previous", "next"),
    ("this", "before"),
    ("this", "after"),
    ("this", "others"),
    ("previous", "onwards"),
    ("previous", "before"),
    ("last two", "this and next"),
    ("before", "onwards"),
    ("before", "after"),
    ("before", "before"),
    ("onwards", "onwards"),
    ("others", "others"),
]
_FIRST, _SECOND = (np.array([_GROUPS[p[side]] for p in _COMPARED], np.float32) for side in (0, 1))
_DIFFERENT = 1 - np.eye(len(_OFFSETS), dtype=np.float32)
_BETWEEN = _FIRST[:, :, None] * _SECOND[:, None] * _DIFFERENT
_CELLS = np.stack([_BETWEEN, *(g[:, :, None] * g[:, None] for g in (_FIRST, _SECOND))])

_SIMILARITY_FEATURES = 2 * (3 * len(_COMPARED) + 1)
COHESION_FEATURES = _SIMILARITY_FEATURES + 4 + 9
# The feature that is the greatest share of a sentence's bigrams that one earlier sentence has.
REPEATED_BIGRAMS = _SIMILARITY_FEATURES + 1


def cohesion_features(
    sentences: Sequence[Terms],
    lexicon: Lexicon,
    vectors: Float[np.ndarray, "sentences width"] | None,
) -> Float[np.ndarray, "sentences features"]:
    """For each sentence: similarity in words and in meaning, repetition, and lengths."""
    count = len(sentences)
    windows = np.arange(count)[:, None] + _OFFSETS
    present = ((windows >= 0) & (windows < count)).astype(np.float32)
    windows = windows.clip(0, count - 1)

    stems, shared = _incidence([sentence.stems for sentence in sentences])
    weighted = stems * lexicon.rarities(shared) ** 2
    overlap = weighted @ weighted.T
    sizes = np.array([(lexicon.rarities(s.stems) ** 4).sum(dtype=float) for s in sentences]) + 0.5
    # The root spreads out the small values that most pairs have.
    lexical = np.sqrt(overlap / np.sqrt(np.outer(sizes, sizes)))
    semantic = np.zeros_like(lexical)
    if vectors is not None:
        unit = vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9)
        semantic = unit @ unit.T

    bigrams, _ = _incidence([sentence.bigrams for sentence in sentences])
    phrases = np.array([len(sentence.bigrams) for sentence in sentences]) + 0.5
    repeated = np.tril(bigrams @ bigrams.T, -1)
    repetition = [
        np.tril(overlap, -1).max(axis=1) / sizes,
        repeated.max(axis=1) / phrases,
        (repeated / np.maximum(phrases, phrases[:, None])).max(axis=1),
        (bigrams * (bigrams.cumsum(axis=0) > 1)).sum(axis=1) / phrases,
    ]
    lengths = np.log1p([sentence.length for sentence in sentences])[windows] * present
    groups = np.array([_GROUPS[name] for name in ("this", "previous", "next", "before", "after")])
    members = present @ groups.T
    shape = [lengths @ groups.T / np.maximum(members, 1) / 3, np.log1p(members[:, 3:]) / 2]
    similarities = [_similarity_features(m, windows, present) for m in (lexical, semantic)]
    features = [*similarities, np.stack(repetition, axis=1), *shape, members[:, 1:3]]
    return np.concatenate(features, axis=1, dtype=np.float32)


def _incidence(
    sets: Sequence[frozenset[str]],
) -> tuple[Float[np.ndarray, "sets shared"], list[str]]:
    """Which sets hold each term that two or more of them share, and those terms."""
    counts = Counter(term for terms in sets for term in terms)
    shared = sorted(term for term, count in counts.items() if count > 1)
    column = {term: number for number, term in enumerate(shared)}
    matrix = np.zeros((len(sets), len(shared)), np.float32)
    for row, terms in zip(matrix, sets, strict=True):
        row[[column[term] for term in terms & column.keys()]] = 1
    return matrix, shared


def _similarity_features(
    similarity: Float[np.ndarray, "sentences sentences"],
    windows: np.ndarray,
    present: Float[np.ndarray, "sentences window"],
) -> Float[np.ndarray, "sentences features"]:
    """The mean and the greatest similarity of the compared groups, and that of their centroids.

    The last feature is the greatest similarity to any earlier sentence.
    """
    exists = present[:, :, None] * present[:, None]
    blocks = similarity[windows[:, :, None], windows[:, None]] * _DIFFERENT + (1 - _DIFFERENT)
    blocks = (blocks * exists).astype(np.float32)
    between, first, second = np.tensordot(_CELLS, blocks, ((2, 3), (1, 2)))
    pairs = np.tensordot(_BETWEEN, exists, ((1, 2), (1, 2)))
    greatest = (_BETWEEN[:, None] * blocks).max(axis=(2, 3))
    centroids = between / np.sqrt(np.maximum(first * second, 1))
    earlier = np.tril(similarity, -1).max(axis=1)
    return np.vstack([between / np.maximum(pairs, 1), greatest, centroids, earlier]).T
