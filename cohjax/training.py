"""Training a model of any kind."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from cohjax.errors import InputError, check_seed
from cohjax.model import Model
from cohjax.models.domain import Domain
from cohjax.models.estimator import Estimator, Progress, Training, no_progress
from cohjax.models.held_out import held_out_temperature, make_folds
from cohjax.models.kinds import DEFAULT_KIND, estimator_class
from cohjax.text.document import Document
from cohjax.text.grid import GridOptions
from cohjax.text.limits import TRAINING
from cohjax.text.reading import Text, as_documents
from cohjax.text.syntax.parsing import DEFAULT_PIPELINE

# A temperature is one number, so a sample of the corpus will do to find it.
_CALIBRATION_DOCUMENTS = 2000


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
    checkpoint: str | os.PathLike[str] | None = None,
    progress: Progress = no_progress,
) -> Model:
    """Learn how the texts of a domain hang together.

    Args:
        texts: Texts whose sentences are in their true order. A hundred are enough to start.
        kind: The kind of model: `"full"` by default, or `"topic"` for the paper's.
        seed: The same texts, options and seed give the same model.
        dev: Texts to choose settings on. Without them, training texts are held out for that.
        pipeline: The spaCy pipeline, by name or folder. By default it is the one that parsed the
            texts, or `en_core_web_sm`.
        grid: Which mentions count as entities. By default training chooses on held-out texts.
        chains: The number of Gibbs chains in a topic model, whose scores are averaged.
        sweeps: The number of Gibbs sweeps in a topic model.
        viterbi: Make a topic model score the best path of topics, rather than all paths.
        checkpoint: A folder to keep the state of long stages in. The same call resumes from it.
        progress: Called with the stage, the steps done, the steps in all, and a dict of figures.

    Examples:
        >>> texts = [["The engine quit.", "The pilot restarted the engine."]] * 3
        >>> cohjax.train(texts, kind="naive-grid")
        <cohjax naive-grid model of 3 documents>
    """
    estimator_type = estimator_class(kind)
    check_seed(seed)
    for name, value in (("chains", chains), ("sweeps", sweeps)):
        if value is not None and value < 1:
            raise InputError(f"The number of {name} must be at least 1, not {value}.")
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

    folder = None if checkpoint is None else Path(checkpoint)
    training = Training(seed, held_out, grid, chains, sweeps, viterbi, folder, progress)
    estimator = estimator_type.fit(documents, training)
    temperature = estimator.calibrated_temperature() or _calibrate(estimator, documents, training)
    return Model(kind, estimator, pipeline, Domain.of(documents), temperature, "consensus")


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


def _calibrate(estimator: Estimator, documents: Sequence[Document], training: Training) -> float:
    """Find the temperature with a model of the same kind that has not seen the held-out texts."""
    folds = make_folds(documents, training)[:1]
    if training.dev or not folds:
        return held_out_temperature([estimator], folds)
    kept = folds[0].kept[:: -(-len(folds[0].kept) // _CALIBRATION_DOCUMENTS)]
    quiet = replace(training, grid=estimator.grid_options, checkpoint=None, progress=no_progress)
    return held_out_temperature([estimator.fit([documents[i] for i in kept], quiet)], folds)
