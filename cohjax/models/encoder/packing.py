"""Packing sequences into rows of one shape, and running an encoder over them."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, Float, Int, PyTree

from cohjax.models.encoder.tokenizer import Piece
from cohjax.models.encoder.transformer import Tokens
from cohjax.numerics.devices import in_threads

# A row holds this many tokens, in at most this many sequences.
ROW_TOKENS, ROW_SEQUENCES = 128, 8


def pack(
    lengths: Sequence[int], room: int = ROW_TOKENS, most: int = ROW_SEQUENCES
) -> list[list[int]]:
    """The indices of the items in each row, by best-fit decreasing.

    Examples:
        >>> pack([70, 50, 60, 60])
        [[0, 1], [2, 3]]
    """
    rows: list[list[int]] = []
    rows_by_space: list[list[list[int]]] = [[] for _ in range(room + 1)]
    for index in np.argsort(np.negative(lengths), kind="stable").tolist():
        length = lengths[index]
        space = next((s for s in range(length, room) if rows_by_space[s]), room)
        if space == room:
            rows.append(row := [])
        else:
            row = rows_by_space[space].pop()
        row.append(index)
        if len(row) < most:
            rows_by_space[space - length].append(row)
    return rows


def lay_out(rows: Sequence[Sequence[Piece]], height: int, length: int = ROW_TOKENS) -> Tokens:
    """The arrays of these rows of sequences, padded to `height` rows of `length` tokens."""
    ids, positions, segments, sequences = np.zeros((4, height, length), np.int32)
    for row, pieces in enumerate(rows):
        start = 0
        for number, piece in enumerate(pieces, 1):
            place = row, slice(start, start + len(piece.ids))
            ids[place], positions[place] = piece.ids, range(len(piece.ids))
            segments[place], sequences[place] = positions[place] >= piece.first_segment, number
            start += len(piece.ids)
    return Tokens(ids, positions, segments, sequences)  # type: ignore[arg-type]


def membership(tokens: Tokens, sequences: int = ROW_SEQUENCES) -> Float[Array, "rows slots length"]:
    """1 where a token belongs to a row's first sequence, to its second, and so on."""
    return jax.nn.one_hot(tokens.sequences - 1, sequences, axis=1, dtype=np.float32)


def first_tokens(tokens: Tokens) -> Int[Array, "rows slots"]:
    """The column of each sequence's `[CLS]`."""
    return membership(tokens).argmax(axis=-1)


def compiled(function: Callable[[PyTree, Any], PyTree], network: PyTree) -> Callable[[Any], PyTree]:
    """`function(network, inputs)` as a function of the inputs, with the weights on the device."""
    return partial(_call, function, jax.device_put(network))


@partial(jax.jit, static_argnums=0)
def _call(function: Callable[[PyTree, Any], PyTree], network: PyTree, inputs: Any) -> PyTree:
    # A GPU's default product would round to TF32, and its results would differ from a CPU's.
    with jax.default_matmul_precision("highest"):
        return function(network, inputs)


def encode(
    network: Callable[[Tokens], Float[Array, "rows slots outputs"]], pieces: Sequence[Piece]
) -> Float[np.ndarray, "pieces outputs"]:
    """What a compiled network gives for each sequence, in batches of one shape."""
    rows = pack([len(piece.ids) for piece in pieces])
    # On a CPU, two rows multiply as fast as many, and leave a short text little padding.
    height = 2 if jax.default_backend() == "cpu" else 128

    def run(start: int) -> np.ndarray:
        batch = [[pieces[index] for index in row] for row in rows[start : start + height]]
        return np.asarray(network(lay_out(batch, height)))

    by_row = np.concatenate(in_threads(run, range(0, len(rows), height)))
    results = np.empty((len(pieces), by_row.shape[-1]), np.float32)
    for row, output in zip(rows, by_row, strict=False):
        results[row] = output[: len(row)]
    return results
