"""Splitting independent items, such as documents or chains, among all devices and processes."""

import io
from collections.abc import Callable, Sequence
from functools import cache, partial
from operator import itemgetter
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jaxtyping import PyTree

from cohjax.errors import CohjaxError

_AXIS = "items"
_SPLIT = PartitionSpec(_AXIS)


def is_cpu(device: jax.Device) -> bool:
    """Whether a device is a CPU, which takes items one at a time and not in batches."""
    return device.platform == "cpu"


def mesh_for(items: int) -> Mesh:
    """A device for each item, as far as they go, and at least one of every process."""
    ranked = []
    for process in range(jax.process_count()):
        local = (device for device in jax.devices() if device.process_index == process)
        ranked += [(rank, process, device) for rank, device in enumerate(local)]
    chosen = sorted(ranked)[: max(items, jax.process_count())]
    return Mesh(np.array([device for _, _, device in chosen]), (_AXIS,))


def replicate(tree: PyTree, mesh: Mesh) -> PyTree:
    """Copy arrays that every process holds to every device."""
    sharding = NamedSharding(mesh, PartitionSpec())
    return jax.tree.map(
        lambda leaf: jax.make_array_from_process_local_data(sharding, np.asarray(leaf)), tree
    )


def scatter(make: Callable[[Any], PyTree], items: Sequence[Any], mesh: Mesh) -> PyTree:
    """Stack `make(item)` over the items, split among the devices. A process makes only its own."""
    shares = dict(zip(mesh.devices, np.split(np.arange(len(items)), mesh.size), strict=True))
    local = [items[index] for device in mesh.local_devices for index in shares[device]]
    made = {item: make(item) for item in dict.fromkeys(local)}
    sharding = NamedSharding(mesh, _SPLIT)

    def place(*leaves: np.ndarray) -> jax.Array:
        parts = np.split(np.stack(leaves), len(mesh.local_devices))
        return jax.make_array_from_single_device_arrays(
            (len(items), *np.shape(leaves[0])), sharding, jax.device_put(parts, mesh.local_devices)
        )

    return jax.tree.map(place, *(made[item] for item in local))


def gather(tree: PyTree) -> PyTree:
    """Bring arrays that are split among the devices to every process, as NumPy arrays."""
    if jax.process_count() > 1:
        return multihost_utils.process_allgather(tree, tiled=True)
    return jax.device_get(tree)


def from_first_process(load: Callable[[], PyTree], like: PyTree) -> PyTree:
    """Give every process the arrays that the first one loads. Only their shapes differ from `like`.

    Raises:
        CohjaxError: In every process, if loading fails, so that none waits for the others.
    """
    if jax.process_count() == 1:
        return load()
    mesh, packed, failure = mesh_for(1), io.BytesIO(), None

    def broadcast(array: np.ndarray) -> np.ndarray:
        return gather(scatter(lambda _: array, range(mesh.size), mesh))[0]

    if jax.process_index() == 0:
        try:
            np.savez(packed, *jax.tree.leaves(load()))
        except (CohjaxError, OSError) as error:
            failure = error
    (size,) = broadcast(np.array([packed.tell()], np.int32))
    if not size:
        raise failure or CohjaxError("Process 0 failed. See its message.")
    received = broadcast(np.frombuffer(packed.getvalue().ljust(size), np.uint8))
    with np.load(io.BytesIO(received.tobytes())) as arrays:
        return jax.tree.unflatten(jax.tree.structure(like), list(arrays.values()))


@cache
def sharded(
    function: Callable[..., PyTree], mesh: Mesh, shared: int = 0, donate: tuple[int, ...] = ()
) -> jax.stages.Wrapped:
    """Compile a function of one item for stacked items.

    The first `shared` arguments are common. The results take over the memory of the arguments whose
    indices are in `donate`, so those cannot be used again.
    """
    on_cpu = is_cpu(mesh.devices[0])

    def on_device(common: PyTree, stacked: PyTree) -> PyTree:
        each = partial(function, *common)
        if not on_cpu:
            return jax.vmap(each)(*stacked)
        if len(jax.tree.leaves(stacked)[0]) == 1:
            # A loop would copy the item in and out.
            return jax.tree.map(
                lambda leaf: leaf[None], each(*jax.tree.map(itemgetter(0), stacked))
            )
        # One at a time, each item's loops keep their own lengths and its arrays stay in cache.
        return jax.lax.map(lambda item: each(*item), stacked)

    split = jax.shard_map(
        on_device, mesh=mesh, in_specs=(PartitionSpec(), _SPLIT), out_specs=_SPLIT, check_vma=False
    )
    # XLA's default leaves half of a 512-bit vector unit idle.
    options: dict[str, Any] = {"xla_cpu_prefer_vector_width": 512} if on_cpu else {}
    if on_cpu and len(mesh.local_devices) > 1:
        # The devices keep the cores busy, so splitting each loop among threads only costs time.
        options["xla_disable_hlo_passes"] = "cpu-parallel-task-assigner"
    return jax.jit(
        lambda *arguments: split(arguments[:shared], arguments[shared:]),
        donate_argnums=donate,
        compiler_options=options,
    )
