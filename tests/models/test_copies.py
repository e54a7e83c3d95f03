from pathlib import Path

import numpy as np
import pytest

import cohjax
from cohjax.models.copies import copy_groups, fingerprint
from cohjax.models.domain import Domain
from cohjax.models.estimator import Training
from cohjax.models.folds import make_folds
from tests.models.baselines.made import from_columns, from_lines


def test_copies_are_known_whatever_their_case_and_layout():
    texts = [["A b .", "c"], ["d"], ["a b.", "C"], ["a b . c"], ["c", "A b ."]]
    grids = [from_columns(*columns) for columns in (["SO"], ["SX"], ["SO"], ["S-O"])]
    documents = [from_lines(*text) for text in texts] + grids
    assert copy_groups(documents).tolist() == [0, 1, 0, 0, 2, 3, 4, 3, 5]


@pytest.mark.parametrize("members", [0, 4])
def test_copies_never_fall_on_both_sides_of_a_fold(corpus, members):
    documents = corpus * 3
    folds = make_folds(documents, Training(), members)
    assert sum(len(fold.documents) for fold in folds) == len(corpus)
    for fold in folds:
        kept = {fingerprint(documents[index]) for index in fold.kept}
        assert not kept & set(map(fingerprint, fold.documents))
        assert len(fold.kept) == 3 * (len(corpus) - len(fold.documents))


def test_copies_do_not_make_a_domain_seem_narrower(corpus):
    assert Domain.of(corpus[:10] * 3).coverage == Domain.of(corpus[:10]).coverage < 1


def test_dev_texts_that_were_trained_on_are_not_used(corpus, unseen):
    def temperature(dev):
        return cohjax.train(
            corpus, kind="naive-grid", grid=cohjax.GridOptions(), dev=dev
        ).temperature

    assert temperature(corpus[:5] + unseen) == temperature(unseen)
    assert temperature(corpus[:5]) == temperature(())


def test_a_model_remembers_its_training_texts(corpus, unseen, trained, tmp_path):
    trained("naive-grid").save(tmp_path / "m")
    domain = cohjax.load(tmp_path / "m").domain
    assert all(map(domain.has_seen, corpus))
    assert not any(map(domain.has_seen, unseen))
    assert (domain.fingerprints.dtype, len(domain.fingerprints)) == (np.uint64, len(corpus))
    old = cohjax.load(Path(__file__).with_name("format-1") / "naive-grid.cohjax")
    assert not any(map(old.domain.has_seen, corpus))
