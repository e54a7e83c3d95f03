import numpy as np
import pytest
from scipy.optimize import minimize

from cohjax.models.grid.ranked import RankedGrid, widest_margin
from cohjax.text.grid import GridOptions
from tests.models.baselines.made import from_columns, random_columns, scores, some_orders


def plain_score(weights, columns, order):
    total = 0.0
    for salient in 0, 1:
        own = [column for column in columns if (len(column.replace("-", "")) > 1) == salient]
        cells = [[4, 4, *("-XOS".index(column[row]) for row in order), 4] for column in own]
        runs = [column[start : start + 3] for column in cells for start in range(len(order) + 1)]
        total += sum(float(weights[salient, *run]) / len(runs) for run in runs)
    return total


@pytest.mark.parametrize(
    "columns", [random_columns(np.random.default_rng(0), 7, 12), ["S--", "-O-"], ["S"], ["--"]]
)
def test_score_is_the_weighted_sum_of_frequencies(columns):
    weights = np.random.default_rng(1).normal(size=(2, 5, 5, 5)).astype(np.float32)
    orders = some_orders(len(columns[0]))
    found = scores(RankedGrid(GridOptions(), weights), from_columns(*columns), orders)
    mentioned = [column for column in columns if column.strip("-")]
    assert found == pytest.approx([plain_score(weights, mentioned, o) for o in orders], abs=1e-5)


def test_weights_solve_the_dual_of_the_ranking_svm():
    gaps = np.random.default_rng(0).normal(0.4, 1, (60, 5))
    cost = 1 / (gaps**2).sum(axis=1).mean()
    dual = minimize(
        lambda alpha: ((alpha @ gaps) ** 2).sum() / 2 - alpha.sum(),
        np.zeros(len(gaps)),
        bounds=[(0, cost)] * len(gaps),
        tol=1e-12,
    )
    assert widest_margin(gaps.astype(np.float32)) == pytest.approx(dual.x @ gaps, abs=0.01)


def test_it_learns_that_objects_become_subjects():
    def chain(length):
        return from_columns(*("-" * i + "OS" + "-" * (length - 2 - i) for i in range(length - 1)))

    model = RankedGrid.estimate([chain(length) for length in (4, 5, 6, 7)], GridOptions(), seed=0)
    found = scores(model, chain(9), some_orders(9, 30))
    assert found[0] > found[1:].max()
