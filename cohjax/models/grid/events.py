"""The events that grid models count: what each known entity did in each sentence."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from cohjax.inference import SLOT_ROLES
from cohjax.scoring.pooling import HISTORIES, history_of
from cohjax.text.document import Role
from cohjax.text.grid import MAX_SALIENCE, Grid

# A context is a salience, a history and a role, flattened.
CONTEXT_SHAPE = (MAX_SALIENCE, HISTORIES, len(Role))
CONTEXTS = int(np.prod(CONTEXT_SHAPE))


class Events(NamedTuple):
    """Chances for a known entity to take a role, in sentence order.

    Attributes:
        sentence: Where the chance arose.
        column: The entity.
        context: Its salience, its history and the role.
        hits: 1 if it took the role.
        chances: The number of slots with that role in the relaxed grid, and 1 in the naive grid.
    """

    sentence: Int[np.ndarray, " events"]
    column: Int[np.ndarray, " events"]
    context: Int[np.ndarray, " events"]
    hits: Int[np.ndarray, " events"]
    chances: Int[np.ndarray, " events"]


def known_entities(grid: Grid) -> Bool[np.ndarray, "sentences entities"]:
    """Whether an earlier sentence mentions each entity."""
    mentioned = grid.roles > 0
    return mentioned.cumsum(axis=0) > mentioned


def grid_events(grid: Grid, *, relaxed: bool) -> Events:
    """Each known entity's chance at each filled kind of slot, or (naive) at each of the 4 roles."""
    known = known_entities(grid)
    took = known[:, :, None] & (grid.roles[:, :, None] == np.arange(len(Role)))
    if relaxed:
        chances = took.sum(axis=1)
        chances[:, Role.ABSENT] = 0
    else:
        chances = np.ones((len(known), len(Role)), int)
    sentence, column, role = np.nonzero(known[:, :, None] & (chances[:, None] > 0))
    above = np.pad(grid.roles, ((2, 0), (0, 0)))
    history = history_of(above[sentence, column], above[sentence + 1, column])
    context = np.ravel_multi_index((grid.salience[column] - 1, history, role), CONTEXT_SHAPE)
    hits = took[sentence, column, role].astype(int)
    return Events(sentence, column, context, hits, chances[sentence, role])


def context_rates(
    tallies: Iterable[tuple[np.ndarray, np.ndarray, np.ndarray]], *, relaxed: bool
) -> Float[np.ndarray, "salience 16 4"]:
    """P(takes the role | context), from (context, hits, chances), adding one to each outcome."""
    hits, chances = np.ones(CONTEXTS), np.full(CONTEXTS, 2 if relaxed else len(Role), float)
    for context, more_hits, more_chances in tallies:
        hits += np.bincount(context, more_hits, CONTEXTS)
        chances += np.bincount(context, more_chances, CONTEXTS)
    return (hits / chances).reshape(CONTEXT_SHAPE).astype(np.float32)


def slot_rates(rates: Float[np.ndarray, "*rest 4"]) -> Float[np.ndarray, "*rest 3"]:
    """The rates of the roles that are slots: all but absence."""
    return rates[..., -SLOT_ROLES:]
