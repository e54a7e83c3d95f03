"""The verbs of a model."""

import itertools
import json
import subprocess
import sys
import zipfile
from dataclasses import replace

import jax
import numpy as np
import pandas as pd
import pytest

import cohjax
from cohjax.models.topic_corpus import TopicCorpus
from cohjax.scoring.edits import distinct_moves, moved_orders
from cohjax.text.editing.layout import render
from tests import plain

DRAFT = """History

The airplane came to rest in a field. The pilot departed at dawn. The engine lost power.

The pilot was not injured. The wings were damaged.

Findings

The mechanic found water in the fuel. The mechanic examined the engine.
"""


@pytest.fixture(scope="module")
def model(trained):
    return trained("topic")


def displaced(document, moves, rng):
    order = list(range(len(document)))
    for _ in range(moves):
        source = rng.integers(len(order))
        target = np.clip(source + rng.choice([-4, -3, -2, 2, 3, 4]), 0, len(order) - 1)
        order.insert(target, order.pop(source))
    return document.select(order)


def test_the_edits_are_every_move_of_up_to_three_places():
    expected = set()
    for source, target in np.ndindex(7, 7):
        order = list(range(7))
        order.insert(target, order.pop(source))
        if 0 < abs(source - target) <= 3:
            expected.add(tuple(order))
    assert sorted(map(tuple, moved_orders(7, distinct_moves(7)).tolist())) == sorted(expected)


def test_order_fit_falls_as_sentences_are_displaced_in_short_texts(model, unseen):
    rng = np.random.default_rng(0)
    means = [
        np.mean(
            [s.order_fit for s in model.score_all(displaced(d, moves, rng) for d in unseen * 3)]
        )
        for moves in (0, 1, 3, 12)
    ]
    assert means[0] > 0.9
    assert (np.diff(means) < -0.03).all()


@pytest.mark.parametrize("length", [60, 200])
def test_order_fit_falls_as_sentences_are_displaced_in_long_texts(length):
    # Each sentence takes up the noun that the one before it brought in.
    def chain(count):
        return plain.document_of(
            {f"noun{i}": ("-" * i + "OS" + "-" * count)[1 : count + 1] for i in range(count + 1)}
        )

    model, rng = (
        cohjax.train([chain(9)] * 5, kind="naive-grid", grid=cohjax.GridOptions()),
        np.random.default_rng(0),
    )
    texts = [displaced(chain(length), int(share * length), rng) for share in (0, 0.05, 0.2, 1)]
    values = [result.order_fit for result in model.score_all(texts)]
    assert values[0] == 1
    assert (np.diff(values) < 0).all()


def test_a_draft_keeps_its_headings_and_paragraphs(model):
    draft = model.parse(DRAFT)
    allowed = itertools.product(*map(itertools.permutations, ([0, 1, 2], [3, 4], [5, 6])))
    worst = model.rank(draft, [sum(parts, ()) for parts in allowed])[-1].order
    result = model.order(render(draft, worst), rearrange=True)
    assert [sorted(result.order[a:b]) for a, b in ((0, 3), (3, 5), (5, 7))] == [
        [0, 1, 2],
        [3, 4],
        [5, 6],
    ]
    assert result.improves
    assert result.text.startswith("History\n\n")
    assert "\n\nFindings\n\n" in result.text
    again = model.order(result.text, rearrange=True)
    assert not again.improves
    assert again.text == result.text


def test_paragraphs_move_whole_within_their_section(model):
    assert model.order(DRAFT, unit="paragraph").order in (
        [0, 1, 2, 3, 4, 5, 6],
        [3, 4, 0, 1, 2, 5, 6],
    )


