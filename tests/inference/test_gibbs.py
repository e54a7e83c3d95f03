"""The samplers against posteriors that can be worked out."""

import math
from collections import Counter
from functools import cache
from itertools import product
from operator import itemgetter

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from numpyro.infer import MCMC
from scipy import stats
from scipy.special import gammaln

from cohjax.inference import gibbs, hdp
from cohjax.inference.corpus import deal
from cohjax.inference.kernels import Metropolis, topic_sampler
from cohjax.inference.moves.grid import GridCounts, GridMove
from cohjax.inference.observations import Chances, Observations, Words
from cohjax.models.topic_corpus import TopicCorpus
from cohjax.numerics.special import draw_gamma, log_rising, quick_log
from cohjax.text.grid import GridOptions
from tests import plain

ALPHA, GAMMA, THETAS = 1.5, 1.2, (0.7, 2.0)
# Two documents. Words 0 and 1 belong to one word model, and word 2 to the other.
SENTENCES, LENGTHS, MODEL_OF = [[0, 0, 0, 2], [1, 1], [0, 1, 2], [1]], [3, 1], [0, 0, 1]


def rising(x, n, step=1.0):
    return math.prod(x + step * i for i in range(n))


@cache
def stirling(n, t, discount):
    if n == 0 or t == 0:
        return float(n == t)
    return stirling(n - 1, t - 1, discount) + (n - 1 - discount * t) * stirling(n - 1, t, discount)


def franchise(cells, theta, discount, root_theta, root_discount):
    """P(customers) in a two-level Chinese restaurant franchise, summed over all table counts."""
    total = 0.0
    for counts in product(*(range(1, n + 1) for n in cells.values())):
        tables, term = dict(zip(cells, counts, strict=True)), 1.0
        for restaurant in {r for r, _ in cells}:
            own = [cell for cell in cells if cell[0] == restaurant]
            term *= rising(theta, sum(tables[c] for c in own), discount)
            term *= math.prod(stirling(cells[c], tables[c], discount) for c in own)
            term /= rising(theta, sum(cells[c] for c in own))
        dishes = [
            sum(t for (_, d), t in tables.items() if d == dish) for dish in {d for _, d in cells}
        ]
        term *= rising(root_theta, len(dishes), root_discount) / rising(root_theta, sum(dishes))
        total += term * math.prod(rising(1 - root_discount, m - 1) for m in dishes)
    return total


def partition(topics):
    names = {}
    return tuple(names.setdefault(topic, len(names) + 1) for topic in topics)


def enumerated_posterior():
    joint = {}
    for z in {partition(topics) for topics in product(range(4), repeat=4)}:
        moves = Counter(zip([0, *z[:3], 0, z[3]], [*z[:3], 0, z[3], 0], strict=True))
        joint[z] = franchise(moves, ALPHA, 0.0, GAMMA, 0.0)
        for model, theta in enumerate(THETAS):
            words = Counter(
                (k, w)
                for k, bag in zip(z, SENTENCES, strict=True)
                for w in bag
                if MODEL_OF[w] == model
            )
            joint[z] *= franchise(words, theta, 0.5, 100.0, 0.5)
    return {z: p / sum(joint.values()) for z, p in joint.items()}


def test_visits_match_the_enumerated_posterior():
    sentence, word, copies = np.array(
        [(s, w, n) for s, bag in enumerate(SENTENCES) for w, n in Counter(bag).items()]
    ).T
    none = Chances(*[np.zeros(0, int)] * 3, *[np.zeros(0)] * 4)
    observations = Observations(
        np.array(LENGTHS), np.array(MODEL_OF), Words(sentence, word, copies * 1.0), none
    )
    corpus = deal(observations, THETAS, 1.0, lanes=1)
    start = gibbs.start(np.random.default_rng(0), corpus, 1, 12)

    @jax.jit
    def run(corpus, start):
        def step(carry, key):
            state, counts, info = gibbs.sweep(
                key, *carry, corpus, jnp.float32(ALPHA), jnp.float32(GAMMA)
            )
            return (state, counts), (state.topics[1:5], info.overflowed)

        keys = jax.random.split(jax.random.key(0), 40_000)
        return jax.lax.scan(step, (start, gibbs.count(corpus, start.topics, 12)), keys)[1]

    visited, overflowed = run(corpus, start)
    assert not overflowed.any()
    visits = Counter(map(partition, visited.tolist()))
    for z, probability in enumerated_posterior().items():
        assert visits[z] / len(visited) == pytest.approx(
            probability, abs=0.002 + 0.02 * probability**0.5
        ), z


@pytest.mark.parametrize("relaxed", [True, False])
def test_the_corrected_grid_term_leaves_out_the_sentences_own_counts(relaxed):
    documents = [plain.random_document(np.random.default_rng(n), 5, entities=8) for n in range(6)]
    observations = TopicCorpus.of(documents, GridOptions(), relaxed=relaxed).observations()
    corpus = deal(observations, THETAS, 4.0, lanes=16)
    topics = gibbs.start(np.random.default_rng(0), corpus, 2, 3).topics
    block = jax.tree.map(lambda stacked: stacked[0], corpus.blocks)
    old = topics[block.sentence]
    new = np.where(old > 0, 3 - old, 0)

    @jax.jit
    def propose(corpus, topics):
        move = GridMove(GridCounts(*gibbs.count(corpus, topics, 3)[2:]), corpus, block.grid, old)
        return move.log_proposal(), move.log_correction(new)

    proposal, correction = propose(corpus, topics)
    if relaxed:
        assert block.grid.contenders.competitors.any() and np.abs(correction).max() > 0.01

    prior = plain.context_rate(documents, relaxed)
    rows = [(plain.columns_of(document), row) for document in documents for row in range(5)]

    def log_known(number, topic):
        others = [
            chance
            for other, place in enumerate(rows, 1)
            if other != number and topics[other] == topic
            for chance in plain.chances_at(*place, relaxed)
        ]

        def rate(*key):
            hits = [hit for *own, hit in others if tuple(own) == key]
            return (sum(hits) + 4.0 * prior(*key[1:])) / (len(hits) + 4.0)

        return plain.log_known(*rows[number - 1], rate, relaxed)

    for lane in np.flatnonzero(block.sentence):
        found = proposal[lane, new[lane]] - proposal[lane, old[lane]] + correction[lane]
        number = block.sentence[lane]
        expected = log_known(number, new[lane]) - log_known(number, old[lane])
        assert found == pytest.approx(expected, abs=1e-4)


