from collections import Counter
from dataclasses import replace
from itertools import pairwise, product

import numpy as np
import pytest
from scipy.special import logsumexp

from cohjax.models.content import estimator as content
from cohjax.models.content.bigrams import ETCETERA, Bigrams, TopicBigrams
from cohjax.models.content.estimator import ContentModel, ContentSettings, cluster_sentences
from cohjax.models.content.wording import WordList, generic_words
from cohjax.models.estimator import Training
from cohjax.scoring.grid_hmm import to_logits
from cohjax.text.document import Parse
from cohjax.text.grid import GridOptions
from tests.models.baselines.made import from_columns, from_lines, scores, some_orders, staged

LINES = ["a b a", "a b", "c c a", "d", "b c", "a b a", "c d"]
LABELS = np.array([1, 1, 2, ETCETERA, 2, 1, 2])
FIRST = np.array([1, 0, 0, 0, 1, 0, 0], bool)
WORDS = ["mark", "unseen", *"abcd"]
SMOOTHING = 0.3
TEXT = ["c a", "a b unseen", "d d", ""]


def bigrams_of(vocabulary, *documents):
    return Bigrams.of(vocabulary.encode(documents))


def small_model(viterbi=False):
    vocabulary = WordList.of([from_lines(*LINES)])
    bigrams = bigrams_of(vocabulary, from_lines(*LINES))
    emissions = TopicBigrams.count(bigrams, LABELS, len(vocabulary), SMOOTHING)
    transitions = content.count_transitions(LABELS, FIRST, 3, 0.5)
    return ContentModel(GridOptions(), to_logits(transitions[None]), vocabulary, emissions, viterbi)


def plain_bigrams(line):
    return list(pairwise(["mark", *line.split(), "mark"]))


def plain_probability(label, first, second):
    if label == ETCETERA:
        rest = {u: 1 - max(plain_probability(topic, first, u) for topic in (1, 2)) for u in WORDS}
        return rest[second] / sum(rest.values())
    counts = Counter(b for line in np.array(LINES)[label == LABELS] for b in plain_bigrams(line))
    total = sum(counts[first, word] for word in WORDS)
    return (counts[first, second] + SMOOTHING) / (total + SMOOTHING * len(WORDS))


def plain_emissions(lines):
    return np.array(
        [
            [sum(np.log(plain_probability(k, *b)) for b in plain_bigrams(line)) for k in range(3)]
            for line in lines
        ]
    )


def plain_paths(lines):
    """The log joint of every path. Label -1 is the boundary."""
    moves = Counter(pairwise([-1, *LABELS[:4], -1, *LABELS[4:], -1]))

    def transition(source, target):
        targets = range(0 if source == -1 else -1, 3)
        return np.log((moves[source, target] + 0.5) / sum(moves[source, t] + 0.5 for t in targets))

    emissions = plain_emissions(lines)
    return {
        path: sum(transition(*move) for move in pairwise([-1, *path, -1]))
        + emissions[range(len(lines)), path].sum()
        for path in product(range(3), repeat=len(lines))
    }


def test_emissions_equal_the_formulas():
    model = small_model()
    found = model.emissions.log_likelihoods(bigrams_of(model.vocabulary, from_lines(*TEXT)))
    assert found == pytest.approx(plain_emissions(TEXT))


@pytest.mark.parametrize(("viterbi", "combine"), [(False, logsumexp), (True, max)])
def test_score_equals_enumeration(viterbi, combine):
    orders = some_orders(len(TEXT))
    joints = [combine([*plain_paths([TEXT[i] for i in order]).values()]) for order in orders]
    expected = np.array(joints) - plain_emissions(TEXT).max(axis=1).sum()
    found = scores(small_model(viterbi), from_lines(*TEXT), orders)
    assert found == pytest.approx(expected, abs=1e-4)


