import json
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

import cohjax
from cohjax import InputError, evaluate
from cohjax.evaluation import ORDER_TASKS, negatives
from cohjax.evaluation.cross_validation import assign_folds, cross_validate
from cohjax.evaluation.permutations import Permutations
from cohjax.evaluation.trials import Trials
from cohjax.text.limits import Limit
from tests.invented import reports


def scores(model, document, orders):
    by_order = {tuple(c.order): c.score for c in model.rank(document, orders)}
    return np.array([by_order[tuple(order)] for order in orders])


def test_all_tasks_give_figures_inside_their_intervals(grid_model, unseen):
    result = evaluate(grid_model, unseen)
    record = json.loads(json.dumps(result.to_dict(per_document=True), allow_nan=False))
    assert len(result.metrics) == 16
    for name, each in result.metrics.items():
        assert each.low <= each.value <= each.high, name
    assert sum(result.outcomes()) == 20 * len(unseen)
    assert result["search_errors"].value == 0
    pairs = sum(len(d) * (len(d) - 1) // 2 for d in unseen)
    assert sum(each["claims"] for each in record["pair_calibration"]["bins"]) == pairs
    assert f"wins {result.outcomes().wins}" in str(result)


def test_tau_is_that_of_the_text_that_order_returns(grid_model, unseen):
    result = evaluate(grid_model, unseen, decode="best")
    orders = [grid_model.order(document, decode="best").order for document in unseen]
    assert any(np.argsort(order).tolist() != order for order in orders)
    for found, order in zip(result.documents, orders, strict=True):
        assert found.order == order
        signs = [1 if a < b else -1 for a, b in combinations(order, 2)]
        assert found.values["tau"] == pytest.approx(np.mean(signs))


def test_calibration_counts_the_claims_that_were_right(grid_model, unseen):
    result = evaluate(grid_model, unseen[:1], tasks=["calibration"])
    found = grid_model.order(unseen[0], confidence=True)
    pairs = list(combinations(found.order, 2))
    expected = {
        "pair": (sum(found.precedence[pair] for pair in pairs), sum(a < b for a, b in pairs)),
        "position": (sum(found.confidence), sum(i == at for at, i in enumerate(found.order))),
    }
    for name, totals in expected.items():
        bins = result.reliability(f"{name}_calibration")
        sums = np.sum([(b.claims * b.confidence, b.claims * b.accuracy) for b in bins], axis=0)
        assert sums == pytest.approx(totals, abs=1e-3)


def test_insertion_equals_a_plain_loop(grid_model, unseen):
    result = evaluate(grid_model, unseen, tasks=["insertion"])
    for document, found in zip(unseen, result.documents, strict=True):
        count, right = len(document), 0
        for taken in range(count):
            rest = [i for i in range(count) if i != taken]
            each = scores(
                grid_model, document, [[*rest[:p], taken, *rest[p:]] for p in range(count)]
            )
            right += each[taken] > np.delete(each, taken).max() + 1e-3
        assert found.values["insertion"] == pytest.approx(right / count)


def test_shuffles_keep_blocks_whole_and_are_never_the_true_order(unseen):
    five = unseen[0].select(range(5))
    assert negatives.shuffles(five.select([0, 1]), 0).tolist() == [[1, 0]] * 20
    assert negatives.shuffles(five, 0, block=3).tolist() == [[3, 4, 0, 1, 2]] * 20
    assert len(negatives.shuffles(five, 0, block=5)) == 0
    assert negatives.shuffles(five, 0).tolist() != negatives.shuffles(five, 1).tolist()


def test_a_model_that_cannot_tell_sentences_apart_gets_no_credit(grid_model):
    result = evaluate(grid_model, [["The engine quit."] * 4] * 60, decode="best")
    assert result.outcomes() == (0, 1200, 0)
    assert result["insertion"].value == result["search_errors"].value == 0
    assert abs(result["tau"].value) < 0.2
    assert result["exact_match"].value < 0.2


def test_paragraphs_and_headings_are_no_help(grid_model, unseen):
    texts = [sentence.text for sentence in unseen[0].sentences]
    draft = cohjax.parse(f"{' '.join(texts[:2])}\n\n{' '.join(texts[2:])}")
    assert draft.sentences[-1].paragraph == 1
    flat = draft.select(range(len(draft)))
    assert evaluate(grid_model, [draft]).to_dict(True) == evaluate(grid_model, [flat]).to_dict(True)


def test_search_errors_are_judged_on_the_best_order_found(grid_model, unseen, monkeypatch):
    # Each text's true order is now the best there is, and a hot consensus strays from it.
    best = [d.select(grid_model.order(d, decode="best", effort=5).order) for d in unseen]
    hot = replace(grid_model, temperature=1e4)
    result = evaluate(hot, best, tasks=["ordering"], decode="consensus", effort=5)
    assert result["exact_match"].value < 0.5
    assert result["search_errors"].value == 0

    def give_up(self, texts, **options):
        for text in texts:
            order = list(range(len(text)))
            yield cohjax.Ordering(text, order, 0, 0, False, (cohjax.Candidate(order, 0),))

    monkeypatch.setattr(cohjax.Model, "order_all", give_up)
    assert evaluate(grid_model, best, tasks=["ordering"])["search_errors"].value > 0.8


def test_a_text_that_a_task_cannot_take_loses_nothing_else(grid_model, unseen, monkeypatch):
    monkeypatch.setattr("cohjax.ordering.ORDERING", Limit(5, "order"))
    short, long = unseen[0].select(range(4)), max(unseen, key=len)
    result = evaluate(grid_model, [long, short.select([0]), short, short.select([0] * 3000)])
    assert [sorted(d.order or ()) for d in result.documents] == [[], [], [0, 1, 2, 3], []]
    assert (result["tau"].documents, result["discrimination"].documents) == (1, 2)
    assert len(result.errors) == 2
    assert "One sentence" in result.warnings[0]


def test_search_and_the_other_tasks_share_features(grid_model, unseen, monkeypatch):
    kind, described = type(grid_model.estimator), []
    features = kind.features

    def counting(self, document, size):
        described.append(document.id)
        return features(self, document, size)

    alone = evaluate(grid_model, unseen, tasks=["discrimination", "insertion"])
    monkeypatch.setattr(kind, "features", counting)
    together = evaluate(grid_model, unseen, tasks=ORDER_TASKS, decode="best")
    assert sorted(described) == [document.id for document in unseen]
    assert {name: together[name] for name in alone.metrics} == alone.metrics


def test_given_permutations_are_used_as_they_are(grid_model, unseen, tmp_path):
    ids = ["test/a.txt", "b.grid", "unlisted", "misfit"]
    documents = [replace(d.select(range(3)), id=id) for d, id in zip(unseen, ids, strict=False)]
    given = {"a.txt": [[1, 2, 0], [0, 1, 2], [2, 0, 1]], "b": [[1, 0, 2]], "misfit": [[1, 0]]}
    (tmp_path / "p.json").write_text(json.dumps(given), encoding="utf-8-sig")
    result = evaluate(
        grid_model, documents, permutations=tmp_path / "p.json", tasks="discrimination"
    )
    true, *wrong = scores(grid_model, documents[0], [[0, 1, 2], [1, 2, 0], [2, 0, 1]])
    assert result.documents[0].values["discrimination"] == np.mean(np.array(wrong) < true - 1e-3)
    assert sum(result.outcomes()) == 3
    assert "misfit" in result.errors[0]
    assert "such as unlisted" in result.warnings[0]


def test_a_number_after_a_stop_is_no_extension(unseen):
    fixed = Permutations({"2005": []})
    named = {"2005.17": None, "2005.b": None, "x/2005.txt": "2005", "2005.perm-1-p": "2005"}
    assert {id: fixed.key(replace(unseen[0], id=id)) for id in named} == named
    assert fixed.key(replace(unseen[0], id="2005.story", source="x/2005.story")) == "2005"


def test_a_folder_of_permuted_files_is_read_as_published(unseen, tmp_path):
    document = replace(unseen[0].select([0, 1, 2, 0]), id="a.txt-1-out")
    orders = {1: [0, 1, 2, 3], 2: [2, 0, 1, 3], 10: [1, 0, 3, 2]}
    for number, order in orders.items():
        lines = (f"atxt-1-{index + 1} {document.sentences[index].text} \r\n" for index in order)
        (tmp_path / f"a.txt-1-out.perm-{number}").write_text("".join(lines), newline="")
    (tmp_path / ".DS_Store").write_bytes(b"\0")
    assert Permutations(tmp_path).of(document).tolist() == [orders[2], orders[10]]
    with pytest.raises(InputError, match=r"perm-1: its lines are not the 3 sentences"):
        Permutations(tmp_path).of(document.select(range(3)))
    with pytest.raises(InputError, match="it is a permuted copy"):
        evaluate(len, cohjax.read(tmp_path), permutations=tmp_path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tasks": ["tau"]}, "no task 'tau'"),
        ({"permutations": {"other": []}}, "no document is listed"),
        ({"permutations": "missing.json"}, "missing.json: cannot read"),
        ({"permutations": __file__}, "not JSON"),
        ({"effort": 0}, "effort"),
    ],
)
def test_bad_options_are_refused(grid_model, unseen, options, message):
    with pytest.raises(InputError, match=message):
        evaluate(grid_model, unseen, **options)


