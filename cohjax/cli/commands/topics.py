"""`cohjax topics`."""

from pathlib import Path
from typing import Annotated

import typer

from cohjax.cli.job import Job
from cohjax.cli.options import ModelName, Output
from cohjax.cli.writing import check_plots, save_plot


def topics(
    job: Job,
    model: ModelName = None,
    plot: Annotated[
        Path | None, typer.Option(help="Plot the transitions, as PNG, SVG or PDF.")
    ] = None,
    plot_trace: Annotated[Path | None, typer.Option(help="Plot the course of training.")] = None,
    *,
    out: Output,
) -> None:
    """Show what a model learned: each topic's words, typical position and likely successors."""
    check_plots(plot, plot_trace)
    loaded = job.open_model(model, [out.output, plot, plot_trace])
    described = loaded.topics()
    with job.writer(out.output) as writer:
        if out.form == "json":
            writer.json(described.to_dict())
        else:
            writer.show(described)
    if plot or plot_trace:
        from cohjax.report import plots

        if plot:
            save_plot(plots.plot_transitions(loaded), plot)
        if plot_trace:
            save_plot(plots.plot_trace(loaded), plot_trace)
