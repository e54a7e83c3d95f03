"""Exact inference for table scorers, and search that tables guide, against enumeration."""

from dataclasses import replace
from itertools import permutations
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.special import logsumexp, softmax

from cohjax.errors import InputError
from cohjax.scoring.padding import pad_to, size_for_count
from cohjax.scoring.tables import NearnessScorer, PairScorer, TripleScorer
from cohjax.scoring.weighted import WeightedScorer
from cohjax.search import subsets
from cohjax.search.consensus import NEIGHBOUR_WEIGHT
from cohjax.search.decoding import _canonical_order, decode
from cohjax.search.layout import Constraints
from cohjax.search.posterior import log_partition, marginals
from tests import plain

TEMPERATURE = 0.8
LIMITS = {
    "free": Constraints.none(7),
    "pins": Constraints([[s] for s in (0, 1, 2, 4, 5, 6, 8)], [0] * 7, {3: 0, 7: 4}),
    "runs": Constraints([[0, 1], [2], [3, 4, 5], [6], [7], [8], [9]], [0] * 7),
    "groups": Constraints([[s] for s in range(9)], [0] * 5 + [1] * 4, {9: 2}),
}


def random_scorer(count, capacity, triples=0.0):
    """A weighted sum whose padding and diagonals hold noise, which nothing may read."""
    rng, count = np.random.default_rng(count), np.int32(count)

    def noise(*shape):
        return rng.normal(0, 0.5, shape).astype(np.float32)

    def pair():
        return noise(capacity + 1, capacity + 1), noise(capacity, capacity) / 2

    near = pad_to(np.triu(noise(count, count) / 3, 1), capacity, capacity)
    parts = [PairScorer(count, *pair()), NearnessScorer(count, *pair(), near + near.T)]
    parts += [TripleScorer(count, noise(*[capacity + 1] * 3))] * bool(triples)
    return WeightedScorer(count, tuple(parts), np.float32([0.7, 1.3, triples][: len(parts)]))


def plain_scores(scorer, orders):
    total, count = np.zeros(len(orders)), orders.shape[1]
    padded = np.pad(orders, ((0, 0), (2, 1)), constant_values=-1)
    for weight, part in zip(scorer.weights, scorer.parts, strict=True):
        if isinstance(part, TripleScorer):
            total += weight * part.triples[padded[:, :-2], padded[:, 1:-1], padded[:, 2:]].sum(1)
            continue
        total += weight * part.adjacent[padded[:, 1:-1], padded[:, 2:]].sum(axis=1)
        for i, j in zip(*np.triu_indices(count, 1), strict=True):
            total += weight * part.before[orders[:, i], orders[:, j]]
            if isinstance(part, NearnessScorer):
                total -= weight * (j - i) * part.near[orders[:, i], orders[:, j]]
    return total


def events(orders):
    places = orders.argsort(axis=1)
    first, second = places[:, :, None], places[:, None]
    return np.array([first < second, first + 1 == second, first == np.arange(places.shape[1])])


def allowed_orders(limits):
    orders = []
    for items in limits.all_orders():
        orders.append([sentence for item in items for sentence in limits.items[item]])
        for sentence, position in limits.pins.items():
            orders[-1].insert(position, sentence)
    return np.array(orders)


class Fixed(NamedTuple):
    """A model, and its features, that give one scorer for any document."""

    given: WeightedScorer
    parameters = ()

    def size(self, document):
        return size_for_count(len(document))

    def features(self, document, size):
        return self

    def scorer(self, parameters):
        return self.given


def search(scorer, limits, **options):
    """Search a document whose sentences are already in the order that search puts them in."""
    document = plain.random_document(np.random.default_rng(0), int(scorer.count))
    document = document.select(_canonical_order(document))
    options = {"decoder": "consensus", "temperature": TEMPERATURE} | options
    return decode(Fixed(scorer), [document], constraints=[limits], **options)[0]


def assert_solves(scorer, limits, error, kept, **options):
    orders = allowed_orders(limits)
    scores, found = plain_scores(scorer, orders), search(scorer, limits, **options)
    expected = np.einsum("o,koab->kab", softmax(scores / TEMPERATURE), events(orders))
    np.testing.assert_allclose(found.marginals, expected, atol=error)
    np.testing.assert_array_equal(found.best_orders[:kept], orders[np.argsort(-scores)[:kept]])
    np.testing.assert_allclose(found.best_scores[:kept], -np.sort(-scores)[:kept], atol=1e-4)
    right = np.einsum("koab,kab->ko", events(orders)[:2], found.marginals[:2])
    worth, (chosen,) = [1, NEIGHBOUR_WEIGHT] @ right, np.flatnonzero((orders == found.order).all(1))
    assert worth[chosen] == pytest.approx(worth.max(), abs=1e-4)
    assert found.score == pytest.approx(scores[chosen], abs=1e-4)


@pytest.mark.parametrize("limits", LIMITS.values(), ids=LIMITS)
def test_tables_are_solved_exactly(limits):
    assert_solves(random_scorer(len(limits.members), 16), limits, error=1e-5, kept=64)


@pytest.mark.parametrize("limits", LIMITS.values(), ids=LIMITS)
def test_importance_sampling_corrects_for_what_tables_miss(limits):
    scorer = random_scorer(len(limits.members), 16, triples=0.8)
    assert_solves(scorer, limits, error=0.02, kept=3, effort=20)


