"""Training one pair network with optax."""

from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float

from cohjax.models.pairs.batches import deal, pack_batch
from cohjax.models.pairs.features import UNKNOWN, Blocks, Description, Vocabulary
from cohjax.models.pairs.network import Weights, initial_weights, read, same_document
from cohjax.numerics.checkpoint import Checkpoint
from cohjax.numerics.devices import from_first_process
from cohjax.scoring.padding import pad_to

_WARM_UP = 0.05
_TERM_DROPOUT = 0.1
# What the earlier rounds' losses count for, against the last round's.
_EARLY_ROUNDS = 0.3


def _large_matrices(layers: Weights) -> Weights:
    axes = optax.contrib.MuonDimensionNumbers()
    return jax.tree.map(lambda w: axes if w.ndim == 2 and min(w.shape) >= 16 else None, layers)


# Muon for the large matrices, and Adam for the rest.
_OPTIMISER = optax.contrib.muon(
    learning_rate=1.0,
    ns_steps=4,
    beta=0.9,
    adam_b2=0.99,
    consistent_rms=0.3,
    muon_weight_dimension_numbers=_large_matrices,
)


class Regime(NamedTuple):
    """How hard a network is trained.

    Attributes:
        steps: The number of batches.
        dropout: The share of a sentence's cues that each step hides. Rare cues are hidden more.
        rate: The learning rate of the layers.
        decay: Their weight decay.
        embedding_rate: The learning rate of the embeddings.
        embedding_decay: The weight decay of the embeddings, over the whole run.
    """

    steps: int
    dropout: float
    rate: float
    decay: float
    embedding_rate: float
    embedding_decay: float


def train_network(
    examples: Sequence[Description],
    vocabulary: Vocabulary,
    embeddings: Float[np.ndarray, "cues width"],
    regime: Regime,
    seed: Sequence[int],
    checkpoints: Path | None,
    report: Callable[[int, float], None],
) -> Weights:
    """Train a network from a random start.

    Args:
        examples: Passages in their true order.
        vocabulary: The cues that they are described by.
        embeddings: The embeddings to start from.
        regime: How hard to train.
        seed: Fixes every draw, also across interruptions.
        checkpoints: A folder to keep the state in, and to resume from.
        report: Called now and then with the steps done and the loss.
    """
    weights = initial_weights(embeddings, np.random.default_rng([*seed, 0]))
    if not examples:
        return weights
    batches = deal(examples, np.random.default_rng([*seed, 1]))
    documents = pad_to(vocabulary.documents, len(embeddings))
    # Like Adagrad, a cue's steps grow as it gets rarer, but not for the rarest, which overfit.
    rates = regime.embedding_rate * np.sqrt(documents.max() / (documents + 10), dtype=np.float32)
    kept = (1 - regime.dropout) * documents / (documents + 3)

    checkpoint = Checkpoint(checkpoints, (weights, regime, seed, examples))
    state = jax.device_get(jax.jit(_OPTIMISER.init)(_layers(weights)))
    fresh = (0, weights, state)
    done, weights, state = from_first_process(lambda: checkpoint.load(fresh), like=fresh)
    for step, batch in islice(enumerate(batches), int(done), regime.steps):
        blocks = pack_batch(examples, batch)
        blocks = _drop_cues(blocks, kept, regime.dropout, np.random.default_rng([*seed, 2, step]))
        pace = min((step + 1) / _WARM_UP, (regime.steps - step) / (1 - _WARM_UP)) / regime.steps
        settings = (min(pace, 1), regime.rate, regime.decay, regime.embedding_decay / regime.steps)
        weights, state, loss = _step(weights, state, blocks, np.array(settings, np.float32), rates)
        finished = step + 1 == regime.steps
        if step % 20 == 0 or finished:
            checkpoint.save((step + 1, weights, state), force=finished)
            report(step + 1, float(loss))
    return jax.device_get(weights)


def ordering_loss(weights: Weights, blocks: Blocks) -> Float[Array, ""]:
    """The loss a sentence, given blocks whose documents are in their true order."""
    pairs, real = same_document(jnp.asarray(blocks.documents)), blocks.documents > 0
    rows = np.arange(pairs.shape[1])
    # Each sentence counts alike, however long its document.
    others = pairs.sum(axis=2, keepdims=True)
    shares = (pairs & (rows[:, None] < rows)) / jnp.maximum(others, 1)
    near = 1 - 3 * abs(rows[:, None] - rows) / (others + 2)
    successor = pairs & (rows[:, None] + 1 == rows)
    neighbour = jnp.stack([successor, successor.mT])
    neighbour |= (rows[:, None] == rows) & (real & ~neighbour.any(axis=-1))[..., None]

    losses = [
        6 * (shares * jax.nn.softplus(-beliefs.before)).sum()
        + 4 * (shares * (beliefs.near - near) ** 2).sum()
        - 0.75 * (neighbour * jax.nn.log_softmax(beliefs.neighbours)).sum()
        for beliefs in read(weights, blocks)
    ]
    return (_EARLY_ROUNDS * sum(losses[:-1]) + losses[-1]) / real.sum()


def _drop_cues(
    blocks: Blocks, kept: Float[np.ndarray, " cues"], dropout: float, rng: np.random.Generator
) -> Blocks:
    sheet = blocks.sheet
    stays = rng.random(sheet.cues.shape, np.float32) < kept[sheet.cues]
    hidden = rng.random(sheet.term_cues.shape, np.float32) < _TERM_DROPOUT
    sheet = sheet._replace(
        weights=sheet.weights * stays / np.float32(1 - dropout),
        term_cues=np.where(hidden, UNKNOWN, sheet.term_cues),
    )
    return blocks._replace(sheet=sheet)


def _layers(weights: Weights) -> Weights:
    return {name: value for name, value in weights.items() if name != "embeddings"}


# Full optimisation takes twice as long to compile, and runs no faster.
@jax.jit(donate_argnums=(0, 1), compiler_options={"xla_backend_optimization_level": 1})
def _step(
    weights: Weights,
    state: optax.OptState,
    blocks: Blocks,
    settings: Float[Array, " 4"],
    rates: Float[Array, " cues"],
) -> tuple[Weights, optax.OptState, Float[Array, ""]]:
    pace, rate, decay, embedding_decay = settings
    loss, gradients = jax.value_and_grad(ordering_loss)(weights, blocks)
    updates, state = _OPTIMISER.update(_layers(gradients), state, _layers(weights))
    layers = jax.tree.map(
        lambda value, update: value + pace * rate * (update - decay * value),
        _layers(weights),
        updates,
    )
    slope = gradients["embeddings"]
    slope *= rates[:, None] * jax.lax.rsqrt((slope**2).sum() + 1e-12)
    embeddings = (1 - pace * embedding_decay) * weights["embeddings"] - pace * slope
    return {**layers, "embeddings": embeddings}, state, loss