@pytest.mark.parametrize("folds", [3, list("aabbcc")])
def test_cross_validation_never_trains_on_what_it_tests(grid_model, unseen, folds):
    left_out = []

    def fit(documents):
        left_out.extend({d.id for d in unseen} - {d.id for d in documents})
        return grid_model

    result = cross_validate(fit, unseen, folds=folds, tasks=["discrimination"])
    assert sorted(left_out) == [d.id for d in unseen]
    direct = evaluate(grid_model, unseen, tasks=["discrimination"])
    assert result.to_dict(True)["per_document"] == direct.to_dict(True)["per_document"]


def test_copies_of_a_text_share_a_fold(unseen):
    labels = assign_folds(unseen * 2, 3)
    assert labels[:6] == labels[6:]
    assert sorted(labels[:6]) == [0, 0, 1, 1, 2, 2]
    with pytest.raises(InputError, match="cannot make 7 folds"):
        assign_folds(unseen * 2, 7)


def test_a_group_shares_a_fold_with_the_copies_of_its_texts(unseen):
    labels = assign_folds([*unseen, unseen[0]], 2, groups=list("aabbccb"))
    assert len({*labels[:4], labels[6]}) == len(set(labels[4:6])) == 1
    assert labels[0] != labels[4]


def test_a_copy_in_another_case_shares_the_fold():
    texts = [text[:3] for text in reports(6, seed=7)]
    documents = Trials([*texts, *([s.upper() for s in text] for text in texts)]).documents
    labels = assign_folds(documents, 3)
    assert labels[:6] == labels[6:]


