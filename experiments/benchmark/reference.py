"""The best known order of each document. It is slow to find, so it is kept in a file."""

import hashlib
import json
from collections.abc import Callable, Sequence

import numpy as np
from jaxtyping import Int

import cohjax
from cohjax.cli.terminal import say
from cohjax.errors import InputError
from cohjax.files import atomic_write
from cohjax.models.estimator import Estimator
from cohjax.scoring.batching import one_scorer
from cohjax.scoring.orders import score_orders, tolerance
from cohjax.search import exact
from cohjax.search.decoding import check_provable, decode
from cohjax.search.layout import Constraints
from cohjax.text.document import Document
from experiments.benchmark.bench import Bench

Orders = list[Int[np.ndarray, "_orders _sentences"]]

EXACT_SENTENCES = 12
# The runs under test have seed 0.
_SEED = 1
_SAVE_EVERY = 10


def run(bench: Bench) -> None:
    """Find all that the section `search` compares with. Nothing here is timed."""
    for kind in bench.options.kinds:
        best_known(bench, kind)
    optima(bench)


def best_known(bench: Bench, kind: str) -> Orders:
    """For each document: its original order, a long search's, and the exact one if there is one."""
    effort = bench.options.reference_effort

    def solve(model: Estimator, documents: Sequence[Document]) -> list[list[list[int]]]:
        searched = decode(model, documents, effort=effort, seed=_SEED)
        short = [document for document in documents if _is_provable(model, document)]
        proven = dict(zip(map(id, short), decode(model, short, decoder="exact"), strict=True))
        return [
            [list(range(len(d))), found.order.tolist(), proven.get(id(d), found).order.tolist()]
            for d, found in zip(documents, searched, strict=True)
        ]

    return _kept(bench, kind, f"effort-{effort:g}", bench.documents, solve)


def optima(bench: Bench) -> tuple[list[Document], Orders]:
    """The short documents, and the best order of each under one chain with Viterbi scores."""

    def solve(model: Estimator, documents: Sequence[Document]) -> list[list[list[int]]]:
        scorers = [one_scorer(model, document) for document in documents]
        if not all(map(exact.has_sufficient_state, scorers)):
            raise InputError("--viterbi needs a model trained with --chains 1 --viterbi.")
        return [[exact.best_order(scorer).tolist()] for scorer in scorers]

    short = [document for document in bench.documents if len(document) <= EXACT_SENTENCES]
    return short, _kept(bench, "viterbi", "exact", short, solve)


def count_matches(
    model: Estimator, documents: Sequence[Document], found: Sequence[np.ndarray], known: Orders
) -> int:
    """How many of the orders found score as well as the best known, within rounding."""
    rows = [np.vstack(pair) for pair in zip(found, known, strict=True)]
    scores = score_orders(model, documents, rows)
    return sum(bool(row[0] >= row.max() - tolerance(row.max())) for row in scores)


def _is_provable(model: Estimator, document: Document) -> bool:
    try:
        check_provable(model, document, Constraints.none(len(document)))
    except InputError:
        return False
    return True


def _kept(
    bench: Bench,
    name: str,
    method: str,
    documents: Sequence[Document],
    solve: Callable[[Estimator, Sequence[Document]], list[list[list[int]]]],
) -> Orders:
    """Solve the documents that the file for this model and method lacks."""
    file = bench.model_file(name)
    path = bench.options.keep / f"{name}-{_digest(file.read_bytes())}-{method}.json"
    known = json.loads(path.read_text()) if path.exists() else {}

    def key(document: Document) -> str:
        return _digest(repr([sentence.parse for sentence in document.sentences]).encode())

    missing = sorted((document for document in documents if key(document) not in known), key=len)
    model = cohjax.load(file).estimator
    for first in range(0, len(missing), _SAVE_EVERY):
        say(f"{path.name}: {len(missing) - first} documents to go")
        batch = missing[first : first + _SAVE_EVERY]
        known |= dict(zip(map(key, batch), solve(model, batch), strict=True))
        with atomic_write(path) as output:
            output.write(json.dumps(known).encode())
    if missing:
        bench.forget_compiled()  # The timed runs would find their code compiled already.
    return [np.array(known[key(document)]) for document in documents]


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
