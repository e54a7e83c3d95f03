"""What a model's training texts were like, so that it can say when a text is not."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from jaxtyping import UInt64

from cohjax.models.copies import fingerprint
from cohjax.models.storage import check_shape, stored
from cohjax.text.document import Document
from cohjax.text.language import FUNCTION_WORDS, looks_foreign

NOT_ENGLISH = "It does not look like English, and the model reads only English."
UNLINKED = "Nothing links its sentences: no noun recurs, and no pronoun points to another sentence."

_CONTENT = frozenset({"NOUN", "VERB", "ADJ", "ADV"})
_MAX_VOCABULARY = 5000
# A word is familiar if this share of the training documents use it. Without that, a large corpus
# on one subject would know most of the language.
_FAMILIAR = 0.002
# The share of training documents that are less familiar than `Domain.coverage`.
_UNUSUAL = 0.02
# How unlikely a shortfall must be, so that a short text is not blamed for a rare word or two.
_SIGNIFICANCE = 0.05

# Even terse English has more function words and familiar words than this, together.
_ENGLISH_SHARE = 0.25


@stored("domain")
@dataclass(frozen=True, eq=False)
class Domain:
    """A summary of a training corpus.

    Attributes:
        documents: How many documents it had.
        sentences: How many sentences.
        vocabulary: The lemmas of its familiar nouns, verbs, adjectives and adverbs.
        coverage: The share of such words that were familiar in its more unusual documents, each
            judged by the other texts alone.
        fingerprints: The `fingerprint` of each distinct text, sorted. Format 1 has none.

    Examples:
        >>> endings = ["it.", "the engine."]
        >>> texts = [f"The engine quit. The pilot restarted {ending}" for ending in endings]
        >>> domain = Domain.of([cohjax.parse(text) for text in texts])
        >>> domain.warnings(cohjax.parse("Whisk the eggs. Fold the flour into the eggs."))
        ("It is far from the model's domain: 0% of its words are familiar, where ...",)
    """

    documents: int
    sentences: int
    vocabulary: tuple[str, ...] = ()
    coverage: float = 0.0
    fingerprints: UInt64[np.ndarray, " texts"] = field(default_factory=lambda: np.zeros(0, "u8"))

    @classmethod
    def of(cls, documents: Sequence[Document]) -> "Domain":
        """Summarise a corpus."""
        users = Counter(word for document in documents for word in set(_content_words(document)))
        needed = max(1, round(_FAMILIAR * len(documents)))
        if len(users) > _MAX_VOCABULARY:
            needed = max(needed, sorted(users.values(), reverse=True)[_MAX_VOCABULARY] + 1)
        prints = [fingerprint(document) for document in documents]
        copies = Counter(prints)
        # A training text and its copies are themselves among the users of each of its words.
        shares = [
            sum(users[word] - copies[key] >= needed for word in words) / len(words)
            for key, document in dict(zip(prints, documents, strict=True)).items()
            if (words := _content_words(document))
        ]
        return cls(
            documents=len(documents),
            sentences=sum(map(len, documents)),
            vocabulary=tuple(sorted(word for word, count in users.items() if count >= needed)),
            coverage=float(np.quantile(shares, _UNUSUAL, method="lower")) if shares else 0.0,
            fingerprints=np.array(sorted(copies), np.uint64),
        )

    def has_seen(self, document: Document) -> bool:
        """Whether the corpus had a copy of this text. A model from format 1 does not know."""
        return np.uint64(fingerprint(document)) in self.fingerprints

    def check_arrays(self) -> None:
        check_shape("fingerprints", self.fingerprints, None)

    def warnings(self, document: Document) -> tuple[str, ...]:
        """Reasons not to trust what the model says of a text, whatever its order."""
        if self._is_foreign(document):
            return (NOT_ENGLISH,)
        reasons = []
        words = _content_words(document)
        familiar = [word in self._familiar for word in words]
        if _falls_short(familiar, len(set(words)), self.coverage):
            reasons.append(
                f"It is far from the model's domain: {sum(familiar) / len(words):.0%} of its words "
                f"are familiar, where nearly all training texts reach {self.coverage:.0%}."
            )
        if len(document) > 1 and not _is_linked(document):
            reasons.append(UNLINKED)
        return tuple(reasons)

    @cached_property
    def _familiar(self) -> frozenset[str]:
        return frozenset(self.vocabulary)

    def _is_foreign(self, document: Document) -> bool:
        words = [
            (word.lower(), lemma)
            for sentence in document.sentences
            for word, lemma in zip(sentence.parse.words, sentence.parse.lemmas, strict=True)
            if word[:1].isalpha()
        ]
        english = [word in FUNCTION_WORDS or lemma in self._familiar for word, lemma in words]
        if looks_foreign(document) and document.pipeline is not None:
            return True
        return _falls_short(english, len(set(words)), _ENGLISH_SHARE)


def _content_words(document: Document) -> list[str]:
    return [
        lemma
        for sentence in document.sentences
        for lemma, pos in zip(sentence.parse.lemmas, sentence.parse.pos, strict=True)
        if pos in _CONTENT and lemma.isalpha()
    ]


def _falls_short(hits: Sequence[bool], distinct: int, expected: float) -> bool:
    """Whether the share of hits is below `expected` by more than chance allows.

    This is Chernoff's bound on a binomial tail. Only distinct words count as trials, since a
    repeated word is no new evidence.
    """
    # No corpus can show that every word of its domain is familiar.
    expected = min(expected, 0.9)
    if not hits or (share := sum(hits) / len(hits)) >= expected:
        return False
    divergence = sum(
        p * math.log(p / q) for p, q in ((share, expected), (1 - share, 1 - expected)) if p
    )
    return math.exp(-distinct * divergence) < _SIGNIFICANCE


def _is_linked(document: Document) -> bool:
    """Whether two sentences share an entity, or one has a pronoun that may point to another."""
    seen: set[str] = set()
    for sentence in document.sentences:
        mentions = sentence.parse.mentions
        entities = {mention.entity for mention in mentions}
        if entities & seen or any(mention.kind == "pronoun" for mention in mentions):
            return True
        seen |= entities
    return False
