"""How `general` is trained: its two encoders, the scales of its tables, and its linker."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from cohjax.models.copies import fingerprint
from cohjax.models.encoder.cross_encoder import CrossEncoder
from cohjax.models.encoder.estimator import USUAL_SCALES, EncoderModel
from cohjax.models.encoder.pretrained import Pretrained, load_pretrained
from cohjax.models.encoder.reader import Reader
from cohjax.models.encoder.relations import Sources, fine_tune_cross_encoder, pick
from cohjax.models.encoder.set_reader import SetReader
from cohjax.models.encoder.set_training import pretrain_set_reader
from cohjax.models.encoder.tokenizer import SENTENCE_TOKENS
from cohjax.models.encoder.transformer import Transformer
from cohjax.models.ensemble import component_scores, fit_weights
from cohjax.models.estimator import Training
from cohjax.models.folds import Fold, negative_orders
from cohjax.models.links.examples import CHUNK, Examples, make_examples
from cohjax.models.links.lexicon import Lexicon
from cohjax.models.links.linker import PASSAGE, Linker
from cohjax.models.links.network import FAULTS, LinkNetwork
from cohjax.models.links.training import train_network
from cohjax.models.quantised import Quantised, quantise, restore
from cohjax.numerics.checkpoint import Checkpoint
from cohjax.text.document import Document
from cohjax.text.grid import GridOptions

_SHORTEST, _LONGEST_SCORED = 2, 9
# The set reader learns from a text of up to this many sentences, or from a longer one's opening.
_WHOLE = 12
# One document in this many is kept from the cross-encoder, for the linker to score.
_HELD_OUT = 6
# Disorder leaves the faintest evidence, so it needs the highest prior to be seen beside the rest.
_PRIORS = {
    "off-topic": 0.024,
    "break": 0.024,
    "repeat": 0.04,
    "misplaced": 0.013,
    "dangling": 0.005,
    "shuffled": 0.1,
    "gapped": 0.006,
    "unrelated": 0.003,
}


@dataclass(frozen=True)
class Recipe:
    """The settings of `general`.

    Attributes:
        cross_encoder: The encoder to fine-tune on pairs of sentences.
        embedder: The sentence encoder, whose own weights are used as they are.
        steps: The batches of fine-tuning.
        set_passages: The passages that the set reader learns from, beside each text's opening.
        read: The chunks of passages whose cohesion the linker learns from.
        scored: The chunks that the cross-encoder reads too, with all their damage.
        dev_passages: The passages that the scales are fitted on.
        priors: The prior odds of each fault against an intact text.
        redundancy: How much repeated wording raises them: see `Linker`.
    """

    cross_encoder: str = "albert/albert-base-v2@8e2f239c5f8a2c0f253781ca60135db913e5c80c"
    embedder: str = (
        "sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
    )
    steps: int = 1280
    set_passages: int = 2000
    read: int = 64
    scored: int = 8
    dev_passages: int = 120
    priors: dict[str, float] = field(default_factory=_PRIORS.copy)
    redundancy: float = 10.0


def follow_recipe(
    sources: Sources, dev: Sources, recipe: Recipe, training: Training
) -> tuple[EncoderModel, Linker]:
    """Run every stage. The long ones resume from `training.checkpoint`."""
    base, embedder = load_pretrained(recipe.cross_encoder), load_pretrained(recipe.embedder)
    kept, held_out = sources.split(_HELD_OUT)
    reader = Reader(
        tune_cross_encoder(base, kept, recipe.steps, training),
        base.tokenizer,
        base.origin,
        tune_embedder(embedder, sources, recipe.set_passages, training),
        embedder.tokenizer,
        embedder.origin,
    )
    estimator = EncoderModel(GridOptions(), {"scales": np.array(USUAL_SCALES, np.float32)}, reader)
    linker = fit_general_linker(estimator, sources, held_out, recipe, training)
    rng = np.random.default_rng(training.seed)
    passages = [draw_passage(dev.source(rng), 5, 8, rng) for _ in range(recipe.dev_passages)]
    return fit_scales(estimator, passages, training.seed), linker


def tune_cross_encoder(
    base: Pretrained, sources: Sources, steps: int, training: Training
) -> CrossEncoder:
    """The quantised cross-encoder."""
    # The adapters are trained on the weights as they will be stored, and make up for the rounding.
    rounded = _rounded(base.transformer, words=8, layers=16, sentences=2)
    start = base._replace(transformer=restore(rounded))
    tuned = fine_tune_cross_encoder(start, sources, steps, training)
    transformer = replace(rounded, adapters=quantise(tuned.transformer.adapters, 8))
    return CrossEncoder(transformer, quantise(tuned.pooler, 24), tuned.head)


def tune_embedder(
    base: Pretrained, sources: Sources, passages: int, training: Training
) -> SetReader:
    """The quantised sentence encoder, as a set reader of each text's opening and some passages."""
    rng = np.random.default_rng(training.seed)
    # Cosines of mean vectors bear far more noise than the cross-encoder does.
    rounded = _rounded(base.transformer, words=3, layers=8, sentences=1)
    texts = [
        text if len(text) <= _WHOLE else text.select(range(rng.integers(5, _WHOLE - 1)))
        for source in sources.documents
        for text in source
    ]
    texts += [draw_passage(sources.source(rng), 4, 10, rng) for _ in range(passages)]
    tuned = pretrain_set_reader(base._replace(transformer=restore(rounded)), texts, training)
    adapters = quantise(tuned.transformer.adapters, 8, least_size=20_000)
    return replace(tuned, transformer=replace(rounded, adapters=adapters))


