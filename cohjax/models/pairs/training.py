"""Training pair networks."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import islice
from typing import TYPE_CHECKING, Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from cohjax.models.estimator import Training
from cohjax.models.folds import passages
from cohjax.models.pairs.batches import BATCH_ROWS, pack_batch, plan_batches
from cohjax.models.pairs.cues import Cues
from cohjax.models.pairs.embeddings import latent_embeddings, rounded
from cohjax.models.pairs.features import UNKNOWN, Blocks, Example, Vocabulary
from cohjax.models.pairs.network import Network, same_document
from cohjax.models.pairs.settings import NetworkSettings, candidate_settings
from cohjax.numerics.checkpoint import Checkpoint
from cohjax.numerics.optimise import muon, train_on_batches, triangular_schedule
from cohjax.scoring.padding import pad_to

if TYPE_CHECKING:
    import optax

# The rows of embeddings in a whole ensemble, which bounds the model file, and in one network.
_ALL_ROWS, _FEWEST_ROWS = 5 * 2**14, 2**12
# Long documents are cut into passages anew until there are about this many sentences.
_TILED_SENTENCES, _MOST_TILINGS = 40_000, 10
_FEWEST_STEPS = 20
_TERM_DROPOUT = 0.1
# What the earlier rounds' losses count for, against the last round's.
_EARLY_ROUNDS = 0.3


@dataclass(frozen=True, eq=False)
class Trainer:
    """A corpus made ready for training networks on any part of it.

    Attributes:
        vocabulary: The cues that get an embedding.
        examples: The passages of each document.
        embeddings: What every network's embeddings start from. They have seen no order.
        sentences: The number of sentences in the corpus.
        training: The settings of the run.
    """

    vocabulary: Vocabulary
    examples: list[list[Example]]
    embeddings: Float[np.ndarray, "rows width"]
    sentences: int
    training: Training

    @classmethod
    def of(
        cls, documents: Sequence[Sequence[Cues]], training: Training, members: int = 1
    ) -> "Trainer":
        """Prepare for training an ensemble of this many networks."""
        rng = np.random.default_rng(training.seed)
        most = min(2**15, _ALL_ROWS // members)
        vocabulary = Vocabulary.of(documents, most - 1, training.without)
        sentences = sum(map(len, documents))
        tilings = int(np.clip(_TILED_SENTENCES // sentences, 1, _MOST_TILINGS))
        examples = []
        for done, cues in enumerate(documents, 1):
            spans = passages(len(cues), tilings, rng)
            examples.append([vocabulary.describe(cues[span.start : span.stop]) for span in spans])
            training.progress("Linking sentences", done, len(documents), {})
        # The rows are rounded up to one of few sizes, since each size compiles again.
        rows = min(most, max(_FEWEST_ROWS, 1 << (len(vocabulary.codes) - 1).bit_length()))
        embeddings = latent_embeddings([e for group in examples for e in group], rows, rng)
        return cls(vocabulary, examples, embeddings, sentences, training)

    @property
    def candidates(self) -> list[NetworkSettings]:
        """The user's settings, or those that could suit the corpus, likeliest first."""
        given = self.training.network
        return [given] if given else candidate_settings(self.sentences)

    def train(
        self, kept: Iterable[int], settings: NetworkSettings, number: int, stage: str
    ) -> Network:
        """Train the network with this number on the documents with these indices."""
        seed = (self.training.seed, number)
        examples = [example for index in kept for example in self.examples[index]]
        steps = _FEWEST_STEPS + settings.epochs * self.sentences // BATCH_ROWS
        frequencies = pad_to(self.vocabulary.documents, len(self.embeddings))
        survival = (1 - settings.dropout) * frequencies / (frequencies + 3)

        def batches(first: int) -> Iterator[Blocks]:
            plans = plan_batches(examples, np.random.default_rng([*seed, 1]))
            for step, plan in islice(enumerate(plans), first, None):
                rng = np.random.default_rng([*seed, 2, step])
                yield _drop_cues(pack_batch(examples, plan), survival, settings.dropout, rng)

        network = Network(self.embeddings, np.random.default_rng([*seed, 0]))
        if examples:
            numbers = {name: np.float32(value) for name, value in asdict(settings).items()}
            # Like Adagrad, a cue's steps grow as it gets rarer, but not for the rarest.
            scales = np.sqrt(frequencies.max() / (frequencies + 10), dtype=np.float32)[:, None]
            network = train_on_batches(
                ordering_loss,
                network,
                batches,
                steps,
                optimiser=_optimiser,
                settings={**numbers, "steps": np.float32(steps), "cue_scales": scales},
                checkpoint=Checkpoint(
                    self.training.checkpoint, (network, numbers, steps, seed, examples)
                ),
                report=lambda done, loss: self.training.progress(
                    stage, done, steps, {"loss": loss}
                ),
                # Full optimisation takes twice as long to compile, and runs no faster.
                compiler_options=(("xla_backend_optimization_level", 1),),
            )
        return eqx.tree_at(lambda n: n.embeddings, network, replace_fn=rounded)


def _optimiser(settings: dict[str, Any]) -> "optax.GradientTransformation":
    """Muon for large matrices, Adam for other layers, and normalised SGD for the embeddings."""
    import optax  # Scoring need not import it.

    def labels(network: Network) -> Network:
        all_layers = jax.tree.map(lambda _: "layers", network)
        return eqx.tree_at(lambda n: n.embeddings, all_layers, "embeddings")

    rate = triangular_schedule(settings["learning_rate"], settings["steps"])
    layers = muon(rate, b2=0.99, weight_decay=settings["weight_decay"])
    embeddings = optax.chain(
        optax.normalize_by_update_norm(eps=1e-9),
        optax.scale(settings["embedding_learning_rate"] * settings["cue_scales"]),
        optax.add_decayed_weights(settings["embedding_decay"] / settings["steps"]),
        optax.scale_by_learning_rate(triangular_schedule(1.0, settings["steps"])),
    )
    return optax.partition({"layers": layers, "embeddings": embeddings}, labels)


def ordering_loss(network: Any, blocks: Any) -> Float[Array, ""]:
    """The mean loss of a sentence, given blocks whose documents are in their true order.

    It serves any network whose `forward` gives `Predictions` for blocks that have `documents`.
    """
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
        6 * (shares * jax.nn.softplus(-predicted.before)).sum()
        + 4 * (shares * (predicted.near - near) ** 2).sum()
        - 0.75 * (neighbour * jax.nn.log_softmax(predicted.neighbours)).sum()
        for predicted in network.forward(blocks)
    ]
    return (_EARLY_ROUNDS * sum(losses[:-1]) + losses[-1]) / real.sum()


def _drop_cues(
    blocks: Blocks, survival: Float[np.ndarray, " cues"], dropout: float, rng: np.random.Generator
) -> Blocks:
    lists = blocks.lists
    stays = rng.random(lists.cues.shape, np.float32) < survival[lists.cues]
    hidden = rng.random(lists.term_cues.shape, np.float32) < _TERM_DROPOUT
    lists = lists._replace(
        weights=lists.weights * stays / np.float32(1 - dropout),
        term_cues=np.where(hidden, UNKNOWN, lists.term_cues),
    )
    return blocks._replace(lists=lists)
