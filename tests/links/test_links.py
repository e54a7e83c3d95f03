"""Links and coherence, against plain formulas and planted faults. All texts are invented."""

import math
from dataclasses import replace
from itertools import product
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import cohjax
from cohjax.models.estimator import Evidence
from cohjax.models.links import lexicon as lexicon_module
from cohjax.models.links.cohesion import COHESION_FEATURES, cohesion_features
from cohjax.models.links.lexicon import Lexicon, sentence_terms
from cohjax.models.links.linker import default_linker
from cohjax.models.links.network import FAULTS, bounded
from cohjax.models.quantised import Quantised
from cohjax.scoring.edits import Edits, distinct_moves
from cohjax.text import damage
from cohjax.text.reading import as_document

FORMAT_1 = Path(__file__).parents[1] / "models" / "format-1"


def text(sentences, **options):
    return as_document(sentences, syntax=False, **options)


def assess(document):
    """By the default linker, with a grid model from before there were any others."""
    return cohjax.load(FORMAT_1 / "ranked-grid.cohjax").assess([document])[0]


def assess_in_good_order(document):
    """By the default linker, with a model under which every small edit does the same harm."""
    order = np.tile(np.float32([-1, -1, -1, -1, -1, -1, 1, 1, 0, 0]), (len(document), 1))
    estimator = SimpleNamespace(
        evidence=lambda *_: [Evidence(0.0, order)], sentence_vectors=lambda _: [None]
    )
    return default_linker().assess(estimator, 1.0, [document])[0]


def test_coherence_is_the_posterior_of_being_intact(unseen):
    linker, document = default_linker(), unseen[0]
    count, network, found = len(document), linker.network, assess(document)
    logits = network.weigh_cohesion(linker.cohesion(document, None))
    links, faults = bounded(network.add_order(logits, found.evidence.order))
    places = {"break": range(1, count), "repeat": range(1, count), "dangling": [0]}
    odds = 0.0
    for fault, prior, z in zip(FAULTS, linker.priors, faults.T, strict=True):
        if fault in ("shuffled", "gapped", "unrelated"):
            odds += prior * math.exp(sum(z) / math.sqrt(count))
        else:
            odds += prior * np.mean([math.exp(z[i]) for i in places.get(fault, range(count))])
    assert found.coherence == pytest.approx(1 / (1 + odds), rel=1e-4)
    np.testing.assert_allclose(found.links, 1 / (1 + np.exp(-links[1:])), rtol=1e-4)


def test_similarity_features_are_means_maxima_and_cosines_of_centroids():
    vectors = np.random.default_rng(0).normal(1, 1, (20, 5))
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    terms = sentence_terms(text([f"Line {n}." for n in range(20)]))
    features = cohesion_features(terms, default_linker().lexicon, vectors)
    assert features.shape == (20, COHESION_FEATURES)
    for i in (2, 10, 19):
        before, onwards = unit[max(i - 7, 0) : i], unit[i : i + 8]
        cosines = [a @ b for a, b in product(before, onwards)]
        a, b = before.sum(axis=0), onwards.sum(axis=0)
        expected = [np.mean(cosines), max(cosines), a @ b / np.linalg.norm(a) / np.linalg.norm(b)]
        np.testing.assert_allclose(features[i, 43:85].reshape(3, 14)[:, 9], expected, rtol=1e-4)


def test_margins_summarise_the_moves_of_each_sentence():
    moves = distinct_moves(5)
    gains = np.random.default_rng(0).normal(0, 3, len(moves))
    margins = Edits(0.0, moves, gains).margins(5, temperature=2.0)
    of_third = [g / 2 for (s, p), g in zip(moves, gains, strict=True) if s == 2 or (s, p) == (1, 2)]
    expected = [math.asinh(math.log(np.mean(np.exp(of_third)))), np.mean(np.arcsinh(of_third))]
    np.testing.assert_allclose(margins[2, :2], expected)


