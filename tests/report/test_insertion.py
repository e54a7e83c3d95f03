import json
import math

import numpy as np
import pytest

import cohjax
from tests.invented import reports


def test_each_place_scores_as_the_text_with_the_sentence_there(aviation):
    *text, sentence = reports(1, seed=2)[0]
    insertion = aviation.insert(text, sentence)
    filled = [[*text[:at], sentence, *text[at:]] for at in range(len(text) + 1)]
    scores = [score.score for score in aviation.score_all(filled)]
    odds = [math.exp((score - max(scores)) / aviation.temperature) for score in scores]
    assert sorted(place.position for place in insertion.places) == list(range(len(filled)))
    for position, probability, score in insertion.places:
        assert score == pytest.approx(scores[position], abs=0.01)
        assert probability == pytest.approx(odds[position] / sum(odds), abs=0.005)
    assert insertion.sentences == filled[scores.index(max(scores))]


@pytest.mark.parametrize("missing", range(4))
def test_the_missing_step_goes_back(counting, missing):
    whole = [f"Step {number} is done." for number in range(4)]
    insertion = counting.insert(whole[:missing] + whole[missing + 1 :], whole[missing])
    record = json.loads(json.dumps(insertion.to_dict()))
    assert (record["position"], record["sentences"]) == (missing, whole)
    assert record["places"][0]["probability"] > 0.99


def test_the_new_sentence_is_not_split(grid_model):
    insertion = grid_model.insert(["The engine quit."], "He landed. He walked away.")
    assert sorted(insertion.sentences) == ["He landed. He walked away.", "The engine quit."]


def test_a_sentence_from_another_domain_is_warned_of(aviation):
    stray = "Whisk the eggs, sift the flour, melt the butter and bake the cake."
    (warning,) = aviation.insert(reports(1)[0], stray).warnings
    assert "far from the model's domain" in warning


@pytest.mark.parametrize("sentence", ["", " \n", None, ["He landed."]])
def test_what_is_no_sentence_is_refused(grid_model, sentence):
    with pytest.raises(cohjax.InputError, match="sentence to insert"):
        grid_model.insert(["The engine quit."], sentence)


def test_a_long_draft_is_searched_section_by_section(counting):
    parts = [[f"Step {n} is done." for n in range(start, start + 60)] for start in (0, 100, 200)]
    whole = "".join(f"# Part\n\n{' '.join(part)}\n\n" for part in parts)
    for missing in (parts[1][30], parts[2][0]):
        text = whole.replace(missing + " ", "")
        places = counting.insert(text, missing)
        assert places.text == whole
        assert len(places.places) == 180


def test_a_short_name_in_the_new_sentence_joins_the_full_one(grid_model, monkeypatch):
    seen = []
    monkeypatch.setattr(
        "cohjax.report.insertion.score_orders",
        lambda source, documents, orders: seen.extend(documents) or [np.zeros(len(orders[0]))],
    )
    grid_model.insert(["Ada Lovelace wrote the notes."], "Lovelace signed them.")
    assert grid_model.grid(seen[0]).columns()["ada lovelace"] == "SS"


def test_between_two_sections_a_sentence_joins_the_one_that_it_links_to():
    bees = "I keep bees in the garden. The bees make honey all summer."
    roof = "It tore the tiles off the roof. A roofer replaced the tiles in a day."
    model, storm = cohjax.load(), "In November a storm hit our house."
    revised = model.insert(f"# Bees\n\n{bees}\n\n# Roof\n\n{roof}\n", storm, format="markdown")
    assert revised.text == f"# Bees\n\n{bees}\n\n# Roof\n\n{storm} {roof}\n"
    jars = "I sell that honey in jars."
    text = f"# Bees\n\n{bees}\n\n# Roof\n\n{storm} {roof}\n"
    assert f"{bees} {jars}\n" in model.insert(text, jars, format="markdown").text
