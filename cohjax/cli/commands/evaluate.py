"""`cohjax evaluate`."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cohjax.cli.job import Job, model_path
from cohjax.cli.options import (
    Corpus,
    Decode,
    Effort,
    ModelName,
    PaperOutput,
    Reading,
    Seed,
    comma_separated,
)
from cohjax.cli.runtime import preload_parser
from cohjax.cli.terminal import counted, show_progress
from cohjax.cli.writing import Writer
from cohjax.errors import InputError
from cohjax.evaluation import TASKS
from cohjax.models.kinds import KINDS, estimator_class
from cohjax.render.strings import one_line
from cohjax.text.limits import SCORING

if TYPE_CHECKING:
    from cohjax.evaluation.summary import Evaluation
    from cohjax.evaluation.trials import Trials

# The tasks whose figures papers report, and so the default for a table of kinds.
_TABLE_TASKS = ("ordering", "discrimination", "insertion")

Results = list[tuple[str, "Evaluation"]]


def _kinds(help: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel="Training several kinds", **more)


@dataclass(frozen=True)
class Kinds:
    """The options that train the models to be measured."""

    kinds: Annotated[
        list[str] | None,
        _kinds(
            f"Train these on the corpus, and print one table: all, or some of {', '.join(KINDS)}.",
            metavar="A,B,...",
            autocompletion=lambda: ["all", *KINDS],
        ),
    ] = None
    folds: Annotated[
        int | None, _kinds("Cross-validate in K folds, by default 10.", metavar="K")
    ] = None
    test: Annotated[
        list[str] | None, _kinds("Measure on these texts, in place of folds.", metavar="CORPUS")
    ] = None
    checkpoint: Annotated[
        Path | None, _kinds("Keep finished work here, not in your cache.", metavar="FOLDER")
    ] = None
    no_checkpoint: Annotated[
        bool, _kinds("Keep no finished work, and resume from none.", "--no-checkpoint")
    ] = False

    def names(self, against: str | None) -> list[str]:
        """The kinds to train, after checking the options."""
        names = comma_separated(self.kinds)
        if not names:
            if self != Kinds():
                raise InputError("--folds, --test and the checkpoint options need --kinds A,B,...")
            return []
        if self.test and self.folds is not None:
            raise InputError("Give --folds or --test, not both.")
        if (kept := self.checkpoint) and not (kept.is_dir() and os.access(kept, os.W_OK)):
            raise InputError(f"{kept}: --checkpoint needs a folder that you can write to.")
        names = list(
            dict.fromkeys(k for name in names for k in (KINDS if name == "all" else [name]))
        )
        for name in names:
            estimator_class(name)
        if against not in (None, *names):
            raise InputError(f"With --kinds, --against names one of them, not {against}.")
        return names


def evaluate(
    job: Job,
    corpus: Corpus,
    model: ModelName = None,
    against: Annotated[
        str | None,
        typer.Option(
            metavar="MODEL",
            help="A second model, for a paired test. With --kinds, the kind that the others are "
            "tested against, by default the first.",
        ),
    ] = None,
    permutations: Annotated[
        Path | None,
        typer.Option(
            help="A folder of permuted files named ID.perm-N, or a JSON file from each id to its "
            "wrong orders, counted from 0."
        ),
    ] = None,
    tasks: Annotated[
        list[str] | None,
        typer.Option(
            metavar="A,B,...",
            help=f"Some of {', '.join(TASKS)}. By default all, or with --kinds "
            f"{', '.join(_TABLE_TASKS)}, or with --ratings none.",
            autocompletion=lambda: list(TASKS),
        ),
    ] = None,
    ratings: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Correlate coherence with the ratings in this column."),
    ] = None,
    group: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN",
            help="Correlate within groups. A group shares a fold, and never damages itself.",
        ),
    ] = None,
    write_shuffles: Annotated[
        Path | None,
        typer.Option(help="Write the shuffles and damaged texts as JSON Lines. It needs no model."),
    ] = None,
    decode: Decode = None,
    effort: Effort = 1.0,
    seed: Seed = 0,
    per_document: Annotated[
        bool, typer.Option("--per-document", help="Add each document's figures to the JSON.")
    ] = False,
    *,
    trained: Kinds,
    out: PaperOutput,
    reading: Reading,
) -> None:
    """Measure a model on texts that it did not train on, or train and compare several kinds.

    Each figure has a 95% bootstrap interval over documents. `--json` prints one object for the
    whole corpus, and `--csv` a row for each document, or with `--kinds` for each kind and metric.
    If a run with `--kinds` is interrupted, the same command resumes it.
    """
    kinds = trained.names(against)
    if kinds and model is not None:
        raise InputError("Give -m to measure a model, or --kinds to train some, not both.")
    if per_document and out.form not in ("json", "csv"):
        raise InputError("--per-document needs --json or --csv.")
    only_writes = write_shuffles is not None and not (kinds or model or against)
    names = [] if kinds or only_writes else [model, *filter(None, [against])]
    paths = [model_path(name) for name in names]
    inputs = [*corpus, *(trained.test or ())]
    job.check_outputs([out.output, write_shuffles], [*inputs, *paths, permutations])
    columns = dict.fromkeys([*comma_separated(reading.carry), *filter(None, [ratings, group])])
    carrying = replace(reading, carry=list(columns))
    drawing: dict[str, Any] = {
        "tasks": comma_separated(tasks) or (_TABLE_TASKS if kinds and not ratings else None),
        "permutations": permutations,
        "ratings": ratings,
        "group": group,
        "seed": seed,
    }
    search: dict[str, Any] = {"decode": decode, "effort": effort}
    preload_parser(model, corpus, reading.pipeline)

    from cohjax.evaluation.trials import Trials
    from cohjax.ordering import OrderOptions

    OrderOptions(**search, seed=seed)  # This refuses bad values before any work.
    if kinds:
        from cohjax.cli.kinds import Split, default_checkpoints, measure_kinds, split_corpus

        for input in inputs:
            if input != "-" and not Path(input).exists():
                raise InputError(f"{input}: there is no such file or folder")
        documents = list(job.read(corpus, reading if trained.test else carrying, limit=SCORING))
        parser = next((document.pipeline for document in documents if document.pipeline), None)
        test = trained.test and job.read(
            trained.test, carrying, parser, " for --test", limit=SCORING
        )
        pairs = split_corpus(documents, list(test or ()), trained.folds, drawing)
        _write_shuffles(job, [trials for _, trials in pairs], write_shuffles)
        kept = None if trained.no_checkpoint else trained.checkpoint or default_checkpoints(job)
        splits = [Split(*pair, reading.pipeline, drawing | search, kept) for pair in pairs]
        if not (results := measure_kinds(job, kinds, splits)):
            raise typer.Exit(1)
        baseline = against if against in dict(results) else None
        _report(job, results, out, per_document, baseline or results[0][0])
        for kind, _ in results if job.leads else ():
            for split in splits:
                split.forget(kind)
        return

    models = [job.load(path, reading) for path in paths]
    # A model that needs no syntax takes the documents however they were parsed.
    pipelines: list[str | None] = [*dict.fromkeys(m.pipeline for m in models if m.needs_syntax)]
    if len(pipelines) > 1 and "-" in corpus:
        raise InputError("The models parse differently, so give a file, which can be read twice.")
    parsed = {
        pipeline: list(job.read(corpus, carrying, pipeline, limit=SCORING, syntax=bool(pipelines)))
        for pipeline in pipelines or [None]
    }
    documents = next(iter(parsed.values()))
    if write_shuffles is not None:
        _write_shuffles(job, [Trials(documents, **drawing)], write_shuffles)
    if models:
        with show_progress() as progress:
            options = drawing | search | ({"progress": progress} if job.leads else {})
            measured = [m.evaluate(parsed.get(m.pipeline, documents), **options) for m in models]
        _report(job, list(zip(map(str, names), measured, strict=True)), out, per_document)


def _write_shuffles(job: Job, sets: list["Trials"], path: Path | None) -> None:
    if path is None:
        return
    with job.writer(path) as writer:
        for trials in sets:
            for trial in trials:
                for error in trial.errors:
                    job.fail(error)
                writer.json(trial.to_dict(), trial.document.fields)
            job.warn(trials.warnings())
    count = sum(len(trials.documents) for trials in sets)
    job.say(f"Wrote the shuffles of {counted(count, 'document')} to {path}")


def _report(
    job: Job, results: Results, out: PaperOutput, per_document: bool, baseline: str | None = None
) -> None:
    """Write the results of one or two models, or with a baseline, the table of some kinds."""
    from cohjax.evaluation.table import Table

    for error in dict.fromkeys(error for _, result in results for error in result.errors):
        job.fail(error)
    job.warn(dict.fromkeys(warning for _, result in results for warning in result.warnings))
    if not all(result.metrics for _, result in results):
        raise InputError("No document suits these tasks.")
    table = Table(dict(results), baseline or results[-1][0])
    with job.writer(out.output) as writer:
        if out.form in ("markdown", "latex"):
            writer.line(table.to_markdown() if out.form == "markdown" else table.to_latex())
        elif out.form == "csv" and (per_document or baseline is None):
            _write_rows(writer, results)
        elif baseline is None:
            _write_summary(writer, results, out.form, per_document)
        elif out.form == "csv":
            for row in table.rows():
                writer.row(row)
        elif out.form == "json":
            writer.json(table.to_dict(per_document))
        else:
            writer.line(str(table))


def _write_rows(writer: Writer, named: Results) -> None:
    rows = [(name, d, d.values) for name, result in named for d in result.documents]
    fullest = max((values for *_, values in rows), key=len)
    columns = dict.fromkeys([*fullest, *(key for *_, values in rows for key in values)])
    for name, document, values in rows:
        cells = {"id": document.id, "model": name, "sentences": document.sentences}
        writer.row(cells | columns | values, document.fields)


def _write_summary(writer: Writer, named: Results, form: str, per_document: bool) -> None:
    from cohjax.evaluation.compare import compare

    (name, result), *others = named
    record, text = {"model": name, **result.to_dict(per_document)}, str(result)
    for other_name, other in others:
        comparison = compare(result, other)
        record["against"] = {"model": other_name, **other.to_dict(per_document)}
        record["comparison"] = comparison.to_dict()
        text = f"First: {one_line(name)}\nSecond: {one_line(other_name)}\n\n{comparison}"
    if form == "json":
        writer.json(record)
    else:
        writer.line(text)