def test_labels_are_the_best_path_of_each_text():
    rng = np.random.default_rng(0)
    texts = [list(rng.choice(TEXT + LINES, rng.integers(1, 5))) for _ in range(20)]
    model = small_model()
    bigrams = bigrams_of(model.vocabulary, *(from_lines(*text) for text in texts))
    labels = model.label(bigrams, np.concatenate([np.arange(len(t)) == 0 for t in texts]))
    for text, path in zip(texts, np.split(labels, np.cumsum([*map(len, texts)])), strict=False):
        paths = plain_paths(text)
        assert paths[tuple(path)] == pytest.approx(max(paths.values()))


def test_small_clusters_join_the_etcetera_state():
    document = from_lines("a b c", "x y z", "a b d", "q", "x y w", "a b c")
    vocabulary = WordList.of([document])
    settings = ContentSettings(clusters=3, smallest=2)
    labels = cluster_sentences(bigrams_of(vocabulary, document), len(vocabulary), settings)
    assert labels.tolist() in ([1, 2, 1, ETCETERA, 2, 1], [2, 1, 2, ETCETERA, 1, 2])


@pytest.mark.parametrize("seed", range(4))
def test_clusters_that_complete_link_cannot_join_are_joined_by_their_mean_similarity(seed):
    # In each family the first and last lines share no bigram, and the middle one is like both.
    families = [[f"{k}1 {k}2 {k}3", f"{k}1 {k}2 {k}4", f"{k}5 {k}4"] for k in "abc"]
    lines = np.random.default_rng(seed).permutation(np.ravel(families)).tolist()
    vocabulary = WordList.of([from_lines(*lines)])
    bigrams, settings = bigrams_of(vocabulary, from_lines(*lines)), ContentSettings(3, smallest=1)
    labels = cluster_sentences(bigrams, len(vocabulary), settings)
    assert (
        len(set(labels)) == len({(n, line[0]) for n, line in zip(labels, lines, strict=True)}) == 3
    )


def test_reestimation_raises_the_likelihood_of_the_clusters(monkeypatch):
    documents = staged(30, seed=0)

    def likelihood(model):
        emissions = model.emissions.log_likelihoods(bigrams_of(model.vocabulary, *documents))
        true_order = np.arange(4)[None]
        return emissions.max(axis=1).sum() + sum(scores(model, d, true_order)[0] for d in documents)

    settings = ContentSettings(clusters=12, smallest=8)
    fitted = ContentModel.estimate(documents, settings, Training())
    monkeypatch.setattr(content, "_MOST_ROUNDS", 0)
    assert likelihood(fitted) > likelihood(ContentModel.estimate(documents, settings, Training()))


def test_a_sample_finds_the_stages_and_every_sentence_is_then_counted(monkeypatch):
    monkeypatch.setattr(content, "_MOST_CLUSTERED", 30)
    monkeypatch.setattr(content, "_MOST_REESTIMATED", 60)
    model = ContentModel.estimate(staged(40, seed=0), ContentSettings(clusters=4), Training())
    assert model.emissions.counts.matrix.sum(axis=0).tolist() == [40 * 6] * 4
    found = scores(model, staged(1, seed=1)[0], some_orders(4, 20))
    assert found[0] > found[1:].max()


def test_held_out_documents_overrule_a_bad_start(monkeypatch):
    bad = replace(ContentSettings(), clusters=1)
    monkeypatch.setattr(content, "ContentSettings", lambda: bad)
    chosen = ContentModel.choose_settings(staged(20, seed=0), Training(dev=staged(5, seed=1)))
    assert chosen.clusters > 1


def test_words_hide_names_and_numbers_and_stand_in_for_a_grid():
    parse = Parse(words=("The", "Cessna", "172", "."), pos=("DET", "PROPN", "NUM", "PUNCT"))
    assert generic_words(parse) == ["the", "PROPER", "NUMBER"]
    row = from_columns("S", "O").sentences[0].parse
    assert generic_words(replace(row, mentions=row.mentions[::-1])) == ["e0", "e1"]
