"""`cohjax evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cohjax.cli.job import Job, model_path
from cohjax.cli.options import (
    Corpus,
    Decode,
    Effort,
    ModelName,
    Reading,
    Seed,
    TableOutput,
    comma_separated,
)
from cohjax.cli.terminal import show_progress
from cohjax.cli.writing import Writer
from cohjax.errors import InputError
from cohjax.evaluation import TASKS
from cohjax.render.strings import one_line
from cohjax.text.limits import SCORING

if TYPE_CHECKING:
    from cohjax.evaluation.summary import Evaluation


def evaluate(
    job: Job,
    corpus: Corpus,
    model: ModelName = None,
    against: Annotated[
        str | None, typer.Option(metavar="MODEL", help="A second model, for a paired test.")
    ] = None,
    permutations: Annotated[
        Path | None,
        typer.Option(help="A JSON file from each id to its wrong orders, counted from 0."),
    ] = None,
    tasks: Annotated[
        list[str] | None,
        typer.Option(
            metavar="A,B,...",
            help=f"Some of {', '.join(TASKS)}. By default all.",
            autocompletion=lambda: list(TASKS),
        ),
    ] = None,
    decode: Decode = None,
    effort: Effort = 1.0,
    seed: Seed = 0,
    per_document: Annotated[
        bool, typer.Option("--per-document", help="Add each document's figures to the JSON.")
    ] = False,
    *,
    out: TableOutput,
    reading: Reading,
) -> None:
    """Measure a model on texts that it did not train on.

    Each figure has a 95% bootstrap interval over documents. `--json` prints one object for the
    whole corpus, and `--csv` a row for each document.
    """
    names = [model] if against is None else [model, against]
    paths = [model_path(name) for name in names]
    job.check_outputs([out.output], [*corpus, *paths, permutations])
    if per_document and out.form == "text":
        raise InputError("--per-document needs --json or --csv.")
    models = [job.load(path, reading) for path in paths]
    pipelines = dict.fromkeys(each.pipeline for each in models)
    if len(pipelines) > 1 and "-" in corpus:
        raise InputError("The models parse differently, so give a file, which can be read twice.")
    documents = {
        pipeline: list(job.read(corpus, reading, pipeline, limit=SCORING)) for pipeline in pipelines
    }
    with show_progress() as progress:
        results = [
            each.evaluate(
                documents[each.pipeline],
                permutations=permutations,
                tasks=comma_separated(tasks) or TASKS,
                decode=decode,
                effort=effort,
                seed=seed,
                progress=progress if job.leads else lambda *_: None,
            )
            for each in models
        ]
    for error in dict.fromkeys(error for result in results for error in result.errors):
        job.fail(error)
    job.warn(dict.fromkeys(warning for result in results for warning in result.warnings))
    if not all(result.metrics for result in results):
        raise InputError("No document suits these tasks.")
    with job.writer(out.output) as writer:
        named = list(zip(map(str, names), results, strict=True))
        if out.form == "csv":
            _write_rows(writer, named)
        else:
            _write_summary(writer, named, out.form, per_document)


def _write_rows(writer: Writer, named: list[tuple[str, "Evaluation"]]) -> None:
    metrics = dict.fromkeys(metric for _, result in named for metric in result.metrics)
    for name, result in named:
        for document in result.documents:
            cells = {"id": document.id, "model": name, "sentences": document.sentences}
            writer.row(cells | metrics | document.values, document.fields)


def _write_summary(
    writer: Writer, named: list[tuple[str, "Evaluation"]], form: str, per_document: bool
) -> None:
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
