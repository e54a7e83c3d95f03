"""Training a model of any kind."""

import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from cohjax.errors import InputError
from cohjax.model import Model
from cohjax.models.domain import Domain
from cohjax.models.estimator import Estimator, Progress, Training, no_progress
from cohjax.models.held_out import best_temperature, held_out_scores
from cohjax.models.kinds import DEFAULT_KIND, estimator_class
from cohjax.models.pairs.settings import NetworkSettings
from cohjax.numerics.compiled import releasing_compiled_code
from cohjax.text.document import Document
from cohjax.text.grid import GridOptions
from cohjax.text.limits import TRAINING
from cohjax.text.reading import Text, as_documents
from cohjax.text.syntax.parsing import DEFAULT_PIPELINE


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
    documents = list(as_documents(texts, pipeline or DEFAULT_PIPELINE, limit=TRAINING))
    pipeline = _common_pipeline(documents, pipeline)
    held_out = list(as_documents(dev, pipeline, limit=TRAINING))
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
        estimator, out_of_fold = estimator_type.cross_fit(documents, training)
        temperature = estimator.calibrated_temperature()
        temperature = temperature or best_temperature(held_out_scores(out_of_fold))
    return Model(kind, estimator, pipeline, domain, temperature, "consensus")


def _common_pipeline(documents: Sequence[Document], wanted: str | None) -> str:
    """The one pipeline that parsed the documents. A folder is recorded by its full path."""
    names = {name for name in (wanted, *(d.pipeline for d in documents)) if name}
    pipelines = sorted({str(Path(n).resolve()) if Path(n).is_dir() else str(n) for n in names})
    if len(pipelines) > 1:
        raise InputError(
            f"A model has one pipeline, and these texts have {' and '.join(pipelines)}. "
            "Read them all with the same one, with --reparse for parsed files."
        )
    return pipelines[0] if pipelines else DEFAULT_PIPELINE
