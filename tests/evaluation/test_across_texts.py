"""Damage and ratings, which compare different texts. All texts are invented."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.stats import spearmanr

import cohjax
from cohjax import InputError, compare, evaluate
from cohjax.evaluation import DAMAGE_TASKS, metrics
from cohjax.evaluation.summary import DocumentResult
from cohjax.evaluation.trials import Trials
from cohjax.text.document import Document, Parse, Sentence


def document(id, sentences, **more):
    return Document(id, tuple(Sentence(text, Parse()) for text in sentences), **more)


def story(name, count=6, **more):
    return document(name, [f"{name} {number}." for number in range(count)], **more)


def plain_auc(intact, damaged):
    return np.mean([(a > b) + (a == b) / 2 for a, b in product(intact, damaged)])


def aucs(pairs):
    return cohjax.Evaluation(
        tuple(DocumentResult(str(i), 5, {"splice": pair}) for i, pair in enumerate(pairs))
    )


def test_weighted_statistics_equal_plain_ones_on_repeated_rows():
    rng = np.random.default_rng(0)
    rows, weights = rng.integers(0, 5, (12, 2)).astype(float), rng.integers(0, 4, (3, 12))
    repeated = [np.repeat(rows, each, axis=0).T for each in weights]
    assert metrics.auc(weights, rows) == pytest.approx([plain_auc(*each) for each in repeated])
    assert metrics.spearman(weights, rows) == pytest.approx([spearmanr(*r)[0] for r in repeated])


def test_the_auc_is_that_of_coherence_across_texts(grid_model, unseen):
    result = evaluate(grid_model, unseen, tasks=DAMAGE_TASKS)
    for task in DAMAGE_TASKS:
        trials = [trial for trial in Trials(unseen, tasks=[task]) if trial.damaged]
        intact = [s.coherence for s in grid_model.score_all(t.document for t in trials)]
        damaged = [s.coherence for s in grid_model.score_all(t.damaged[task] for t in trials)]
        assert result[task].value == pytest.approx(plain_auc(intact, damaged))
        assert result[task].documents == len(trials) > 2


def test_beating_its_own_damaged_copy_earns_a_text_little():
    levels = np.arange(50.0)
    assert aucs(np.column_stack([levels, levels - 0.1]))["splice"].value == pytest.approx(0.51)


def test_the_paired_test_of_aucs_ignores_scale_and_finds_a_real_gain():
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(60, 2))
    weak, strong = noise + np.array([0.5, 0]), noise + np.array([1.5, 0])
    assert compare(aucs(weak), aucs(np.exp(weak) + 100))["splice"][2:6] == (0, 0, 0, 1)
    gain = compare(aucs(strong), aucs(weak))["splice"]
    assert gain.difference == pytest.approx(plain_auc(*strong.T) - plain_auc(*weak.T))
    assert gain.low > 0 and gain.p_value < 0.001


@pytest.mark.parametrize(
    "relative",
    [
        document("copy", [f"A {number} ." for number in range(6)]),
        document("overlap", ["a 5.", "More of it."]),
        document("resplit", ["a 0. a 1.", "a 2. a 3."]),
        document("a#2", ["Later on.", "At last."]),
        document("same row", ["Later on.", "At last."], source="x.jsonl, line 1"),
        document("same group", ["Later on.", "At last."], fields={"book": "1"}),
    ],
    ids=lambda relative: relative.id,
)
def test_a_donor_is_never_a_copy_or_a_passage_of_the_text(relative):
    text = story("a", source="x.jsonl, line 1", fields={"book": "1"})
    for seed in range(8):
        trial, *_ = Trials([text, relative, story("b")], group="book", seed=seed)
        assert trial.damaged["splice"].sentences[-1].text == "b 5."
        assert sum(s.text.startswith("b ") for s in trial.damaged["intruder"].sentences) == 1
    result = evaluate(
        len, [text, relative, story("b", 1)], group="book", tasks=["splice", "repeat"]
    )
    assert list(result.metrics) == ["repeat"]
    assert "left out of splice: 2 of 3" in result.warnings[1]


def test_damage_depends_neither_on_the_corpus_s_order_nor_on_the_other_tasks():
    texts = [story(name) for name in "abcdef"]
    forward = [trial.to_dict()["splice"] for trial in Trials(texts)]
    assert forward == [t.to_dict()["splice"] for t in Trials(texts[::-1], tasks="splice")][::-1]


@pytest.fixture
def rated():
    """Texts whose first word is the score that `first_word` gives them, in three groups."""
    rng = np.random.default_rng(0)
    return [
        document(
            str(i),
            [f"{rng.integers(9)} {'word ' * rng.integers(9)}", "End."],
            fields={"rating": str(rng.integers(1, 6)), "article": "abc"[i % 3]},
        )
        for i in range(24)
    ]


def first_word(sentences):
    return float(sentences[0].split()[0]) if len(sentences) > 1 else None


def columns(texts):
    rows = [[s.text for s in text.sentences] for text in texts]
    ratings = [float(text.fields["rating"]) for text in texts]
    return [first_word(row) for row in rows], [len(" ".join(r).split()) for r in rows], ratings


def test_ratings_are_correlated_within_groups_beside_word_count(rated):
    result = evaluate(first_word, rated, ratings="rating", group="article")
    assert list(result.metrics) == ["ratings", "word_count"]
    groups = [columns(rated[start::3]) for start in range(3)]
    for index, name in enumerate(result.metrics):
        each = [spearmanr(group[index], group[2])[0] for group in groups]
        assert result[name].value == pytest.approx(np.mean(each))
        assert min(each) - 1e-9 <= result[name].low < result[name].high <= max(each) + 1e-9
    scores, _, ratings = columns(rated)
    pooled = evaluate(first_word, rated, ratings=np.array(ratings))
    assert pooled["ratings"].value == pytest.approx(spearmanr(scores, ratings)[0])
    with pytest.raises(InputError, match="same groups"):
        compare(result, pooled)


def test_a_text_without_a_score_gets_the_median_and_a_constant_score_earns_nothing(rated):
    rated[0] = rated[0].select([0])
    scores, _, ratings = columns(rated)
    result = evaluate(first_word, rated, ratings="rating")
    expected = spearmanr([np.median(scores[1:]), *scores[1:]], ratings)[0]
    assert (result["ratings"].value, result["ratings"].documents) == (pytest.approx(expected), 24)
    assert "median" in result.warnings[0]
    assert result.documents[0].values["coherence"] is None
    assert evaluate(lambda _: 1, rated, ratings="rating", group="article")["ratings"][:3] == (
        0,
        0,
        0,
    )


def test_bad_ratings_are_named(rated):
    def with_rating(cell):
        return [replace(rated[0], fields={"rating": cell}), *rated[1:]]

    blank = evaluate(first_word, with_rating(" "), ratings="rating")
    assert blank["ratings"].documents == 23 and "1 of 24" in blank.warnings[0]
    for texts, ratings, message in [
        (with_rating("good"), "rating", "0: the rating 'good' is not a number"),
        (rated, "stars", "no column 'stars'"),
        (rated, [1, 2], "2 values for 24 texts"),
        (rated, [3] * 24, "ratings differ"),
    ]:
        with pytest.raises(InputError, match=message):
            evaluate(first_word, texts, ratings=ratings)
