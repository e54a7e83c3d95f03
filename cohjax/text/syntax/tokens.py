"""Parses from tokens that come with their own analysis."""

import re
import sys
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from cohjax.text.document import Parse
from cohjax.text.normalize import normalize, plain_word
from cohjax.text.syntax.roles import find_mentions

# Each universal tag, and the tags of the Penn Treebank and of older tag sets that mean it.
_TAGS = {
    "NOUN": "NNS?",
    "PROPN": "NNPS?",
    "PRON": r"PRP\$?|WP\$?|EX",
    "VERB": "VB[DGNPZ]?",
    "AUX": "MD|AUXG",
    "ADJ": "JJ[RS]?|AFX",
    "ADV": "RB[RS]?|WRB",
    "ADP": "IN|RP",
    "DET": "[PW]?DT",
    "NUM": "CD",
    "CCONJ": "CC|CONJ",
    "SCONJ": "SCONJ",
    "PART": "TO|POS|PRT",
    "INTJ": "UH",
    "SYM": "[$#]",
    "PUNCT": r"[^\w$#]+|-[LR][RSC]B-|HYPH|NFP",
    "X": "FW|LS|ADD|GW|XX|SPACE|_SP",
}


class Token(NamedTuple):
    """One entry of each field of a `Parse`."""

    word: str
    start: int
    end: int
    lemma: str
    pos: str
    tag: str
    morph: str
    dep: str
    head: int


@lru_cache(maxsize=256)
def universal_tag(tag: str) -> str | None:
    """The universal part-of-speech tag for a universal or Penn tag, or None for any other."""
    return next((pos for pos, tags in _TAGS.items() if re.fullmatch(f"{pos}|{tags}", tag)), None)


def build_parse(tokens: Sequence[Token], text: str) -> Parse:
    """The parse of a sentence of at least one token. A missing lemma is the word itself."""
    words = tuple(sys.intern(plain_word(token.word)) for token in tokens)
    lemmas = tuple(sys.intern(plain_word(token.lemma or token.word).lower()) for token in tokens)
    _, starts, ends, _, *labels, heads = zip(*tokens, strict=True)
    pos, tags, morphs, deps = (tuple(map(sys.intern, column)) for column in labels)
    mentions = find_mentions(words, lemmas, pos, deps, heads)
    return Parse(
        words, starts, ends, lemmas, pos, tags, morphs, deps, heads, mentions, normalize(text).text
    )
