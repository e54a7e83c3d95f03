"""`cohjax parse`."""

from pathlib import Path
from typing import Annotated

import typer

from cohjax.cli.job import Job
from cohjax.cli.options import Inputs, Reading


def parse(
    job: Job,
    inputs: Inputs,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The file to write, such as corpus.parsed.")
    ],
    *,
    reading: Reading,
) -> None:
    """Parse texts once, into a file that every command reads without spaCy."""
    from cohjax.text.formats.store import write_parsed

    job.check_sources(inputs, output)
    write_parsed(job.read(inputs, reading), output)
    job.say(f"Wrote {output}" + ", without the bad input" * bool(job.failures))
