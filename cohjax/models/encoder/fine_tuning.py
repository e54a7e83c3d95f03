"""The optimisers and the batches that train an encoder's adapters and head, on all devices."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, TypeVar

import equinox as eqx
import jax
import numpy as np
import optax
from jaxtyping import PyTree

from cohjax.models.estimator import Training
from cohjax.numerics.checkpoint import Checkpoint
from cohjax.numerics.devices import mesh_for, replicate, scatter
from cohjax.numerics.optimise import Loss, muon, train_on_batches, triangular_schedule

_Network = TypeVar("_Network")


@dataclass(frozen=True)
class Schedule:
    """How long and how fast to fine-tune.

    Attributes:
        steps: The number of batches.
        rows: The rows of tokens in a batch.
        learning_rate: The peak rate for the adapters.
        head_learning_rate: The peak rate for the other new weights.
        muon: Whether matrices take Muon's steps, and not Adam's.
    """

    steps: int
    rows: int
    learning_rate: float
    head_learning_rate: float
    muon: bool = False


def fine_tune(
    network: _Network,
    loss: Loss,
    rows: Sequence[Any],
    make_row: Callable[[Any], PyTree],
    schedule: Schedule,
    training: Training,
    stage: str,
) -> _Network:
    """Train a network that has a `transformer` on shuffled epochs of some rows.

    Args:
        network: Its `transformer` and any `pooler` stay as they are, but for their adapters.
        loss: The loss of a batch of rows.
        rows: The data, as nested lists of numbers.
        make_row: Gives the arrays of one of them.
        schedule: How long and how fast.
        training: Gives the seed, the checkpoint's folder and the progress bar.
        stage: The name of this work in the progress bar.
    """
    mesh = mesh_for(schedule.rows)
    size = -(-schedule.rows // mesh.size) * mesh.size
    rng = np.random.default_rng(training.seed)
    epochs = [rng.permutation(len(rows)) for _ in range(schedule.steps * size // len(rows) + 1)]
    plan = np.concatenate(epochs)[: schedule.steps * size].reshape(-1, size)

    trained, fixed = eqx.partition(network, jax.tree.map_with_path(_is_trained, network))
    on_devices = replicate(fixed, mesh)

    def batches(first: int) -> Iterator[PyTree]:
        for indices in plan[first:]:
            yield on_devices, scatter(lambda i: make_row(rows[i]), indices.tolist(), mesh)

    def report(done: int, value: float) -> None:
        training.progress(stage, done, schedule.steps, {"loss": value})

    settings = np.array([schedule.steps, schedule.learning_rate, schedule.head_learning_rate], "f")
    trained = train_on_batches(
        _with_fixed(loss),
        trained,
        batches,
        schedule.steps,
        optimiser=_MUON if schedule.muon else _ADAM,
        settings=settings,
        checkpoint=Checkpoint(training.checkpoint, (network, settings, plan, rows)),
        report=report,
        report_every=5,
    )
    return eqx.combine(trained, fixed)


def _is_trained(path: tuple, _: Any) -> bool:
    return path[0].name not in ("transformer", "pooler") or path[1].name == "adapters"


@cache
def _with_fixed(loss: Loss) -> Loss:
    """The same loss, with the fixed weights as part of the batch, so that they get no gradient."""
    return lambda trained, batch: loss(eqx.combine(trained, batch[0]), batch[1])


def _optimiser(
    rule: Callable[[optax.Schedule], optax.GradientTransformation], settings: jax.Array
) -> optax.GradientTransformation:
    steps, learning_rate, head_learning_rate = settings

    def labels(network: PyTree) -> PyTree:
        return jax.tree.map_with_path(
            lambda path, _: "adapters" if path[0].name == "transformer" else "head", network
        )

    groups = {
        "adapters": rule(triangular_schedule(learning_rate, steps, 0.1)),
        # The head learns first, so that the encoder is not bent towards a random one.
        "head": rule(triangular_schedule(head_learning_rate, steps, 0.01)),
    }
    return optax.chain(optax.clip_by_global_norm(1.0), optax.partition(groups, labels))


_ADAM, _MUON = (partial(_optimiser, partial(rule, b2=0.98)) for rule in (optax.adam, muon))