def test_pins(model, unseen):
    order = model.order(unseen[0], pins={0: -1, -1: 0, 1: 2}).order
    assert (order[-1], order[0], order[2]) == (0, len(order) - 1, 1)
    assert model.order(unseen[0].select([0, 1]), pins={0: 1, 1: 0}).order == [1, 0]
    assert model.order(DRAFT, pins={6: 0}, across_paragraphs=True).order[0] == 6


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pins": {9: 0}}, "out of range"),
        ({"pins": {0: 1, 2: 1}}, "same position"),
        ({"pins": {6: 0}}, "out of its paragraph"),
        ({"effort": 0}, "effort"),
        ({"seed": -1}, "seed"),
        ({"decode": "beam"}, "no decoder"),
    ],
)
def test_bad_options(model, options, message):
    with pytest.raises(cohjax.InputError, match=message):
        model.order(DRAFT, **options)


def test_the_best_orders_and_confidences(model, unseen):
    result = model.order(unseen[0], decode="best", top=5, confidence=True)
    assert result.best[0].order == result.order
    ranked = model.rank(unseen[0], [candidate.order for candidate in reversed(result.best)])
    assert [c.order for c in ranked] == [c.order for c in result.best]
    np.testing.assert_allclose(
        result.precedence + result.precedence.T, 1 - np.eye(len(unseen[0])), atol=1e-5
    )
    assert json.loads(json.dumps(result.to_dict()))["order"] == result.order
    with pytest.raises(cohjax.InputError, match="not an order"):
        model.rank(unseen[0], [[0, 0]])


def test_a_text_that_is_too_long_loses_no_other(model, unseen):
    long, errors = unseen[0].select([0] * 161), []
    assert len(list(model.order_all([unseen[0], long, unseen[1]], on_error=errors.append))) == 2
    assert "Split the text" in str(*errors)
    with pytest.raises(cohjax.InputError, match="2,049 sentences"):
        model.score(unseen[0].select([0] * 2049))


def test_raw_text_that_is_too_long_is_refused_before_spacy_loads(model, unseen):
    model, errors = replace(model, pipeline="no_such_pipeline"), []
    sentences = [f"Engine {number} quit." for number in range(2049)]
    texts = [sentences, unseen[0], " ".join(sentences)]
    assert len(list(model.order_all(texts, on_error=errors.append))) == 1
    assert all("2,049 sentences" in str(error) for error in errors) and len(errors) == 2
    calls = [model.score, model.explain, model.scorer, lambda text: model.rank(text, [])]
    calls += [lambda text: model.insert(text, "It quit.")]
    calls += [lambda text: cohjax.train([text], pipeline=model.pipeline)]
    for call in calls:
        with pytest.raises(cohjax.InputError, match=r"2,049 sentences.*Split the text"):
            call(sentences)


def test_a_limit_counts_the_stops_that_only_spacy_can_judge(tmp_path):
    path = tmp_path / "a.txt"
    path.write_text("The engine quit at 900 ft. Smoke filled the cabin. The pilot landed.")
    assert [len(document) for document in cohjax.read(path, limit=3)] == [3]
    with pytest.raises(cohjax.InputError, match=r"a\.txt: 3 sentences"):
        cohjax.read(path, limit=2)


def test_gradients_reach_the_parameters(model, unseen):
    features, order = model.features(unseen[0]), np.arange(len(unseen[0]))
    slope = jax.jit(jax.value_and_grad(lambda p: features.scorer(p).log_score(order)))
    score, gradient = slope(model.parameters)
    trained = model.with_parameters(model.parameters + 0.05 * gradient)
    rise = trained.score(unseen[0]).score - float(score)
    assert rise == pytest.approx(0.05 * float((gradient**2).sum()), rel=0.1)


def test_a_damaged_or_newer_file_is_refused(model, tmp_path):
    path = tmp_path / "my.cohjax"
    model.save(path)
    whole = path.read_bytes()
    middle = len(whole) // 2
    for damaged in (
        b"",
        b"text",
        whole[:middle],
        whole[:middle] + bytes(80) + whole[middle + 80 :],
    ):
        path.write_bytes(damaged)
        with pytest.raises(cohjax.ModelFileError, match=r"my\.cohjax: damaged"):
            cohjax.load(path)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("description.json", '{"version": 99}')
    with pytest.raises(cohjax.ModelFileError, match="newer cohjax"):
        cohjax.load(path)
    with pytest.raises(cohjax.ModelFileError, match="aviation"):
        cohjax.load("nowhere")


