"""The optimiser and the batches that fine-tune an encoder, on all devices."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import jax
import numpy as np
import optax
from jaxtyping import PyTree

from cohjax.models.estimator import Training
from cohjax.numerics.checkpoint import Checkpoint
from cohjax.numerics.devices import mesh_for, scatter
from cohjax.numerics.optimise import Loss, train_on_batches, triangular_schedule

_Network = TypeVar("_Network")


@dataclass(frozen=True)
class Schedule:
    """How long and how fast to fine-tune.

    Attributes:
        steps: The number of batches.
        rows: The rows of tokens in a batch.
        learning_rate: Adam's peak rate for the pretrained weights, or for their adapters.
        head_learning_rate: Its peak rate for the new ones.
    """

    steps: int
    rows: int
    learning_rate: float
    head_learning_rate: float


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
        network: Its `transformer` and any `pooler` are pretrained, and the rest is new.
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

    def batches(first: int) -> Iterator[PyTree]:
        return (scatter(lambda i: make_row(rows[i]), row.tolist(), mesh) for row in plan[first:])

    def report(done: int, value: float) -> None:
        training.progress(stage, done, schedule.steps, {"loss": value})

    settings = np.array([schedule.steps, schedule.learning_rate, schedule.head_learning_rate], "f")
    return train_on_batches(
        loss,
        network,
        batches,
        schedule.steps,
        optimiser=_optimiser,
        settings=settings,
        checkpoint=Checkpoint(training.checkpoint, (network, settings, plan, rows)),
        report=report,
        report_every=5,
    )


def _optimiser(settings: jax.Array) -> optax.GradientTransformation:
    steps, learning_rate, head_learning_rate = settings

    def label(path: tuple, _: Any) -> str:
        names = [getattr(key, "name", None) for key in path]
        if names[:2] == ["transformer", "words"]:
            # Most words are never seen here, and those that are must stay comparable with them.
            return "frozen"
        return "pretrained" if names[0] in ("transformer", "pooler") else "new"

    groups = {
        "frozen": optax.set_to_zero(),
        "pretrained": optax.adam(triangular_schedule(learning_rate, steps, 0.1), b2=0.98),
        # The head learns first, so that the encoder is not bent towards a random one.
        "new": optax.adam(triangular_schedule(head_learning_rate, steps, 0.01), b2=0.98),
    }
    return optax.chain(
        optax.clip_by_global_norm(1.0),
        optax.partition(groups, lambda network: jax.tree.map_with_path(label, network)),
    )
