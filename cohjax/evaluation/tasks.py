"""Putting a system through a batch of trials."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
from jaxtyping import Int

from cohjax.errors import InputError
from cohjax.evaluation import metrics
from cohjax.evaluation.metrics import Tally
from cohjax.evaluation.ratings import word_count
from cohjax.evaluation.summary import DocumentResult
from cohjax.evaluation.systems import System
from cohjax.evaluation.trials import Trial
from cohjax.results import Ordering
from cohjax.text.document import Document
from cohjax.text.limits import SCORING

_Tallies = Iterator[tuple[Trial, dict[str, Tally]]]
# The true position of each sentence in a shuffle, and the system's ordering of that shuffle.
_Found = dict[Trial, tuple[Int[np.ndarray, " _sentences"], Ordering]]


def run_trials(
    system: System, trials: Sequence[Trial], tasks: Collection[str]
) -> list[DocumentResult]:
    """The result for each document. What the system cannot take is added to its trial's errors."""
    orders, calibrates = "ordering" in tasks, "calibration" in tasks
    # Only the count of search errors needs the best order, which a consensus would not seek.
    found = _search(system, trials, system.always_samples, top=1) if orders else {}
    sampled = found if calibrates else {}
    if calibrates and not (orders and system.always_samples):
        sampled = _search(system, list(found) if orders else trials, True, top=0)

    tallies: dict[Trial, dict[str, Tally]] = {trial: {} for trial in trials}
    chosen = {trial: truth[ordering.order].tolist() for trial, (truth, ordering) in found.items()}
    for trial, more in [
        *((trial, metrics.order_tallies(order)) for trial, order in chosen.items()),
        *((trial, _calibration(*each)) for trial, each in sampled.items()),
        *_contests(system, trials, found),
        *_across_texts(system, trials),
    ]:
        tallies[trial] |= more
    return [
        DocumentResult(d.id, len(d), tallies[trial], chosen.get(trial), d.fields, trial.group)
        for trial in trials
        for d in [trial.document]
    ]


def _search(system: System, trials: Sequence[Trial], confidence: bool, top: int) -> _Found:
    # The system gets a flat shuffle, so that neither layout nor a tie gives the answer away.
    asked = [(t, t.shuffle, t.document.select(t.shuffle)) for t in trials if t.shuffle is not None]
    errors: list[InputError] = []
    orderings = system.order([text for _, _, text in asked], confidence, top, errors.append)
    by_text = {id(ordering.document): ordering for ordering in orderings}
    refused = (trial for trial, _, text in asked if id(text) not in by_text)
    for trial, error in zip(refused, errors, strict=True):
        trial.errors.append(error)
    return {
        trial: (truth, by_text[id(text)]) for trial, truth, text in asked if id(text) in by_text
    }


def _contests(system: System, trials: Sequence[Trial], found: _Found) -> _Tallies:
    """Score each true order against all of its negative orders, in one pass."""
    negatives = {t: {name: o for name, o in t.negatives.items() if len(o)} for t in trials}
    for trial, (truth, ordering) in found.items():
        if ordering.best:
            negatives[trial]["search_errors"] = truth[[ordering.order, ordering.best[0].order]]
    trials = [trial for trial in trials if negatives[trial]]
    orders = [np.vstack([np.arange(len(t.document)), *negatives[t].values()]) for t in trials]
    scored = system.score_orders([trial.document for trial in trials], orders)
    for trial, scores in zip(trials, scored, strict=True):
        true, ends = float(scores[0]), np.cumsum([len(o) for o in negatives[trial].values()])
        for name, others in zip(negatives[trial], np.split(scores[1:], ends[:-1]), strict=True):
            wins = metrics.beats(true, others, system.tolerance)
            if name == "search_errors":
                tally = metrics.share(float(wins.all()))
            elif name == "insertion":
                tally = metrics.share(wins.reshape(-1, len(trial.document) - 1).all(axis=1).mean())
            else:
                tally = metrics.outcomes(true, others, system.tolerance)
            yield trial, {name: tally}


def _across_texts(system: System, trials: Sequence[Trial]) -> _Tallies:
    """Score each text and its damaged versions, in one pass."""
    texts: dict[tuple[Trial, str], Document] = {}
    for trial in trials:
        document = trial.document
        if trial.damaged:
            # Damaged texts are single paragraphs, and layout must not tell the two apart.
            texts[trial, "intact"] = document.select(range(len(document)))
            texts |= {(trial, task): text for task, text in trial.damaged.items()}
        if trial.rating is not None and len(document) <= SCORING.sentences:
            texts[trial, "rated"] = document
    scores = dict(zip(texts, system.coherence(list(texts.values())), strict=True))
    for trial in trials:
        pairs = {task: (scores[trial, "intact"], scores[trial, task]) for task in trial.damaged}
        pairs = {task: pair for task, pair in pairs.items() if None not in pair}
        if trial.rating is not None:
            pairs["ratings"] = scores.get((trial, "rated")), trial.rating
            pairs["word_count"] = word_count(trial.document), trial.rating
        yield trial, {name: np.array(pair, float) for name, pair in pairs.items()}


def _calibration(truth: Int[np.ndarray, " sentences"], ordering: Ordering) -> dict[str, Tally]:
    """The order's claims, that each pair stands this way round and each sentence in this place."""
    assert ordering.precedence is not None and ordering.confidence is not None
    order = np.array(ordering.order)
    earlier, later = (order[places] for places in np.triu_indices(len(order), 1))
    return {
        "pair_calibration": metrics.reliability(
            ordering.precedence[earlier, later], truth[earlier] < truth[later]
        ),
        "position_calibration": metrics.reliability(
            np.array(ordering.confidence), truth[order] == np.arange(len(order))
        ),
    }
