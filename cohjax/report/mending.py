"""Ordering a draft: only the moves that its findings support."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import accumulate, chain, pairwise

import numpy as np

from cohjax.ordering import OrderOptions
from cohjax.report.check import review
from cohjax.report.findings import Finding
from cohjax.report.moves import Suggestion
from cohjax.report.protocol import Explainable
from cohjax.results import Ordering
from cohjax.scoring.orders import score_orders, tolerance
from cohjax.search.decoding import decode
from cohjax.search.layout import Constraints
from cohjax.text.document import Document
from cohjax.text.editing.movement import sentence_groups, units
from cohjax.text.editing.prose import running_prose, silenced
from cohjax.text.limits import ORDERING

# A move is scored among this many sentences on each side, and goes no further.
_REACH = 12


def mend(
    model: Explainable, documents: Sequence[Document], options: OrderOptions
) -> list[Ordering]:
    """Move each draft's misplaced sentences, where that raises its score and its coherence."""
    orderings = []
    for document, (before, _, findings) in zip(documents, review(model, documents), strict=True):
        given, score = list(range(len(document))), before.evidence.score
        order = given.copy()
        groups = _groups(document, {index % len(document) for index in options.pins})
        for section, coherence in before.sections:
            revised = order
            for finding in findings:
                if finding.kind == "misplaced" and finding.sentence in section:
                    revised = _apply(model, document, revised, finding, section, groups, options)
            if revised != order:
                (after,) = model.assess([_reordered(document, revised)])
                is_higher = after.evidence.score - score > tolerance(score)
                if is_higher and (dict(after.sections)[section] or 0) >= (coherence or 0):
                    order, score = revised, after.evidence.score
        scores = score, before.evidence.score, order != given
        warnings = model.warnings(document)
        orderings.append(Ordering(document, order, *scores, warnings=warnings, rearranged=False))
    return orderings


def suggest(
    model: Explainable, document: Document, finding: Finding, section: range
) -> Suggestion | None:
    """The best move of a misplaced sentence within its section, if any raises the score."""
    window = _around(finding.sentence, section)
    at, places = finding.sentence - window.start, range(len(window))
    orders = [_moved([[index] for index in places], at, place) for place in places]
    best, gain = _best(model, document.select(window), orders, at)
    doubt = max(1 - finding.probability, 1e-12)
    log_odds = float(np.log(finding.probability / doubt))
    return Suggestion(finding.sentence, window[best], gain, log_odds) if best != at else None


def _groups(document: Document, pinned: Collection[int]) -> list[int]:
    """`sentence_groups`, in which all but running prose stays put, as do pinned sentences."""
    free = set(chain(*running_prose(document))) - silenced(document) - set(pinned)
    groups, runs = sentence_groups(document), units(document)
    keys = [groups[run[0]] if free.issuperset(run) else None for run in runs]
    numbers = accumulate((b is None or a != b for a, b in pairwise(keys)), initial=0)
    return [number for number, run in zip(numbers, runs, strict=True) for _ in run]


def _apply(
    model: Explainable,
    document: Document,
    order: list[int],
    finding: Finding,
    section: range,
    groups: Sequence[int],
    options: OrderOptions,
) -> list[int]:
    """An order with one finding mended. Sentences stay within their groups."""
    window = _around(order.index(finding.sentence), section)
    if finding.passage:
        first, last = finding.passage
        paragraphs = [i for i in section if groups[first] <= groups[i] <= groups[last]]
        if len(paragraphs) <= ORDERING.sentences:
            first, last = paragraphs[0], paragraphs[-1]
        window = range(first, last + 1)
    indices = order[window.start : window.stop]
    local = {sentence: at for at, sentence in enumerate(indices)}
    # A quotation that the window cuts through would be torn apart by any move.
    whole = [run for run in units(document) if all(index in local for index in run)]
    runs = sorted([local[index] for index in run] for run in whole)
    if len(runs) < 2:
        return order
    start, stop = runs[0][0], runs[-1][-1] + 1
    indices, runs = indices[start:stop], [[at - start for at in run] for run in runs]
    text, ranks = document.select(indices), [groups[indices[run[0]]] for run in runs]
    if finding.passage:
        (found,) = decode(
            model.estimator,
            [text],
            temperature=model.temperature,
            effort=options.effort,
            seed=options.seed,
            top=False,
            constraints=[Constraints(runs, ranks)],
        )
        chosen = found.order.tolist()
    else:
        holds = [finding.sentence in [indices[at] for at in run] for run in runs]
        if not any(holds):
            return order
        item = holds.index(True)
        places = [place for place, rank in enumerate(ranks) if rank == ranks[item]]
        orders = [_moved(runs, item, place) for place in places]
        chosen = orders[_best(model, text, orders, places.index(item))[0]]
    moved = [indices[at] for at in chosen]
    return order[: window.start + start] + moved + order[window.start + stop :]


def _around(index: int, section: range) -> range:
    return range(max(section.start, index - _REACH), min(section.stop, index + _REACH + 1))


def _moved(runs: Sequence[Sequence[int]], item: int, place: int) -> list[int]:
    others = [*runs[:item], *runs[item + 1 :]]
    return list(chain(*others[:place], runs[item], *others[place:]))


def _best(
    model: Explainable, text: Document, orders: Sequence[Sequence[int]], given: int
) -> tuple[int, float]:
    """The index of the best order and its gain. The one given wins a tie."""
    if len(orders) > 1:
        (scores,) = score_orders(model.estimator, [text], [np.array(orders)])
        if (gain := float(scores.max() - scores[given])) > tolerance(scores[given]):
            return int(scores.argmax()), gain
    return given, 0.0


def _reordered(document: Document, order: Sequence[int]) -> Document:
    """A draft whose sentences have changed places within their paragraphs."""
    return replace(document, sentences=tuple(document.sentences[index] for index in order))
