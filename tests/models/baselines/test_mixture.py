from collections import Counter, defaultdict
from itertools import pairwise

import numpy as np
import pytest

from cohjax.models.content import translation
from cohjax.models.content.translation import PRUNED_BELOW, ROUNDS, SMOOTHING, Translation
from cohjax.models.estimator import Training
from cohjax.models.mixture import Mixture
from cohjax.text.grid import GridOptions
from tests.models.baselines.made import from_lines, scores, some_orders, staged


def plain_pairs(lines, inverse):
    sentences = [["mark"], *(line.split() for line in lines), ["mark"]]
    return [(["null", *a], b) for a, b in pairwise(sentences[::-1] if inverse else sentences)]


def plain_counts(pairs):
    table = defaultdict(lambda: 1.0)
    for _ in range(ROUNDS):
        counts, totals = Counter(), Counter()
        for source, target in pairs:
            for w in target:
                for v in source:
                    share = table[v, w] / sum(table[u, w] for u in source)
                    counts[v, w] += share
                    totals[v] += share
        table = {(v, w): count / totals[v] for (v, w), count in counts.items()}
    return counts, totals


@pytest.mark.parametrize("inverse", [False, True])
def test_translation_equals_a_plain_ibm_model_1(inverse):
    corpus = [[s.text for s in document.sentences] for document in staged(4, seed=0)]
    corpus.append(["a1 x", "", "b1 x x y"])
    pairs = [pair for lines in corpus for pair in plain_pairs(lines, inverse)]
    counts, totals = plain_counts(pairs)
    kept = {k: n / (totals[k[0]] + SMOOTHING) for k, n in counts.items() if n >= PRUNED_BELOW}
    assert len(kept) < len(counts)
    frequencies = Counter(word for _, target in pairs for word in target)
    frequencies.update([*frequencies, "unseen"])

    def ratio(v, w):
        rest = 1 - sum(p for (source, _), p in kept.items() if source == v)
        return kept.get((v, w), 0) * frequencies.total() / frequencies[w] + rest

    def plain_score(lines):
        return sum(
            np.log(np.mean([ratio(v, w) for v in source]))
            for source, target in plain_pairs(lines, inverse)
            for w in target
        )

    model = Translation.fit([from_lines(*lines) for lines in corpus], Training(), inverse=inverse)
    text, orders = ["a0 a1 a1", "b1 unseen x", "", "c2 y", "d0"], some_orders(5)
    expected = [plain_score([text[i] for i in order]) for order in orders]
    assert scores(model, from_lines(*text), orders) == pytest.approx(expected, abs=1e-4)


def test_a_pair_with_too_many_links_is_left_out(monkeypatch):
    monkeypatch.setattr(translation, "_MOST_LINKS", 500)
    long = " ".join(f"w{index}" for index in range(30))
    model = Translation.fit([from_lines(long, long), from_lines("a", "b")], Training())
    (a, b, word), _ = model.vocabulary.encode([from_lines("a b w0")])
    assert model.table.matrix[a, b] > 0
    assert model.table.matrix[word, word] == 0


@pytest.fixture(scope="module")
def mixture():
    return Mixture.fit(staged(20, seed=0), Training(dev=staged(8, seed=1), grid=GridOptions()))


def test_mixture_is_the_weighted_sum_of_its_parts(mixture):
    (document,), orders = staged(1, seed=2), some_orders(4, 20)
    parts = np.array([scores(part, document, orders) for part in mixture.parts], np.float64)
    found = scores(mixture, document, orders)
    assert found == pytest.approx(mixture.parameters["weights"] @ parts, abs=1e-3)
    assert found[0] > found[1:].max()


def test_weights_are_fitted_on_text_that_the_parts_have_not_seen():
    # No word recurs, so translation ranks its own training texts perfectly and others not at all.
    documents = [from_lines(*(f"w{text}.{row}" for row in range(5))) for text in range(4)]
    reports = []
    fitted = Mixture.fit(
        documents, Training(grid=GridOptions(), progress=lambda *r: reports.append(r))
    )
    unfitted = Mixture.fit(documents[:1], Training(grid=GridOptions()))
    assert fitted.parameters["weights"][2:] == pytest.approx(
        unfitted.parameters["weights"][2:], abs=0.01
    )
    assert reports[-1][:3] == ("Weighting the parts", 4, 4)
