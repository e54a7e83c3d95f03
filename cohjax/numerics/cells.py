"""Look-ups and updates of tables, in the forms that compile to the tightest loops.

Indices must be in range and not negative: nothing checks them.
"""

from collections.abc import Iterable
from functools import reduce
from typing import TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.xla_metadata import set_xla_metadata
from jaxtyping import Array, Float, Int, Shaped

# For formulas that serve both NumPy on the host and JAX in a compiled program.
Values = TypeVar("Values", np.ndarray, Array)

_UNCHECKED = "promise_in_bounds"


def rows(table: Shaped[Array, "rows *rest"], index: Int[Array, "*batch"]) -> Shaped[Array, "..."]:
    """`table[index]`."""
    return jnp.asarray(table).at[index.astype(jnp.uint32)].get(mode=_UNCHECKED)


def add_rows(
    table: Float[Array, "rows *rest"], index: Int[Array, " n"], values: Float[Array, "n *rest"]
) -> Float[Array, "rows *rest"]:
    """`table.at[index].add(values)`."""
    return table.at[index.astype(jnp.uint32)].add(values, mode=_UNCHECKED)


def get(
    table: Float[Array, "rows columns"], row: Int[Array, "*#batch"], column: Int[Array, "*#batch"]
) -> Float[Array, "*batch"]:
    """`table[row, column]`."""
    return unfused(rows(table.ravel(), row * table.shape[1] + column))


def add(
    table: Float[Array, "rows columns"],
    row: Int[Array, "*#batch"],
    column: Int[Array, "*#batch"],
    amount: Float[Array, "*#batch"],
) -> Float[Array, "rows columns"]:
    """`table.at[row, column].add(amount)`."""
    index, amount = jnp.broadcast_arrays(row * table.shape[1] + column, amount)
    return add_rows(table.ravel(), index.ravel(), amount.ravel()).reshape(table.shape)


def sums(
    values: Float[Array, "rows *rest"], segments: Int[Array, " rows"], count: int
) -> Float[Array, "count *rest"]:
    """The sum of each segment's rows."""
    return add_rows(jnp.zeros((count, *values.shape[1:]), jnp.float32), segments, values)


def add_up(parts: Iterable[Float[Array, "*shape"]]) -> Float[Array, "*shape"]:
    """The sum of a few arrays. Unlike a sum over an axis, it fuses with its neighbours."""
    return reduce(jnp.add, parts)


def unfused(values: Shaped[Array, "*shape"]) -> Shaped[Array, "*shape"]:
    """The same values, computed in a loop of their own.

    On a CPU, XLA fuses a look-up with the arithmetic around it, and then vectorises neither. It
    removes `optimization_barrier` before it fuses, but keeps a call that may not be inlined.
    """
    if jax.default_backend() != "cpu":
        return values
    with set_xla_metadata(inlineable="false"):
        return jax.jit(lambda same: same * 1)(values)
