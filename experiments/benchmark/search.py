"""How well and how quickly search works, against the best known orders and the baseline."""

from functools import partial
from math import ceil

import numpy as np

import cohjax
from cohjax.models.topic.estimator import TopicModel
from cohjax.scoring.orders import score_orders
from cohjax.search.decoding import decode
from cohjax.text.document import Document
from experiments.benchmark import baseline, reference
from experiments.benchmark.bench import Bench
from experiments.benchmark.measuring import (
    Cost,
    on_all_cores,
    ratio_row,
    row,
    seconds,
    timed,
    times,
    warmed,
)

# The baseline's steps for 10 sentences. They grow with the square of the length, as ours do.
_FIRST_RUNG, _RUNG_FACTOR = 300, 1.5
_TARGET = 10


def run(bench: Bench) -> None:
    """Print the rows."""
    documents, total = bench.documents, len(bench.documents)
    needed, ordering = ceil(0.95 * total), {}
    for kind in bench.options.kinds:
        model, known = cohjax.load(bench.model_file(kind)), reference.best_known(bench, kind)
        cost, compiling, found = warmed(partial(decode, model.estimator, documents))
        orders = [each.order for each in found]
        matches = reference.count_matches(model.estimator, documents, orders, known)
        row(
            f"Search quality, `{kind}`, decoder `best`: documents with the best known score "
            f"(reference at {bench.options.reference_effort:g} times the effort)",
            f"{matches} of {total} in {cost}; compiling {seconds(compiling)}",
            target=f"at least {needed}" + (", as `topic`" if kind == "full" and ordering else ""),
            met=matches >= needed,
        )
        ordering[kind], _ = timed(lambda model=model: list(model.order_all(documents)))
        row(f"`order_all`, `{kind}`, default decoder `{model.decoder}`", str(ordering[kind]))
        if kind == "topic":
            needed = matches
            _score_speed(model.estimator, documents)
            _race(bench, model.estimator, known, cost, matches)
    if len(ordering) == 2:
        ratio_row("Ordering time, `full` against `topic`", ordering["full"], ordering["topic"], 2)

    short, optima = reference.optima(bench)
    viterbi = cohjax.load(bench.model_file("viterbi")).estimator
    orders = [found.order for found in decode(viterbi, short)]
    row(
        "True search errors, one chain under Viterbi, against the subset solver "
        f"(up to {reference.EXACT_SENTENCES} sentences)",
        f"{len(short) - reference.count_matches(viterbi, short, orders, optima)} of {len(short)}",
    )


def _score_speed(model: TopicModel, documents: list[Document]) -> None:
    document = min(documents, key=lambda document: abs(len(document) - 10))
    orders = np.random.default_rng(0).random((6144, len(document))).argsort(axis=1)
    tables = baseline.Tables.of(model, document)
    ours, compiling, _ = warmed(lambda: score_orders(model, [document], [orders]))
    first, _ = timed(lambda: baseline.anneal(tables, 1, 0))
    theirs, _ = timed(lambda: baseline.anneal(tables, len(orders), 0))
    row(
        f"Topic score of one order: {len(document)} sentences, {len(tables.used)} chains of "
        f"{tables.used.mean():.0f} states, one device against one thread",
        f"cohjax {seconds(ours.wall / len(orders))}, compiling {seconds(compiling)}; baseline "
        f"{seconds(theirs.wall / len(orders))}, compiling {seconds(first.wall)}",
        times(theirs, ours),
    )


def _race(bench: Bench, model: TopicModel, known: reference.Orders, ours: Cost, goal: int) -> None:
    """Raise the baseline's steps until it is as good as we are, or its time is up."""
    documents = bench.documents
    longest_first = sorted(range(len(documents)), key=lambda index: -len(documents[index]))

    def search(steps: int, index: int) -> np.ndarray:
        tables = baseline.Tables.of(model, documents[index])
        return baseline.anneal(tables, ceil(steps * (len(documents[index]) / 10) ** 2), index)

    steps, spent, short = _FIRST_RUNG, 0.0, None
    while True:
        cost, found = timed(partial(on_all_cores, partial(search, steps), longest_first))
        orders = [found[place] for place in np.argsort(longest_first)]
        matches = reference.count_matches(model, documents, orders, known)
        row(
            f"Baseline annealer, {steps:,} steps for 10 sentences",
            f"{matches} of {len(documents)} in {cost}",
            times(cost, ours),
        )
        spent += cost.wall
        if matches >= goal or spent + _RUNG_FACTOR * cost.wall > bench.options.baseline_seconds:
            break
        steps, short = round(_RUNG_FACTOR * steps), cost

    # The time that the baseline needs lies between a rung that fell short and one that did not.
    short, enough = (short, cost) if matches >= goal else (cost, None)
    bounds = [f"over {times(short, ours)}"] if short else []
    bounds += [f"at most {times(enough, ours)}"] if enough else []
    met: bool | str = "undecided"
    if short and short.wall >= _TARGET * ours.wall:
        met = True
    elif enough and enough.wall < _TARGET * ours.wall:
        met = False
    row(
        "Search time, baseline against cohjax at the same quality, both on all cores",
        f"cohjax {goal} in {ours}; baseline {matches} in {cost}"
        + ("" if enough else ", when its time was up"),
        ", ".join(bounds),
        f"at least {_TARGET}",
        met,
    )
