"""`cohjax score`."""

from functools import partial
from typing import Annotated

import typer

from cohjax.cli.job import Job
from cohjax.cli.options import Inputs, ModelName, Reading, TableOutput
from cohjax.render.strings import one_line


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
    follows from what precedes it. Every row has a result, with a `reason` if it has no coherence.
    """
    loaded = job.open_model(model, [out.output], inputs, reading)
    from cohjax.results import Score

    work = partial(loaded.score_all, order_fit=order_fit)
    with job.writer(out.output) as writer:
        for count, result in enumerate(job.each_row(inputs, reading, loaded, work, Score.failed)):
            job.warn(result.warnings, result.id)
            fields = result.document.fields
            figures = {"coherence": result.coherence}
            figures |= {"order_fit": result.order_fit} if order_fit else {}
            if out.form == "json":
                writer.json(result.to_dict() | figures, fields)
            elif out.form == "csv":
                writer.row(result.to_row() | figures, fields)
            else:
                if count == 0:
                    writer.line("  ".join([*figures, "sentences", "id"]))
                shown = ["-" if value is None else f"{value:.3f}" for value in figures.values()]
                columns = [cell.rjust(9) for cell in (*shown, f"{len(result.document):,}")]
                writer.line("  ".join([*columns, *map(one_line, [result.id, *fields.values()])]))
