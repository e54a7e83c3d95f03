from itertools import combinations

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge as PlainRidge

from cohjax.models.estimator import Needs, Training
from cohjax.models.grid.graph import EntityGraph
from cohjax.models.ridge import Ridge
from cohjax.text.grid import GridOptions
from tests.models.baselines.made import (
    from_columns,
    from_lines,
    random_columns,
    scores,
    some_orders,
    staged,
)


def test_the_entity_graph_scores_the_mean_out_degree_with_distance():
    columns, orders = random_columns(np.random.default_rng(0), 7, 12), some_orders(7)
    weight = {"S": 3, "O": 2, "X": 1, "-": 0}
    expected = [
        sum(
            weight[column[order[i]]] * weight[column[order[j]]] / (j - i)
            for i, j in combinations(range(7), 2)
            for column in columns
        )
        / 7
        for order in orders
    ]
    found = scores(EntityGraph.of(GridOptions()), from_columns(*columns), orders)
    assert found == pytest.approx(expected, rel=1e-5)


def test_ridge_scores_the_squared_error_of_scikit_learn_s_predictions():
    documents, orders = staged(12, seed=0), some_orders(5)
    text = ["a0 a1 a1", "b0 b2 new", "", "c0 d1", "d0 d3 d3 d3"]
    vectorizer = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True)
    vectors = vectorizer.fit_transform(s.text for d in documents for s in d.sentences)
    plain = PlainRidge(3.0).fit(vectors.toarray(), np.tile(np.linspace(0, 1, 4), 12))
    predicted = plain.predict(vectorizer.transform(text).toarray())
    expected = -((predicted[orders] - np.linspace(0, 1, 5)) ** 2).sum(axis=1)
    model = Ridge.estimate(documents, GridOptions(), 3.0)
    found = scores(model, from_lines(*text), orders)
    assert found - found[0] == pytest.approx(expected - expected[0], abs=1e-4)
    assert model.needs == Needs.WORDS


def test_ridge_ties_all_orders_when_no_word_recurs():
    model = Ridge.fit([from_lines("aa", "bb"), from_lines("cc")], Training())
    assert not scores(model, from_lines("aa", "bb", "cc"), some_orders(3)).any()
