"""`cohjax rank`."""

from collections import defaultdict
from pathlib import Path
from typing import Annotated

import typer

from cohjax.cli.job import Job
from cohjax.cli.options import Inputs, ModelName, Pick, Reading, TableOutput
from cohjax.errors import InputError
from cohjax.render.strings import from_one, one_line
from cohjax.text.document import Document
from cohjax.text.limits import SCORING


def rank(
    job: Job,
    inputs: Inputs,
    model: ModelName = None,
    order: Annotated[
        list[str] | None,
        typer.Option(metavar="3,1,2", help="A candidate, counted from 1. May be repeated."),
    ] = None,
    orders: Annotated[
        Path | None, typer.Option(help="A JSON file with a list of candidates, counted from 0.")
    ] = None,
    id: Pick = None,
    *,
    out: TableOutput,
    reading: Reading,
) -> None:
    """Rank candidate orders of one text, best first.

    Give one text and its candidates with `--order` or `--orders`. Or give several inputs that
    have the same sentences, each in its own order.
    """
    loaded = job.open_model(model, [out.output], [*inputs, orders], reading)
    syntax = loaded.needs_syntax
    if order or orders or id:
        text = job.read_one(inputs, reading, loaded.pipeline, id, SCORING, syntax)
        named = [(text, given) for given in _given_orders(text, order or [], orders)]
    else:
        versions = list(job.read(inputs, reading, loaded.pipeline, limit=SCORING, syntax=syntax))
        text = versions[0]
        named = [(version, _order_of(version, text)) for version in versions]
    if not named or (len(named) == 1 and not (order or orders)):
        raise InputError("Give candidates with --order or --orders, or several versions of a text.")
    job.warn(loaded.warnings(text), text.id)
    ranked = loaded.rank(text, [given for _, given in named])
    sources = defaultdict(list)
    for source, given in named:
        sources[tuple(given)].append(source)
    with job.writer(out.output) as writer:
        if out.form == "text":
            writer.line("rank    behind  order")
        for place, candidate in enumerate(ranked, 1):
            source = sources[tuple(candidate.order)].pop(0)
            cells = {"id": source.id, "rank": place}
            behind, shown = ranked[0].score - candidate.score, from_one(candidate.order)
            if out.form == "json":
                writer.json(cells | candidate._asdict(), source.fields)
            elif out.form == "csv":
                writer.row(cells | {"order": shown, "behind": behind}, source.fields)
            else:
                writer.line(f"{place:>4}  {behind:>8.2f}  {shown}  {one_line(source.id)}")


def _given_orders(text: Document, typed: list[str], file: Path | None) -> list[list[int]]:
    from cohjax.evaluation.permutations import checked_orders, read_json

    orders = []
    for order in typed:
        numbers = order.replace(",", " ").split()
        if sorted(numbers) != sorted(map(str, range(1, len(text) + 1))):
            raise InputError(f"--order {order}: name each of the sentences 1 to {len(text)} once.")
        orders.append([int(number) - 1 for number in numbers])
    if file is not None:
        orders += checked_orders(read_json(file), len(text), str(file)).tolist()
    return orders


def _order_of(version: Document, text: Document) -> list[int]:
    """The order of a text's sentences in another version of it, however the lines are wrapped."""
    ours, theirs = (
        [s.parse.text or repr(s.parse.mentions) for s in document.sentences]
        for document in (text, version)
    )
    if sorted(ours) != sorted(theirs):
        raise InputError(
            f"{version.source or version.id}: its sentences are not those of {text.id}. Scores "
            "compare only orders of the same sentences. For different texts, use cohjax score."
        )
    places = defaultdict(list)
    for index, sentence in enumerate(ours):
        places[sentence].append(index)
    return [places[sentence].pop(0) for sentence in theirs]
