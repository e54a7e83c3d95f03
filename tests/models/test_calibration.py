from dataclasses import dataclass
from itertools import permutations

import numpy as np
import pytest
from scipy.special import softmax

from cohjax.models.calibration import fit_temperature
from cohjax.models.folds import Fold
from cohjax.scoring.scorer import pytree
from cohjax.scoring.tables import PairScorer

COUNT = 5
ORDERS = np.array(list(permutations(range(COUNT))))


@pytree
class Table:
    before: np.ndarray

    def __len__(self):
        return COUNT

    def scorer(self, parameters):
        return PairScorer(COUNT, np.zeros((COUNT + 1, COUNT + 1), np.float32), self.before)


@dataclass
class Tables:
    parameters = None

    def size(self, table):
        return None

    def features(self, table, size):
        return table


def drawn_at(temperature, rng):
    """A random table, numbered so that 0, 1, 2, ... is a draw from its posterior."""
    before = rng.normal(size=(COUNT, COUNT)).astype(np.float32)
    scores = np.array([np.triu(before[np.ix_(order, order)], 1).sum() for order in ORDERS], float)
    truth = rng.choice(ORDERS, p=softmax(scores / temperature))
    return Table(before[np.ix_(truth, truth)])


def test_too_low_a_temperature_is_raised_to_the_one_that_made_the_texts():
    rng = np.random.default_rng(0)
    fold = Fold(np.arange(0), [], [drawn_at(1.0, rng) for _ in range(300)], [])
    assert fit_temperature([(Tables(), fold)], 0.75) == pytest.approx(1.0, rel=0.12)


def test_the_start_stands_if_it_is_modest_enough_or_nothing_is_held_out():
    rng = np.random.default_rng(0)
    fold = Fold(np.arange(0), [], [drawn_at(1.0, rng) for _ in range(30)], [])
    assert fit_temperature([(Tables(), fold)], 2.5) == 2.5
    assert fit_temperature([], 2.5) == 2.5