def test_a_model_applies_the_grid_options_it_was_trained_with(corpus, tmp_path):
    options = cohjax.GridOptions(merge_names=True, pronouns=True)
    cohjax.train(corpus[:5], kind="naive-grid", grid=options).save(tmp_path / "model")
    columns = cohjax.load(tmp_path / "model").grid(["Mary met John.", "She left."]).columns()
    assert columns == {"PROPER": "S-", "she": "-S"}


@pytest.mark.parametrize("texts", [[], ["One sentence.", "Another."]])
def test_there_must_be_an_order_to_learn_from(texts):
    with pytest.raises(cohjax.InputError, match="no order to learn"):
        cohjax.train(texts, kind="naive-grid")


def test_importing_is_light_and_scoring_needs_no_spacy():
    script = (
        "import sys, cohjax; assert not {'jax', 'spacy'} & set(sys.modules);"
        "cohjax.load('aviation'); assert not {'spacy', 'numpyro'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("bad", ["", None, float("nan"), 42])
def test_a_bad_text_loses_no_other(model, unseen, bad):
    texts, errors = [unseen[0], bad, "It quit.", unseen[1]], []
    for call in (model.score_all, model.check_all):
        for options in ({}, {"on_error": errors.append}):
            rows = pd.DataFrame(result.to_row() for result in call(texts, **options))
            assert rows["coherence"].isna().tolist() == [False, True, True, False]
            assert (rows["reason"].isna() == rows["coherence"].notna()).all()
            assert rows["id"][1] == "1"
    assert len(list(model.order_all(texts, on_error=errors.append))) == len(errors) == 3
    results = model.order_all(texts)
    assert next(results).document == unseen[0]
    for call in (lambda: next(results), lambda: model.score(bad)):
        with pytest.raises(cohjax.InputError, match=r"text \d"):
            call()


def test_a_table_is_not_taken_for_its_column_names(model):
    table = pd.DataFrame({"text": ["The engine quit. The pilot landed.", None]})
    assert len(list(model.score_all(table["text"]))) == 2
    for call, text in [(model.score, table), (model.score, table["text"]), (model.check, table)]:
        with pytest.raises(cohjax.InputError, match="not one text"):
            call(text)
    with pytest.raises(cohjax.InputError, match="Pass one column"):
        list(model.score_all(table))


def test_a_long_draft_is_rearranged_section_by_section(model, unseen):
    section = "# Report\n\n" + " ".join(s.text for s in unseen[0].sentences[::-1]) + "\n\n"
    size, copies = len(unseen[0]), 160 // len(unseen[0]) + 1
    one = model.order(section, rearrange=True, decode="best").order
    result = model.order(section * copies, decode="best", confidence=True)
    assert result.order == [start * size + index for start in range(copies) for index in one]
    assert result.precedence[0, -1] == 1 and len(result.confidence) == size * copies


def test_the_default_model_needs_no_parser():
    model = replace(cohjax.load(), pipeline="no_such_pipeline")
    text = ["A storm hit the town.", "It tore the roofs off."]
    assert len(model.insert(text[:1], text[1]).places) == len(model.rank(text, [[0, 1], [1, 0]]))
    assert model.check(text).coherence == model.score(text).coherence
    assert model.check("A storm hit the har-\nbour. It sank two boats.").coherence is not None


def test_a_corpus_without_entities_keeps_a_usable_temperature():
    texts = [["Go!", "Why not?", "Very well."]] * 6
    assert cohjax.train(texts, kind="naive-grid", grid=cohjax.GridOptions()).temperature == 1


def test_topics_learn_long_texts_in_passages():
    long = plain.random_document(np.random.default_rng(0), 100)
    corpus = TopicCorpus.of([long.select(range(5)), long], cohjax.GridOptions(), relaxed=True)
    assert corpus.lengths.tolist() == [5, 34, 33, 33]
    assert corpus.owners.tolist() == [0, 1, 1, 1]
