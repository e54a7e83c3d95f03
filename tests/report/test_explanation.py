import json
import math
from dataclasses import replace
from itertools import pairwise, permutations

import pytest

import cohjax
from cohjax.report.moves import THRESHOLD, weigh_alternatives
from cohjax.text.document import Document, Mention, Parse, Role, Sentence
from experiments import explain as experiment
from tests.invented import reports


def steps(*numbers):
    return [f"Step {number} is done." for number in numbers]


def unparsed(numbers):
    return Document("steps", tuple(Sentence(text, Parse()) for text in steps(*numbers)))


def moved(count, sentence, position):
    order = list(range(count))
    order.insert(position, order.pop(sentence))
    return order


def test_the_odds_equal_a_plain_sum_over_orders(aviation):
    document = aviation.parse(reports(1, seed=3)[0][::-1])
    count = len(document)
    orders = {move: moved(count, *move) for move in permutations(range(count), 2)}
    scores = {tuple(order): score for order, score in aviation.rank(document, orders.values())}
    given = aviation.score(document)
    odds = {
        move: math.exp((scores[tuple(order)] - given.score) / aviation.temperature) / len(orders)
        for move, order in orders.items()
    }

    explanation = aviation.explain(document)
    assert (explanation.coherence, explanation.warnings) == (given.coherence, given.warnings)
    assert len(explanation.transitions) == count - 1
    for step in explanation.transitions:
        pair = (step.before, step.after)
        parted = max(
            sum(odds[move] for move in moves if pair not in pairwise(orders[move]))
            / (math.exp(THRESHOLD) + sum(odds[move] for move in moves))
            for moves in ([move for move in orders if move[0] == stray] for stray in range(count))
        )
        assert step.strength == pytest.approx(1 - parted, abs=0.005)

    suggestions = weigh_alternatives(aviation, [document])[0].suggestions(-math.inf)
    assert suggestions
    for sentence, position, gain, log_odds in suggestions:
        order = orders[sentence, position]
        moves = [move for move in orders if move[0] == sentence or orders[move] == order]
        assert odds[sentence, position] == pytest.approx(max(odds[m] for m in moves), rel=0.01)
        assert gain == pytest.approx(scores[tuple(order)] - given.score, abs=0.01)
        assert log_odds == pytest.approx(math.log(sum(odds[move] for move in moves)), abs=0.01)


def test_an_intact_text_gets_no_suggestion(counting):
    explanation = counting.explain(steps(0, 1, 2, 3, 4))
    assert explanation.suggestions == []
    assert len(explanation.weakest) == 3
    assert not any(step.weak for step in explanation.transitions)


def test_every_single_move_is_undone_by_one_suggestion(counting):
    for move in permutations(range(7), 2):
        order = moved(7, *move)
        (suggestion,) = counting.explain(unparsed(order)).suggestions
        assert [order[i] for i in moved(7, *suggestion[:2])] == list(range(7))


def test_separate_faults_each_get_a_suggestion(counting):
    explanation = counting.explain(unparsed([0, 1, 4, 2, 3, 5, 6, 7, 9, 10, 8, 11]))
    assert sorted(map(str, explanation.suggestions)) == [
        "Move sentence 11 to just before sentence 9",
        "Move sentence 3 to just after sentence 5",
    ]
    assert [step.after for step in explanation.transitions if step.weak] == [2, 3, 5, 8, 10, 11]
    assert explanation.verdict == "2 places need a look."
    assert sorted((f.kind, f.sentence) for f in explanation.findings) == [
        ("misplaced", 2),
        ("misplaced", 10),
    ]


def test_a_move_may_cross_a_paragraph_break_but_not_a_heading(counting):
    first, second = " ".join(steps(0, 1, 5, 2, 3)), " ".join(steps(4, 6, 7))
    assert counting.explain(f"{first}\n\n{second}").suggestions[0][:2] == (2, 5)
    explanation = counting.explain(f"{first}\n\n# Later\n\n{second}")
    assert [(move.sentence, move.position < 5) for move in explanation.suggestions] == [(2, True)]
    assert [step.after for step in explanation.transitions] == [1, 2, 3, 4, 6, 7]


