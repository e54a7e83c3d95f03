"""Parsing a stream of documents, in worker processes if it is long enough to repay them."""

import gc
import os
import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, cycle, islice
from typing import TypeVar

from cohjax.errors import InputError
from cohjax.numerics.cores import ALONE, Processes, usable_cores
from cohjax.text.document import Document, Parse
from cohjax.text.syntax.coreference import link_mentions
from cohjax.text.syntax.parsing import get_parser
from cohjax.text.syntax.sharing import gather_parses

_BATCH_CHARACTERS = 15_000
# Loading a pipeline takes about as long as parsing this many batches.
_BATCHES_TO_REPAY = 4
# Each worker has this many batches waiting, so that it goes on while the caller scores.
_BATCHES_AHEAD = 12

_Other = TypeVar("_Other")
_Sent = Future[list[Parse] | None] | None


class Worker:
    """A new Python process with a parser of its own.

    Unlike `multiprocessing`, it neither forks JAX's threads nor runs the caller's script again.
    It ends when its input closes, so it cannot outlive the caller.
    """

    def __init__(self, pipeline: str) -> None:
        self._thread = ThreadPoolExecutor(1)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, pipeline],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ
            | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
            | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
        )

    def submit(self, sentences: list[str]) -> Future[list[Parse] | None]:
        """The parses of some sentences, or None if the process has failed."""
        return self._thread.submit(self._parse, sentences)

    def _parse(self, sentences: list[str]) -> list[Parse] | None:
        assert self._process.stdin and self._process.stdout
        try:
            pickle.dump(sentences, self._process.stdin)
            self._process.stdin.flush()
            return pickle.load(self._process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            return None

    def stop(self) -> None:
        """End the process, whatever it is doing."""
        self._process.kill()
        self._thread.shutdown(cancel_futures=True)
        with suppress(OSError), self._process:  # This closes the pipes, and waits.
            pass


_preloaded: dict[str, list[Worker]] = {}


def preload(pipeline: str, upcoming: Iterable[Document] = ()) -> None:
    """Load a pipeline on another core while the caller goes on, and parse there from now on.

    The worker starts on the first of the upcoming documents, whose parses it then remembers.
    """
    if _most_workers(pipeline) and pipeline not in _preloaded:
        _preloaded[pipeline] = _start(pipeline, 1)
        for worker in _preloaded[pipeline]:
            for batch in islice(_batches(upcoming, _BATCH_CHARACTERS), _BATCHES_TO_REPAY):
                worker.submit(_unparsed(batch))


def add_syntax(
    items: Iterable[Document | _Other], pipeline: str, processes: Processes = ALONE
) -> Iterator[Document | _Other]:
    """Parse the sentences that lack syntax, lazily, in batches that cross documents.

    Everything else passes through in its place. Several processes each parse a share of a batch.
    """
    failures: list[InputError] = []

    def until_failure() -> Iterator[Document | _Other]:
        try:
            yield from items
        except InputError as error:
            # Raising it now would lose the documents that have been read ahead.
            failures.append(error)

    remaining = until_failure()
    for item in remaining:
        if _unparsed([item]):
            batches = _batches(chain([item], remaining), _BATCH_CHARACTERS * processes.count)
            yield from _parse_batches(batches, pipeline, processes)
        else:
            yield item
    if failures:
        raise failures[0]


def _parse_batches(
    batches: Iterator[list[Document | _Other]], pipeline: str, processes: Processes
) -> Iterator[Document | _Other]:
    def share(batch: Sequence[object]) -> list[str]:
        return _unparsed(batch)[processes.index :: processes.count]

    def finish(batch: list[Document | _Other], sent: _Sent) -> Iterator[Document | _Other]:
        parse = partial(_parses, share(batch), sent, pipeline)
        is_alone = processes.count == 1
        parses = parse() if is_alone else gather_parses(_unparsed(batch), parse, processes)
        return _with_parses(batch, iter(parses), pipeline)

    ready = _preloaded.get(pipeline, [])
    # A caller that preloads has work of its own, which keeps one core.
    most = _most_workers(pipeline) - bool(ready)
    opening = list(islice(batches, _BATCHES_TO_REPAY * most))
    size = sum(len(text) for batch in opening for text in share(batch))
    count = min(size // (_BATCHES_TO_REPAY * _BATCH_CHARACTERS), most)
    started = _start(pipeline, count - len(ready)) if count > 1 else []
    workers = ready + started
    turns = cycle(workers)
    waiting: deque[tuple[list[Document | _Other], _Sent]] = deque()
    try:
        for batch in chain(opening, batches):
            waiting.append((batch, next(turns).submit(share(batch)) if workers else None))
            if len(waiting) > _BATCHES_AHEAD * len(workers):
                yield from finish(*waiting.popleft())
        while waiting:
            yield from finish(*waiting.popleft())
    finally:
        for worker in started:
            worker.stop()


def _most_workers(pipeline: str) -> int:
    # A frozen program is no Python to start, and a transformer already uses every core.
    if getattr(sys, "frozen", False) or not sys.executable or pipeline.endswith("_trf"):
        return 0
    return usable_cores() if usable_cores() > 1 else 0


def _start(pipeline: str, count: int) -> list[Worker]:
    workers = []
    with suppress(OSError):  # With fewer workers, parsing is only slower.
        for _ in range(count):
            workers.append(Worker(pipeline))
    return workers


def _batches(
    items: Iterable[Document | _Other], characters: int
) -> Iterator[list[Document | _Other]]:
    batch: list[Document | _Other] = []
    size = 0
    for item in items:
        batch.append(item)
        # An error counts too, so that a long run of them is not held back.
        size += sum(len(s.text) for s in item.sentences) if isinstance(item, Document) else 100
        if size >= characters:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _unparsed(batch: Sequence[object]) -> list[str]:
    return [
        sentence.unmarked or sentence.text
        for item in batch
        if isinstance(item, Document)
        for sentence in item.sentences
        if not sentence.parse.has_syntax
    ]


def _parses(texts: list[str], sent: _Sent, pipeline: str) -> list[Parse]:
    # What a worker could not do is done here, where a bad pipeline raises its own error, and where
    # the components that the caller has registered are known.
    return (sent and sent.result()) or (get_parser(pipeline).parse(texts) if texts else [])


def _with_parses(
    batch: Sequence[Document | _Other], parses: Iterator[Parse], pipeline: str
) -> Iterator[Document | _Other]:
    for item in batch:
        if not isinstance(item, Document) or item.has_syntax:
            yield item
            continue
        sentences = tuple(
            s if s.parse.has_syntax else replace(s, parse=next(parses)) for s in item.sentences
        )
        yield link_mentions(replace(item, sentences=sentences, pipeline=pipeline))


def _serve(pipeline: str) -> None:
    # Whatever the pipeline prints must not get among the answers.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    gc.set_threshold(200_000, 20, 20)
    parser = get_parser(pipeline)
    while sys.stdin.buffer.peek():  # type: ignore[union-attr]
        pickle.dump(parser.parse(pickle.load(sys.stdin.buffer)), answers)
        answers.flush()


if __name__ == "__main__":
    _serve(sys.argv[1])
