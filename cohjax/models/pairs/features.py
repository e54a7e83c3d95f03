"""Documents as the arrays that the pair network reads."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from cohjax.models.pairs.cues import FAMILIES, FAMILY_SHIFT, SENTENCE_FAMILIES, Cues
from cohjax.models.storage import check_shape, stored
from cohjax.scoring.padding import pad_to

# Row 0 of the embeddings stands for every cue that the vocabulary lacks, and for padding.
UNKNOWN = 0


class Lengths(NamedTuple):
    """The lengths of the lists in a `CueLists`."""

    cues: int
    terms: int
    links: int

    @classmethod
    def for_sentences(cls, count: int) -> "Lengths":
        """The most that a document of this length may use."""
        return cls(144 * count, 16 * count, 48 * count)


class CueLists(NamedTuple):
    """Some sentences' cues, their shared terms, and the links between those, as flat lists.

    Attributes:
        cues: Rows of the vocabulary.
        weights: The weight of each cue. Zero in padding.
        cue_sentence: The sentence that each cue belongs to.
        term_cues: The rows of the vocabulary for each term.
        traits: What a link compares about each term.
        spread: The number of sentences that have each term's stem. Zero in padding.
        commonness: How common each term's lemma is in training, from 0 (unknown) to 1.
        term_sentence: The sentence that each term belongs to.
        links: Pairs of terms with one stem, both ways round. Padding links term 0 to itself.
    """

    cues: Int[np.ndarray, " cues"]
    weights: Float[np.ndarray, " cues"]
    cue_sentence: Int[np.ndarray, " cues"]
    term_cues: Int[np.ndarray, "terms 8"]
    traits: Int[np.ndarray, "terms 7"]
    spread: Int[np.ndarray, " terms"]
    commonness: Float[np.ndarray, " terms"]
    term_sentence: Int[np.ndarray, " terms"]
    links: Int[np.ndarray, "links 2"]

    @property
    def lengths(self) -> Lengths:
        """The lengths of the lists."""
        return Lengths(len(self.cues), len(self.spread), len(self.links))

    def padded(self, lengths: Lengths) -> "CueLists":
        """The same, with longer lists."""
        sizes = [lengths.cues] * 3 + [lengths.terms] * 5 + [lengths.links]
        return CueLists(*map(pad_to, self, sizes))


class Example(NamedTuple):
    """All that the network sees of a document."""

    lists: CueLists
    similarity: Float[np.ndarray, "count count families"]


class Blocks(NamedTuple):
    """Documents laid out in blocks of rows, a sentence a row.

    Attributes:
        lists: Their cues and terms, with rows numbered through all the blocks.
        similarity: How alike the sentences in two rows of a block are.
        documents: A number from 1 for each row's document, or 0 for padding.
    """

    lists: CueLists
    similarity: Float[np.ndarray, "blocks rows rows families"]
    documents: Int[np.ndarray, "blocks rows"]


def pack(
    examples: Sequence[Example], starts: Sequence[int], shape: tuple[int, int], lengths: Lengths
) -> Blocks:
    """Lay out documents from these rows on. Each must lie within one block."""
    similarity = np.zeros((*shape, shape[1], len(SENTENCE_FAMILIES)), np.float32)
    documents = np.zeros(shape, np.int32)
    for number, (example, start) in enumerate(zip(examples, starts, strict=True), 1):
        block, first = divmod(start, shape[1])
        rows = slice(first, first + len(example.similarity))
        similarity[block, rows, rows] = example.similarity
        documents[block, rows] = number
    lists = concatenate([example.lists for example in examples], starts)
    return Blocks(lists.padded(lengths), similarity, documents)


def concatenate(all_lists: Sequence[CueLists], starts: Sequence[int]) -> CueLists:
    """Join the lists of several examples, numbering each one's sentences from its start."""
    shifted, terms = [], 0
    for lists, start in zip(all_lists, starts, strict=True):
        shifted.append(
            lists._replace(
                cue_sentence=lists.cue_sentence + start,
                term_sentence=lists.term_sentence + start,
                links=lists.links + terms,
            )
        )
        terms += len(lists.spread)
    return CueLists(*map(np.concatenate, zip(*shifted, strict=True)))