def test_a_heading_may_change_the_subject_and_a_paragraph_partly():
    first = (
        "The pilot started the engine. The engine ran roughly, so the pilot checked the fuel. "
        "The fuel held water. The pilot drained the water from the fuel."
    )
    second = "Bees store honey in wax cells. The bees cap the cells when the honey is dry."
    joints = {"flat": " ", "paragraph": "\n\n", "heading": "\n\n# Bees\n\n"}
    found = {
        k: assess_in_good_order(text(first + v + second, format="markdown"))
        for k, v in joints.items()
    }
    flat, paragraph, heading = (each.odds[4, FAULTS.index("break")] for each in found.values())
    assert flat / paragraph == pytest.approx(12, rel=0.02)
    assert heading == 0
    assert found["flat"].coherence < found["paragraph"].coherence
    assert found["heading"].links[3] == 1 > found["flat"].links[3]
    reports, bees = (section.coherence for section in found["heading"].sections)
    assert found["heading"].coherence == pytest.approx((4 * reports + 2 * bees) / 6)
    assert [list(s.sentences) for s in found["heading"].sections] == [[0, 1, 2, 3], [4, 5]]


def test_length_alone_does_not_lower_coherence():
    def chain(count):
        sentences = [f"Part k{n} is joined to k{n + 1} by k{n + 2}." for n in range(count)]
        return assess_in_good_order(text(sentences)).coherence

    assert chain(400) == pytest.approx(chain(16), abs=0.15)


def test_a_large_corpus_teaches_which_words_share_documents(monkeypatch):
    monkeypatch.setattr(lexicon_module, "_FEWEST_FOR_VECTORS", 100)
    monkeypatch.setattr(lexicon_module, "_SUBSPACE", 20)
    monkeypatch.setattr(lexicon_module, "_WIDTH", 6)
    rng = np.random.default_rng(0)

    def about(subject):
        return f"the s{subject}w{rng.integers(8)} of c{rng.integers(10)}"

    lexicon = Lexicon.of([text([about(n % 4) for _ in range(5)]) for n in range(200)])
    vectors = lexicon.vectors(sentence_terms(text(["s0w1 c1", "s0w2 c2", "s1w1 c1"])))
    first, same_subject, same_word = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    assert first @ same_subject > 0.8 > 0.2 > first @ same_word


def test_training_fits_a_linker_only_if_enough_texts_are_held_out(corpus, unseen):
    options = {"kind": "naive-grid", "grid": cohjax.GridOptions()}
    assert cohjax.train(corpus[:5], **options).linker is None
    model = cohjax.train(corpus[:14], dev=corpus[14:], **options)
    fitted, default = (
        np.mean([score.coherence for score in each.score_all(unseen)])
        for each in (model, replace(model, linker=None))
    )
    assert fitted != default
    assert model.evaluate(unseen, tasks=["repeat"])["repeat"].value > 0.9


@pytest.mark.parametrize("name", [*damage.DAMAGE, "substitute", "uneven_splice", "echo"])
def test_damage_lies_where_it_says(name):
    words = ["one", "two", "three", "four", "five", "six"]
    mine, theirs = (text([f"{who} {w} {w} {w}." for w in words]) for who in ("My", "Your"))
    original = [sentence.text for sentence in mine.sentences]
    for seed in range(20):
        document, faults = getattr(damage, name)(mine, theirs, np.random.default_rng(seed))
        found, (place, *_) = [sentence.text for sentence in document.sentences], faults
        assert found != original
        if faults[place] == "misplaced":
            assert sorted(found) == sorted(original)
            assert name == "shuffle" or found[:place] + found[place + 1 :] == [
                sentence for sentence in original if sentence != found[place]
            ]
        else:
            assert found[:place] == original[:place]
            assert (found[place].split()[-1].strip(".") in " ".join(found[:place])) or (
                found[place].startswith("Your")
            )


def test_rounding_errs_by_half_a_step_even_with_outliers():
    matrix = np.random.default_rng(0).normal(0, [1, 100], (500, 2))
    matrix[0, 0] = 80
    rounded = Quantised.of(matrix, levels_per_deviation=8)
    assert (abs(rounded.restore() - matrix) <= 0.501 * rounded.steps).all()
    assert rounded.steps[0, 1] == pytest.approx(100 / 8, rel=0.1)
