"""Negative orders: the wrong ones that a text's true order is compared with."""

from zlib import crc32

import numpy as np
from jaxtyping import Int

from cohjax.scoring.edits import moved_orders
from cohjax.text.document import Document

SHUFFLES = 20
BLOCK_SIZES = (2, 3, 4, 5)
# Insertion tries every sentence of a text of up to 25, and a sample of a longer text's.
_MOST_INSERTIONS = 600


def generator(document: Document, seed: int, purpose: str) -> np.random.Generator:
    """Random numbers that depend on neither the model, the other documents nor the other tasks."""
    identity = repr((purpose, document.id, [sentence.text for sentence in document.sentences]))
    return np.random.default_rng([seed, crc32(identity.encode(errors="replace"))])


def shuffles(document: Document, seed: int, block: int = 1) -> Int[np.ndarray, "orders sentences"]:
    """Random orders of blocks of sentences, never the true one. A single block has none."""
    rng, count = generator(document, seed, f"blocks of {block}"), len(document)
    blocks = np.split(np.arange(count), range(block, count, block))
    orders: list[np.ndarray] = []
    while len(blocks) > 1 and len(orders) < SHUFFLES:
        drawn = rng.permutation(len(blocks))
        if (np.diff(drawn) < 0).any():
            orders.append(np.concatenate([blocks[index] for index in drawn]))
    return np.array(orders, int).reshape(-1, count)


def insertions(document: Document, seed: int) -> Int[np.ndarray, "orders sentences"]:
    """For each sentence tried, in turn, the orders that have it in each wrong place."""
    count = len(document)
    tried = generator(document, seed, "insertion").permutation(count)
    moves = [
        (sentence, place)
        for sentence in tried[: max(1, _MOST_INSERTIONS // (count - 1))]
        for place in range(count)
        if place != sentence
    ]
    return moved_orders(count, np.array(moves))
