"""Search and sampling against brute force."""

from itertools import permutations

import numpy as np
import pytest

from cohjax.errors import InputError
from cohjax.models.grid.naive import NaiveGrid
from cohjax.models.grid.relaxed import RelaxedGrid
from cohjax.models.topic.estimator import TopicModel
from cohjax.scoring.batching import one_scorer
from cohjax.scoring.orders import score_orders
from cohjax.search import exact
from cohjax.search.consensus import NEIGHBOUR_WEIGHT
from cohjax.search.decoding import decode
from cohjax.search.layout import Constraints
from cohjax.text.grid import GridOptions
from tests import plain

TRAINING = [plain.random_document(np.random.default_rng(n), 8) for n in range(6)]
NAIVE = NaiveGrid.count(TRAINING, GridOptions())


def brute_force(estimator, document):
    orders = np.array(list(permutations(range(len(document)))))
    return orders, score_orders(estimator, [document], [orders])[0].astype(float)


def test_annealing_finds_the_optimum(trained, unseen):
    estimator = trained("topic").estimator
    documents = [document.select(range(7)) for document in unseen if len(document) >= 7]
    assert len(documents) >= 5
    for document, found in zip(documents, decode(estimator, documents), strict=True):
        orders, scores = brute_force(estimator, document)
        assert found.score == pytest.approx(scores.max(), abs=1e-3)
        assert found.score == pytest.approx(
            scores[(orders == found.order).all(axis=1)][0], abs=1e-3
        )
        assert found.given_score == pytest.approx(scores[0], abs=1e-3)
        assert found.best_scores[:3] == pytest.approx(np.sort(scores)[:-4:-1], abs=1e-3)


@pytest.mark.parametrize("kind", ["naive", "relaxed", "viterbi"])
def test_the_subset_solver_finds_the_optimum(kind):
    if kind == "viterbi":
        estimator, _ = plain.frozen_model(TopicModel, TRAINING, viterbi=True, chains=1)
    else:
        estimator = NAIVE if kind == "naive" else RelaxedGrid.count(TRAINING, GridOptions())
    for seed, count in enumerate((1, 2, 6, 6, 6)):
        document = plain.random_document(np.random.default_rng(100 + seed), count)
        orders, scores = brute_force(estimator, document)
        order = exact.best_order(one_scorer(estimator, document))
        assert scores[(orders == order).all(axis=1)][0] == pytest.approx(scores.max(), abs=1e-4)


def test_annealing_matches_the_subset_solver_on_longer_texts():
    documents = [plain.random_document(np.random.default_rng(n), 11) for n in range(200, 204)]
    proven = [found.score for found in decode(NAIVE, documents, decoder="exact")]
    assert [found.score for found in decode(NAIVE, documents, effort=10)] == pytest.approx(
        proven, abs=1e-3
    )


def test_the_exact_decoder_refuses_what_it_cannot_prove():
    with pytest.raises(InputError, match="14 sentences are too many"):
        decode(NAIVE, [plain.random_document(np.random.default_rng(0), 14)], decoder="exact")


@pytest.mark.parametrize(("count", "error"), [(5, 1e-4), (7, 0.03)])
def test_marginals_and_consensus_match_the_posterior(count, error):
    document = plain.random_document(np.random.default_rng(7), count)
    orders, scores = brute_force(NAIVE, document)
    posterior = np.exp((scores - scores.max()) / 0.8)
    posterior /= posterior.sum()
    places = np.argsort(orders, axis=1)
    before, adjacent = (
        places[:, :, None] < places[:, None],
        places[:, :, None] + 1 == places[:, None],
    )
    runs = [
        decode(NAIVE, [document], decoder="consensus", temperature=0.8, effort=60, seed=seed)[0]
        for seed in range(6)
    ]
    found, means = runs[0], np.mean([run.marginals for run in runs], axis=0)

    for own, events in zip(
        means, (before, adjacent, places[:, :, None] == np.arange(count)), strict=True
    ):
        np.testing.assert_allclose(own, np.tensordot(posterior, events, 1), atol=error)
    worth = (
        before * found.marginals.before + NEIGHBOUR_WEIGHT * adjacent * found.marginals.adjacent
    ).sum(axis=(1, 2))
    assert worth[(orders == found.order).all(axis=1)][0] == pytest.approx(worth.max(), abs=1e-4)


@pytest.mark.parametrize("decoder", ["best", "exact", "consensus"])
@pytest.mark.parametrize(
    "limits",
    [
        Constraints([[s] for s in (0, 1, 2, 4, 5, 6, 8)], [0] * 7, {3: 0, 7: 4}),
        Constraints([[0, 1], [2], [3, 4], [5], [6], [7], [8]], [0] * 7),
        Constraints([[s] for s in range(9)], [0] * 5 + [1] * 4),
    ],
    ids=["pins", "runs", "groups"],
)
def test_constraints_hold_and_the_best_allowed_order_is_found(limits, decoder):
    document, allowed = plain.random_document(np.random.default_rng(9), 9), []
    for items in limits.all_orders():
        allowed.append([sentence for item in items for sentence in limits.items[item]])
        for sentence, position in limits.pins.items():
            allowed[-1].insert(position, sentence)
    (found,) = decode(NAIVE, [document], decoder=decoder, constraints=[limits], effort=3)
    assert all(order in allowed for order in [found.order.tolist(), *found.best_orders.tolist()])
    if decoder != "consensus":
        assert found.score == pytest.approx(
            score_orders(NAIVE, [document], [np.array(allowed)])[0].max(), abs=1e-4
        )
