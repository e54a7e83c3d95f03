"""Fitting a linker on intact and damaged passages that its model has not seen."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from operator import itemgetter
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float

from cohjax.models.copies import fingerprint
from cohjax.models.estimator import CrossFit, Estimator, Training
from cohjax.models.links.examples import INTACT, Examples, damaged_examples
from cohjax.models.links.lexicon import Lexicon
from cohjax.models.links.linker import PASSAGE, Linker, default_linker
from cohjax.models.links.network import (
    FAULTS,
    LOCAL_FAULTS,
    LinkNetwork,
    bounded,
    likelihood_ratios,
)
from cohjax.numerics.checkpoint import Checkpoint
from cohjax.numerics.optimise import train_on_batches, triangular_schedule
from cohjax.text.document import Document

_BATCH = 64
_EPOCHS, _MOST_STEPS = 10, 8000
_LEARNING_RATE, _WEIGHT_DECAY = 4e-3, 0.02
# The most passages that a model scores with all their damage, and that only cohesion reads.
_MOST_SCORED, _MOST_READ = 400, 4000
# With fewer held-out passages than this, the default linker is better than any that they could fit.
_FEWEST = 24
_SHARE_CUT_SHORT = 0.15


def fit_linker(
    documents: Sequence[Document], fit: CrossFit[Estimator], temperature: float, training: Training
) -> Linker | None:
    """A linker for a trained model, or None if too few texts were held out."""
    rng = np.random.default_rng(training.seed)
    scored = [
        (model, cut_passages(fold.documents, _MOST_SCORED // len(fit.out_of_fold), rng))
        for model, fold in fit.out_of_fold
    ]
    if sum(len(passages) for _, passages in scored) < _FEWEST:
        return None

    # A large corpus spares a share of its texts, which the lexicon's embeddings must not see.
    held_out = {fingerprint(d): d for _, fold in fit.out_of_fold for d in fold.documents}
    distinct = {fingerprint(document): document for document in documents}
    rest = [document for key, document in distinct.items() if key not in held_out]
    rest = [rest[index] for index in rng.permutation(len(rest))]
    spared = min(_MOST_READ, len(rest) // 4)
    lexicon = Lexicon.of(rest[spared:]) if rest[spared:] else None
    if lexicon is None or lexicon.embeddings is None:
        lexicon, spared = Lexicon.of([*distinct.values()], embed=False), _MOST_READ
    linker = replace(default_linker(), lexicon=lexicon, backs_off=True)
    read = cut_passages([*held_out.values(), *rest[:spared]], _MOST_READ, rng)

    jobs = [(fit.estimator, None, read), *((m, temperature, p) for m, p in scored if len(p) > 1)]
    examples = []
    for done, job in enumerate(jobs):
        training.progress("Damaging held-out texts", done, len(jobs), {})
        examples.append(damaged_examples(linker, *job, rng))
    training.progress("Damaging held-out texts", len(jobs), len(jobs), {})
    network = train_network(linker.network, examples[0], Examples.joined(examples[1:]), training)
    return replace(linker, network=network)


def cut_passages(
    documents: Sequence[Document], most: int, rng: np.random.Generator
) -> list[Document]:
    """A sample of whole texts, or of pieces of long ones, with room for one more sentence."""
    pieces = [
        (document, piece)
        for document in documents
        for piece in np.array_split(np.arange(len(document)), -(-len(document) // (PASSAGE - 1)))
        if len(piece) > 1
    ]
    passages = []
    for index in rng.permutation(len(pieces))[:most]:
        document, piece = pieces[index]
        # Users score texts that are shorter than any in the corpus, so some are cut short.
        length = rng.integers(2, 5) if rng.random() < _SHARE_CUT_SHORT else None
        passages.append(document.select(piece[:length]))
    return passages


def train_network(
    start: LinkNetwork, read: Examples, scored: Examples, training: Training
) -> LinkNetwork:
    """Train on examples that have only cohesion, and on those that have order evidence too."""
    steps = min(_EPOCHS * len(read.fault) // _BATCH + 1, _MOST_STEPS)

    def batches(first: int) -> Iterator[tuple]:
        sets = [(examples, _Priors.of(examples)) for examples in (read, scored)]
        for step in count(first):
            rng = np.random.default_rng([training.seed, step])
            rows = [rng.integers(len(examples.fault), size=_BATCH) for examples, _ in sets]
            yield tuple(jax.tree.map(itemgetter(r), s) for r, s in zip(rows, sets, strict=True))

    return train_on_batches(
        _loss,
        start,
        batches,
        steps,
        optimiser=_optimiser,
        settings=np.float32(steps),
        checkpoint=Checkpoint(None, ()),
        report=lambda done, loss: training.progress("Fitting links", done, steps, {"loss": loss}),
        report_every=200,
    )


class _Priors(NamedTuple):
    """What an example's length alone would tell, which the network must not learn.

    Some damage shortens a text, and any damage breaks more of a short text's links. With these as
    priors, the network does not take a short text for a damaged one.

    Attributes:
        faults: The odds of each fault among the examples of this length.
        links: The log odds of a sound link among them, less that among all examples.
    """

    faults: Float[np.ndarray, "examples faults"]
    links: Float[np.ndarray, " examples"]

    @classmethod
    def of(cls, examples: Examples) -> "_Priors":
        lengths = examples.possible.any(axis=-1).sum(axis=-1)
        faults = np.full((PASSAGE + 1, 1 + len(FAULTS)), 0.5, np.float32)
        np.add.at(faults, (lengths, examples.fault - INTACT), 1)
        sound = examples.follows.sum(axis=-1)
        links = [np.bincount(lengths, counts) + 0.5 for counts in (sound, lengths - 1 - sound)]
        shift = np.log(links[0] / links[1] * links[1].sum() / links[0].sum(), dtype=np.float32)
        return cls((faults[:, 1:] / faults[:, :1])[lengths], shift[lengths])


def _optimiser(steps: Float[Array, ""]) -> optax.GradientTransformation:
    schedule = triangular_schedule(_LEARNING_RATE, steps)
    return optax.chain(
        optax.clip_by_global_norm(1.0), optax.adamw(schedule, weight_decay=_WEIGHT_DECAY)
    )


def _loss(network: LinkNetwork, batch: tuple) -> Float[Array, ""]:
    (read, read_priors), (scored, scored_priors) = batch
    alone = network.weigh_cohesion(read.cohesion.astype(jnp.float32))
    fixed = jax.lax.stop_gradient(network.weigh_cohesion(scored.cohesion.astype(jnp.float32)))
    joint = network.add_order(fixed, scored.order)
    return _cross_entropy(alone, read, read_priors) + _cross_entropy(joint, scored, scored_priors)


def _cross_entropy(logits: Array, examples: Examples, priors: _Priors) -> Array:
    """The mean of -log P(the planted fault at its place), plus the logistic loss of a link."""
    links, faults = bounded(logits)
    local = len(LOCAL_FAULTS)
    at_places, whole = likelihood_ratios(faults, jnp.asarray(examples.possible))
    at_places, whole = priors.faults[:, None, :local] * at_places, priors.faults[:, local:] * whole
    rows = jnp.arange(len(whole))
    outcomes = [jnp.ones((len(whole), 1)), at_places[rows, examples.place], whole]
    planted = jnp.concatenate(outcomes, axis=1)[rows, examples.fault - INTACT]
    total = 1 + at_places.sum(axis=(1, 2)) + whole.sum(axis=1)
    linked = examples.possible[..., FAULTS.index("break")]
    links += priors.links[:, None]
    link_loss = optax.sigmoid_binary_cross_entropy(links, examples.follows) * linked
    return (jnp.log(total) - jnp.log(planted)).mean() + link_loss.sum() / linked.sum()
