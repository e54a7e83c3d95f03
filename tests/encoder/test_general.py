"""The bundled `general`. All texts are invented."""

import pickle
import subprocess
import sys
from collections import Counter
from dataclasses import replace

import jax
import numpy as np
import pytest

import cohjax
from cohjax.bundled import find_model
from cohjax.models.encoder.packing import compiled
from cohjax.models.encoder.reader import Memo
from cohjax.models.encoder.set_reader import make_row
from cohjax.training import open_encoder
from tests.invented import UNRELATED

STORY = [
    "Mara Okafor opened a bakery on Harbour Street last spring.",
    "At first, few customers found her shop.",
    "She then began to hand out free rolls at the ferry terminal.",
    "Within a month, the commuters were queueing outside her door.",
    "She now plans to open a second bakery.",
]
OTHER = [
    "Glaciers move because ice deforms under its own weight.",
    "Meltwater at the base can make them slide faster.",
    "Such surges have been measured from satellites.",
]


@pytest.fixture(scope="module")
def general():
    return cohjax.load()


@pytest.fixture
def counted(general):
    """`general` with encoders that give noise, and the groups of sentences that each was given."""
    reader, given = replace(general.estimator.reader), {"relations": [], "vectors": []}
    for name, width in (("relations", 8), ("vectors", 4)):

        def compute(keys, name=name, width=width):
            given[name] += keys
            return np.random.default_rng(0).normal(0, 0.4, (len(keys), width)).astype(np.float32)

        vars(reader)[name] = Memo(compute, 10**6)
    return general.with_estimator(replace(general.estimator, reader=reader)), given


def test_it_is_the_default_and_small_enough(general):
    assert general.kind == "encoder"
    assert find_model("general").stat().st_size <= 25_000_000


@pytest.mark.parametrize(
    "damaged",
    [
        [STORY[i] for i in (3, 1, 4, 0, 2)],
        [*STORY[:3], OTHER[0], *STORY[3:]],
        [*STORY[:3], *OTHER[1:]],
        [*STORY, STORY[1]],
    ],
    ids=["shuffle", "intruder", "splice", "repeat"],
)
def test_damage_lowers_coherence(general, damaged):
    assert general.score(damaged).coherence < 0.5 < general.score(STORY).coherence


def test_its_set_reader_orders_an_abstract_untuned(general):
    abstract = [
        "Counting birds from audio recordings is slow and costly.",
        "In this paper, we propose a method that counts them automatically.",
        "Experiments on three forests show that it outperforms earlier methods.",
    ]
    base = open_encoder("general", "full")
    row = make_row([base.tokenizer(abstract[::-1])], base.tokenizer, 4)
    read = compiled(lambda reader, rows: reader.forward(rows)[0].before, base.set_reader)
    before = read(jax.tree.map(lambda array: array[None], row))[0]
    assert min(before[2, 1], before[1, 0], before[2, 0]) > 1


def test_the_weakest_link_is_at_the_splice(general):
    assert np.argmin(general.score([*STORY[:3], *OTHER[1:]]).links) == 2


def test_a_section_scores_as_it_would_whatever_comes_before(general):
    def last_section(first):
        text = f"{' '.join(first)}\n\n# Ice\n\n{' '.join(OTHER)}"
        return general.check(text, format="markdown").sections[1].coherence

    assert last_section(STORY[:2]) == pytest.approx(last_section(STORY[2:4]), abs=1e-4)


def test_no_order_excuses_unrelated_sentences(general):
    assert general.score(general.order(UNRELATED, decode="best").sentences).coherence < 0.1


def test_it_orders_and_inserts(general):
    ordered = general.order(STORY[::-1]).sentences
    assert (ordered[0], ordered[-1]) == (STORY[0], STORY[-1])
    assert general.order(sorted(STORY)).sentences == ordered
    assert general.insert(STORY[1:], STORY[0]).position == 0


def test_order_fit_is_found_only_on_request(general):
    assert general.score(STORY).order_fit is None
    assert general.score(STORY, order_fit=True).order_fit > 0.7


def test_lower_case_tokenised_and_marked_text_scores_alike(general):
    expected = general.score(STORY).coherence
    tokenised = [s.lower().replace(",", " ,").replace(".", " .") for s in STORY]
    numbered = [f"{number}. {sentence}" for number, sentence in enumerate(STORY, 1)]
    for text in (tokenised, numbered):
        assert general.score(text).coherence == pytest.approx(expected, abs=1e-3)


def test_odd_texts_give_finite_results(general):
    texts = [[STORY[0]], [STORY[0], ""], ["?", "!"], [STORY[0], "and so on " * 2000]]
    scores, orderings = list(general.score_all(texts)), list(general.order_all(texts))
    assert scores[0].coherence is None
    assert all(0 <= score.coherence <= 1 for score in scores[1:])
    assert np.isfinite([result.score for result in scores + orderings]).all()


def test_scoring_reads_no_sentence_more_than_three_times(counted):
    model, given = counted
    assert len(model.score([f"This is sentence {n}." for n in range(2000)]).links) == 1999
    reads = Counter(text for group in given["relations"] for text in group)
    assert max((reads + Counter(given["vectors"])).values()) == 3


def test_a_long_text_has_only_some_of_its_pairs_read(counted):
    model, given = counted
    model.scorer([f"This is sentence {n}." for n in range(60)])
    assert Counter(map(len, given["relations"])) == {1: 60, 2: 360}


def test_the_memo_computes_once_and_forgets_the_oldest():
    asked = []
    memo = Memo(lambda keys: asked.extend(keys) or np.array(keys)[:, None], room=3)
    assert memo([1, 2, 1, 3, 4]).ravel().tolist() == [1, 2, 1, 3, 4]
    memo([2]), memo([1]), memo([2, 3])
    assert asked == [1, 2, 3, 4, 1, 3]


def test_a_model_that_has_been_used_can_be_sent_to_another_process(general):
    general.score(STORY)
    assert pickle.loads(pickle.dumps(general)).kind == "encoder"


def test_an_entity_grid_is_refused(general, tmp_path):
    (tmp_path / "a.grid").write_text("PILOT S O\n")
    with pytest.raises(cohjax.InputError, match=r"a\.grid: an entity grid has no words"):
        general.score(cohjax.read(tmp_path / "a.grid")[0])


def test_it_needs_neither_a_parser_nor_the_hub():
    program = (
        "import sys, cohjax; cohjax.load().score('It rained. The river rose.');"
        "assert not {'spacy', 'huggingface_hub', 'torch', 'numpyro'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
