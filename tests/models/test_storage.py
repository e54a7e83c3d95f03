import equinox as eqx
import jax
import numpy as np

from cohjax.models import storage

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
