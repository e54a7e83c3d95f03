"""Intervals and tests that treat the document as the unit of chance."""

from collections.abc import Iterator

import numpy as np

from cohjax.evaluation.metrics import Statistic, Tallies

_BOOTSTRAPS, _SWAPS = 2_000, 10_000
# Resamples are drawn this many at a time, which bounds the memory for a large corpus.
_BATCH = 100


def bootstrap_interval(statistic: Statistic, tallies: Tallies) -> tuple[float, float]:
    """The 95% percentile interval of a statistic.

    It is widened to hold the statistic itself, since resampling inflates a small calibration error.
    """
    rng, count = np.random.default_rng(0), len(tallies)
    values = [
        statistic(rng.multinomial(count, np.full(count, 1 / count), _BATCH), tallies)
        for _ in range(_BOOTSTRAPS // _BATCH)
    ]
    low, high = np.quantile(values, [0.025, 0.975])
    observed = statistic(np.ones(count), tallies)
    return float(min(low, observed)), float(max(high, observed))


def swap_test(statistic: Statistic, first: Tallies, second: Tallies) -> float:
    """The two-sided p-value of a difference, if each document's two tallies could be swapped.

    It is exact where few documents differ, and otherwise estimated from random swaps.
    """
    differs = (second != first).any(axis=1)
    # A row for each document that is the same in both, and two for each of the others.
    rows, count = np.vstack([first[~differs], first[differs], second[differs]]), int(differs.sum())

    def gap(swaps: np.ndarray) -> np.ndarray:
        same = np.ones((len(swaps), len(first) - count))
        one, other = np.hstack([same, 1 - swaps, swaps]), np.hstack([same, swaps, 1 - swaps])
        return abs(statistic(one, rows) - statistic(other, rows))

    observed = gap(np.zeros((1, count)))
    gaps = np.concatenate([gap(swaps) for swaps in _swaps(count)])
    return float((gaps >= observed - 1e-12).mean())


def _swaps(count: int) -> Iterator[np.ndarray]:
    if 2**count <= _SWAPS:
        every = (np.arange(2**count)[:, None] >> np.arange(count)) & 1
        yield from np.split(every, range(_BATCH, len(every), _BATCH))
        return
    rng = np.random.default_rng(0)
    yield np.zeros((1, count))  # What was observed counts too, so the p-value is never 0.
    for _ in range(_SWAPS // _BATCH):
        yield rng.integers(0, 2, (_BATCH, count))