@pytest.mark.parametrize(
    ("name", "triples"), [("free", 0), ("free", 0.8), ("pins", 0), ("runs", 0.8), ("groups", 0.8)]
)
def test_the_chains_for_long_texts_reach_the_same_posterior(name, triples, monkeypatch):
    monkeypatch.setattr(subsets, "is_feasible", lambda limits: False)
    scorer = random_scorer(len(LIMITS[name].members), 16, triples)
    assert_solves(scorer, LIMITS[name], error=0.035, kept=3, effort=20)


def test_search_gives_the_same_with_64_bit_defaults(monkeypatch):
    monkeypatch.setattr(subsets, "is_feasible", lambda limits: False)
    scorer = random_scorer(7, 16, triples=0.8)
    expected = search(scorer, LIMITS["free"], decoder="best")
    with jax.enable_x64():
        found = search(scorer, LIMITS["free"], decoder="best")
    assert found.order.tolist() == expected.order.tolist()
    assert found.score == pytest.approx(expected.score, abs=1e-5)


def test_seeking_the_top_orders_leaves_the_consensus_as_it_is():
    scorer = random_scorer(7, 16, triples=0.8)
    with_top, without = (search(scorer, LIMITS["free"], top=top) for top in (True, False))
    assert with_top.order.tolist() == without.order.tolist()
    np.testing.assert_array_equal(with_top.marginals, without.marginals)


def test_a_long_draft_of_tables_is_proven_and_compiles_nothing_but_its_scorer():
    limits = Constraints([[s] for s in range(70)], [s // 5 for s in range(70)])
    scorer, compiled = random_scorer(70, 160), []
    search(random_scorer(2, 16), Constraints.none(2))

    def listen(event, seconds, **details):
        compiled.extend([details["fun_name"]] if event.endswith("backend_compile_duration") else [])

    jax.monitoring.register_event_duration_secs_listener(listen)
    try:
        found = search(scorer, limits, decoder="exact", marginals=True)
    finally:
        jax.monitoring.unregister_event_duration_listener(listen)
    assert compiled == ["jit(build_scorer)"]
    np.testing.assert_allclose(found.marginals.position.sum(axis=0), 1)
    for first in (0, 30, 65):
        orders = np.tile(found.order, (120, 1))
        orders[:, first : first + 5] = list(permutations(range(first, first + 5)))
        assert found.score == pytest.approx(plain_scores(scorer, orders).max(), abs=1e-3)


def test_log_z_and_the_marginals_in_jax():
    scorers = [random_scorer(count, 6) for count in (1, 4, 6)]
    stacked = jax.tree.map(lambda *leaves: np.stack(leaves), *scorers)
    log_z, found = jax.jit(jax.vmap(lambda s: (log_partition(s), marginals(s))))(stacked)
    for number, scorer in enumerate(scorers):
        orders = np.array(list(permutations(range(scorer.count))))
        scores = plain_scores(scorer, orders)
        assert log_z[number] == pytest.approx(logsumexp(scores), abs=1e-5)
        expected = pad_to(np.einsum("o,koab->kab", softmax(scores), events(orders)), 3, 6, 6)
        np.testing.assert_allclose(np.array(found)[:, number], expected, atol=1e-5)


def test_log_z_and_the_marginals_have_the_right_gradients():
    scorer, orders = random_scorer(3, 4), np.array(list(permutations(range(3))))

    def exact(weights):
        weighted = replace(scorer, weights=weights)
        return jnp.stack([log_partition(weighted), marginals(weighted).before[0, 1]])

    def enumerated(weights):
        scores = plain_scores(replace(scorer, weights=weights), orders)
        return np.array([logsumexp(scores), softmax(scores) @ events(orders)[0, :, 0, 1]])

    steps = 1e-2 * np.eye(2)
    slopes = [
        (enumerated(scorer.weights + h) - enumerated(scorer.weights - h)) / 2e-2 for h in steps
    ]
    np.testing.assert_allclose(jax.jit(jax.jacrev(exact))(scorer.weights).T, slopes, atol=1e-3)


def test_a_soft_permutation_scores_as_its_expectation():
    scorer, rng = random_scorer(5, 8), np.random.default_rng(0)
    orders = rng.random((4, 5)).argsort(axis=1)
    expected, scorer = plain_scores(scorer, orders), jax.device_put(scorer)
    hard, soft_score = np.eye(5)[orders], jax.jit(jax.vmap(scorer.soft_log_score))
    np.testing.assert_allclose(soft_score(hard), expected, atol=1e-5)
    np.testing.assert_allclose(jax.jit(jax.vmap(scorer.log_score))(orders), expected, atol=1e-5)
    padded = np.pad(hard, ((0, 0), (0, 3), (0, 3)), constant_values=0.5)
    np.testing.assert_allclose(soft_score(padded), expected, atol=1e-5)

    # The score is linear in each position's row, so a gradient gives the effect of replacing one.
    soft = rng.dirichlet(np.ones(5), (2, 5)).astype(np.float32)
    soft[1, 1:] = soft[0, 1:]
    slope = np.asarray(jax.jit(jax.grad(scorer.soft_log_score))(soft[0]))
    assert np.diff(soft_score(soft))[0] == pytest.approx(
        ((soft[1] - soft[0]) * slope).sum(), abs=1e-4
    )


def test_what_is_not_a_small_table_scorer_is_refused():
    with pytest.raises(TypeError, match="table scorer"):
        log_partition(random_scorer(3, 4, triples=1))
    with pytest.raises(InputError, match="room for 32"):
        marginals(random_scorer(20, 32))
    with pytest.raises(TypeError, match="square matrix"):
        random_scorer(3, 4).parts[0].soft_log_score(np.ones((2, 3, 3)))
