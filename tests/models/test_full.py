from types import SimpleNamespace

import jax
import numpy as np
import pytest

import cohjax
from cohjax.errors import InputError
from cohjax.models import full, storage
from cohjax.models.estimator import Training
from cohjax.models.full import PARTS, FullModel
from cohjax.models.held_out import Fold, ranking_loss, rival_orders
from cohjax.models.topic.estimator import TopicModel
from cohjax.scoring.batching import build_scorer
from cohjax.scoring.orders import score_orders


@pytest.fixture(scope="module")
def model(trained):
    return trained("full").estimator


def scores(estimator, documents):
    rng = np.random.default_rng(0)
    orders = [rival_orders(len(document), rng) for document in documents]
    return np.stack(score_orders(estimator, documents, orders))


def test_the_score_is_the_weighted_sum_of_the_parts(model, unseen):
    assert model.names == PARTS
    assert isinstance(model.topic, TopicModel)
    each = np.stack([scores(part, unseen) for part in model.parts], axis=-1)
    np.testing.assert_allclose(scores(model, unseen), each @ model.parameters["weights"], atol=1e-3)


def test_it_ranks_new_documents_about_as_well_as_its_best_part(model, unseen):
    best = min(ranking_loss(scores(part, unseen)) for part in model.parts)
    # Twelve documents leave this much to chance.
    assert ranking_loss(scores(model, unseen)) < min(best + 0.01, 0.15)


def test_gradients_reach_the_network(model, unseen):
    network, document = model.parts[-1], unseen[0]
    features = network.features(document, model.size(document))

    def margin(parameters):
        scorer, order = build_scorer(parameters, features), np.arange(len(document))
        return scorer.log_score(order) - scorer.log_score(order[::-1])

    value, gradients = jax.jit(jax.value_and_grad(margin))(network.parameters)
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(gradients))
    assert np.any(gradients["members"]["embeddings"])
    # The score is linear in the scales.
    np.testing.assert_allclose(gradients["scales"] @ network.parameters["scales"], value, atol=1e-3)


def test_one_small_fold_does_not_choose_how_the_networks_are_trained(monkeypatch):
    def part_scores(judges, fold):
        ((regime, number),) = judges[0].networks
        margin = float((regime == "lucky") == (number == 0))
        return np.tile([[margin] * len(judges), [0.0] * len(judges)], (len(fold.held_out), 1, 1))

    def ensemble(networks, *_):
        own = SimpleNamespace(networks=networks, scaled=lambda scales: own)
        return own

    monkeypatch.setattr(full, "part_scores", part_scores)
    monkeypatch.setattr(full.PairNetwork, "of", ensemble)
    school = SimpleNamespace(
        regimes=["lucky", "sound"],
        train=lambda kept, regime, number, stage: (regime, number),
        vocabulary=None,
        training=Training(),
    )
    part = full._fit_network(school, 8, [Fold([], [None] * 12, [])] * 8, [None] * 8)
    assert part.estimator.networks == [("sound", number) for number in range(8)]


def forwards_and_back(estimator, document):
    order = np.arange(len(document))
    return score_orders(estimator, [document], [np.stack([order, order[::-1]])])[0]


def test_the_file_holds_the_embeddings_once_and_small(model, unseen, tmp_path):
    path = tmp_path / "model.cohjax"
    storage.save(model, path)
    np.testing.assert_array_equal(scores(storage.load(path), unseen), scores(model, unseen))
    assert (
        path.stat().st_size < sum(leaf.nbytes for leaf in jax.tree.leaves(model.parameters)) * 0.7
    )


@pytest.mark.parametrize("count", [1, 3])
def test_a_tiny_corpus_is_learned(corpus, count):
    training = Training(grid=cohjax.GridOptions())
    model = FullModel.fit(corpus[:count], training, without=["topic"])
    assert model.topic is None
    forwards, backwards = forwards_and_back(model, corpus[0])
    assert forwards > backwards


def test_an_ablation_keeps_the_other_parts(corpus, unseen):
    training = Training(grid=cohjax.GridOptions(), dev=unseen)
    model = FullModel.fit(corpus, training, without=["topic", "network"])
    assert model.names == ("naive-grid", "relaxed-grid")
    assert ranking_loss(scores(model, unseen)) < np.log(2)


@pytest.mark.parametrize("without", [["verbs"], PARTS])
def test_an_impossible_ablation_is_refused(corpus, without):
    with pytest.raises(InputError, match="Cannot train without"):
        FullModel.fit(corpus, Training(), without)
