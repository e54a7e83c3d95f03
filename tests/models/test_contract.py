"""What every kind of model promises."""

import jax
import numpy as np
import pytest

import cohjax
from cohjax.models.kinds import KINDS
from cohjax.scoring.orders import score_orders
from tests.invented import UNRELATED

ODD_TEXTS = [
    ["The pilot landed."],
    ["Go!", "Why not?", "Very well."],
    ["The engine quit.", "The engine quit.", "The engine quit."],
    ["Zorblats quaffled the snerk.", "The snerk glimbed.", ""],
]


@pytest.fixture(scope="module", params=KINDS)
def model(request, trained):
    return trained(request.param)


def shuffles(document, count=10):
    rng = np.random.default_rng(0)
    return np.array([rng.permutation(len(document)) for _ in range(count)])


def test_it_prefers_true_orders(model, unseen):
    orders = [np.vstack([np.arange(len(d)), shuffles(d)]) for d in unseen]
    scores = np.array(score_orders(model.estimator, unseen, orders))
    assert (scores[:, :1] > scores[:, 1:]).mean() > 0.6


def test_scores_do_not_depend_on_the_order_of_arrival(model, unseen):
    document, orders = unseen[0], shuffles(unseen[0])
    arrivals = [document.select(order) for order in orders]
    expected = score_orders(model.estimator, [document], [orders])[0]
    found = score_orders(model.estimator, arrivals, [np.arange(len(document))[None]] * len(orders))
    np.testing.assert_allclose(np.ravel(found), expected, rtol=1e-5, atol=1e-4)


def test_stacked_scorers_step_by_step_and_whole(model, unseen):
    @jax.jit
    @jax.vmap
    def both_ways(scorer):
        def step(state, sentence):
            following, term = scorer.step(state, sentence)
            return following, (term, scorer.finish(following))

        terms, endings = jax.lax.scan(step, scorer.start(), scorer.given_order)[1]
        stepped = terms.cumsum()[scorer.count - 1] + endings[scorer.count - 1]
        return scorer.log_score(scorer.given_order), stepped

    documents = [unseen[0], unseen[1].select([0, 1]), unseen[2].select([0])]
    expected = [result.score for result in model.score_all(documents)]
    for found in both_ways(model.scorers(documents)):
        np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-4)


def test_order_gives_the_same_text_however_it_is_shuffled(model, unseen):
    document = max(unseen, key=len)
    results = list(model.order_all(document.select(order) for order in shuffles(document, 3)))
    assert sorted(results[0].order) == list(range(len(document)))
    assert results[0].sentences == results[1].sentences == results[2].sentences
    ordered = results[0].document.select(results[0].order)
    assert model.score(ordered).score == pytest.approx(results[0].score, rel=1e-5, abs=1e-4)


def test_odd_texts_give_finite_results(model):
    scores, orderings = list(model.score_all(ODD_TEXTS)), list(model.order_all(ODD_TEXTS))
    assert np.isfinite([result.score for result in scores + orderings]).all()
    assert scores[0].coherence is None
    assert scores[2].order_fit == 0.5
    assert scores[2].coherence < 0.1
    assert [len(result.links) for result in scores] == [0, 2, 2, 2]
    assert all(0 <= result.coherence <= 1 for result in scores[1:])
    assert [sorted(result.sentences) for result in orderings] == [sorted(t) for t in ODD_TEXTS]
    assert not orderings[2].improves


def test_it_survives_its_file(model, unseen, tmp_path):
    model.save(tmp_path / "model")
    loaded = cohjax.load(tmp_path / "model")
    assert loaded.score(unseen[0]) == model.score(unseen[0])
    loaded.save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == (tmp_path / "model").read_bytes()


def test_training_is_reproducible(model, trained, tmp_path):
    model.save(tmp_path / "first")
    trained.__wrapped__(model.kind).save(tmp_path / "second")
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()


def test_it_scores_the_same_with_64_bit_defaults(model, unseen):
    features, order = model.features(unseen[0]), np.arange(len(unseen[0]))
    with jax.enable_x64():
        score = jax.jit(lambda p, f: f.scorer(p).log_score(order))(model.parameters, features)
    assert score.dtype == np.float32
    assert float(score) == pytest.approx(model.score(unseen[0]).score, rel=1e-5, abs=1e-4)


def test_no_order_excuses_unrelated_sentences(model, unseen):
    arranged = model.order(UNRELATED, decode="best").sentences
    intact = [result.coherence for result in model.score_all(unseen)]
    assert model.score(arranged).coherence < min(intact)
