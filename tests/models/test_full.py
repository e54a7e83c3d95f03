from types import SimpleNamespace

import jax
import numpy as np
import pytest

import cohjax
from cohjax.errors import InputError
from cohjax.models import folds, full, storage
from cohjax.models.ensemble import Stacking
from cohjax.models.estimator import Training
from cohjax.models.folds import Fold, negative_orders
from cohjax.models.full import PARTS, FullModel
from cohjax.models.held_out import ranking_loss
from cohjax.models.pairs import settings
from cohjax.models.topic.estimator import TopicModel
from cohjax.scoring.batching import build_scorer
from cohjax.scoring.orders import score_orders
from cohjax.text.grid import Grid


@pytest.fixture(scope="module")
def model(trained):
    return trained("full").estimator


def scores(estimator, documents):
    rng = np.random.default_rng(0)
    orders = [negative_orders(len(document), rng) for document in documents]
    return np.stack(score_orders(estimator, documents, orders))


def test_the_score_is_the_weighted_sum_of_the_parts(model, unseen):
    assert model.names == tuple(PARTS)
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
    assert np.any(gradients["members"].embeddings)
    # The score is linear in the scales.
    np.testing.assert_allclose(gradients["scales"] @ network.parameters["scales"], value, atol=1e-3)


def test_one_small_fold_does_not_choose_how_the_networks_are_trained(corpus, monkeypatch):
    def component_scores(parts, fold):
        ((setting, number),) = parts[0].networks
        margin = float((setting == "lucky") == (number == 0))
        return np.tile([[margin] * 3, [0.0] * 3], (len(fold.held_out), 1, 1))

    def ensemble(networks, vocabulary):
        return SimpleNamespace(networks=networks)

    trainer = SimpleNamespace(
        candidates=["lucky", "sound"],
        train=lambda kept, setting, number, stage: (setting, number),
        vocabulary=None,
    )
    monkeypatch.setattr(full, "component_scores", component_scores)
    monkeypatch.setattr(full.PairNetwork, "of", ensemble)
    monkeypatch.setattr(full.Trainer, "of", lambda *_: trainer)
    part = PARTS["network"](Stacking(corpus[:2], Training(), [Fold([], [], [None] * 12, [])] * 8))
    assert part.estimator.networks == [("sound", number) for number in range(8)]


def test_a_large_corpus_is_sampled_outside_its_folds(corpus, unseen, trained, monkeypatch):
    """The branches that build `aviation`, with their thresholds lowered."""
    for module in (full, folds):
        monkeypatch.setattr(module, "MOST_FOR_MEMBERS", 10)
    monkeypatch.setattr(full, "_TOPIC_SENTENCES", 60)
    monkeypatch.setattr(settings, "_SMALL", 50)
    monkeypatch.setattr(settings, "_LARGE", 100)
    topic, calls = trained("full").estimator.topic, []

    def fit_topics(documents, training):
        calls.append((documents, training.chains, training.sweeps))
        return topic

    monkeypatch.setattr(TopicModel, "fit", fit_topics)
    model, out_of_fold = FullModel.cross_fit(corpus, Training(grid=cohjax.GridOptions()))

    ((sample, chains, sweeps),) = calls
    assert (chains, sweeps) == (2, 40)
    assert sum(map(len, sample[:-1])) < 60 <= sum(map(len, sample))
    sampled = set(map(id, sample))
    assert [len(fold.documents) for _, fold in out_of_fold] == [5, 5]
    assert not sampled & {id(d) for _, fold in out_of_fold for d in fold.documents}
    assert len(model.parts[-1].parameters["members"].embeddings) == 2
    assert ranking_loss(scores(model, unseen)) < 0.3


def test_a_document_s_grid_is_built_once_a_call(model, unseen, monkeypatch):
    built, documents = [], [document.select(range(len(document))) for document in unseen]
    monkeypatch.setattr("cohjax.text.grid.Grid", lambda *a: built.append(a) or Grid(*a))
    scores(model, documents)
    assert len(built) == len(documents)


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


def test_the_former_cues_are_not_computed(model, monkeypatch):
    monkeypatch.setattr(TopicModel, "sentence_posteriors", None)
    monkeypatch.setattr("cohjax.models.pairs.cues._Syntax._pronouns", None)
    forwards, backwards = forwards_and_back(model, cohjax.parse("The engine quit. He landed it."))
    assert forwards != backwards


def test_an_ablation_keeps_the_other_parts(corpus, unseen):
    training = Training(grid=cohjax.GridOptions(), dev=unseen, chains=2, sweeps=15)
    # What only release 0.1.0 had can still be named.
    model = FullModel.fit(corpus, training, without=["network", "naive-grid", "pronouns"])
    assert model.names == ("topic",)
    assert ranking_loss(scores(model, unseen)) < np.log(2)


@pytest.mark.parametrize("without", [["verbs"], PARTS])
def test_an_impossible_ablation_is_refused(corpus, without):
    with pytest.raises(InputError, match="Cannot train without"):
        FullModel.fit(corpus, Training(), without)
