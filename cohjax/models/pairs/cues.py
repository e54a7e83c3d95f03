"""What the pair network sees of one sentence, as hashed strings."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
from jaxtyping import Float, Int

from cohjax.text.document import Parse
from cohjax.text.syntax.roles import PRONOUN_GROUPS

# Each family of cues, and the group that an ablation drops it with.
SENTENCE_FAMILIES = {
    "forms": "words",
    "bigrams": "words",
    "stems": "words",
    "arcs": "words",
    "clause": "words",
    "frames": "syntax",
    "grammar": "syntax",
    "phrases": "definiteness",
    "nouns": "definiteness",
    "pronouns": "pronouns",
    "connectives": "connectives",
}
TERM_FAMILIES = {
    "lemma": "words",
    "governor": "words",
    "tag": "entities",
    "place": "entities",
    "relation": "syntax",
    "after": "syntax",
    "determiner": "definiteness",
    "modifiers": "definiteness",
}
FAMILIES = {**SENTENCE_FAMILIES, **TERM_FAMILIES, "topics": "topics"}
# Only a model from release 0.1.0 reads these groups, which add nothing beside the others.
FORMER_GROUPS = ("pronouns", "topics")
GROUPS = tuple(group for group in dict.fromkeys(FAMILIES.values()) if group not in FORMER_GROUPS)
# A cue's code is the number of its family, above 32 bits of hash.
FAMILY_SHIFT = 32
TERM_CUES = len(TERM_FAMILIES)

_FAMILY_BITS = {family: number << FAMILY_SHIFT for number, family in enumerate(FAMILIES)}
_OPEN_CLASSES = frozenset(("NOUN", "PROPN", "VERB", "ADJ", "NUM", "X"))
_NOUNS = ("NOUN", "PROPN")
_DETERMINERS = ("det", "poss", "nmod:poss")
_MODIFIERS = ("amod", "compound", "nummod", "nmod", "flat", "appos")
_LINKERS = ("advmod", "cc", "mark", "prep", "intj", "discourse")
_DIGIT = re.compile(r"\d")
# Enough to join "landing" to "land", and "estimator" to "estimate".
_SUFFIX = re.compile(r"(?<=...)(ing|ed|ion|ly|er|or|al|e|s)$")
_STEM_LETTERS = 6
# Only this many tokens are read, which bounds the work on a sentence that never ends.
_MOST_TOKENS = 120


class Traits(NamedTuple):
    """What a link compares about its two terms. Each field is an integer, or an array of them.

    The first five are hashes. `modifiers` has a bit set for each modifier, and `number` is the
    value of a year or a clock time, or else 0.
    """

    form: Any
    lemma: Any
    previous: Any
    following: Any
    governor: Any
    modifiers: Any
    number: Any


class Cues(NamedTuple):
    """One sentence. Its *terms* are the words that could link it to another.

    Attributes:
        codes: The cues of the whole sentence.
        weights: The weight of each. Each family of cues has unit length.
        stems: What each term must share with another to be linked to it.
        term_codes: The cues of each term. The first is its lemma.
        traits: The `Traits` of each term.
    """

    codes: Int[np.ndarray, " cues"]
    weights: Float[np.ndarray, " cues"]
    stems: Int[np.ndarray, " terms"]
    term_codes: Int[np.ndarray, "terms 8"]
    traits: Int[np.ndarray, "terms 7"]


def read_cues(parse: Parse, pronouns: bool = False) -> Cues:
    """Describe a sentence, with the former group `pronouns` if that is asked for."""
    syntax = _Syntax(parse)
    codes: list[int] = []
    weights: list[float] = []
    for family, cues in syntax.families(pronouns).items():
        distinct = dict.fromkeys(cues)
        codes += cue_codes(family, distinct)
        weights += [max(len(distinct), 3) ** -0.5] * len(distinct)

    terms = syntax.terms()
    return Cues(
        np.array(codes, np.int64),
        np.array(weights, np.float32),
        np.array([_hash(stem) for stem in terms], np.int64),
        np.array([syntax.term_codes(i) for i in terms.values()], np.int64).reshape(-1, TERM_CUES),
        np.array([syntax.traits(i) for i in terms.values()], np.int32).reshape(
            -1, len(Traits._fields)
        ),
    )


def cue_codes(family: str, cues: Iterable[str]) -> list[int]:
    """The codes of some cues of one family."""
    high = _FAMILY_BITS[family]
    return [high | crc32(cue.encode()) for cue in cues]


@lru_cache(maxsize=1 << 16)
def _hash(text: str) -> int:
    return crc32(text.encode()) >> 1


@lru_cache(maxsize=1 << 16)
def _term_code(family: str, cue: str) -> int:
    return cue_codes(family, [cue])[0]


@lru_cache(maxsize=1 << 16)
def _form(word: str) -> str:
    return _DIGIT.sub("0", word.lower())


@lru_cache(maxsize=1 << 16)
def _stem(lemma: str) -> str:
    # Years and clock times all meet, so that their values can be compared.
    if len(lemma) == 4 and lemma.isdecimal():
        return "0000"
    return _SUFFIX.sub("", lemma)[:_STEM_LETTERS]


class _Syntax:
    """A parse, with the look-ups that the cues need."""

    def __init__(self, parse: Parse) -> None:
        self.parse = parse
        self.tokens = range(min(len(parse.words), _MOST_TOKENS))
        self.forms = [_form(word) for word in parse.words]
        self.lemmas = [_form(lemma) for lemma in parse.lemmas]
        # The sentence with its content words replaced by their tags.
        self.frame = [
            tag if pos in _OPEN_CLASSES else form
            for form, pos, tag in zip(self.forms, parse.pos, parse.tags, strict=True)
        ]
        self.children: list[list[int]] = [[] for _ in parse.words]
        self.determiners = ["-"] * len(parse.words)
        self.roots: list[int] = []
        for token, head in enumerate(parse.heads):
            (self.roots if head == token else self.children[head]).append(token)
            if parse.deps[token] in _DETERMINERS:
                self.determiners[head] = "a" if self.forms[token] == "an" else self.frame[token]

    def families(self, pronouns: bool) -> dict[str, Sequence[str]]:
        """The cues of each of `SENTENCE_FAMILIES`."""
        pos, tags, deps, heads = self.parse.pos, self.parse.tags, self.parse.deps, self.parse.heads
        lemmas, determiners, tokens = self.lemmas, self.determiners, self.tokens
        forms, frame = self.forms[:_MOST_TOKENS], self.frame[:_MOST_TOKENS]
        content = [i for i in tokens if pos[i] in _OPEN_CLASSES]
        nouns = [i for i in content if pos[i] in _NOUNS and deps[i] != "compound"]
        roots = self.roots[:1]
        main = [i for root in roots for i in self.children[root] if deps[i] != "punct"]
        subjects = [i for i in main if "subj" in deps[i]][:1]
        verbs = [i for i in content if pos[i] == "VERB"]
        linkers = [i for i in tokens if pos[i] in ("ADV", "SCONJ", "CCONJ")]
        return {
            "forms": forms,
            "bigrams": [f"{a} {b}" for a, b in pairwise(forms)],
            "stems": [_stem(lemmas[i]) for i in content],
            "arcs": [f"{lemmas[i]} {lemmas[heads[i]]}" for i in nouns],
            "clause": (
                [f"^{' '.join(forms[:length])}" for length in (2, 3, 4)]
                + [f"{deps[i]} {lemmas[i]}" for i in roots + main if pos[i] in _OPEN_CLASSES]
                + [f"{lemmas[i]}<{lemmas[heads[i]]}" for i in subjects]
            ),
            "frames": [f"{a} {b}" for a, b in pairwise(frame)],
            "grammar": (
                [f"length {int(2 * np.log2(1 + len(forms)))}", f"${' '.join(frame[-1:])}"]
                + [f"names {min(pos.count('PROPN'), 6)}", f"numbers {min(pos.count('NUM'), 4)}"]
                + [f"main {self._tense(i)}" for i in roots]
                + [f"{deps[i]} {self._tense(i)}" for i in verbs]
                + [f"{deps[i]} {tags[i]} {i < heads[i]}" for i in main]
                + [frame[i] for i in tokens if pos[i] in ("PUNCT", "AUX", "PART")]
            ),
            "phrases": (
                [f"{determiners[i]} {tags[i]} {deps[i]}" for i in nouns]
                + [f"{determiners[i]} {len(self._modifiers(i))} {pos[i]}" for i in nouns]
                + [f"first {determiners[i]} {tags[i]}" for i in nouns[:1]]
                + [f"subject {determiners[i]} {tags[i]}" for i in subjects]
            ),
            "nouns": [f"{determiners[i]} {lemmas[i]}" for i in nouns],
            "pronouns": self._pronouns(nouns) if pronouns else [],
            "connectives": (
                [f"^{' '.join(frame[:length])}" for length in (1, 2, 3)]
                + [f"^^{' '.join(forms[:1])}", f"^^^{' '.join(pos[:1])}"]
                + [f"{self.forms[i]} {i < heads[i]}" for i in main if deps[i] in _LINKERS]
                + [forms[i] for i in linkers]
            ),
        }

    def terms(self) -> dict[str, int]:
        """The first token with each stem, among content words and personal pronouns."""
        terms: dict[str, int] = {}
        for token in self.tokens:
            if self.parse.pos[token] in _OPEN_CLASSES:
                terms.setdefault(_stem(self.parse.lemmas[token]), token)
            elif group := PRONOUN_GROUPS.get(self.forms[token]):
                terms.setdefault(f"<{group}>", token)
        return terms

    def term_codes(self, token: int) -> list[int]:
        """How a term is used."""
        parse = self.parse
        head, dep = parse.heads[token], parse.deps[token]
        phrase = head if dep in _MODIFIERS else token
        determiner = self.determiners[phrase]
        return [
            _term_code("lemma", self.lemmas[token]),
            _term_code("governor", self.lemmas[head]),
            _term_code("tag", parse.tags[token]),
            _term_code("place", f"{token.bit_length()} {4 * token // len(self.forms)}"),
            _term_code("relation", f"{dep} {parse.heads[head] == head}"),
            _term_code("after", self.frame[token - 1] if token else "^"),
            _term_code("determiner", f"{determiner} {phrase == token}"),
            _term_code("modifiers", f"{len(self._modifiers(phrase))} {parse.pos[phrase]}"),
        ]

    def traits(self, token: int) -> Traits:
        """What a link compares about a term."""
        word, lemmas = self.parse.words[token], self.parse.lemmas
        return Traits(
            form=_hash(word.lower()),
            lemma=_hash(lemmas[token]),
            previous=_hash(lemmas[token - 1] if token else "^"),
            following=_hash(lemmas[token + 1] if token + 1 < len(lemmas) else "$"),
            governor=_hash(lemmas[self.parse.heads[token]]),
            modifiers=sum({1 << _hash(lemmas[i]) % 31 for i in self._modifiers(token)}),
            number=int(word) if len(word) == 4 and word.isdecimal() else 0,
        )

    def _pronouns(self, nouns: list[int]) -> list[str]:
        forms, deps = self.forms, self.parse.deps
        pronouns = [i for i in self.tokens if self.parse.pos[i] == "PRON"]
        return (
            [f"{forms[i]} {deps[i]}" for i in pronouns]
            + [PRONOUN_GROUPS.get(forms[i], "other") for i in pronouns]
            + [f"first {forms[i]}" for i in pronouns if not nouns or i < nouns[0]]
        )

    def _modifiers(self, token: int) -> list[int]:
        return [i for i in self.children[token] if self.parse.deps[i] in _MODIFIERS][:3]

    def _tense(self, verb: int) -> str:
        helpers = [self.forms[i] for i in self.children[verb] if self.parse.pos[i] == "AUX"]
        return " ".join([*helpers, self.parse.tags[verb]])
