import numpy as np
from scipy.special import expit

from cohjax.models.ensemble import fit_weights


def contests(weights, documents=400, negatives=20):
    """Scores of pairs of orders, of which the true one is drawn from the weighted sum."""
    rng = np.random.default_rng(0)
    margins = rng.normal(size=(documents, negatives, len(weights))) * [1, 10, 3]
    wins = rng.random((documents, negatives)) < expit(margins @ weights)
    margins = np.where(wins[..., None], margins, -margins)
    return np.concatenate([np.zeros_like(margins[:, :1]), -margins], axis=1).astype(np.float32)


def test_recovers_the_weights_that_made_the_data():
    scores = contests(np.array([1.5, 0.1, 0.0]))
    fitted = fit_weights([scores[:100], scores[100:]], prior=[1, 1, 1])
    np.testing.assert_allclose(fitted, [1.5, 0.1, 0.0], rtol=0.1, atol=0.02)


def test_a_misleading_part_gets_no_weight():
    assert fit_weights([contests(np.array([1.0, 0.1, -0.5]))], prior=[1, 1, 1])[2] == 0


def test_without_evidence_the_prior_stands():
    np.testing.assert_array_equal(fit_weights([], prior=[1, 0.5]), [1, 0.5])
    ties = np.zeros((400, 21, 3), np.float32)
    np.testing.assert_allclose(fit_weights([ties], prior=[1, 0.5, 0]), [1, 0.5, 0], atol=0.01)