@stored("pair-vocabulary")
@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The cues that have an embedding.

    Attributes:
        codes: Their codes, sorted, after a first entry for unknown cues.
        documents: The number of training documents that have each.
        families: Whether each family of cues is in use.
        linked: Whether shared terms link sentences.
    """

    codes: Int[np.ndarray, " rows"]
    documents: Int[np.ndarray, " rows"]
    families: Bool[np.ndarray, " families"]
    linked: bool

    @classmethod
    def of(
        cls, documents: Iterable[Sequence[Cues]], most: int, without: Collection[str] = ()
    ) -> "Vocabulary":
        """The `most` cues that the most documents have, outside the groups to go without."""
        seen = [
            np.unique(np.concatenate([a for s in cues for a in (s.codes, s.term_codes.ravel())]))
            for cues in documents
        ]
        codes, counts = np.unique(np.concatenate(seen), return_counts=True)
        used = np.array([group not in without for group in FAMILIES.values()])
        used &= np.isin(np.arange(len(FAMILIES)), codes >> FAMILY_SHIFT)
        wanted = used[codes >> FAMILY_SHIFT] & (counts >= min(2, len(seen)))
        codes, counts = codes[wanted], counts[wanted]
        kept = np.sort(np.argsort(-counts, kind="stable")[:most])
        return cls(
            np.append(-1, codes[kept]),
            np.append(0, counts[kept]).astype(np.int32),
            used,
            "entities" not in without,
        )

    def check_arrays(self) -> None:
        check_shape("codes", self.codes, None)
        check_shape("documents", self.documents, len(self.codes))
        check_shape("families", self.families, len(FAMILIES))

    def uses(self, family: str) -> bool:
        """Whether a family of cues is in use."""
        return bool(self.families[list(FAMILIES).index(family)])

    def rows(self, codes: Int[np.ndarray, "*shape"]) -> Int[np.ndarray, "*shape"]:
        """The row of each code."""
        rows = np.searchsorted(self.codes, codes, side="right") - 1
        return np.where(self.codes[rows] == codes, rows, UNKNOWN).astype(np.int32)

    def describe(self, sentences: Sequence[Cues]) -> Example:
        """Describe a document. Reordering its sentences only renumbers the result."""
        return Example(self._lists(sentences), self._similarity(sentences))

    def _lists(self, sentences: Sequence[Cues]) -> CueLists:
        lengths = Lengths.for_sentences(len(sentences))
        numbers = np.arange(len(sentences), dtype=np.int32)
        codes, weights, stems, term_codes, traits = map(
            np.concatenate, zip(*sentences, strict=True)
        )
        cue_sentence = np.repeat(numbers, [len(s.codes) for s in sentences])
        term_sentence = np.repeat(numbers, [len(s.stems) for s in sentences])

        cues = self.rows(codes)
        known = cues != UNKNOWN
        if known.sum() > lengths.cues:
            # Drop the commonest cues, from every sentence alike.
            counts = self.documents[cues]
            known &= counts < np.sort(counts[known])[lengths.cues]

        _, stem, spread = np.unique(stems, return_inverse=True, return_counts=True)
        terms = np.flatnonzero(_linked_stems(spread, lengths)[stem] & self.linked)
        terms = terms[np.argsort(stem[terms], kind="stable")]
        term_cues = self.rows(term_codes[terms])
        return CueLists(
            cues[known],
            weights[known],
            cue_sentence[known],
            term_cues,
            traits[terms],
            spread[stem[terms]].astype(np.int32),
            self._commonness[term_cues[:, 0]],
            term_sentence[terms],
            _links(stem[terms]),
        )

    def _similarity(self, sentences: Sequence[Cues]) -> Float[np.ndarray, "count count families"]:
        """How alike each pair is in each family of cues, beyond what is usual for the two.

        It is a cosine in which a cue counts for more the rarer it is, here and in training.
        """
        count = len(sentences)
        sentence = np.repeat(np.arange(count), [len(s.codes) for s in sentences])
        every = np.concatenate([s.codes for s in sentences])
        codes, cue, spread = np.unique(every, return_inverse=True, return_counts=True)
        rarity = self._rarity[self.rows(codes)]
        weights = (rarity * np.log((count + 1) / spread)).astype(np.float32)
        family = codes >> FAMILY_SHIFT
        similarity = np.zeros((len(SENTENCE_FAMILIES), count, count), np.float32)
        norms = np.bincount(family[cue] * count + sentence, weights[cue], len(FAMILIES) * count)
        scales = (1 + norms.reshape(-1, count)[: len(similarity)].astype(np.float32)) ** -0.5

        shared = (spread > 1) & self.families[family] & self.linked
        column = shared.cumsum() - 1
        has = np.zeros((count, shared.sum()), np.float32)
        has[sentence[shared[cue]], column[cue[shared[cue]]]] = 1
        has *= np.sqrt(weights[shared])
        ends = np.searchsorted(family[shared], np.arange(len(similarity) + 1))
        for table, (first, last) in zip(similarity, pairwise(ends), strict=True):
            np.matmul(has[:, first:last], has[:, first:last].T, out=table)
        similarity *= scales[:, None] * scales[:, :, None]
        similarity[:, np.arange(count), np.arange(count)] = 0
        usual = similarity.sum(axis=1) / max(count - 1, 1)
        usual -= usual.mean(axis=1, keepdims=True) / 2
        similarity -= usual[:, None] + usual[:, :, None]
        return np.moveaxis(similarity, 0, -1)

    @cached_property
    def _commonness(self) -> Float[np.ndarray, " rows"]:
        return (np.log1p(self.documents) / np.log1p(self.documents.max() + 1)).astype(np.float32)

    @cached_property
    def _rarity(self) -> Float[np.ndarray, " rows"]:
        return np.log(1.5 * (self.documents.max() + 1) / (self.documents + 1))


def _linked_stems(spread: Int[np.ndarray, " stems"], lengths: Lengths) -> np.ndarray:
    """Which stems to link: the shared ones, rarest first, as far as the lengths allow."""
    order = np.argsort(spread, kind="stable")
    terms = np.where(spread > 1, spread, 0)[order]
    fits = (terms.cumsum() <= lengths.terms) & ((terms * (terms - 1)).cumsum() <= lengths.links)
    return (spread > 1) & fits[np.argsort(order)]


def _links(stems: Int[np.ndarray, " terms"]) -> Int[np.ndarray, "links 2"]:
    """Every ordered pair of different terms with the same stem. The stems are sorted."""
    first = np.searchsorted(stems, stems)
    count = np.searchsorted(stems, stems, side="right") - first
    source = np.repeat(np.arange(len(stems)), count)
    target = np.arange(len(source)) + np.repeat(first + count - count.cumsum(), count)
    return np.stack([source, target], axis=1)[source != target].astype(np.int32)
