"""`cohjax explain` and `cohjax insert`, which report on one text."""

from pathlib import Path
from typing import Annotated, Any

import typer

from cohjax.cli.job import Job
from cohjax.cli.options import Diff, Input, ModelName, Output, Pick, Reading
from cohjax.errors import InputError
from cohjax.text.document import Document
from cohjax.text.formats import format_by_name
from cohjax.text.limits import SCORING


def explain(
    job: Job,
    input: Input,
    model: ModelName = None,
    html: Annotated[
        Path | None, typer.Option(help="Also write one self-contained HTML page.")
    ] = None,
    id: Pick = None,
    *,
    out: Output,
    reading: Reading,
) -> None:
    """Show one text's findings in place, with the entities behind them."""
    loaded = job.open_model(model, [out.output, html], [input], reading)
    document = job.read_one([input], reading, loaded.pipeline, id, SCORING)
    explanation = loaded.explain(document)
    if html is not None:
        with job.writer(html) as page:
            page.write(explanation.to_html())
    _report(job, explanation, document, out)


def insert(
    job: Job,
    input: Input,
    sentence: Annotated[str, typer.Argument(metavar="SENTENCE", help="The new sentence.")],
    model: ModelName = None,
    revise: Annotated[
        bool,
        typer.Option(
            "--revise", help="Print the revised text. An output named as Markdown does the same."
        ),
    ] = False,
    diff: Diff = False,
    id: Pick = None,
    *,
    out: Output,
    reading: Reading,
) -> None:
    """Rank the places in one text for a new sentence."""
    if (revise or diff) and out.form != "text":
        raise InputError("--revise and --diff print text, so they cannot give JSON.")
    loaded = job.open_model(model, [out.output], [input], reading)
    document = job.read_one([input], reading, loaded.pipeline, id, SCORING, loaded.needs_syntax)
    insertion = loaded.insert(document, sentence)
    is_markdown = out.form == "text" and format_by_name(str(out.output)) == "markdown"
    if not (revise or diff or is_markdown):
        _report(job, insertion, document, out)
        return
    job.warn(insertion.warnings, document.id)
    with job.writer(out.output) as writer:
        if diff:
            writer.diff(document.source, document.text, insertion.text, reading.encoding)
        else:
            writer.draft(insertion.text, reading.encoding)
    job.say(f"Put the sentence {insertion.places[0]}.")


def _report(job: Job, report: Any, document: Document, out: Output) -> None:
    job.warn(report.warnings, document.id)
    with job.writer(out.output) as writer:
        if out.form == "json":
            writer.json(report.to_dict(), document.fields)
        else:
            writer.show(report)
