"""`cohjax grid`."""

from pathlib import Path
from typing import Annotated

import typer

from cohjax.cli.job import Job, model_path
from cohjax.cli.options import Entities, Inputs, ModelName, Pick, Reading, TableOutput
from cohjax.cli.writing import Writer, check_plots, save_plot
from cohjax.render.strings import one_line
from cohjax.text.document import Document


def grid(
    job: Job,
    inputs: Inputs,
    model: ModelName = None,
    id: Pick = None,
    plot: Annotated[
        Path | None, typer.Option(help="Plot one document's grid, as PNG, SVG or PDF.")
    ] = None,
    *,
    entities: Entities,
    out: TableOutput,
    reading: Reading,
) -> None:
    """Print each text's entity grid.

    Each entity has a character a sentence: S for subject, O for object, X for any other role,
    and - where it is absent. With `-m`, the grid is the one that the model sees.
    """
    from cohjax.text.grid import GridOptions, build_grid
    from cohjax.text.language import language_warnings

    path = None if model is None else model_path(model)
    check_plots(plot)
    job.check_outputs([out.output, plot], [*inputs, path])
    loaded = None if path is None else job.load(path, reading)
    pipeline = loaded.pipeline if loaded else None
    options = entities.applied_to(loaded.estimator.grid_options if loaded else None)
    if plot or id:
        documents = iter([job.read_one(inputs, reading, pipeline, id)])
    else:
        documents = job.read(inputs, reading, pipeline)
    with job.writer(out.output) as writer:
        for number, document in enumerate(documents):
            job.warn(language_warnings(document), document.id)
            built = build_grid(document, options or GridOptions())
            if number and out.form == "text":
                writer.line()
            _write(writer, out.form, document, built.columns())
            if plot:
                from cohjax.report.plots import plot_grid

                save_plot(plot_grid(built), plot)


def _write(writer: Writer, form: str, document: Document, columns: dict[str, str]) -> None:
    if form == "json":
        writer.json({"id": document.id, "entities": columns}, document.fields)
    elif form == "csv":
        for entity, roles in columns.items():
            for sentence, role in enumerate(roles, 1):
                if role != "-":
                    cells = {"entity": entity, "sentence": sentence, "role": role}
                    writer.row({"id": document.id, **cells}, document.fields)
    else:
        writer.line(f"==> {one_line(document.id)} <==")
        # By first mention, a text that hangs together shows as a staircase.
        for entity, roles in sorted(columns.items(), key=lambda item: -len(item[1].lstrip("-"))):
            writer.line(f"{' '.join(roles)}  {one_line(entity)}")
