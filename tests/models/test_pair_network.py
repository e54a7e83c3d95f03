from itertools import islice, permutations

import jax
import numpy as np
import pytest

import cohjax
from cohjax.models.estimator import Training
from cohjax.models.folds import passages
from cohjax.models.pairs import network
from cohjax.models.pairs.batches import BLOCK_ROWS, plan_batches
from cohjax.models.pairs.cues import FAMILIES, FAMILY_SHIFT
from cohjax.models.pairs.estimator import PairNetwork, document_cues
from cohjax.models.pairs.features import Lengths, Vocabulary, pack
from cohjax.models.pairs.settings import NetworkSettings
from cohjax.models.pairs.training import Trainer
from cohjax.scoring.padding import size_for_count
from cohjax.scoring.tables import NearnessScorer


@pytest.fixture(scope="module")
def cues(corpus):
    return [document_cues(document) for document in corpus]


@pytest.fixture(scope="module")
def trainer(cues):
    return Trainer.of(cues, Training())


@pytest.fixture(scope="module")
def weights(trainer):
    return network.Network(trainer.embeddings, np.random.default_rng(0))


@jax.jit
def predictions(weights, blocks):
    before, near, neighbours = weights.forward(blocks)[-1]
    return jax.numpy.concatenate([before, near, *neighbours])


def block(trainer, documents, starts):
    examples = [trainer.vocabulary.describe(each) for each in documents]
    return pack(examples, starts, (1, 32), Lengths.for_sentences(32))


def test_reordering_sentences_only_reorders_the_beliefs(trainer, weights, cues):
    count = len(cues[0])
    order = np.random.default_rng(0).permutation(count)
    given = predictions(weights, block(trainer, [cues[0]], [0]))
    shuffled = predictions(weights, block(trainer, [[cues[0][i] for i in order]], [0]))
    np.testing.assert_allclose(shuffled[:, :count, :count], given[:, order][..., order], atol=1e-4)


def test_documents_that_share_a_block_do_not_see_each_other(trainer, weights, cues):
    count = len(cues[0])
    alone = predictions(weights, block(trainer, [cues[0]], [0]))
    together = predictions(weights, block(trainer, [cues[1], cues[0]], [0, 15]))
    each = slice(15, 15 + count)
    np.testing.assert_allclose(together[:, each, each], alone[:, :count, :count], atol=1e-4)


def test_long_documents_are_read_a_row_at_a_time_with_the_same_result(
    trainer, weights, cues, monkeypatch
):
    blocks = block(trainer, [cues[0]], [0])
    at_once = predictions(weights, blocks)
    monkeypatch.setattr(network, "_ROWS", 8)
    by_rows = jax.jit(lambda *arguments: predictions.__wrapped__(*arguments))(weights, blocks)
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


def test_links_join_every_two_mentions_of_a_stem(trainer):
    text = ["A heron stood there.", "The heron landed.", "Two herons watched the landing."]
    lists = trainer.vocabulary.describe(document_cues(cohjax.parse(text))).lists
    joined = sorted(map(tuple, lists.term_sentence[lists.links].tolist()))
    assert joined == sorted([*permutations(range(3), 2), (1, 2), (2, 1)])


def test_a_repetitive_document_still_fits_its_room(trainer, weights, corpus):
    words = " and ".join(sentence.text.rstrip(".") for sentence in corpus[0].sentences)
    document = cohjax.parse([words + "."] * 16)
    estimator = PairNetwork.of([weights], trainer.vocabulary)
    features = estimator.features(document, size_for_count(16))
    assert features.blocks.lists.lengths == Lengths.for_sentences(16)
    assert features.blocks.lists.spread.max() == 16


def test_an_ablated_group_leaves_no_cue(cues):
    vocabulary = Vocabulary.of(cues, 5000, without=["words", "entities"])
    groups = np.array(list(FAMILIES.values()))[vocabulary.codes[1:] >> FAMILY_SHIFT]
    assert set(groups) == {"syntax", "definiteness", "connectives"}
    lists, similarity = vocabulary.describe(cues[0])
    assert not len(lists.links) and not similarity.any()


@pytest.mark.parametrize("count", [2, 16, 17, 24, 25, 300])
def test_passages_fit_a_block_and_cover_the_document(count):
    spans = passages(count, 2, np.random.default_rng(0))
    assert all(2 <= len(span) <= BLOCK_ROWS for span in spans)
    assert {index for span in spans for index in span} >= set(range(count - 1))


def test_batches_deal_every_example_without_overlap(trainer):
    examples = [example for each in trainer.examples for example in each]
    seen = set()
    for batch in islice(plan_batches(examples, np.random.default_rng(0)), 8):
        rows = [range(start, start + len(examples[index].similarity)) for index, start in batch]
        assert len({row for each in rows for row in each}) == sum(map(len, rows))
        assert all(each[0] // BLOCK_ROWS == each[-1] // BLOCK_ROWS for each in rows)
        seen |= {index for index, _ in batch}
    assert seen == set(range(len(examples)))


def test_training_moves_every_weight(trainer, cues):
    settings = NetworkSettings(epochs=1, weight_decay=0, embedding_decay=0)
    start = trainer.train([], settings, 0, "network")
    trained = trainer.train(range(len(cues)), settings, 0, "network")
    moved = jax.tree.map(lambda a, b: bool(np.any(a != b)), start, trained)
    assert all(jax.tree.leaves(moved)), moved


def test_an_interrupted_run_resumes_to_the_same_weights(cues, trainer, tmp_path):
    settings, kept = NetworkSettings(epochs=4), range(len(cues))
    steps = []

    def progress(stage, done, total, figures):
        if stage == "network":
            steps.append(done)
            if len(steps) == 1:
                raise KeyboardInterrupt

    resumable = Trainer.of(cues, Training(checkpoint=tmp_path, progress=progress))
    with pytest.raises(KeyboardInterrupt):
        resumable.train(kept, settings, 0, "network")
    resumed = resumable.train(kept, settings, 0, "network")
    assert steps == [1, 21, 20 + 4 * trainer.sentences // 128]
    jax.tree.map(
        np.testing.assert_array_equal, resumed, trainer.train(kept, settings, 0, "network")
    )
    other = trainer.train(kept, settings, 1, "network")
    assert not np.array_equal(other.embeddings, resumed.embeddings)


@pytest.mark.parametrize(
    "bad", [{"epochs": 0}, {"dropout": 1}, {"learning_rate": -1}, {"weight_decay": np.nan}]
)
def test_impossible_settings_are_refused_by_name(bad):
    with pytest.raises(cohjax.InputError, match=next(iter(bad))):
        NetworkSettings(**bad)
