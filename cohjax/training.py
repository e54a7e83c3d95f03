"""Training a model of any kind."""

import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from cohjax.errors import InputError
from cohjax.model import Model, load
from cohjax.models.calibration import fit_temperature
from cohjax.models.domain import Domain
from cohjax.models.estimator import Estimator, Progress, Training, no_progress
from cohjax.models.held_out import best_temperature, held_out_scores
from cohjax.models.kinds import DEFAULT_KIND, estimator_class
from cohjax.models.links.training import fit_linker
from cohjax.models.pairs.settings import NetworkSettings
from cohjax.numerics.compiled import releasing_compiled_code
from cohjax.numerics.devices import all_processes
from cohjax.text.document import Document
from cohjax.text.grid import GridOptions
from cohjax.text.limits import TRAINING
from cohjax.text.reading import Text, as_documents
from cohjax.text.syntax.parsing import DEFAULT_PIPELINE

if TYPE_CHECKING:
    from cohjax.models.encoder.pretrained import Pretrained
    from cohjax.models.encoder.recipe import Recipe
    from cohjax.models.encoder.relations import Sources


def train(
    texts: Iterable[Text],
    *,
    kind: str = DEFAULT_KIND,
    seed: int = 0,
    dev: Iterable[Text] = (),
    pipeline: str | None = None,
    grid: GridOptions | None = None,
    chains: int | None = None,
    sweeps: int | None = None,
    viterbi: bool = False,
    without: Collection[str] = (),
    network: NetworkSettings | None = None,
    encoder: "str | os.PathLike[str] | Pretrained | None" = None,
    checkpoint: str | os.PathLike[str] | None = None,
    progress: Progress = no_progress,
) -> Model:
    """Learn how the texts of a domain hang together.

    Args:
        texts: Texts whose sentences are in their true order. A hundred are enough to start.
        kind: The kind of model: `"full"` by default, or `"topic"` for the paper's.
        seed: The same texts, options and seed give the same model.
        dev: Texts to choose settings on. Copies of training texts are dropped from them.
            Without any, training texts are held out for that.
        pipeline: The spaCy pipeline, by name or folder. By default it is the one that parsed the
            texts, or `en_core_web_sm`.
        grid: Which mentions count as entities. By default training chooses on held-out texts.
        chains: The number of Gibbs chains in a topic model, whose scores are averaged.
        sweeps: The number of Gibbs sweeps in a topic model.
        viterbi: Make a topic model score the best path of topics, rather than all paths.
        without: The parts of `full` or `mixture`, or the groups of `full`'s cues, to leave out.
        network: How to train the pair networks of `full`. By default training chooses.
        encoder: A BERT or ALBERT to fine-tune as one more part of `full`: a folder, a name on the
            Hugging Face hub, or `"general"` for the bundled sentence encoder.
        checkpoint: A folder to keep the state of long stages in. The same call resumes from it.
        progress: Called with the stage, the steps done, the steps in all, and a dict of figures.

    Examples:
        >>> texts = [["The engine quit.", "The pilot restarted the engine."]] * 3
        >>> cohjax.train(texts, kind="naive-grid")
        <cohjax naive-grid model of 3 documents>
    """
    estimator_type: type[Estimator] = estimator_class(kind)
    without = [without] if isinstance(without, str) else list(without)
    estimator_type.check_ablations(without)
    folder = None if checkpoint is None else Path(checkpoint)
    training = Training(seed, (), grid, chains, sweeps, viterbi, folder, progress, without, network)
    training = replace(training, encoder=open_encoder(encoder, kind))
    parsed = partial(as_documents, limit=TRAINING, processes=all_processes())
    documents = list(parsed(texts, pipeline or DEFAULT_PIPELINE))
    pipeline = _common_pipeline(documents, pipeline)
    held_out = list(parsed(dev, pipeline))
    _common_pipeline(held_out, pipeline)
    if all(len(document) < 2 for document in documents):
        raise InputError(
            "There is no order to learn from: no text has two sentences. "
            "Each text is a string or a list of sentences, and training takes a list of texts."
        )

    if held_out and all(len(document) < 2 for document in held_out):
        raise InputError("Settings cannot be chosen on the dev texts: none has two sentences.")

    domain = Domain.of(documents)
    unseen = [d for d in held_out if len(d) < 2 or not domain.has_seen(d)]
    training = replace(training, dev=unseen if any(len(d) > 1 for d in unseen) else ())
    with releasing_compiled_code():
        fit = estimator_type.cross_fit(documents, training)
        start = fit.estimator.calibrated_temperature()
        start = start or best_temperature(held_out_scores(fit.out_of_fold))
        progress("Calibrating confidences", 0, 1, {})
        temperature = fit_temperature(fit.out_of_fold, start, seed)
        progress("Calibrating confidences", 1, 1, {"temperature": temperature})
        linker = fit_linker(documents, fit, temperature, training)
    return Model(kind, fit.estimator, pipeline, domain, temperature, "consensus", linker)


def train_general(
    sources: "Sources", dev: "Sources", recipe: "Recipe", training: Training
) -> Model:
    """Train a model as `general` was, on prose that needs no parse. It takes hours on a CPU."""
    from cohjax.models.encoder.recipe import follow_recipe

    estimator, linker = follow_recipe(sources, dev, recipe, training)
    documents = [document for source in sources.documents for document in source]
    return Model(
        "encoder", estimator, DEFAULT_PIPELINE, Domain.of(documents), 1.0, "consensus", linker
    )


def open_encoder(
    encoder: "str | os.PathLike[str] | Pretrained | None", kind: str
) -> "Pretrained | None":
    """The pretrained encoder that `train` was given, if any."""
    if encoder is None:
        return None
    if kind != "full":
        raise InputError(f"An encoder can be a part only of the kind full, not of {kind}.")
    from cohjax.models.encoder.estimator import EncoderModel
    from cohjax.models.encoder.pretrained import Pretrained, load_pretrained

    if encoder == "general" and isinstance(general := load("general").estimator, EncoderModel):
        return general.reader.sentence_encoder
    return encoder if isinstance(encoder, Pretrained) else load_pretrained(encoder)


def _common_pipeline(documents: Sequence[Document], wanted: str | None) -> str:
    """The one pipeline that parsed the documents. A folder is recorded by its full path."""
    names = {name for name in (wanted, *(d.pipeline for d in documents)) if name}
    pipelines = sorted({str(Path(n).resolve()) if Path(n).is_dir() else str(n) for n in names})
    if len(pipelines) > 1:
        raise InputError(
            f"A model has one pipeline, and these texts have {' and '.join(pipelines)}. "
            "Read them all with the same one, with `reparse=True` for parsed files."
        )
    return pipelines[0] if pipelines else DEFAULT_PIPELINE
