"""The benchmark's baseline does the same work as cohjax."""

from dataclasses import replace
from itertools import permutations

import jax
import numpy as np
import pytest

import cohjax
from cohjax.inference import gibbs
from cohjax.inference.corpus import deal
from cohjax.models.topic_corpus import TopicCorpus
from cohjax.scoring.orders import score_orders
from experiments.benchmark import baseline, baseline_gibbs


@pytest.mark.parametrize("viterbi", [False, True])
def test_its_score_equals_ours(trained, unseen, viterbi):
    model = replace(trained("topic").estimator, viterbi=viterbi)
    rng = np.random.default_rng(0)
    orders = [np.array([rng.permutation(len(d)) for _ in range(10)]) for d in unseen]
    for document, own, ours in zip(
        unseen, orders, score_orders(model, unseen, orders), strict=True
    ):
        tables = baseline.Tables.of(model, document)
        assert [baseline.log_score(tables, order) for order in own] == pytest.approx(ours, rel=1e-5)


def test_its_annealer_finds_the_best_order(trained, unseen):
    tables = baseline.Tables.of(trained("topic").estimator, unseen[0].select(range(5)))
    best = max(baseline.log_score(tables, np.array(order)) for order in permutations(range(5)))
    assert baseline.log_score(tables, baseline.anneal(tables, 500, 0)) == pytest.approx(best)


def test_its_sweep_learns_and_keeps_the_counts_consistent(corpus):
    observations = TopicCorpus.of(corpus, cohjax.GridOptions(), relaxed=True).observations()
    dealt = deal(observations, (20.0, 20.0), 20.0)
    text = baseline_gibbs.Text.of(observations, (20.0, 20.0), 20.0)
    state = gibbs.start(np.random.default_rng(0), dealt, 10, 32)

    def count():
        return baseline_gibbs.copy(state, gibbs.count(dealt, jax.numpy.array(state.topics), 32))[1]

    counts = count()
    cells = np.count_nonzero(counts.customers)
    accepted = [baseline_gibbs.sweep(text, state, counts, 10.0, 5.0, seed) for seed in range(20)]
    assert 0.5 < min(accepted) < 1, "some moves are undone"
    assert np.count_nonzero(counts.customers) < 0.7 * cells, "words gather in topics"
    jax.tree.map(np.testing.assert_array_equal, counts, count())
    assert (state.tables <= counts.customers).all()
    assert ((state.tables > 0) == (counts.customers > 0)).all()
    arrivals = counts.transitions.sum(axis=0)
    assert (state.dish_tables <= arrivals).all()
    assert ((state.dish_tables > 0) == (arrivals > 0)).all()
