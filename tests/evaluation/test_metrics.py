"""The formulas, against plain ones."""

from itertools import combinations, permutations, product

import numpy as np
import pytest

from cohjax import Evaluation, InputError, compare
from cohjax.evaluation import metrics
from cohjax.evaluation.resampling import bootstrap_interval
from cohjax.evaluation.summary import DocumentResult


def evaluation(name, tallies):
    return Evaluation(
        tuple(DocumentResult(str(i), 5, {name: np.array(t, float)}) for i, t in enumerate(tallies))
    )


def taus(values):
    return evaluation("tau", map(metrics.share, values))


def test_order_metrics_equal_plain_counts():
    for order in permutations(range(5)):
        inversions = sum(order.index(a) > order.index(b) for a, b in combinations(range(5), 2))
        neighbours = sum(order.index(a) + 1 == order.index(a + 1) for a in range(4))
        assert DocumentResult("", 5, metrics.order_tallies(order)).values == pytest.approx(
            {
                "tau": 1 - 2 * inversions / 10,
                "exact_match": float(inversions == 0),
                "neighbours": neighbours / 4,
            }
        )


def test_a_difference_within_rounding_is_a_tie_and_no_win():
    others = np.array([-1001, -1000.001, -1000, -999.999, -999])
    assert metrics.outcomes(-1000, others).tolist() == [1, 3, 1]


def test_discrimination_pools_permutations_rather_than_documents():
    result = evaluation("discrimination", [[19, 1, 0], [0, 0, 5]])
    assert result["discrimination"].value == 19 / 25
    assert result.outcomes() == (19, 1, 5)


def test_calibration_error_equals_a_plain_loop():
    rng = np.random.default_rng(0)
    sure = np.append(rng.random(299), 1.0)
    right = rng.random(300) < sure**2
    parts = zip(np.split(sure, 10), np.split(right, 10), strict=True)
    result = evaluation("pair_calibration", [metrics.reliability(*part) for part in parts])
    expected = 0
    for low, found in enumerate(result.reliability()):
        inside = [i for i in range(300) if min(int(sure[i] * 10), 9) == low]
        assert found[2:] == pytest.approx((len(inside), sure[inside].mean(), right[inside].mean()))
        expected += len(inside) / 300 * abs(sure[inside].mean() - right[inside].mean())
    assert result["pair_calibration"].value == pytest.approx(expected)


def test_the_interval_holds_a_calibration_error_that_resampling_inflates():
    # The documents' errors cancel in every bin, which they hardly do in a resample.
    rng, confidences = np.random.default_rng(0), np.linspace(0.05, 0.95, 10)
    right = rng.permuted(np.arange(20)[:, None] < np.round(20 * confidences), axis=0)
    tallies = np.array([metrics.reliability(confidences, row) for row in right])
    low, high = bootstrap_interval(metrics.calibration_error, tallies)
    assert low == pytest.approx(0) and high > 0.05


def test_the_interval_is_about_two_standard_errors():
    values = np.random.default_rng(0).normal(0.5, 0.2, 400)
    value, low, high, documents = taus(values)["tau"]
    margin = 1.96 * values.std() / 20
    assert (value, documents) == (pytest.approx(values.mean()), 400)
    assert (value - low, high - value) == pytest.approx((margin, margin), rel=0.1)


@pytest.mark.parametrize(("count", "slack"), [(8, 1e-9), (15, 0.02)])
def test_the_paired_test_equals_enumerated_sign_flips(count, slack):
    first, second = np.random.default_rng(1).random((2, count))
    gaps = abs(np.array(list(product((1, -1), repeat=count))) @ (first - second))
    found = compare(taus(first), taus(second))["tau"]
    assert found.p_value == pytest.approx((gaps >= gaps[0] - 1e-12).mean(), abs=slack)
    assert found.difference == pytest.approx((first - second).mean())


def test_pairing_finds_a_steady_gain_that_the_spread_of_documents_hides():
    values = np.random.default_rng(2).random(50)
    better, worse = taus(values + 0.01), taus(values)
    assert better["tau"].low < worse["tau"].value
    found = compare(better, Evaluation(worse.documents[::-1]))["tau"]
    assert 0 < found.p_value < 0.001
    assert (found.low, found.high) == pytest.approx((0.01, 0.01))


def test_only_like_evaluations_are_compared():
    with pytest.raises(InputError, match="same documents"):
        compare(taus([0, 1]), taus([0, 1, 1]))
    with pytest.raises(InputError, match="no task in common"):
        compare(taus([0]), evaluation("insertion", [[1, 0]]))
