from dataclasses import dataclass

import numpy as np
import pytest

import cohjax
from cohjax.models.ensemble import FittedPart
from cohjax.models.estimator import Needs, Training
from cohjax.models.full import FullModel
from cohjax.models.grid.naive import NaiveGrid
from cohjax.models.held_out import held_out_scores

TRAINING = Training(grid=cohjax.GridOptions())


@dataclass(frozen=True, eq=False)
class Outside(NaiveGrid):
    @property
    def needs(self):
        return Needs.WORDS


def trained_once(stacking):
    kept = np.intersect1d(stacking.folds[0].kept, stacking.folds[1].kept)
    model = Outside.fit([stacking.documents[index] for index in kept], stacking.training)
    return FittedPart(model, [model] * 2, (0.1,))


def refitted(stacking):
    return stacking.refit(lambda documents: NaiveGrid.fit(documents, TRAINING), 0.1, "")


class Extended(FullModel):
    @classmethod
    def available_parts(cls, training):
        return {"once": trained_once, "naive-grid": refitted}


def test_a_part_that_is_trained_once_is_weighted_on_the_folds_that_it_held_out(corpus):
    model, out_of_fold = Extended.cross_fit(corpus, TRAINING)
    assert model.names == ("once", "naive-grid")
    assert model.needs == Needs.WORDS | Needs.SYNTAX
    assert len(out_of_fold) == 2
    for other, fold in out_of_fold:
        assert other.parameters["weights"].tolist() == model.parameters["weights"].tolist()
        expected = NaiveGrid.fit([corpus[index] for index in fold.kept], TRAINING)
        np.testing.assert_array_equal(other.parts[1].parameters, expected.parameters)
    scores = held_out_scores(out_of_fold)
    assert (scores[:, :1] > scores[:, 1:]).mean() > 0.6


def test_a_plain_kind_hands_back_a_model_that_has_not_seen_its_fold(corpus):
    _, ((other, fold),) = NaiveGrid.cross_fit(corpus, TRAINING)
    rest = [d for d in corpus if all(d is not held for held in fold.documents)]
    assert len(rest) == 32
    np.testing.assert_array_equal(other.parameters, NaiveGrid.fit(rest, TRAINING).parameters)


@pytest.mark.parametrize(("kind", "part"), [("topic", "network"), ("mixture", "words")])
def test_train_refuses_to_leave_out_what_a_kind_lacks(kind, part):
    with pytest.raises(cohjax.InputError, match=f"Cannot train without {part}"):
        cohjax.train([], kind=kind, without=[part])
