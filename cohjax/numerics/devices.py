"""Splitting independent items, such as documents or chains, among all devices and processes."""

import io
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from operator import itemgetter
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jaxtyping import PyTree

from cohjax.errors import CohjaxError
from cohjax.numerics.cores import ONE_BLAS_THREAD, Processes, usable_cores
from cohjax.numerics.programs import KeptProgram, program_folder

_AXIS = "items"
_SPLIT = PartitionSpec(_AXIS)


def is_cpu(device: jax.Device) -> bool:
    """Whether a device is a CPU, which takes items one at a time and not in batches."""
    return device.platform == "cpu"


def in_threads(function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    """`function(item)` for each item, on all cores. XLA and NumPy release Python's lock."""
    threads = min(usable_cores(), len(items))
    with ONE_BLAS_THREAD:
        if threads <= 1:
            return [function(item) for item in items]
        pool, is_interrupted = ThreadPoolExecutor(threads), False
        try:
            return list(pool.map(function, items))
        except KeyboardInterrupt:
            # A thread cannot be stopped, and the search of a long text can take minutes.
            is_interrupted = True
            raise
        finally:
            pool.shutdown(wait=not is_interrupted, cancel_futures=True)


def in_processes(
    function: Callable[[Any, jax.Device | None], list[np.ndarray]], items: Sequence[Any]
) -> list[list[np.ndarray]]:
    """`function(item, device)` for each item, split among the processes and their threads.

    Every process passes the same items, and gets all the results. Each has equally many arrays.
    The device is the accelerator to use, or None on a CPU.
    """
    processes = jax.process_count()
    local: Sequence[Any] = jax.local_devices()
    # Threads can share one CPU device, and each further device would compile again.
    local = [None] if is_cpu(local[0]) else local
    share = list(enumerate(items[jax.process_index() :: processes]))
    mine = in_threads(lambda pair: function(pair[1], local[pair[0] % len(local)]), share)
    if processes == 1:
        return mine
    results: list[list[np.ndarray]] = [[] for _ in items]
    for process, arrays in enumerate(_exchange(jax.tree.leaves(mine))):
        indices = range(process, len(items), processes)
        for number, index in enumerate(indices):
            each = len(arrays) // len(indices)
            results[index] = arrays[number * each : (number + 1) * each]
    return results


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
    loaded, failure = [], None
    if jax.process_index() == 0:
        try:
            loaded = jax.tree.leaves(load())
        except (CohjaxError, OSError) as error:
            failure = error
    if not (arrays := _exchange(loaded)[0]):
        raise failure or CohjaxError("Process 0 failed. See its message.")
    return jax.tree.unflatten(jax.tree.structure(like), arrays)


def all_processes() -> Processes:
    """The processes that have been joined, which may be only this one."""
    return Processes(jax.process_index(), jax.process_count(), _exchange_bytes)


def _exchange(arrays: Sequence[np.ndarray]) -> list[list[np.ndarray]]:
    """Each process's arrays, in every process. Their number and shapes may differ."""
    packed = io.BytesIO()
    np.savez(packed, *arrays)
    return [list(np.load(io.BytesIO(each)).values()) for each in _exchange_bytes(packed.getvalue())]


def _exchange_bytes(message: bytes) -> list[bytes]:
    mesh = mesh_for(1)

    def from_all(array: np.ndarray) -> np.ndarray:
        return gather(scatter(lambda _: array, range(mesh.size), mesh))

    sizes = from_all(np.array(len(message), np.int32))
    # Few lengths mean few compilations.
    room = 1 << int(sizes.max()).bit_length()
    received = from_all(np.frombuffer(message.ljust(room), np.uint8))
    return [row[:size].tobytes() for row, size in zip(received, sizes, strict=True)]


@cache
def jit_one(function: Callable[..., PyTree], *, quickly: bool = False) -> Callable[..., PyTree]:
    """Compile a module's function of one item, for a caller that runs many in threads.

    With `quickly`, a CPU compiles it in under half the time, and runs it about a quarter slower.
    """
    device = jax.local_devices()[0]
    options = _options(device, cores_are_busy=True)
    if quickly and is_cpu(device):
        options |= _quick_options()
    if folder := program_folder():
        return KeptProgram(function, options, folder)
    return jax.jit(function, compiler_options=options)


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
    return jax.jit(
        lambda *arguments: split(arguments[:shared], arguments[shared:]),
        donate_argnums=donate,
        compiler_options=_options(mesh.devices[0], cores_are_busy=len(mesh.local_devices) > 1),
    )


def _options(device: jax.Device, cores_are_busy: bool) -> dict[str, Any]:
    if not is_cpu(device):
        return {}
    # XLA's default leaves half of a 512-bit vector unit idle.
    options: dict[str, Any] = {"xla_cpu_prefer_vector_width": 512}
    if cores_are_busy:
        # Splitting each loop among threads then only costs time.
        options["xla_disable_hlo_passes"] = "cpu-parallel-task-assigner"
    return options


@cache
def _quick_options() -> dict[str, Any]:
    options: dict[str, Any] = {
        "xla_backend_optimization_level": 1,
        "xla_cpu_use_fusion_emitters": False,
    }
    try:
        jax.jit(lambda: 0).lower().compile(options)
    except jax.errors.JaxRuntimeError:  # XLA refuses an option once it has retired it.
        return {}
    return options
