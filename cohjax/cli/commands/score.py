"""`cohjax score`."""

from typing import Annotated

import typer

from cohjax.cli.job import Job
from cohjax.cli.options import Inputs, ModelName, Reading, TableOutput
from cohjax.render.strings import one_line
from cohjax.text.limits import SCORING


def score(
    job: Job,
    inputs: Inputs,
    model: ModelName = None,
    order_fit: Annotated[
        bool,
        typer.Option(
            "--order-fit", help="Also give the share of small reorderings that the text beats."
        ),
    ] = False,
    *,
    out: TableOutput,
    reading: Reading,
) -> None:
    """Say how well each text hangs together.

    Coherence is the probability that a text is intact, and not shuffled, spliced or otherwise
    damaged. JSON also has `links`: for each sentence after the first, the probability that it
    follows from what precedes it.
    """
    loaded = job.open_model(model, [out.output], inputs, reading)
    documents = job.read(
        inputs, reading, loaded.pipeline, limit=SCORING, syntax=loaded.needs_syntax
    )
    results = loaded.score_all(documents, on_error=job.fail, order_fit=order_fit)
    with job.writer(out.output) as writer:
        count = 0
        for count, result in enumerate(results, 1):
            job.warn(result.warnings, result.id)
            length, fields = len(result.document), result.document.fields
            figures = {"coherence": result.coherence}
            figures |= {"order_fit": result.order_fit} if order_fit else {}
            if out.form == "json":
                writer.json(result.to_dict() | figures, fields)
            elif out.form == "csv":
                cells = {"id": result.id, "sentences": length, **figures}
                writer.row(cells | {"warnings": " ".join(result.warnings)}, fields)
            else:
                if count == 1:
                    writer.line("  ".join([*figures, "sentences", "id"]))
                shown = ["-" if value is None else f"{value:.3f}" for value in figures.values()]
                columns = [cell.rjust(9) for cell in (*shown, f"{length:,}")]
                writer.line("  ".join([*columns, *map(one_line, [result.id, *fields.values()])]))
        if not count:
            raise typer.Exit(1)
