"""Findings and the moves that they support, from odds that are set here. Texts are invented."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import cohjax
from cohjax.models.estimator import Evidence
from cohjax.models.links.linker import Assessment, SectionScore
from cohjax.models.links.network import LOCAL_FAULTS
from cohjax.report.findings import find
from cohjax.text.layout import sections
from cohjax.text.reading import as_document
from experiments import findings as experiment

LINES = [
    "The storm reached the coast at dawn.",
    "Waves broke over the harbour wall.",
    "Several boats sank at their moorings.",
    "By noon the wind had dropped.",
    "Crews then began to clear the roads.",
    "Power came back on the next day.",
]
PROSE = " ".join(LINES)


def read(text):
    return as_document(text, format="markdown", syntax=False)


def assessed(document, odds=(), whole=(0, 0, 0), coherence=0.3, score=0.0):
    table = np.zeros((len(document), len(LOCAL_FAULTS)))
    for (index, kind), value in dict(odds).items():
        table[index, LOCAL_FAULTS.index(kind)] = value
    scores = [SectionScore(section.sentences, coherence) for section in sections(document)]
    links, passage = np.ones(len(document) - 1), np.tile(whole, (len(document), 1))
    return Assessment(coherence, links, table, passage, scores, Evidence(score, np.zeros(0)))


def found(text, odds=(), **more):
    document = read(text)
    return find(document, assessed(document, odds, **more), None, dict.fromkeys(LOCAL_FAULTS, 0.5))


def places(text, odds=(), **more):
    return [(finding.kind, finding.sentence) for finding in found(text, odds, **more)]


def test_competing_explanations_give_one_finding_and_separate_faults_two():
    odds = {(1, "off-topic"): 0.8, (1, "misplaced"): 0.5, (2, "break"): 0.7, (4, "break"): 9}
    second, first = found(f"\ufeff# Storm\r\n\r\n{PROSE}", odds)
    assert (second.kind, second.sentence, second.probability) == ("break", 4, pytest.approx(0.9))
    assert (first.kind, first.sentence) == ("off-topic", 1)
    assert first.probability == pytest.approx(2 / 3)
    assert (first.line, first.column) == (3, len(LINES[0]) + 2)
    assert f"\ufeff# Storm\r\n\r\n{PROSE}"[first.start : first.end] == LINES[1]
    assert places(PROSE, {(1, "off-topic"): 0.6, (4, "break"): 0.6}) == []


def test_a_repeat_names_its_earlier_copy_and_needs_one():
    odds = {(6, "repeat"): 50, (7, "repeat"): 20, (3, "repeat"): 50}
    first, second = found(f"{PROSE}\n\n{LINES[2]} {LINES[0]}", odds)
    assert (first.sentence, second.sentence) == (6, 7)
    assert first.message == 'This repeats "Several boats sank at their moorings" (line 1).'


@pytest.mark.parametrize(
    ("opening", "is_dangling"),
    [
        ("She saw it coming.", True),
        ("# Storm\n\nHowever, it came.", True),
        ("# Ada Byron\n\nShe saw it coming.", False),
        ("This page is about a storm.", False),
        ("It was a bad week.", False),
        ("However hard it blew, we stayed.", False),
    ],
)
def test_a_dangling_opening_needs_a_word_that_points_back(opening, is_dangling):
    assert places(f"{opening} {PROSE}", {(0, "dangling"): 9}) == [("dangling", 0)] * is_dangling


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        (" ".join(LINES[:3]) + "\n\n" + " ".join(LINES[3:]), "break"),
        (" ".join(LINES[:3]) + "\n\n" + LINES[3] + "\n\n" + " ".join(LINES[4:]), "off-topic"),
        ("# Log\n\n" + "\n".join(f"- {line}" for line in LINES), "off-topic"),
        ("# Log\n\n" + "\n".join(f"1. {line}" for line in LINES), "misplaced"),
        (" ".join(LINES[:4]) + "\n\n```\nls\n```\n\n" + " ".join(LINES[4:]), "off-topic"),
        (f"<!-- cohjax: ignore -->\n{PROSE}", "off-topic"),
        (f"<!-- cohjax: off -->\n\n{PROSE}\n\n<!-- cohjax: on -->\n\nAll is well.", "break"),
    ],
    ids=["new paragraph", "lone sentence", "bullets", "steps", "caption", "ignore", "off"],
)
def test_the_layout_holds_a_finding_back(text, kind):
    assert places(f"# Log\n\n{PROSE}", {(3, kind): 99}) == [(kind, 3)]
    assert places(text, {(3, kind): 99, (2, "misplaced"): 5}) == []


def test_a_draft_may_repeat_a_lead_in_but_not_a_statement():
    for last, expected in (("Then run this in a shell:", []), (LINES[0], [("repeat", 7)])):
        text = f"{PROSE} {last}\n\n```\nls\n```\n\n{last}\n\n```\nls\n```"
        assert places(text, {(7, "repeat"): 99}) == expected


def test_a_shuffled_passage_is_one_finding():
    (finding,) = found(PROSE, {(1, "misplaced"): 3, (4, "misplaced"): 4}, whole=(50, 0, 0))
    assert (finding.kind, finding.sentence, finding.passage) == ("misplaced", 4, (0, 5))


@pytest.fixture
def fake(grid_model, monkeypatch):
    """Gives a model that wants "Step n" before "Step n+1", and faults the steps that it is told."""
    scored = []

    def numbers(document):
        return np.array([int(sentence.text.split()[1]) for sentence in document.sentences])

    def score_orders(source, documents, orders):
        scored.extend(documents)
        pairs = zip(documents, orders, strict=True)
        return [1.0 * (np.diff(numbers(d)[rows]) == 1).sum(axis=1) for d, rows in pairs]

    def make(*strays, coherence=0.3):
        def assess(self, documents):
            return [
                assessed(
                    document,
                    {(i, "misplaced"): 999 for i, n in enumerate(numbers(document)) if n in strays},
                    coherence=coherence,
                    score=float((np.diff(numbers(document)) == 1).sum()),
                )
                for document in documents
            ]

        monkeypatch.setattr(cohjax.Model, "assess", assess)
        return replace(grid_model, temperature=1.0)

    monkeypatch.setattr("cohjax.report.mending.score_orders", score_orders)
    make.scored = scored
    return make


def draft(*paragraphs):
    texts = (" ".join(f"Step {number} is done." for number in each) for each in paragraphs)
    return "# Log\n\n" + "\n\n".join(texts) + "\n"


def test_a_draft_gets_only_the_moves_that_its_findings_support(fake):
    text = draft([0, 3, 1, 2, 4], [7, 6, 5])
    result = fake().order(text)
    assert (result.text, result.improves, fake.scored) == (text, False, [])
    result = fake(3).order(text)
    assert result.text == draft([0, 1, 2, 3, 4], [7, 6, 5])
    assert result.improves and result.score > result.input_score
    assert fake(3).order(text, pins={1: 1}).text == text
    assert fake(1).order(draft([0, 1, 2, 3])).order == [0, 1, 2, 3]


def test_a_shuffled_passage_is_ordered_within_its_paragraphs(aviation, monkeypatch):
    report = Path(__file__).parents[2].joinpath("examples/report.txt").read_text().splitlines()
    given = [report[index] for index in (1, 0, 2, 5, 3, 6, 4)]
    text = f"# Log\n\n{' '.join(given[:3])}\n\n{' '.join(given[3:])}\n\n1. Stop.\n2. Look.\n"
    finding = cohjax.Finding("misplaced", 3, 1, 1, 0, 1, 0.9, "", (0, 8))
    monkeypatch.setattr("cohjax.report.check.find", lambda *_: [finding])
    result = aviation.order(text, format="markdown")
    assert result.improves and result.order[7:] == [7, 8]
    assert set(result.sentences[:3]) == set(report[:3]) and result.sentences[3] == report[3]


def test_a_long_draft_is_mended_where_it_is_faulted(fake):
    paragraphs = [list(range(start, start + 5)) for start in range(0, 200, 5)]
    damaged = [*paragraphs[:30], [150, 153, 151, 152, 154], *paragraphs[31:]]
    assert fake(153).order(draft(*damaged)).text == draft(*paragraphs)
    assert max(map(len, fake.scored)) <= 25


def test_explain_shows_the_findings_of_check_and_no_all_clear_for_a_low_score(fake):
    text = draft([0, 3, 1, 2, 4])
    explanation = fake(3).explain(text)
    assert explanation.findings == fake(3).check(text).findings != []
    assert [move[:2] for move in explanation.suggestions] == [(1, 3)]
    assert explanation.findings[0].message in explanation.to_html()
    for call in ("explain", "check"):
        assert "poorly" in getattr(fake(coherence=0.13), call)(text).verdict
        assert "No sentence" in getattr(fake(coherence=0.9), call)(text).verdict


def test_a_silenced_passage_does_not_count_in_the_coherence(grid_model):
    sound, noise = f"# Log\n\n{PROSE}\n\n", " ".join([LINES[0]] * 4)
    quiet = grid_model.check(f"{sound}<!-- cohjax: ignore -->\n{noise}", format="markdown")
    assert quiet.coherence == grid_model.score(sound, format="markdown").coherence
    assert quiet.coherence > grid_model.check(sound + noise, format="markdown").coherence


def test_the_experiment_counts_only_the_first_finding():
    document = read(PROSE)
    assessment = assessed(document, {(1, "break"): 9, (4, "off-topic"): 2})
    thresholds = dict.fromkeys(LOCAL_FAULTS, 0.5)
    first, second = (experiment.Trial(document, {i: "off-topic"}, assessment, None) for i in (1, 4))
    assert first.is_found(thresholds) and not first.is_found(thresholds, named=True)
    assert not second.is_found(thresholds)
    assert second.is_found(thresholds | {"break": 2}, named=True)


def test_parallel_neighbours_in_a_draft_are_no_repeat():
    first, second = (f"If the flag is {x}, the log is written to the disk." for x in ("on", "off"))
    odds = {(1, "repeat"): 99, (2, "repeat"): 99}
    assert places(f"# Log\n\n{first} {second}", {(1, "repeat"): 99}) == []
    assert places(f"# Log\n\n{first} {first}", {(1, "repeat"): 99}) == [("repeat", 1)]
    assert places(f"# Log\n\n{first} {LINES[0]} {second}", odds) == [("repeat", 2)]
    assert places(f"{first} {second}", {(1, "repeat"): 99}) == [("repeat", 1)]


def test_a_section_of_one_sentence_has_no_coherence(grid_model):
    result = grid_model.check(f"# A\n\n{LINES[0]}\n\n# B\n\n{LINES[1]}", format="markdown")
    assert [section.coherence for section in result.sections] == [None, None]


def test_explain_judges_no_transition_of_a_silenced_passage(grid_model):
    text = f"# Log\n\n{' '.join(LINES[:2])}\n\n<!-- cohjax: off -->\n{' '.join(LINES[2:])}"
    steps = grid_model.explain(text, format="markdown").transitions
    assert [step.after for step in steps] == [1]


def test_a_bad_document_keeps_its_id_and_loses_no_other_result(grid_model):
    (failed,) = grid_model.score_all([None])
    empty = replace(failed.document, id="a7", fields={"rating": "2"})
    first, second = grid_model.check_all([empty, PROSE])
    assert (first.id, first.document.fields) == ("a7", {"rating": "2"})
    assert "no sentences" in first.reason and second.coherence is not None


def test_list_items_may_say_the_same_of_different_subjects():
    text = f"# Log\n\n- {LINES[0]} {LINES[5]}\n- {LINES[1]} {LINES[5]}\n- {LINES[0]}\n"
    assert places(text, {(3, "repeat"): 99}) == []
    assert places(text, {(4, "repeat"): 99}) == [("repeat", 4)]
