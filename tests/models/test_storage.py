import io
import json
import sys
import zipfile
from pathlib import Path

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import cohjax
from cohjax.models import storage
from cohjax.numerics.checkpoint import Checkpoint

FOLDER = Path(__file__).with_name("format-1")
DAMAGE = {
    "short": lambda array: array[:-1],
    "flat": lambda array: array.ravel(),
    "nan": lambda array: array * np.float32("nan") if array.dtype.kind == "f" else array,
}

storage.stored("test-linear")(eqx.nn.Linear)


@storage.stored("test-module")
class Layer(eqx.Module):
    linear: eqx.nn.Linear
    heads: int = eqx.field(static=True)
    name: str = eqx.field(static=True, default="layer")


def test_an_equinox_module_is_stored_with_its_static_fields(tmp_path):
    layer = Layer(eqx.nn.Linear(3, 2, use_bias=False, key=jax.random.key(0)), heads=4)
    storage.save(layer, tmp_path / "m")
    loaded = storage.load(tmp_path / "m")
    assert jax.tree.structure(loaded) == jax.tree.structure(layer)
    apply = jax.jit(lambda module: module.heads * module.linear(np.ones(3)))
    np.testing.assert_array_equal(apply(loaded), apply(layer))


def test_bfloat16_keeps_its_type_in_a_model_file_and_a_checkpoint(tmp_path):
    array = np.array([[1.5, -3e20]], jnp.bfloat16)
    storage.save({"a": array}, tmp_path / "m")
    Checkpoint(tmp_path, [0]).save([array])
    for found in storage.load(tmp_path / "m")["a"], Checkpoint(tmp_path, [0]).load([0 * array])[0]:
        assert found.dtype == jnp.bfloat16
        assert found.tolist() == array.tolist()


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize("kind", json.loads((FOLDER / "scores.json").read_text()))
def test_any_short_flat_or_nan_array_is_refused_despite_valid_checksums(kind, tmp_path):
    members, refused = members_of(FOLDER / f"{kind}.cohjax"), 0
    for name in members.keys() - {"description.json"}:
        array = np.load(io.BytesIO(members[name]))
        for damage in DAMAGE.values():
            if not np.array_equal(damage(array), array):
                np.save(content := io.BytesIO(), damage(array))
                with pytest.raises(cohjax.ModelFileError, match="damaged"):
                    cohjax.load(write(tmp_path / "m", {**members, name: content.getvalue()}))
                refused += 1
    assert refused >= 3


@pytest.mark.parametrize("other", [np.zeros(2), np.zeros(3, int)])
def test_an_array_of_any_class_must_be_as_it_was_described(other, tmp_path):
    storage.save(np.zeros(3), tmp_path / "m")
    np.save(content := io.BytesIO(), other)
    write(tmp_path / "m", {**members_of(tmp_path / "m"), "0.npy": content.getvalue()})
    with pytest.raises(cohjax.ModelFileError, match=r"0\.npy"):
        storage.load(tmp_path / "m")


def test_an_import_error_is_not_blamed_on_the_file(monkeypatch):
    monkeypatch.delitem(storage._CLASSES, "naive-grid", raising=False)
    monkeypatch.setitem(sys.modules, "cohjax.models.grid.naive", None)
    with pytest.raises(cohjax.CohjaxError, match="cannot be imported") as raised:
        cohjax.load(FOLDER / "naive-grid.cohjax")
    assert not isinstance(raised.value, cohjax.ModelFileError)
