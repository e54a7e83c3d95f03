"""`cohjax score`."""

import typer

from cohjax.cli.job import Job
from cohjax.cli.options import Inputs, ModelName, Reading, TableOutput
from cohjax.render.strings import one_line
from cohjax.text.limits import SCORING


def score(
    job: Job, inputs: Inputs, model: ModelName = None, *, out: TableOutput, reading: Reading
) -> None:
    """Say how well each text hangs together.

    Coherence runs from 0 to 1: the share of small edits (one sentence moved a few places) that
    the text beats. JSON also has the raw `score`, which compares only orders of the same sentences.
    """
    loaded = job.open_model(model, [out.output], inputs, reading)
    results = loaded.score_all(
        job.read(inputs, reading, loaded.pipeline, limit=SCORING), on_error=job.fail
    )
    with job.writer(out.output) as writer:
        count = 0
        for count, result in enumerate(results, 1):
            job.warn(result.warnings, result.id)
            length, coherence = len(result.document), result.coherence
            if out.form == "json":
                writer.json(result.to_dict(), result.document.fields)
            elif out.form == "csv":
                cells = {"id": result.id, "sentences": length, "coherence": coherence}
                writer.row(cells | {"warnings": " ".join(result.warnings)}, result.document.fields)
            else:
                if count == 1:
                    writer.line("coherence  sentences  id")
                shown = "-" if coherence is None else f"{coherence:.3f}"
                names = "  ".join(map(one_line, [result.id, *result.document.fields.values()]))
                writer.line(f"{shown:>9}  {length:>9,}  {names}")
        if not count:
            raise typer.Exit(1)
