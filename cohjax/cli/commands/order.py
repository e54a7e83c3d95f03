"""`cohjax order`."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from cohjax.cli.job import Job, is_row
from cohjax.cli.options import Decode, Diff, Effort, Inputs, ModelName, Reading, Seed, TableOutput
from cohjax.cli.writing import Writer
from cohjax.errors import InputError
from cohjax.render.strings import from_one, one_line
from cohjax.text.document import Document
from cohjax.text.editing.movement import as_draft
from cohjax.text.formats import format_by_name

if TYPE_CHECKING:
    from cohjax.model import Model
    from cohjax.results import Ordering


def _limit(help: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel="What may move", **more)


def order(
    job: Job,
    inputs: Inputs,
    model: ModelName = None,
    diff: Diff = False,
    decode: Decode = None,
    effort: Effort = 1.0,
    seed: Seed = 0,
    top: Annotated[int, typer.Option(metavar="K", help="Also list the K best orders.")] = 0,
    confidence: Annotated[
        bool, typer.Option("--confidence", help="Show how sure the model is of each position.")
    ] = False,
    rearrange: Annotated[
        bool | None,
        _limit(
            "Search every order, or make only the moves that check supports. By default a draft "
            "gets the second.",
            "--rearrange/--no-rearrange",
        ),
    ] = None,
    first: Annotated[int | None, _limit("Put this sentence first.", metavar="N")] = None,
    last: Annotated[int | None, _limit("Put this sentence last.", metavar="N")] = None,
    pin: Annotated[
        list[str] | None, _limit("Put sentence N at position P. May be repeated.", metavar="N:P")
    ] = None,
    unit: Annotated[
        Literal["sentence", "paragraph"], _limit("'paragraph' moves whole paragraphs.")
    ] = "sentence",
    across_paragraphs: Annotated[
        bool, _limit("Let sentences leave their paragraphs and sections.", "--across-paragraphs")
    ] = False,
    *,
    out: TableOutput,
    reading: Reading,
) -> None:
    """Put each text's sentences in order.

    Loose sentences are ordered afresh. A draft, which has headings or paragraphs, gets only the
    moves that `check` supports, and its sentences stay within their paragraphs. Sentences and
    positions count from 1, or back from -1 for the last: `--first 1 --last -1` holds both ends.
    In JSON, `order` lists the input's sentences counted from 0.
    """
    pins = _pins(first, last, pin or [])
    if diff and (out.form != "text" or top or confidence):
        raise InputError(
            "--diff prints only the change. Drop --json, --csv, --top and --confidence."
        )
    loaded = job.open_model(model, [out.output], inputs, reading)
    results = _orderings(
        job,
        inputs,
        reading,
        loaded,
        decode=decode,
        effort=effort,
        seed=seed,
        top=top,
        confidence=confidence,
        pins=pins,
        unit=unit,
        across_paragraphs=across_paragraphs,
        rearrange=rearrange,
    )
    opening = list(islice(results, 2))
    if not opening:
        raise typer.Exit(1)
    is_alone = len(opening) == 1
    count = unbeaten = 0
    # The first row sets a table's columns, and not every text has confidences or best orders.
    columns = ["id", "order", "text", "improves"]
    columns += ["confidence"] * (confidence or (decode or loaded.decoder) == "consensus")
    blank = dict.fromkeys([*columns, *["best"] * bool(top)], "")
    with job.writer(out.output) as writer:
        for count, result in enumerate(chain(opening, results), 1):
            job.warn(result.warnings, result.id)
            unbeaten += not result.improves
            if out.form == "json":
                writer.json(result.to_dict(), result.document.fields)
            elif out.form == "csv":
                writer.row(blank | result.to_row(), result.document.fields)
            elif diff:
                document = result.document
                name = result.id if is_row(document) else document.source
                writer.diff(name, document.text, result.text, reading.encoding)
            elif is_alone and not (job.failures or confidence or top or is_row(result.document)):
                writer.draft(result.text, reading.encoding)
            else:
                if not is_alone or job.failures:
                    writer.line("\n" * (count > 1) + f"==> {one_line(result.id)} <==")
                _write_text(writer, result, confidence)
    if unbeaten and not is_alone:
        job.say(f"{unbeaten:,} of {count:,} results score no higher than their inputs.")
    elif unbeaten:
        is_free = not pins and (decode or loaded.decoder) != "consensus"
        job.say(_outcome(opening[0], sought_best=is_free))


def _orderings(
    job: Job, inputs: list[str], reading: Reading, model: "Model", **options: Any
) -> Iterator["Ordering"]:
    """Each text's result. An empty one stays as it is, and another bad one has no result."""
    from cohjax.results import Ordering

    def is_page(place: str) -> bool:
        return (reading.format or format_by_name(place)) == "markdown"

    def work(documents: Iterator[Document]) -> Iterator[list[Ordering]]:
        refused: list[list[Ordering]] = []

        def refuse(error: InputError) -> None:
            job.fail(error)
            refused.append([])

        texts = (as_draft(each) if is_page(each.source) else each for each in documents)
        for result in model.order_all(texts, on_error=refuse, **options):
            yield from (*refused, [result])
            refused.clear()
        yield from refused

    def unchanged(document: Document, reason: str) -> list[Ordering]:
        return [Ordering(document, [], 0.0, 0.0, False, rearranged=False)]

    # Each row gives a list, which is empty if the row has no result.
    rows = job.each_row(
        inputs, reading, model, work, lambda *_: [], empty=unchanged, may_be_empty=is_page
    )
    return chain.from_iterable(rows)


def _outcome(result: "Ordering", sought_best: bool) -> str:
    """What to say of a result that does not beat its input, which another order still may."""
    is_kept = result.order == sorted(result.order)
    if not result.rearranged:
        return "Moved nothing: no finding supports a move. --rearrange searches every order."
    if sought_best:
        aside = "" if is_kept else " This order differs from it, and scores no higher."
        return f"Found nothing better than the input.{aside}"
    return "Kept the input's order." if is_kept else "This order scores no higher than the input."


def _pins(first: int | None, last: int | None, pins: list[str]) -> dict[int, int]:
    """Pins as the library counts them, from 0."""
    pairs = [(sentence, at) for sentence, at in ((first, 1), (last, -1)) if sentence is not None]
    for pin in pins:
        try:
            sentence, position = map(int, pin.split(":"))
        except ValueError:
            raise InputError(f"--pin takes SENTENCE:POSITION, such as 4:2, not {pin}.") from None
        pairs.append((sentence, position))
    if any(0 in pair for pair in pairs):
        raise InputError("Pins count from 1, or back from -1 for the last, so there is no 0.")
    if len(dict(pairs)) < len(set(pairs)):
        raise InputError("One sentence is pinned to two positions.")
    return {sentence - (sentence > 0): at - (at > 0) for sentence, at in pairs}


def _write_text(writer: Writer, result: "Ordering", confidence: bool) -> None:
    if confidence and result.confidence is not None:
        writer.line("confidence  was  sentence")
        for sure, was, text in zip(result.confidence, result.order, result.sentences, strict=True):
            writer.line(f"{sure:>10.2f}  {was + 1:>3}  {one_line(text)}")
    else:
        writer.line(result.text)
    if result.best:
        writer.line("\n  behind  order")
        for candidate in result.best:
            behind = result.best[0].score - candidate.score
            writer.line(f"{behind:>8.2f}  {from_one(candidate.order)}")