def test_block_sweeps_keep_the_counts_of_a_plain_tally_under_vmap():
    documents = [plain.random_document(np.random.default_rng(n), 9, entities=8) for n in range(20)]
    observations = TopicCorpus.of(documents, GridOptions(), relaxed=True).observations()
    lengths, _, words, events = observations
    corpus = jax.device_put(deal(observations, THETAS, 4.0, lanes=16))
    start = jax.device_put(gibbs.start(np.random.default_rng(0), corpus, 5, 24))

    def run(keys):
        def step(carry, key):
            return gibbs.sweep(key, *carry, corpus, jnp.float32(ALPHA), jnp.float32(GAMMA))[:2], ()

        return jax.lax.scan(step, (start, gibbs.count(corpus, start.topics, 24)), keys)[0]

    # An accelerator runs its chains this way.
    chains = jax.device_get(jax.jit(jax.vmap(run))(jax.random.split(jax.random.key(0), (2, 5))))
    for number in range(2):
        state, counts = jax.tree.map(itemgetter(number), chains)
        assert (state.topics != start.topics).mean() > 0.3
        topics = state.topics[1 : lengths.sum() + 1]
        expected = gibbs.Counts(*(np.zeros(table.shape) for table in counts))
        for path in np.split(topics, lengths.cumsum()[:-1]):
            np.add.at(expected.transitions, ([0, *path], [*path, 0]), 1)
        np.add.at(expected.customers, (words.word, topics[words.sentence]), words.copies)
        for table, amounts in ((expected.hits, events.hits), (expected.chances, events.chances)):
            own = (events.key > 0) & (amounts > 0)
            np.add.at(table, (events.key[own], topics[events.sentence[own]]), amounts[own])
        jax.tree.map(np.testing.assert_array_equal, counts, expected)
        assert (state.tables <= counts.customers).all()
        assert ((state.tables > 0) == (counts.customers > 0)).all()


def test_numpyro_runs_the_sampler_on_a_corpus_as_it_was_dealt():
    documents = [plain.random_document(np.random.default_rng(n), 5) for n in range(4)]
    observations = TopicCorpus.of(documents, GridOptions(), relaxed=True).observations()
    corpus = deal(observations, THETAS, 4.0)
    start = gibbs.start(np.random.default_rng(0), corpus, 3, 24)
    mcmc = MCMC(topic_sampler(start), num_warmup=0, num_samples=5, progress_bar=False)
    mcmc.run(jax.random.key(0), corpus)
    # Each text has a transition into each sentence, and one to its end.
    assert mcmc.get_samples()["departures"].sum(axis=1).tolist() == [4 * 6] * 5
    assert (mcmc.last_state.block_states[0].latent.topics != start.topics).any()


def test_metropolis_recovers_a_known_posterior():
    def model(counts):
        rate = numpyro.sample("rate", dist.Gamma(2.0, 1.0))
        numpyro.sample("counts", dist.Poisson(rate), obs=counts)

    mcmc = MCMC(Metropolis(model), num_warmup=20, num_samples=3000, progress_bar=False)
    mcmc.run(jax.random.key(0), jnp.array([0, 3, 1]))
    assert (
        stats.kstest(mcmc.get_samples()["rate"], stats.gamma(6, scale=1 / 4).cdf).statistic < 0.03
    )


def test_the_concentrations_likelihood_is_the_franchises():
    departures, tables = [4, 7, 2, 0], [2, 3, 1, 0]

    def expected(alpha, gamma):
        rows = alpha**6 / math.prod(rising(alpha, n) for n in departures)
        return math.log(rows * gamma**3 / rising(gamma, 6))

    for alpha, gamma in [(0.3, 2.0), (40.0, 0.1)]:
        found = hdp.log_concentration_likelihood(
            alpha, gamma, jnp.array(departures), jnp.array(tables)
        )
        assert found == pytest.approx(expected(alpha, gamma), abs=1e-4)


def test_rising_factorials_hold_for_large_counts():
    x, n = np.meshgrid([1e-3, 0.5, 3.0, 1e3, 5e6], [0, 1, 7, 300, 2e5])
    np.testing.assert_allclose(log_rising(x, n), gammaln(x + n) - gammaln(x), rtol=1e-5, atol=1e-5)


def test_the_quick_logarithm_holds_over_all_of_float32():
    x = np.concatenate([np.geomspace(2e-38, 3e38, 5000), np.linspace(0.5, 2, 5000)]).astype("f4")
    np.testing.assert_allclose(quick_log(x), np.log(x.astype(float)), rtol=2e-7, atol=4e-6)


@pytest.mark.parametrize("shape", [0.5, 3.0, 1e5])
def test_gamma_draws(shape):
    drawn = jax.jit(draw_gamma)(np.uint32(1), np.full(20_000, shape, np.float32))
    assert stats.kstest(drawn, stats.gamma(shape).cdf).statistic < 0.012
