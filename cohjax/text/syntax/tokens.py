"""Parses from tokens that come with their own analysis."""

import sys
from collections.abc import Sequence
from typing import NamedTuple

from cohjax.text.document import Parse
from cohjax.text.normalize import normalize, plain_word
from cohjax.text.syntax.roles import find_mentions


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
