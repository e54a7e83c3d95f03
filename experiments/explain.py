"""How often `explain` finds a moved sentence, and how often it faults an intact text.

    python -m experiments.explain CORPUS -m MODEL

In each document of two sentences or more, one random sentence goes to a random other place.
Headings are dropped, so that any move can be undone. Choose the threshold on dev data.

- Found: the top suggestion names the moved sentence, or swaps the two neighbours that were swapped.
- Restored: it also gives back the original order.
- False alarm: the intact document gets a suggestion.
"""

import argparse
import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

import cohjax
from cohjax.evaluation.metrics import first_share, share
from cohjax.evaluation.negatives import generator
from cohjax.evaluation.resampling import bootstrap_interval
from cohjax.report.moves import THRESHOLD, Alternatives, Suggestion, weigh_alternatives
from cohjax.scoring.edits import moved_orders
from cohjax.text.document import Document

THRESHOLDS = (-math.inf, -2, -1.5, -1, -0.75, -0.5, -0.25, 0, 0.25, 0.5, 0.75, 1, 1.5, 2, 3)
_BATCH = 256


class Trial(NamedTuple):
    """The log odds of one document's top suggestions, or -inf where there is no such one.

    Attributes:
        found: For the damaged document, if it names the moved sentence.
        restored: For the damaged document, if it undoes the move.
        false_alarm: For the intact document.
    """

    found: float
    restored: float
    false_alarm: float


def run_trials(model: cohjax.Model, documents: Iterable[Document], seed: int) -> Iterator[Trial]:
    """Damage each document, and weigh it with and without the damage."""
    usable = (document for document in documents if len(document) > 1)
    while batch := list(islice(usable, _BATCH)):
        moves = [generator(d, seed, "explain").choice(len(d), 2, replace=False) for d in batch]
        texts: list[Document] = []
        for document, move in zip(batch, moves, strict=True):
            (order,) = moved_orders(len(document), move)
            texts += document.select(range(len(document))), document.select(order)
        weighed = weigh_alternatives(model, texts)
        for move, intact, damaged in zip(moves, weighed[::2], weighed[1::2], strict=True):
            yield judge(move[0], move[1], _top(damaged), _top(intact))


def judge(origin: int, now: int, damaged: Suggestion | None, intact: Suggestion | None) -> Trial:
    """Mark the top suggestions, given that the sentence from `origin` is at `now`."""
    found = restored = -math.inf
    if damaged is not None:
        cures = [(now, origin), (origin, now)] if abs(now - origin) == 1 else [(now, origin)]
        if (damaged.sentence, damaged.position) in cures:
            found = restored = damaged.log_odds
        elif damaged.sentence == now:
            found = damaged.log_odds
    return Trial(found, restored, -math.inf if intact is None else intact.log_odds)


def table(trials: Sequence[Trial]) -> str:
    """Each rate at each threshold, with its 95% bootstrap interval, in Markdown."""
    rows = ["| Threshold | Found | Restored | False alarm |", "|---" * 4 + "|"]
    for threshold in sorted({*THRESHOLDS, THRESHOLD}):
        cells = [f"{threshold:g}" + (" (shipped)" if threshold == THRESHOLD else "")]
        for passed in (np.array(trials) > threshold).T:
            low, high = bootstrap_interval(first_share, np.array([share(float(p)) for p in passed]))
            cells.append(f"{passed.mean():.1%} ({low:.1%} to {high:.1%})")
        rows.append(f"| {' | '.join(cells)} |")
    return "\n".join(rows)


def _top(alternatives: Alternatives) -> Suggestion | None:
    return next(iter(alternatives.suggestions(-math.inf)), None)


def main(command_line: Sequence[str] | None = None) -> None:
    """Print the table."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", nargs="+")
    parser.add_argument("-m", "--model", required=True)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--documents", type=int, help="use only the first so many")
    parser.add_argument("--longest", type=int, help="skip documents with more sentences")
    arguments = parser.parse_args(command_line)
    model = cohjax.load(arguments.model)
    documents = cohjax.stream(*arguments.corpus, pipeline=model.pipeline)
    kept = (d for d in documents if arguments.longest is None or len(d) <= arguments.longest)
    trials = list(run_trials(model, islice(kept, arguments.documents), arguments.seed))
    if not trials:
        parser.error("no document has two sentences")
    print(f"{len(trials):,} documents, {model.kind} model\n\n{table(trials)}")


if __name__ == "__main__":
    main()
