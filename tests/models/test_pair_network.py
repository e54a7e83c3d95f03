from itertools import islice, permutations

import jax
import numpy as np
import pytest

import cohjax
from cohjax.models.estimator import Training
from cohjax.models.pairs import network
from cohjax.models.pairs.batches import BLOCK_ROWS, deal, passages
from cohjax.models.pairs.cues import FAMILIES, FAMILY_SHIFT
from cohjax.models.pairs.estimator import PairNetwork, document_cues
from cohjax.models.pairs.features import Room, Vocabulary, pack
from cohjax.models.pairs.school import School
from cohjax.scoring.padding import size_for_count
from cohjax.scoring.tables import NearnessScorer


@pytest.fixture(scope="module")
def cues(corpus):
    return [document_cues(document, None) for document in corpus]


@pytest.fixture(scope="module")
def school(cues):
    return School.of(cues, Training())


@pytest.fixture(scope="module")
def weights(school):
    return network.initial_weights(school.embeddings, np.random.default_rng(0))


@jax.jit
def beliefs(weights, blocks):
    before, near, neighbours = network.read(weights, blocks)[-1]
    return jax.numpy.concatenate([before, near, *neighbours])


def block(school, documents, starts):
    descriptions = [school.vocabulary.describe(own) for own in documents]
    return pack(descriptions, starts, (1, 32), Room.for_sentences(32))


def test_reordering_sentences_only_reorders_the_beliefs(school, weights, cues):
    count = len(cues[0])
    order = np.random.default_rng(0).permutation(count)
    given = beliefs(weights, block(school, [cues[0]], [0]))
    shuffled = beliefs(weights, block(school, [[cues[0][i] for i in order]], [0]))
    np.testing.assert_allclose(shuffled[:, :count, :count], given[:, order][..., order], atol=1e-4)


def test_documents_that_share_a_block_do_not_see_each_other(school, weights, cues):
    count = len(cues[0])
    alone = beliefs(weights, block(school, [cues[0]], [0]))
    together = beliefs(weights, block(school, [cues[1], cues[0]], [0, 15]))
    own = slice(15, 15 + count)
    np.testing.assert_allclose(together[:, own, own], alone[:, :count, :count], atol=1e-4)


def test_long_documents_are_read_a_row_at_a_time_with_the_same_result(
    school, weights, cues, monkeypatch
):
    blocks = block(school, [cues[0]], [0])
    at_once = beliefs(weights, blocks)
    monkeypatch.setattr(network, "_ROWS", 8)
    by_rows = jax.jit(lambda *arguments: beliefs.__wrapped__(*arguments))(weights, blocks)
    np.testing.assert_allclose(by_rows, at_once, atol=1e-4)


def test_nearness_costs_each_pair_its_distance():
    rng = np.random.default_rng(0)
    near = np.pad(np.triu(rng.normal(size=(5, 5)), 1), (0, 3)).astype(np.float32)
    scorer = NearnessScorer(np.int32(5), np.zeros((9, 9)), np.zeros((8, 8)), near + near.T)
    order = rng.permutation(5)
    place = order.tolist().index
    expected = -sum(near[a, b] * abs(place(a) - place(b)) for a, b in permutations(range(5), 2))
    score = jax.jit(NearnessScorer.log_score)(scorer, order)
    assert score == pytest.approx(expected, abs=1e-4)


def test_links_join_every_two_mentions_of_a_stem(school):
    text = ["A heron stood there.", "The heron landed.", "Two herons watched the landing."]
    sheet = school.vocabulary.describe(document_cues(cohjax.parse(text), None)).sheet
    joined = sorted(map(tuple, sheet.term_sentence[sheet.links].tolist()))
    assert joined == sorted([*permutations(range(3), 2), (1, 2), (2, 1)])


def test_a_repetitive_document_still_fits_its_room(school, weights, corpus):
    words = " and ".join(sentence.text.rstrip(".") for sentence in corpus[0].sentences)
    document = cohjax.parse([words + "."] * 16)
    estimator = PairNetwork.of([weights], school.vocabulary, None)
    features = estimator.features(document, size_for_count(16))
    assert features.blocks.sheet.room == Room.for_sentences(16)
    assert features.blocks.sheet.spread.max() == 16


def test_an_ablated_group_leaves_no_cue(cues):
    vocabulary = Vocabulary.of(cues, 5000, without=["words", "entities"])
    groups = np.array(list(FAMILIES.values()))[vocabulary.codes[1:] >> FAMILY_SHIFT]
    assert set(groups) == {"syntax", "definiteness", "pronouns", "connectives"}
    sheet, likeness = vocabulary.describe(cues[0])
    assert not len(sheet.links) and not likeness.any()


@pytest.mark.parametrize("count", [2, 16, 17, 24, 25, 300])
def test_passages_fit_a_block_and_cover_the_document(count):
    spans = passages(count, 2, np.random.default_rng(0))
    assert all(2 <= len(span) <= BLOCK_ROWS for span in spans)
    assert {index for span in spans for index in span} >= set(range(count - 1))


def test_batches_deal_every_example_without_overlap(school):
    examples = [example for own in school.examples for example in own]
    seen = set()
    for batch in islice(deal(examples, np.random.default_rng(0)), 8):
        rows = [range(start, start + len(examples[index].likeness)) for index, start in batch]
        assert len({row for own in rows for row in own}) == sum(map(len, rows))
        assert all(own[0] // BLOCK_ROWS == own[-1] // BLOCK_ROWS for own in rows)
        seen |= {index for index, _ in batch}
    assert seen == set(range(len(examples)))


def test_training_moves_every_weight(school, cues):
    regime = school.regimes[0]._replace(steps=10, decay=0.0, embedding_decay=0.0)
    start = school.train([], regime, 0, "network")
    trained = school.train(range(len(cues)), regime, 0, "network")
    moved = jax.tree.map(lambda a, b: bool(np.any(a != b)), start, trained)
    assert all(jax.tree.leaves(moved)), moved


def test_an_interrupted_run_resumes_to_the_same_weights(cues, school, tmp_path):
    regime, kept = school.regimes[0]._replace(steps=30), range(len(cues))
    steps = []

    def progress(stage, done, total, figures):
        if stage == "network":
            steps.append(done)
            if len(steps) == 1:
                raise KeyboardInterrupt

    resumable = School.of(cues, Training(checkpoint=tmp_path, progress=progress))
    with pytest.raises(KeyboardInterrupt):
        resumable.train(kept, regime, 0, "network")
    resumed = resumable.train(kept, regime, 0, "network")
    assert steps == [1, 21, 30]
    jax.tree.map(np.testing.assert_array_equal, resumed, school.train(kept, regime, 0, "network"))
    other = school.train(kept, regime, 1, "network")
    assert not np.array_equal(other["embeddings"], resumed["embeddings"])
