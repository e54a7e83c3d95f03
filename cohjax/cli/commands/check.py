"""`cohjax check`."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cohjax.cli.job import Job, is_row
from cohjax.cli.options import Inputs, ModelName, Reading, TableOutput
from cohjax.cli.terminal import counted
from cohjax.errors import InputError
from cohjax.render.strings import one_line
from cohjax.text.formats import format_by_name

if TYPE_CHECKING:
    from cohjax.report.check import Check


def check(
    job: Job,
    inputs: Inputs,
    model: ModelName = None,
    fail_under: Annotated[
        float | None,
        typer.Option(metavar="X", help="Exit with 1 if a text's coherence is below X."),
    ] = None,
    *,
    out: TableOutput,
    reading: Reading,
) -> None:
    """Find off-topic, repeated and misplaced sentences, and breaks in the subject.

    It prints `file:line:column`, the kind of each finding and what is wrong, then the coherence of
    each section. In Markdown, the comment `cohjax: ignore` silences the next paragraph, and
    `cohjax: off` all up to `cohjax: on`. Findings alone do not change the exit status.
    """
    if fail_under is not None and not 0 <= fail_under <= 1:
        raise InputError(f"--fail-under takes a coherence from 0 to 1, not {fail_under}.")
    loaded = job.open_model(model, [out.output], inputs, reading)
    from cohjax.report.check import Check

    pages = {input: _pages(Path(input)) if input and not reading.format else {} for input in inputs}
    ids = {path: id for found in pages.values() for path, id in found.items()}
    files = [path for input in inputs for path in pages[input] or [input]]
    results = job.each_row(
        files, reading, loaded, loaded.check_all, Check.failed, may_be_empty=lambda _: True
    )
    findings = 0
    with job.writer(out.output) as writer:
        for result in results:
            if id := ids.get(result.document.source):
                result = replace(result, document=replace(result.document, id=id))
            job.warn(result.warnings, result.id)
            findings += len(result.findings)
            if out.form == "json":
                writer.json(result.to_dict(), result.document.fields)
            elif out.form == "csv":
                writer.row(result.to_row(), result.document.fields)
            else:
                writer.line("\n".join(map(one_line, _lines(result))))
            if result.coherence is not None and result.coherence < (fail_under or 0):
                job.fail(f"{_name(result)}: coherence {result.coherence:.3f} is under {fail_under}")
    job.say(counted(findings, "finding"))


def _pages(folder: Path) -> dict[str, str]:
    """A documentation folder's pages and their ids, without its images, styles and scripts."""
    pages = {}
    for path in sorted(folder.rglob("*")) if folder.is_dir() else ():
        name = path.relative_to(folder)
        is_hidden = any(part.startswith(".") or part == "node_modules" for part in name.parts)
        is_page = format_by_name(path.name) == "markdown" or path.suffix.lower() == ".txt"
        if is_page and not is_hidden and not path.is_dir():
            pages[str(path)] = name.as_posix()
    return pages if any(format_by_name(path) == "markdown" for path in pages) else {}


def _name(result: "Check") -> str:
    return result.id if is_row(result.document) else result.document.source or result.id


def _lines(result: "Check") -> Iterator[str]:
    name = _name(result)
    for finding in sorted(result.findings, key=lambda finding: finding.start):
        yield f"{name}:{finding.line}:{finding.column}: {finding.kind}: {finding.message}"
    scored = [section for section in result.sections if section.coherence is not None]
    for title, line, coherence in scored if len(result.sections) > 1 else ():
        yield f"{name}:{line}: section {coherence:.2f} {title}".rstrip()
    verdict = result.verdict.removeprefix(f"{result.document.source}: ").removesuffix(".")
    figure = "no score" if result.coherence is None else f"coherence {result.coherence:.2f}"
    yield f"{name}: {figure}. {verdict[0].upper()}{verdict[1:]}."
