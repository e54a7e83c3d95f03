"""Models stored by a release must open, whole, in every later one.

The files in `format-1` were trained on invented reports. Never rebuild them.
"""

import json
from pathlib import Path

import pytest

import cohjax
from tests.invented import UNRELATED

FOLDER = Path(__file__).with_name("format-1")
EXPECTED = json.loads((FOLDER / "scores.json").read_text())


@pytest.mark.parametrize("kind", EXPECTED)
def test_a_stored_model_scores_as_it_did(kind):
    model, (document,) = cohjax.load(FOLDER / f"{kind}.cohjax"), cohjax.read(FOLDER / "text.parsed")
    assert model.kind == kind
    assert model.score(document).score == pytest.approx(EXPECTED[kind], rel=1e-4, abs=1e-3)


@pytest.mark.parametrize("kind", EXPECTED)
def test_a_stored_model_gets_links_and_sees_through_unrelated_sentences(kind, unseen):
    model = cohjax.load(FOLDER / f"{kind}.cohjax")
    intact = list(model.score_all(unseen))
    assert [len(score.links) + 1 for score in intact] == [*map(len, unseen)]
    arranged = model.score(model.order(UNRELATED, decode="best").sentences)
    assert arranged.coherence < min(score.coherence for score in intact)


@pytest.mark.parametrize("kind", ["full", "mixture"])
def test_a_migrated_model_is_saved_whole_in_today_s_format(kind, tmp_path):
    old, (document,) = cohjax.load(FOLDER / f"{kind}.cohjax"), cohjax.read(FOLDER / "text.parsed")
    old.save(tmp_path / "new")
    new = cohjax.load(tmp_path / "new")
    assert new.estimator.names == old.estimator.names
    assert new.score(document).score == old.score(document).score
