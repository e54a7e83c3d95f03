"""Training and measuring several kinds for `cohjax evaluate`, in a run that can be resumed."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_cache_path

from cohjax import __version__, training
from cohjax.cli.job import Job
from cohjax.cli.terminal import show_progress
from cohjax.errors import InputError
from cohjax.evaluation import cross_validation
from cohjax.evaluation.ratings import column_values
from cohjax.evaluation.summary import DocumentResult, Evaluation
from cohjax.evaluation.trials import Trials
from cohjax.files import atomic_write
from cohjax.model import load
from cohjax.text.document import Document


def split_corpus(
    documents: list[Document],
    test: list[Document],
    folds: int | None,
    drawing: dict[str, Any],
) -> list[tuple[list[Document], Trials]]:
    """The training documents and the trials of the test set or, without one, of each fold."""
    if test:
        return [(documents, Trials(test, **drawing))]
    groups, folds = column_values(documents, drawing["group"]), 10 if folds is None else folds
    labels = cross_validation.assign_folds(documents, folds, drawing["seed"], groups)
    held_out = cross_validation.held_out_indices(documents, labels)
    pairs = (cross_validation.split(documents, fold) for fold in held_out)
    return [(train, Trials(fold, **drawing)) for train, fold in pairs]


def measure_kinds(
    job: Job, kinds: Sequence[str], splits: Sequence["Split"]
) -> list[tuple[str, Evaluation]]:
    """Each kind's evaluation over all the splits. A kind that fails loses no other."""
    results, count = [], len(splits)
    for kind in kinds:
        labels = [kind + f", fold {number + 1} of {count}" * (count > 1) for number in range(count)]
        try:
            parts = [s.measure(job, kind, label) for s, label in zip(splits, labels, strict=True)]
            results.append((kind, Evaluation.pooled(parts)))
        except InputError as error:
            job.fail(f"{kind}: {error}")
    return results


def default_checkpoints(job: Job) -> Path | None:
    """A private folder in the user's cache, if one can be made."""
    folder = user_cache_path("cohjax") / "evaluate"
    with suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            return folder
    job.warn([f"{folder} cannot be written, so this run cannot be resumed. Give --checkpoint."])
    return None


class Split:
    """Documents to train on and documents to test on, with the finished work of each kind.

    A kind's checkpoints, model and results are kept in a folder that is named after all that they
    depend on, so a run with other texts or options never takes them up.

    Args:
        train: The training documents.
        trials: The test documents, with their shuffles and damage.
        pipeline: The spaCy pipeline that the user named, if any.
        options: Those of `cohjax.evaluate`, from which the trials were drawn.
        checkpoints: The folder to keep the kinds' folders in, or None to keep nothing.
    """

    def __init__(
        self,
        train: Sequence[Document],
        trials: Trials,
        pipeline: str | None,
        options: dict[str, Any],
        checkpoints: Path | None,
    ) -> None:
        self._train, self._test, self._pipeline = train, trials.documents, pipeline
        self._options, self._checkpoints = options, checkpoints
        self._training_key = _digest([__version__, pipeline, options["seed"]], train)
        self._test_key = _digest([options], self._test, (trial.to_dict() for trial in trials))

    def measure(self, job: Job, kind: str, label: str) -> Evaluation:
        """Train a kind and evaluate it, as far as an earlier run has not."""
        folder = self._folder(kind)
        model_file = folder and folder / "model.cohjax"
        result_file = folder and folder / f"{self._test_key}.json"
        # Only the first process keeps files. All must skip the same work, or they would hang.
        kept = result_file.read_bytes() if result_file and result_file.is_file() else b""
        if kept := job.processes.exchange(kept)[0]:
            job.say(f"Resuming: {label} is already measured")
            return self._restore(kept, result_file)
        with show_progress() as shown:
            progress = shown if job.leads else lambda *_: None
            if model_file and model_file.is_file() and job.processes.count == 1:
                job.say(f"Resuming: {label} is already trained")
                model = load(model_file)
            else:
                job.say(f"Training {label}")
                model = training.train(
                    self._train,
                    kind=kind,
                    seed=self._options["seed"],
                    pipeline=self._pipeline,
                    checkpoint=folder,
                    progress=progress,
                )
                if model_file and job.leads:
                    _keep(job, model_file, model.save)
            result = model.evaluate(self._test, progress=progress, **self._options)
        if result_file and job.leads:
            _keep(job, result_file, partial(_save_result, result))
        return result

    def forget(self, kind: str) -> None:
        """Remove what was kept for a kind."""
        if folder := self._folder(kind):
            shutil.rmtree(folder, ignore_errors=True)

    def _folder(self, kind: str) -> Path | None:
        # It is hidden, so it is never read as part of a corpus.
        return self._checkpoints and self._checkpoints / f".{kind}.{self._training_key}.checkpoint"

    def _restore(self, record: bytes, path: Path | None) -> Evaluation:
        try:
            rows, errors, warnings = json.loads(record)
            documents = [
                DocumentResult(
                    d.id, len(d), {n: np.array(t) for n, t in kept.items()}, order, d.fields, group
                )
                for d, (kept, order, group) in zip(self._test, rows, strict=True)
            ]
        except ValueError as error:
            raise InputError(f"{path}: damaged checkpoint. Delete it to start again.") from error
        return Evaluation(tuple(documents), tuple(errors), tuple(warnings))


def _save_result(result: Evaluation, path: Path) -> None:
    rows = [(d.tallies, d.order, d.group) for d in result.documents]
    record = json.dumps([rows, result.errors, result.warnings], default=np.ndarray.tolist)
    with atomic_write(path) as file:
        file.write(record.encode())


def _keep(job: Job, path: Path, save: Callable[[Path], None]) -> None:
    """Write a file to resume from. If that fails, the finished work is still used."""
    try:
        # Another run on the same corpus removes the folder when it ends.
        path.parent.mkdir(exist_ok=True)
        save(path)
    except (InputError, OSError) as error:
        job.warn([f"This work cannot be resumed. {error}"])


def _digest(*parts: Iterable[object]) -> str:
    digest = hashlib.sha256()
    for item in (item for part in parts for item in part):
        if isinstance(item, Document):
            item = item.id, item.sentences, item.pipeline, item.fields
        digest.update(ascii(item).encode())
    return digest.hexdigest()[:16]
