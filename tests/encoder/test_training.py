"""Fine-tuning: the part of `full`, and the recipe of `general`, on tiny random encoders."""

from dataclasses import replace

import jax
import numpy as np
import pytest

import cohjax
from cohjax.models import storage
from cohjax.models.encoder.part import EncoderPart
from cohjax.models.encoder.pretrained import load_pretrained
from cohjax.models.encoder.recipe import Recipe
from cohjax.models.encoder.relations import Sources, fine_tune_cross_encoder
from cohjax.models.encoder.set_training import tune_set_reader
from cohjax.models.estimator import Training
from cohjax.scoring.orders import score_orders
from cohjax.training import train_general

WITHOUT = ("topic", "network")


@pytest.fixture(scope="module")
def model(corpus, encoders):
    grid = cohjax.GridOptions()
    return cohjax.train(corpus, encoder=encoders["bert"], without=WITHOUT, grid=grid)


def interrupt_at(stage, step):
    def progress(name, done, total, figures):
        if name == stage and done >= step:
            raise KeyboardInterrupt

    return progress


def test_the_part_learns_the_order_without_a_parse(model, unseen):
    assert model.estimator.names == ("encoder",)
    assert not model.needs_syntax
    assert model.evaluate(unseen, tasks=["discrimination"])["discrimination"].value > 0.9


@pytest.mark.parametrize("length", [9, 40])
def test_the_part_cannot_see_the_order_given(model, unseen, length):
    sentences = list(dict.fromkeys(s.text for d in unseen for s in d.sentences))[:length]
    order = np.random.default_rng(0).permutation(length)
    expected = model.rank(sentences, [order])[0].score
    found = model.rank([sentences[i] for i in order], [range(length)])[0].score
    assert found == pytest.approx(expected, abs=1e-4)


def test_the_model_file_needs_no_encoder_beside_it(model, unseen, tmp_path):
    model.save(tmp_path / "model")
    loaded = cohjax.load(tmp_path / "model")
    assert loaded.estimator.parts[0].origin == "bert"
    assert loaded.score(unseen[0]) == model.score(unseen[0])


def test_a_stored_set_reader_without_adapters_is_refused(model, tmp_path):
    reader = model.estimator.parts[0].reader
    storage.save(
        replace(reader, transformer=replace(reader.transformer, adapters=None)), tmp_path / "bare"
    )
    with pytest.raises(cohjax.ModelFileError, match=r"bare: .*no adapters"):
        cohjax.load(tmp_path / "bare")


def test_an_interrupted_run_resumes_to_the_same_weights(corpus, unseen, encoders, tmp_path):
    whole = Training(encoder=load_pretrained(encoders["bert"]))
    kept, steps = replace(whole, checkpoint=tmp_path), []
    with pytest.raises(KeyboardInterrupt):
        EncoderPart.fit(corpus, replace(kept, progress=interrupt_at("Tuning the encoder", 1)))
    resumed = EncoderPart.fit(corpus, replace(kept, progress=lambda *a: steps.append(a[1])))
    assert min(steps) > 1
    orders = [np.arange(len(unseen[0]))[None]]
    expected = score_orders(EncoderPart.fit(corpus, whole), unseen[:1], orders)
    np.testing.assert_array_equal(score_orders(resumed, unseen[:1], orders), expected)


def test_tuning_starts_from_a_set_reader_that_the_encoder_brings(corpus, encoders):
    base, losses = load_pretrained(encoders["bert"]), []
    training = Training(
        progress=lambda _, done, __, figures: done == 1 and losses.append(figures["loss"])
    )
    first = tune_set_reader(base, corpus, training, "")
    tune_set_reader(base._replace(set_reader=first), corpus, training, "")
    # Both runs take the same first batch, so from a fresh reader their losses would be equal.
    assert losses[1] < losses[0]
    untuned = replace(first.transformer, adapters=None)
    jax.tree.map(np.testing.assert_array_equal, untuned, base.transformer)


def test_a_large_corpus_spares_a_fold_and_tunes_once(corpus, encoders, monkeypatch):
    monkeypatch.setattr("cohjax.models.encoder.part._SMALL", 10)
    stages = set()
    model = cohjax.train(
        corpus,
        encoder=encoders["bert"],
        without=WITHOUT,
        grid=cohjax.GridOptions(),
        progress=lambda stage, *_: stages.add(stage),
    )
    assert model.estimator.names == ("encoder",)
    assert [stage for stage in stages if "encoder" in stage] == ["Tuning the encoder"]


def test_only_full_takes_an_encoder(corpus):
    with pytest.raises(cohjax.InputError, match="only of the kind full"):
        cohjax.train(corpus, kind="topic", encoder="general")


def test_tuning_a_cross_encoder_leaves_the_pretrained_weights_alone(corpus, encoders):
    base = load_pretrained(encoders["albert"])
    tuned = fine_tune_cross_encoder(base, Sources([corpus], [1]), 3, Training())
    assert tuned.head.weight.any()
    untuned = replace(tuned.transformer, adapters=None), tuned.pooler
    jax.tree.map(np.testing.assert_array_equal, untuned, (base.transformer, base.pooler))


def test_the_recipe_of_general_resumes_and_gives_a_whole_model(corpus, unseen, encoders, tmp_path):
    sizes = {"steps": 12, "set_passages": 10, "read": 2, "scored": 1, "dev_passages": 8}
    recipe = Recipe(str(encoders["albert"]), str(encoders["bert"]), **sizes)
    arguments = Sources([corpus[:20], corpus[20:]], [1, 1]), Sources([unseen], [1]), recipe
    training, calls = Training(checkpoint=tmp_path / "kept"), []
    with pytest.raises(KeyboardInterrupt):
        train_general(*arguments, replace(training, progress=interrupt_at("Scoring damage", 1)))
    model = train_general(*arguments, replace(training, progress=lambda *a: calls.append(a[0])))
    assert not {"Tuning the cross-encoder", "Pretraining the set reader"} & set(calls)
    reader = model.estimator.reader
    for network in (reader.cross_encoder, reader.embedder):
        adapters = network.transformer.adapters.values()
        assert all(adapter.up.weight.any(axis=(1, 2)).all() for adapter in adapters)

    model.save(tmp_path / "model")
    model, text = cohjax.load(tmp_path / "model"), [s.text for s in unseen[0].sentences]
    assert model.score(text).coherence > model.score([*text, text[1]]).coherence
