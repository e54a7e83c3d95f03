"""`cohjax explain` and `cohjax insert`, which report on one text."""

from pathlib import Path
from typing import Annotated, Any

import typer

from cohjax.cli.job import Job
from cohjax.cli.options import Input, ModelName, Output, Pick, Reading
from cohjax.text.document import Document
from cohjax.text.limits import INSERTING, SCORING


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
    """Show where one text breaks, and which moves would mend it."""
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
    id: Pick = None,
    *,
    out: Output,
    reading: Reading,
) -> None:
    """Rank the places in one text for a new sentence."""
    loaded = job.open_model(model, [out.output], [input], reading)
    document = job.read_one([input], reading, loaded.pipeline, id, INSERTING)
    _report(job, loaded.insert(document, sentence), document, out)


def _report(job: Job, report: Any, document: Document, out: Output) -> None:
    job.warn(report.warnings, document.id)
    with job.writer(out.output) as writer:
        if out.form == "json":
            writer.json(report.to_dict(), document.fields)
        else:
            writer.show(report)
