"""The forward pass, against `transformers`, and the files that it is loaded from."""

import json
import shutil
from dataclasses import replace

import jax
import numpy as np
import pytest

import cohjax
from cohjax.models.encoder.packing import compiled, encode, first_tokens, lay_out, pack
from cohjax.models.encoder.pretrained import load_pretrained
from cohjax.models.encoder.tokenizer import SENTENCE_TOKENS, Piece, detokenised
from cohjax.models.encoder.transformer import Transformer

PAIR = Piece([2, 17, 40, 9, 3, 55, 8, 3], 5)
OTHER = Piece([2, 99, 31, 3], 4)
# The first three numbers of the last state of the pair's first and last token, from `transformers`.
CHECKED = {
    "bert": [[0.04309, -0.06869, 1.07637], [-0.29714, -0.35774, 0.233]],
    "albert": [[-0.08266, 0.91195, -3.81329], [0.08855, 0.96057, -4.10967]],
}


def states(source):
    """The pair's last states, from a row that it shares with another sequence."""
    tokens = lay_out([[OTHER, PAIR]], 1, 16)
    return np.asarray(compiled(Transformer.__call__, load_pretrained(source).transformer)(tokens))[
        0, 4:12
    ]


@pytest.mark.parametrize(
    "name", ["bert", "albert", "albert/albert-base-v2", "sentence-transformers/all-MiniLM-L6-v2"]
)
def test_activations_are_those_of_transformers(name, encoders):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    source = encoders.get(name, name)
    with torch.no_grad():
        expected = transformers.AutoModel.from_pretrained(source)(
            torch.tensor([PAIR.ids]), token_type_ids=torch.tensor([[0] * 5 + [1] * 3])
        ).last_hidden_state[0]
    np.testing.assert_allclose(states(source), expected.numpy(), atol=2e-4)
    if name in CHECKED:
        np.testing.assert_allclose(expected[[0, -1], :3], CHECKED[name], atol=1e-4)


@pytest.mark.parametrize("family", CHECKED)
def test_activations_are_those_that_were_checked(family, encoders):
    np.testing.assert_allclose(states(encoders[family])[[0, -1], :3], CHECKED[family], atol=2e-4)


def test_packed_sequences_get_the_first_state_that_they_would_alone(encoders):
    transformer, rng = load_pretrained(encoders["bert"]).transformer, np.random.default_rng(0)
    pieces = [Piece(rng.integers(4, 99, n).tolist(), n // 2) for n in rng.integers(2, 116, 30)]
    network = compiled(lambda model, tokens: model(tokens, first_tokens(tokens)), transformer)
    alone = jax.jit(Transformer.__call__)(transformer, lay_out([[p] for p in pieces], 30))[:, 0]
    np.testing.assert_allclose(encode(network, pieces), alone, atol=1e-4)


@pytest.mark.parametrize("adapted", [1, 2, 5])
def test_adapters_give_the_states_of_weights_that_hold_their_product(encoders, adapted):
    plain, rng = load_pretrained(encoders["bert"]).transformer, np.random.default_rng(0)
    tuned = plain.with_adapters(adapted, 2, rng)
    adapters = jax.tree.map(lambda a: rng.normal(0, 0.2, a.shape).astype(a.dtype), tuned.adapters)
    tuned, merged = replace(tuned, adapters=adapters), jax.tree.map(np.array, plain)
    for name, adapter in adapters.items():
        getattr(merged.layers, name).weight[-adapted:] += adapter.down @ adapter.up.weight
        getattr(merged.layers, name).bias[-adapted:] += adapter.up.bias
    tokens, run = lay_out([[OTHER, PAIR]], 1, 16), jax.jit(Transformer.__call__)
    expected = run(merged, tokens)
    assert not np.allclose(run(plain, tokens), expected, atol=0.01)
    np.testing.assert_allclose(run(tuned, tokens), expected, atol=1e-4)
    first = run(tuned, tokens, np.array([[0, 4]]))
    np.testing.assert_allclose(first, expected[:, [0, 4]], atol=1e-4)


def test_packing_places_everything_once_and_wastes_little():
    lengths = np.random.default_rng(0).integers(6, 50, (2, 500)).sum(axis=0).tolist()
    rows = pack(lengths)
    assert sorted(index for row in rows for index in row) == list(range(500))
    assert max(sum(lengths[index] for index in row) for row in rows) <= 128
    assert sum(lengths) / (128 * len(rows)) > 0.95
    assert [len(row) for row in pack([2] * 20)] == [8, 8, 4]


def test_a_long_sentence_keeps_its_ends_and_special_tokens_stay_text(encoders):
    tokenizer = load_pretrained(encoders["bert"]).tokenizer
    long, ends, marks = tokenizer(["pilot " + "the " * 900 + "engine", "pilot engine", "a [SEP] a"])
    assert len(long) == SENTENCE_TOKENS
    assert [long[0], long[-1]] == ends
    assert 3 not in marks


@pytest.mark.parametrize("text", ["Use .NET or the .env file.", "It costs $5 (or less), he said."])
def test_running_text_is_not_taken_for_tokenised(text):
    assert detokenised(text) == text


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("tokenizer.json", None, "needs tokenizer.json"),
        ("tokenizer.json", "{}", "cannot be read"),
        ("model.safetensors", "nonsense", "cannot be read"),
        ("config.json", json.dumps({"model_type": "roberta"}), "only BERT and ALBERT"),
        ("config.json", json.dumps({"model_type": "bert"}), "have no 'num_hidden_layers'"),
    ],
)
def test_an_unfit_folder_is_named_with_the_cause(encoders, tmp_path, name, content, message):
    folder = shutil.copytree(encoders["bert"], tmp_path / "mine")
    (folder / name).write_text(content) if content else (folder / name).unlink()
    with pytest.raises(cohjax.ModelFileError, match=f"mine: .*{message}"):
        load_pretrained(folder)


def test_the_hub_s_revision_is_recorded_and_its_absence_explained(encoders, tmp_path, monkeypatch):
    snapshot = shutil.copytree(encoders["albert"], tmp_path / "abc123")
    monkeypatch.setattr("huggingface_hub.snapshot_download", lambda *_, **__: str(snapshot))
    assert load_pretrained("some/model").origin == "some/model@abc123"

    def offline(*_, **__):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.snapshot_download", offline)
    with pytest.raises(cohjax.ModelFileError, match=r"some/model: .*model\.safetensors.*a folder"):
        load_pretrained("some/model")
