"""Intervals and tests that treat the document as the unit of chance."""

from collections.abc import Callable, Iterator

import numpy as np
from jaxtyping import Float

Statistic = Callable[[Float[np.ndarray, "*samples parts"]], Float[np.ndarray, "*samples"]]

_BOOTSTRAPS, _SWAPS = 2_000, 10_000
# Resamples are drawn this many at a time, which bounds the memory for a large corpus.
_BATCH = 100


def bootstrap_interval(
    statistic: Statistic, tallies: Float[np.ndarray, "documents parts"]
) -> tuple[float, float]:
    """The 95% percentile interval of a statistic of the summed tallies.

    It is widened to hold the statistic itself, since resampling inflates a small calibration error.
    """
    rng, count = np.random.default_rng(0), len(tallies)
    values = [
        statistic(rng.multinomial(count, np.full(count, 1 / count), _BATCH) @ tallies)
        for _ in range(_BOOTSTRAPS // _BATCH)
    ]
    low, high = np.quantile(values, [0.025, 0.975])
    observed = statistic(tallies.sum(axis=0))
    return float(min(low, observed)), float(max(high, observed))


def swap_test(
    statistic: Statistic,
    first: Float[np.ndarray, "documents parts"],
    second: Float[np.ndarray, "documents parts"],
) -> float:
    """The two-sided p-value of a difference, if each document's two tallies could be swapped.

    It is exact where few documents differ, and otherwise estimated from random swaps.
    """
    changes = (second - first)[(second != first).any(axis=1)]
    first_total, second_total = first.sum(axis=0), second.sum(axis=0)

    def gap(swaps: np.ndarray) -> np.ndarray:
        moved = swaps @ changes
        return abs(statistic(first_total + moved) - statistic(second_total - moved))

    observed = gap(np.zeros(len(changes)))
    gaps = np.concatenate([gap(swaps) for swaps in _swaps(len(changes))])
    return float((gaps >= observed - 1e-12).mean())


def _swaps(count: int) -> Iterator[np.ndarray]:
    if 2**count <= _SWAPS:
        yield (np.arange(2**count)[:, None] >> np.arange(count)) & 1
        return
    rng = np.random.default_rng(0)
    yield np.zeros((1, count))  # What was observed counts too, so the p-value is never 0.
    for _ in range(_SWAPS // _BATCH):
        yield rng.integers(0, 2, (_BATCH, count))
