"""The words of each block, laid out for the sweep."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from cohjax.inference.layout.places import Places, bundle, ranks, round_up
from cohjax.inference.observations import WORD_MODELS, AnyArray, Words
from cohjax.inference.pitman_yor import MAX_COPIES, later_mass

_BUNDLE = 8


class BlockWords(NamedTuple):
    """The words of a block.

    A *bag* is one sentence's words of one word model. A *form* stands for all the block's tokens
    that a proposal weighs alike: a word's first copies, or its later ones.

    Attributes:
        bag: The bag of each distinct word: its word model times the lanes, plus its lane.
        word: The word.
        copies: How often the bag has it.
        repeats: The first few of `copies`, among which are all that exceed 1.
        lengths: The number of tokens in each bag.
        form_word: Each form's word.
        form_extra: What earlier copies add to its mass. Form 0 pads bundles, and has a mass of 1.
        bundle_lane: The lane of each bundle of tokens.
        token_form: Each token's form.
    """

    bag: Int[AnyArray, "*blocks words"]
    word: Int[AnyArray, "*blocks words"]
    copies: Float[AnyArray, "*blocks words"]
    repeats: Float[AnyArray, "*blocks repeats"]
    lengths: Float[AnyArray, "*blocks bags"]
    form_word: Int[AnyArray, "*blocks forms"]
    form_extra: Float[AnyArray, "*blocks forms"]
    bundle_lane: Int[AnyArray, "*blocks bundles"]
    token_form: Int[AnyArray, "*blocks bundle bundles"]

    @classmethod
    def of(
        cls, words: Words, word_model: Int[np.ndarray, " vocabulary"], places: Places
    ) -> "BlockWords":
        """Lay out a corpus's words. No text may have the last word of the vocabulary."""
        blocks, lanes = places.numbers.shape
        order = np.lexsort((words.word, words.copies <= 1))
        owner, word, copies = (column[order] for column in words)
        copies, block = np.minimum(copies, MAX_COPIES), places.block[owner]
        bag = word_model[word] * lanes + places.lane[owner]
        block_bag, block_word, block_copies = places.stack(block, (bag, word, copies))
        lengths = np.zeros((blocks, WORD_MODELS * lanes), np.float32)
        np.add.at(lengths, (block, bag), copies)

        tokens = np.repeat(np.arange(len(word)), copies.astype(int))
        later_of = copies[tokens].astype(int) * (ranks(tokens) > 0)
        shape = (blocks, len(word_model), MAX_COPIES + 1)
        codes = np.ravel_multi_index((block[tokens], word[tokens], later_of), shape)
        codes, form = np.unique(codes, return_inverse=True)
        form_block, form_word, form_copies = np.unravel_index(codes, shape)
        form_word, form_extra = places.stack(form_block, (form_word, later_mass(0, form_copies)))
        owner, (form,) = bundle(owner[tokens], [1 + ranks(form_block)[form]], _BUNDLE)
        return cls(
            block_bag,
            block_word,
            block_copies,
            block_copies[:, : round_up((block_copies > 1).sum(axis=1).max())],
            lengths,
            np.insert(form_word, 0, len(word_model) - 1, axis=1),
            np.insert(form_extra, 0, 1, axis=1),
            *places.stack(places.block[owner], (places.lane[owner], form)),
        )
