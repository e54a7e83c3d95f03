"""The fast scorers against the formulas."""

import math
from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from cohjax.models.grid.naive import NaiveGrid
from cohjax.models.grid.relaxed import RelaxedGrid
from cohjax.models.topic.estimator import NaiveTopicModel, TopicModel
from cohjax.numerics import hmm
from cohjax.scoring.batching import one_scorer
from cohjax.scoring.orders import score_orders
from cohjax.scoring.padding import Size
from cohjax.scoring.tables import PairScorer
from cohjax.text.grid import GridOptions
from tests import plain

TRAINING = [plain.random_document(np.random.default_rng(n), 3 + n % 7) for n in range(25)]
log_score = jax.jit(lambda scorer, order: scorer.log_score(order))


def padded(order, length):
    return np.pad(order, (0, length - len(order)), constant_values=-1)


@pytest.mark.parametrize(
    ("kind", "formula"), [(NaiveGrid, plain.naive_score), (RelaxedGrid, plain.relaxed_score)]
)
@pytest.mark.parametrize("size", [None, Size(161, 200, 12)], ids=["tabulated", "direct"])
def test_grids_equal_their_formulas(kind, formula, size):
    rng = np.random.default_rng(0)
    estimator = kind.count(TRAINING, GridOptions())
    for count in (1, 2, 3, 7, 16):
        document, order = plain.random_document(rng, count, entities=20), rng.permutation(count)
        scorer = one_scorer(estimator, document, size)
        expected = pytest.approx(formula(TRAINING, document, order), rel=1e-5, abs=1e-4)
        assert log_score(scorer, padded(order, 16)) == expected
        if size is None:
            assert score_orders(estimator, [document], [order[None]])[0][0] == expected


def test_the_worked_example():
    document = plain.document_of(
        {
            "plan": "--O-",
            "airplane": "XO--",
            "condition": "--S-",
            "flight": "--XS",
            "pilot": "O---",
            "proper": "---X",
            "owner": "-X--",
            "occupant": "X---",
        }
    )
    # One sentence of history and no salience: the weight depends on the previous role alone.
    absent, other, object_, subject = weights = [0.02, 0.3, 0.2, 0.45]
    parameters = np.log(np.broadcast_to(np.tile(weights, 4)[:, None], (4, 16, 3)), dtype=np.float32)
    terms = one_scorer(RelaxedGrid(GridOptions(), parameters), document).terms(np.arange(4))
    assert math.exp(terms[3]) == pytest.approx(
        other / (object_ + subject + other + 4 * absent), rel=1e-5
    )


@pytest.mark.parametrize(
    ("kind", "viterbi"), [(TopicModel, False), (TopicModel, True), (NaiveTopicModel, False)]
)
def test_topic_models_equal_their_formulas(kind, viterbi):
    model, formulas = plain.frozen_model(kind, TRAINING, viterbi)
    rng = np.random.default_rng(2)
    for count in (1, 2, 5, 5):
        # The vocabularies are larger than in training, so some words are unseen.
        document = plain.random_document(rng, count, entities=14, vocabulary=15)
        order = rng.permutation(count)
        expected = np.mean([formula.score(document, order, viterbi) for formula in formulas])
        scorer = one_scorer(model, document)
        assert log_score(scorer, padded(order, 9)) == pytest.approx(expected, rel=1e-5)
    assert log_score(scorer, order) == pytest.approx(expected, rel=1e-5)
    assert log_score(replace(scorer, recent=None), order) == pytest.approx(expected, rel=1e-5)


def random_hmm(seed):
    rng = np.random.default_rng(seed)
    return rng.normal(0, 30, (5, 4)).astype(np.float32), rng.dirichlet(np.ones(4), 4).astype(
        np.float32
    )


@pytest.mark.parametrize("viterbi", [False, True])
def test_filtering_equals_enumeration(viterbi):
    emissions, transitions = random_hmm(3)
    predicted, total = hmm.initial_probs(transitions), 0.0
    for emission in emissions:
        predicted, term = hmm.filter_step(predicted, emission, transitions, viterbi=viterbi)
        total += term
    assert total + np.log(predicted[hmm.BOUNDARY_STATE]) == pytest.approx(
        plain.hmm_score(emissions, transitions, viterbi), rel=1e-5
    )


def test_pair_tables_add_up():
    rng = np.random.default_rng(5)
    adjacent, before = (
        rng.normal(size=(8, 8)).astype(np.float32),
        rng.normal(size=(7, 7)).astype(np.float32),
    )
    order = rng.permutation(5)
    expected = sum(adjacent[a, b] for a, b in zip([-1, *order], [*order, -1], strict=True))
    expected += sum(before[a, b] for i, a in enumerate(order) for b in order[i + 1 :])
    assert log_score(PairScorer(np.int32(5), adjacent, before), order) == pytest.approx(
        expected, abs=1e-5
    )


def test_only_permutations_score():
    scorer = PairScorer(np.int32(40), jnp.zeros((65, 65)), jnp.zeros((64, 64)))
    rows = np.tile(np.arange(40), (6, 1))
    rows[1, 3], rows[2, 39], rows[3, 39], rows[4, 0], rows[5, 35] = 4, 40, -1, 32, -5
    assert jax.vmap(scorer.log_score)(rows).tolist() == [0] + [-np.inf] * 5
    assert scorer.log_score(np.arange(39)) == scorer.log_score(np.arange(41)) == -np.inf
    with pytest.raises(TypeError, match="vmap"):
        scorer.log_score(rows)