@pytest.mark.parametrize("count", [45, 100, 400])
def test_a_long_text_is_judged_by_a_bounded_number_of_moves(counting, count):
    document = unparsed(moved(count, count - 20, count - 14))
    assert len(weigh_alternatives(counting, [document])[0].moves) <= max(4096, 16 * count)
    explanation = counting.explain(document)
    assert [move[:2] for move in explanation.suggestions] == [(count - 14, count - 20)]
    assert explanation.coherence == counting.score(document).coherence


def test_mentions_and_the_entities_behind_a_transition(grid_model):
    text = [
        "The pilot checked the  ENGINE.",
        "The mechanic thanked the pilot.",
        "The engine lost oil near the mechanic.",
    ]
    record = json.loads(json.dumps(grid_model.explain(text).to_dict()))
    marks = record["sentences"][0]["mentions"]
    assert [(text[0][m["start"] : m["end"]], m["entity"], m["role"]) for m in marks] == [
        ("pilot", "pilot", "S"),
        ("ENGINE", "engine", "O"),
    ]
    step = record["transitions"][1]
    changes = [step[name] for name in ("continued", "dropped", "resumed", "new")]
    assert changes == [["mechanic"], ["pilot"], ["engine"], ["oil"]]
    assert record["entities"]["engine"] == "O-S"
    assert [sentence["topic"] for sentence in record["sentences"]] == [None] * 3


def test_a_name_is_marked_whole(grid_model):
    text = ["The pilot flew to New York.", "He landed."]
    marked = [text[0][mark.start : mark.end] for mark in grid_model.explain(text).mentions[0]]
    assert marked == ["pilot", "New York"]


def test_a_sentences_topic_does_not_depend_on_its_place(aviation):
    text = reports(1)[0]
    topics = aviation.explain(text).topics
    assert topics == aviation.explain(text[::-1]).topics[::-1]
    assert topics[0].position < topics[-1].position


GRID_ONLY = Sentence("", Parse(mentions=(Mention("pilot", "noun", Role.SUBJECT, -1),)))


@pytest.mark.parametrize(
    "text",
    [["It rained."], ["Go.", "Run!"], ["The pilot landed."] * 3, Document("g", (GRID_ONLY,) * 2)],
    ids=["one sentence", "no nouns", "repeats", "no words"],
)
@pytest.mark.parametrize("name", ["aviation", "grid_model"])
def test_odd_texts_give_finite_results(request, name, text):
    explanation = request.getfixturevalue(name).explain(text)
    record = json.loads(json.dumps(explanation.to_dict(), allow_nan=False))
    assert len(record["transitions"]) == len(text) - 1
    assert explanation.verdict in explanation.to_html()
    if text != ["Go.", "Run!"]:
        assert explanation.suggestions == []


def test_the_experiment_counts_a_swap_whichever_sentence_is_named():
    suggest = lambda *move: experiment.Suggestion(*move, 1.0, 2.0)  # noqa: E731
    miss = -math.inf
    assert experiment.judge(3, 4, suggest(3, 4), None) == (2, 2, miss)
    assert experiment.judge(3, 4, suggest(3, 0), None) == (miss, miss, miss)
    assert experiment.judge(1, 4, suggest(4, 2), suggest(0, 1)) == (2, miss, 2)
    assert experiment.judge(1, 4, suggest(1, 4), None) == (miss, miss, miss)


def test_the_experiment_gives_full_marks_to_a_perfect_model(counting, tmp_path, capsys):
    counting.save(tmp_path / "model")
    parsed = counting.parse(steps(*range(8)))
    cohjax.write_parsed([replace(parsed, id=str(n)) for n in range(20)], tmp_path / "c.parsed")
    experiment.main([str(tmp_path / "c.parsed"), "-m", str(tmp_path / "model")])
    (row,) = [line for line in capsys.readouterr().out.splitlines() if "shipped" in line]
    assert [cell.split()[0] for cell in row.split("|")[2:5]] == ["100.0%", "100.0%", "0.0%"]
