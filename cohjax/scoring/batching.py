"""Running one compiled task over many documents, on every core, device and process."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, Protocol

import jax
from jax.sharding import Mesh
from jaxtyping import PyTree

from cohjax.numerics import devices
from cohjax.scoring.padding import Size
from cohjax.scoring.scorer import Scorer
from cohjax.text.document import Document
from cohjax.text.limits import ORDERING, SCORING

# An accelerator takes documents of this many sentences in all at once, to keep its cores busy.
_ACCELERATOR_SENTENCES = 512


class ScorerSource(Protocol):
    """What batching needs of a model."""

    @property
    def parameters(self) -> PyTree: ...

    def size(self, document: Document) -> Size: ...

    def features(self, document: Document, size: Size) -> Any: ...


def build_scorer(parameters: PyTree, features: Any) -> Scorer:
    """A document's scorer, from a model's parameters and the document's features."""
    return features.scorer(parameters)


def prepare_scorer(parameters: PyTree, features: Any) -> Scorer:
    """`build_scorer`, compiled. It runs only once a document, so compiling is its main cost."""
    return devices.jit_one(build_scorer, quickly=True)(parameters, features)


def one_scorer(source: ScorerSource, document: Document, size: Size | None = None) -> Scorer:
    """A document's scorer, at its own size or a larger one."""
    SCORING.check(document)
    features = source.features(document, size or source.size(document))
    # The caller may be inside a `jit`, where JAX takes no compiler options.
    return jax.jit(build_scorer)(source.parameters, features)


def map_scorers(
    task: Callable[..., PyTree],
    source: ScorerSource,
    documents: Sequence[Document],
    arguments: Callable[[int, Size], PyTree] = lambda index, size: (),
) -> list[PyTree]:
    """Run `task(scorer, *arguments(index, size))` on each document's scorer.

    Args:
        task: A pure JAX function. It is compiled once for each size, so pass the same object each
            time: a module's function, not a new lambda.
        source: The model.
        documents: The documents. Every process must pass the same ones.
        arguments: Gives the task's other arguments, as a tuple of arrays, for the document with
            this index. Their shapes may depend only on the size.

    Returns:
        The results as NumPy arrays, in the documents' order.
    """
    for document in documents:
        SCORING.check(document)
    if jax.process_count() > 1 or not devices.is_cpu(jax.devices()[0]):
        return _map_batches(task, source, documents, arguments)
    parameters = jax.device_put(source.parameters)

    def run(index: int) -> PyTree:
        size = source.size(documents[index])
        scorer = prepare_scorer(parameters, source.features(documents[index], size))
        return jax.device_get(devices.jit_one(task)(scorer, *arguments(index, size)))

    # Very long documents run one at a time, since each takes gigabytes.
    short = [n for n, document in enumerate(documents) if len(document) <= ORDERING.sentences]
    results = dict(zip(short, devices.in_threads(run, short), strict=True))
    return [results[n] if n in results else run(n) for n in range(len(documents))]


def _map_batches(
    task: Callable[..., PyTree],
    source: ScorerSource,
    documents: Sequence[Document],
    arguments: Callable[[int, Size], PyTree],
) -> list[PyTree]:
    """`map_scorers` for accelerators or several processes, which take stacked documents."""
    by_size: dict[Size, list[int]] = defaultdict(list)
    for index, document in enumerate(documents):
        by_size[source.size(document)].append(index)

    parameters = cache(partial(devices.replicate, source.parameters))
    results: list[PyTree] = [None] * len(documents)

    def collect(batch: list[int], output: PyTree) -> None:
        gathered = devices.gather(output)
        for row, index in enumerate(batch):
            results[index] = jax.tree.map(lambda leaf, row=row: leaf[row], gathered)

    def prepare(size: Size, index: int) -> tuple[Any, PyTree]:
        return source.features(documents[index], size), arguments(index, size)

    running = None
    for size, indices in by_size.items():
        # The devices wait for each other, so a batch holds documents of similar length.
        indices.sort(key=lambda index: len(documents[index]))
        mesh = _mesh(len(documents), size)
        each = max(1, _ACCELERATOR_SENTENCES // size.sentences)
        width = mesh.size * (1 if devices.is_cpu(mesh.devices[0]) else each)
        for first in range(0, len(indices), width):
            batch = indices[first : first + width]
            padded = batch + batch[-1:] * (width - len(batch))
            features, inputs = devices.scatter(partial(prepare, size), padded, mesh)
            scorers = devices.sharded(build_scorer, mesh, shared=1)(parameters(mesh), features)
            output = devices.sharded(task, mesh)(scorers, *inputs)
            # Collecting one batch late lets the host prepare this one while that one runs.
            if running:
                collect(*running)
            running = (batch, output)
    if running:
        collect(*running)
    return results


def _mesh(documents: int, size: Size) -> Mesh:
    """All devices or one a process: each number of devices in between would compile again."""
    # CPU devices share their memory, and each would need room for a very long document.
    too_long = size.sentences > ORDERING.sentences and jax.default_backend() == "cpu"
    return devices.mesh_for(1 if documents == 1 or too_long else jax.device_count())
