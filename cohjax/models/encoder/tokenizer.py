"""From sentences to an encoder's tokens."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple
from zlib import crc32

import tokenizers

from cohjax.models.storage import stored

SENTENCE_TOKENS = 56

# Encoders were pretrained on running text, so the spaces of tokenised text are taken out again.
_STRAY_SPACE = re.compile(
    r"(?<=\S) (?=[,.;:!?%)\]]+(?: |$)|(?:n't|'(?:s|d|m|re|ve|ll))\b|'')|(?<=[(\[$]) |(?<=``) "
)
_PENN_BRACKET = re.compile("-([lr])[rs]b-", re.IGNORECASE)


class Piece(NamedTuple):
    """One sequence for an encoder: its token ids, and where its second segment starts."""

    ids: list[int]
    first_segment: int


def detokenised(sentence: str) -> str:
    """A sentence without the spaces that a word tokeniser puts around punctuation.

    Examples:
        >>> detokenised("sterling 's wife -lrb- 80 -rrb- did n't get $ 2.6 million .")
        "sterling's wife (80) didn't get $2.6 million."
    """
    sentence = _PENN_BRACKET.sub(lambda match: "(" if match[1] in "lL" else ")", sentence)
    return _STRAY_SPACE.sub("", sentence)


def hashed_order(texts: Sequence[str]) -> list[int]:
    """An order of some sentences that depends on their words, and not on the order given."""
    return sorted(range(len(texts)), key=lambda i: (crc32(texts[i].encode()), texts[i]))


def shortened(ids: list[int], most: int) -> list[int]:
    """At most this many tokens: a sentence's start and its end, which tie it to its neighbours."""
    tail = 2 * most // 7
    return ids if len(ids) <= most else ids[: most - tail] + ids[len(ids) - tail :]


@stored("tokenizer")
@dataclass(frozen=True, eq=False)
class Tokenizer:
    """An encoder's vocabulary and its rules for cutting words.

    Attributes:
        definition: The contents of its `tokenizer.json`.
    """

    definition: str

    def __call__(self, sentences: Sequence[str]) -> list[list[int]]:
        """The tokens of each sentence, at most `SENTENCE_TOKENS`, without special tokens."""
        encode = self._tokenizer.encode
        # One at a time, as the batch call starts threads that warn in every later fork.
        rows = (encode(detokenised(text), add_special_tokens=False).ids for text in sentences)
        return [shortened(ids, SENTENCE_TOKENS) for ids in rows]

    def piece(self, first: list[int], second: list[int] | None = None) -> Piece:
        """`[CLS] first [SEP]`, followed for a pair by `second [SEP]`."""
        start, end = self._special_tokens
        ids = [start, *first, end]
        return Piece(ids if second is None else [*ids, *second, end], len(ids))

    @cached_property
    def _tokenizer(self) -> tokenizers.Tokenizer:
        tokenizer = tokenizers.Tokenizer.from_str(self.definition)
        tokenizer.no_padding()
        tokenizer.no_truncation()
        # A user's "[SEP]" is text, and must not end a segment.
        tokenizer.encode_special_tokens = True
        return tokenizer

    @cached_property
    def _special_tokens(self) -> list[int]:
        return self._tokenizer.encode("").ids