def test_a_model_s_own_training_texts_are_named(grid_model, unseen):
    def warnings(texts):
        return " ".join(evaluate(grid_model, texts, tasks=["discrimination"]).warnings)

    assert "among the training texts: 2 of 8 documents" in warnings([*unseen, *reports(2)])
    assert "training texts:" not in warnings(unseen)


def test_nothing_is_parsed_for_what_needs_no_syntax(grid_model, monkeypatch):
    monkeypatch.setattr("cohjax.text.syntax.workers.get_parser", None)
    assert evaluate(sorted, reports(2))["tau"].documents == 2
    monkeypatch.setattr(cohjax.Model, "needs_syntax", False)
    assert evaluate(grid_model, reports(2), tasks=["discrimination"]).outcomes() == (0, 40, 0)


def test_only_search_errors_ask_for_the_best_order(grid_model, unseen, monkeypatch):
    asked, order_all = [], cohjax.Model.order_all
    monkeypatch.setattr(
        cohjax.Model, "order_all", lambda *a, **k: asked.append(k["top"]) or order_all(*a, **k)
    )
    evaluate(grid_model, unseen[:1], tasks=["calibration"])
    evaluate(grid_model, unseen[:1], tasks=["ordering", "calibration"], decode="best")
    assert asked == [0, 1, 0]
