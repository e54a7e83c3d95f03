"""The formulas. An order lists each sentence's true position, so the true order is 0, 1, 2, ...

A document's result on a metric is a *tally*: numbers that add up over documents, from whose sum
the metric follows. That makes resampling documents a matrix product.
"""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from jaxtyping import Bool, Float, Int

from cohjax.scoring.orders import tolerance

Order: TypeAlias = Sequence[int] | Int[np.ndarray, " sentences"]
Tally: TypeAlias = Float[np.ndarray, " parts"]

BINS = 10


def kendall_tau(order: Order) -> float:
    """From 1 for the true order to -1 for its reverse.

    Examples:
        >>> round(kendall_tau([1, 2, 0]), 2)
        -0.33
    """
    positions = np.asarray(order)
    first, second = np.triu_indices(len(positions), 1)
    return float(np.sign(positions[second] - positions[first]).mean())


def correct_neighbours(order: Order) -> float:
    """The share of sentences that directly follow the one that they should."""
    return float((np.diff(order) == 1).mean())


def share(value: float) -> Tally:
    """The tally of a value from which the mean over documents is taken."""
    return np.array([value, 1 - value], float)


def order_tallies(order: Order) -> dict[str, Tally]:
    """How near an order is to the true one."""
    neighbours = correct_neighbours(order)
    return {
        "tau": share(kendall_tau(order)),
        "exact_match": share(neighbours == 1),
        "neighbours": share(neighbours),
    }


def beats(score: float, others: Float[np.ndarray, "*others"]) -> Bool[np.ndarray, "*others"]:
    """Whether a score is higher than each negative order's, beyond rounding."""
    return score - others > tolerance(score)


def outcomes(score: float, others: Float[np.ndarray, " others"]) -> Tally:
    """A score's wins, ties and losses against the scores of negative orders."""
    wins, losses = beats(score, others).sum(), beats(-score, -others).sum()
    return np.array([wins, len(others) - wins - losses, losses], float)


def first_share(totals: Float[np.ndarray, "*samples parts"]) -> Float[np.ndarray, "*samples"]:
    """The first part of a tally, as a share of the whole."""
    return totals[..., 0] / totals.sum(axis=-1)


def reliability(
    confidences: Float[np.ndarray, " claims"], right: Bool[np.ndarray, " claims"]
) -> Tally:
    """For each bin of confidence: the claims, their summed confidence, and the right ones."""
    bins = np.minimum((confidences * BINS).astype(int), BINS - 1)
    return np.concatenate([np.bincount(bins, each, BINS) for each in (None, confidences, right)])


def calibration_error(totals: Float[np.ndarray, "*samples parts"]) -> Float[np.ndarray, "*samples"]:
    """The expected gap between confidence and accuracy, from a `reliability` tally."""
    claims, confidence, right = np.split(totals, 3, axis=-1)
    return abs(confidence - right).sum(axis=-1) / claims.sum(axis=-1)