def _rounded(transformer: Transformer, words: int, layers: int, sentences: int) -> Transformer:
    """An encoder that is small enough for two to fit in 25 MB.

    Its `words` and `layers` have this many levels to a deviation. It keeps only the positions that
    this many `sentences` can fill.
    """
    positions = Quantised.of(np.asarray(transformer.positions), layers)
    tables: dict[str, Any] = {
        "words": Quantised.of(np.asarray(transformer.words), words),
        "positions": replace(
            positions, levels=positions.levels[: 1 + sentences * (SENTENCE_TOKENS + 1)]
        ),
    }
    return quantise(replace(transformer, **tables), layers)


def draw_passage(
    source: Sequence[Document], shortest: int, longest: int, rng: np.random.Generator
) -> Document:
    """A passage of one of these documents. Most start where a paragraph does."""
    document = pick(source, rng)
    length = min(int(rng.integers(shortest, longest + 1)), len(document))
    starts = np.arange(len(document) - length + 1)
    if rng.random() < 0.75:
        paragraphs = [document.sentences[start].paragraph for start in starts]
        starts = starts[np.diff(paragraphs, prepend=-1) != 0]
    start = int(rng.choice(starts))
    return document.select(range(start, start + length))


def fit_scales(estimator: EncoderModel, passages: list[Document], seed: int) -> EncoderModel:
    """Fit the scales so that the score is a log probability of these passages' orders."""
    rng = np.random.default_rng(seed)
    orders = [negative_orders(len(passage), rng) for passage in passages]
    scores = component_scores([estimator], Fold(np.arange(0), passages, passages, orders))
    return estimator.weighted(fit_weights([scores], USUAL_SCALES))[1]


def fit_general_linker(
    estimator: EncoderModel, sources: Sources, held_out: Sources, recipe: Recipe, training: Training
) -> Linker:
    """Fit a linker from a random start. The cross-encoder scores only the held-out documents."""
    rng = np.random.default_rng(training.seed)
    sample = [
        draw_passage(sources.source(rng), PASSAGE, PASSAGE, rng) for _ in range(CHUNK * recipe.read)
    ]
    priors = np.array([recipe.priors[fault] for fault in FAULTS], np.float32)
    linker = Linker(
        Lexicon.of(sample, embed=False), LinkNetwork.random(rng), priors, recipe.redundancy
    )

    def chunk(number: int, is_scored: bool) -> Examples:
        rng = np.random.default_rng([training.seed, number, is_scored])
        pool = held_out if is_scored else sources
        # In every other chunk, all the donors are from one source, which is harder.
        same = [pool.source(rng)] * CHUNK
        drawn = same if number % 2 else [pool.source(rng) for _ in same]
        longest = _LONGEST_SCORED if is_scored else PASSAGE - 1
        passages = [draw_passage(source, _SHORTEST, longest, rng) for source in drawn]
        reader = estimator.reader
        weights = reader.cross_encoder.head if is_scored else reader.embedder.transformer.segments
        identity = np.array([*map(fingerprint, passages)], np.uint64), weights
        checkpoint = Checkpoint(training.checkpoint, identity)
        examples = checkpoint.load(Examples(*[np.zeros(0)] * len(Examples._fields)))
        if not len(examples.fault):
            examples = make_examples(linker, estimator, 1.0 if is_scored else None, passages, rng)
            checkpoint.save(examples, force=True)
        total = recipe.scored if is_scored else recipe.read
        training.progress(
            "Scoring damage" if is_scored else "Reading damage", number + 1, total, {}
        )
        return examples

    read = Examples.joined([chunk(number, False) for number in range(recipe.read)])
    scored = Examples.joined([chunk(number, True) for number in range(recipe.scored)])
    return replace(linker, network=train_network(linker.network, read, scored, training))
