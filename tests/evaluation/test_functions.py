"""A user's own function, and the table of several systems."""

import numpy as np
import pytest

from cohjax import InputError, compare, evaluate
from cohjax.evaluation.cross_validation import cross_validate
from cohjax.evaluation.table import Table
from cohjax.evaluation.trials import Trials, sentences_of


@pytest.fixture
def by_text(unseen):
    """Gives a list of the corpus's sentences as a document, without parsing it again."""
    sentences = {s.text: s for document in unseen for s in document.sentences}
    return lambda texts: type(unseen[0])("0", tuple(sentences[text] for text in texts))


def test_a_scoring_function_meets_the_model_s_shuffles_and_damage(grid_model, unseen, by_text):
    texts = unseen[:3]
    for field, tasks in ("score", ["discrimination"]), ("coherence", ["splice", "repeat"]):

        def function(sentences, field=field):
            return getattr(grid_model.score(by_text(sentences)), field)

        expected = evaluate(grid_model, texts, tasks=tasks).metrics
        assert evaluate(function, texts, tasks=tasks).metrics == expected != {}


def test_an_ordering_function_gets_the_written_shuffle_and_returns_either_form(unseen):
    seen = []

    def by_length(sentences):
        seen.append(sentences)
        return sorted(sentences, key=len)

    result = evaluate(by_length, unseen, tasks=["ordering"])
    records = [trial.to_dict() for trial in Trials(unseen)]
    assert seen == [[r["sentences"][index] for index in r["ordering"]] for r in records]
    for found, document in zip(result.documents, unseen, strict=True):
        lengths = [len(sentences_of(document)[index]) for index in found.order]
        assert lengths == sorted(lengths)
    indices = evaluate(lambda s: np.argsort([len(text) for text in s], kind="stable"), unseen)
    assert indices.metrics == result.metrics
    assert list(result.metrics) == ["tau", "exact_match", "neighbours"]


def test_tiny_scores_are_not_ties(unseen):
    true = [sentences_of(document) for document in unseen]
    result = evaluate(lambda sentences: 1e-30 * (1 + (sentences in true)), unseen)
    assert {estimate.value for estimate in result.metrics.values()} == {1}
    assert {"discrimination", "blocks_2", "insertion", "splice"} <= set(result.metrics)


@pytest.mark.parametrize(
    ("function", "tasks", "message"),
    [
        (lambda s: float("nan"), None, "finite number, not nan"),
        (lambda s: None, None, "finite number, not None"),
        (lambda s: [0] * len(s), None, "not an order"),
        (lambda s: s[1:], None, "other sentences"),
        (len, ["ordering"], "needs an order"),
        (sorted, ["splice"], "only the task ordering"),
        (sorted, ["calibration"], "no confidences"),
        ("aviation", None, "cohjax.load"),
    ],
)
def test_a_bad_function_is_refused(unseen, function, tasks, message):
    with pytest.raises(InputError, match=message):
        evaluate(function, unseen, tasks=tasks)


def test_compare_evaluates_what_it_is_given(grid_model, unseen):
    found = compare(grid_model, sorted, iter(unseen), seed=3)
    apart = [evaluate(each, unseen, tasks=["ordering"], seed=3) for each in (grid_model, sorted)]
    assert found == compare(*apart)
    with pytest.raises(InputError, match="give the texts"):
        compare(apart[0], sorted)


def test_a_function_can_be_cross_validated_on_ratings(unseen):
    lengths = [len(document) + index / 10 for index, document in enumerate(unseen)]
    pooled = cross_validate(lambda _: len, unseen, folds=2, ratings=lengths)
    assert pooled.metrics == evaluate(len, unseen, ratings=lengths).metrics


def test_the_table_holds_the_tests_and_escapes_names(unseen):
    true = {frozenset(sentences_of(d)): sentences_of(d) for d in unseen}
    right = evaluate(lambda sentences: true[frozenset(sentences)], unseen)
    wrong = evaluate(lambda sentences: true[frozenset(sentences)][::-1], unseen)
    table = Table({"right": right, "a_b|c & 5%": wrong}, against="right")
    first, second = table.rows()[:2]
    assert (first["value"], first["p_value"]) == (1, None)
    assert (second["difference"], second["p_value"]) == (-2, 2 / 2**6)
    assert r"| a\_b\|c \& 5% | -1.000\* (-1.000 to -1.000) |" in table.to_markdown()
    assert r"a\_b\textbar{}c \& 5\% & $-$1.000{*} & 0.0\%{*}" in table.to_latex()
    assert "-2.000  0.0312" in str(table)
