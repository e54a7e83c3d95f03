"""Entity-grid features of whole texts, for scikit-learn and the like. Nothing here needs JAX."""

from collections.abc import Iterable
from itertools import product
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from cohjax.errors import InputError
from cohjax.text.document import ROLE_SYMBOLS
from cohjax.text.grid import MAX_SALIENCE, GridOptions, build_grid
from cohjax.text.reading import Text, as_documents
from cohjax.text.runs import run_frequencies
from cohjax.text.syntax.parsing import DEFAULT_PIPELINE

# Each further sentence makes four times the features.
_LONGEST = 6


class TransitionFeatures(NamedTuple):
    """A table of features.

    Attributes:
        values: One row a text.
        names: Each column's roles, earliest first, and its class of salience: `"SO:2+"`.
    """

    values: Float[np.ndarray, "documents features"]
    names: tuple[str, ...]


def transition_features(
    texts: Iterable[Text],
    *,
    length: int = 2,
    salience: int = 2,
    options: GridOptions | None = None,
    pipeline: str = DEFAULT_PIPELINE,
) -> TransitionFeatures:
    """The frequencies of entity transitions, as in Barzilay and Lapata (2005).

    A transition is one entity's roles in consecutive sentences. Its frequency is its share of all
    transitions in its class of salience, so texts of different lengths can be compared. A class
    with no transitions, as in a text shorter than `length`, gets zeros.

    Args:
        texts: Strings, lists of sentences, spaCy `Doc`s or `Document`s.
        length: The number of sentences in a transition, from 1 to 6.
        salience: The number of classes of entity, from 1 to 4, by how many sentences mention it.
            With 2, the classes are "1" and "2+". With 1, all entities are counted together.
        options: Which mentions get a column of the grid.
        pipeline: The spaCy pipeline for texts that are not yet parsed.

    Returns:
        The array, and the name of each of its columns.

    Examples:
        >>> text = ["The pilot checked the engine.", "The engine failed."]
        >>> values, names = transition_features([text])
        >>> values.shape
        (1, 32)
        >>> [name for name, value in zip(names, values[0]) if value]
        ['S-:1', 'OS:2+']
    """
    for name, value, most in ("length", length, _LONGEST), ("salience", salience, MAX_SALIENCE):
        if not isinstance(value, int | np.integer) or not 1 <= value <= most:
            raise InputError(f"`{name}` must be a whole number from 1 to {most}, not {value!r}.")
    classes = [*map(str, range(1, salience)), f"{salience}+"]
    runs = ["".join(roles) for roles in product(ROLE_SYMBOLS, repeat=length)]
    names = tuple(f"{run}:{label}" for label in classes for run in runs)
    grids = (build_grid(d, options or GridOptions()) for d in as_documents(texts, pipeline))
    rows = [run_frequencies(grid, length, salience, edges=False) for grid in grids]
    return TransitionFeatures(np.reshape(rows, (len(rows), len(names))), names)
