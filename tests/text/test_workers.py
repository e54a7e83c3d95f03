"""Parsing in worker processes gives the documents that one process gives."""

import os
import subprocess
import sys
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from types import SimpleNamespace

import pytest

from cohjax.cli.runtime import Reading, preload_parser
from cohjax.errors import CohjaxError, InputError, PipelineError
from cohjax.numerics.cores import Processes
from cohjax.text.reading import as_document, as_documents
from cohjax.text.syntax import workers
from tests.invented import reports

TEXTS = reports(30, 0)


@pytest.fixture
def started(monkeypatch):
    """Makes a few texts enough for two workers, and gives the workers that start."""
    made, start = [], workers.Worker
    monkeypatch.setattr(workers, "_BATCH_CHARACTERS", 300)
    monkeypatch.setattr(workers, "usable_cores", lambda: 2)
    monkeypatch.setattr(workers, "Worker", lambda name: made.append(start(name)) or made[-1])
    return made


def test_workers_give_the_same_documents_and_errors_in_their_places(started, monkeypatch):
    texts = [*TEXTS[:5], "", as_document(TEXTS[5]), *TEXTS[6:]]

    def read():
        found = []
        for document in as_documents(texts, on_error=lambda error: found.append(str(error))):
            found.append(document)
        return found

    with monkeypatch.context() as patch:
        patch.setattr(workers, "get_parser", None)
        shared = read()
    assert [worker._process.poll() is None for worker in started] == [False, False]
    monkeypatch.setattr(workers, "usable_cores", lambda: 1)
    assert shared == read()
    assert len(started) == 2


def test_a_short_input_starts_no_worker(started):
    assert len(list(as_documents(TEXTS[:2]))) == 2
    assert not started


def test_the_texts_before_a_failure_of_their_source_are_not_lost():
    def source():
        yield from TEXTS[:2]
        raise InputError("a bad file")

    documents = as_documents(source())
    assert list(islice(documents, 2)) == list(as_documents(TEXTS[:2]))
    with pytest.raises(InputError, match="a bad file"):
        next(documents)


def test_an_endless_stream_is_read_lazily_and_outlives_its_workers(started, monkeypatch):
    submit = workers.Worker  # Each worker is killed as soon as it starts.
    monkeypatch.setattr(workers, "Worker", lambda n: (w := submit(n))._process.kill() or w)
    stream = as_documents(iter(lambda: TEXTS[0], None))
    expected = as_document(TEXTS[0]).sentences
    assert [document.sentences for document in islice(stream, 40)] == [expected] * 40
    assert len(started) == 2


def test_a_bad_pipeline_raises_its_own_error(started):
    with pytest.raises(PipelineError, match="needs English"):
        list(as_documents(TEXTS, "de_core_news_sm"))
    assert len(started) == 2


def in_processes(inputs, monkeypatch, pipelines=("en_core_web_sm",) * 3):
    """Threads stand for processes. Gives each one's documents or error, and what it parsed."""
    barrier, messages, parsed = threading.Barrier(len(inputs), timeout=60), {}, defaultdict(list)
    lock, parse, local = threading.Lock(), workers._parses, threading.local()

    def exchange(message):
        messages[local.index] = message
        barrier.wait()
        received = [messages[index] for index in range(len(inputs))]
        barrier.wait()
        return received

    def record(texts, sent, pipeline):
        parsed[local.index] += texts
        with lock:
            return parse(texts, sent, pipeline)

    def read(index):
        local.index, processes = index, Processes(index, len(inputs), exchange)
        try:
            return list(as_documents(inputs[index], pipelines[index], processes=processes))
        except CohjaxError as error:
            return error

    with monkeypatch.context() as patch, ThreadPoolExecutor(len(inputs)) as pool:
        patch.setattr(workers, "_parses", record)
        patch.setattr(workers, "_BATCH_CHARACTERS", 300)
        patch.setattr(workers, "usable_cores", lambda: 1)
        return list(pool.map(read, range(len(inputs)))), list(parsed.values())


@pytest.mark.parametrize("texts", [TEXTS[:9], ["It quit."]])
def test_processes_each_parse_a_share_and_all_get_every_document(texts, monkeypatch):
    expected = list(as_documents(texts))
    found, shares = in_processes([texts] * 3, monkeypatch)
    assert found == [expected] * 3
    sentences = sorted(s.text for document in expected for s in document.sentences)
    assert sorted(chain(*shares)) == sentences
    assert max(map(len, shares)) <= 0.4 * len(sentences) + 1


def test_every_process_fails_if_one_has_other_texts_or_no_pipeline(monkeypatch):
    found, _ = in_processes([TEXTS[:1], TEXTS[1:2]], monkeypatch)
    assert ["different texts" in str(error) for error in found] == [True, True]
    found, _ = in_processes([TEXTS[:1]] * 2, monkeypatch, ("en_core_web_sm", "de_core_news_sm"))
    assert "Process 1 cannot load" in str(found[0]) and "needs English" in str(found[1])


def test_a_script_needs_no_main_guard_and_loads_no_spacy_after_a_preload(tmp_path):
    (tmp_path / "script.py").write_text(
        "import sys, cohjax\n"
        "from cohjax.cli.runtime import Reading, preload_parser\n"
        "from cohjax.text.syntax import workers\n"
        "workers.usable_cores = lambda: 2\n"
        "preload_parser(None, ['a.txt'], None)\n"
        "preload_parser('aviation', ['a.parsed'], None)\n"
        "print(len(workers._preloaded))\n"
        "preload_parser('aviation', ['a.txt'], None, Reading())\n"
        "print(*(cohjax.parse(text).sentences[0].parse.lemmas[0] for text in ('Dogs', 'Cats')))\n"
        "print('spacy' in sys.modules)\n"
    )
    # A worker must not import from a folder that the script itself does not search.
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere/spacy.py").write_text("raise SystemExit(1)")
    (tmp_path / "elsewhere/a.txt").write_text("Dogs bark. The worker reads ahead from here.")
    command = [sys.executable, os.fspath(tmp_path / "script.py")]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path / "elsewhere")
    assert (done.stdout.split(), done.stderr) == (["0", "dog", "cat", "False"], "")


def test_a_preload_does_not_fail_for_a_pipeline_that_the_model_may_not_use(tmp_path, monkeypatch):
    # Reading trees loads a pipeline, and only the model knows which.
    (tmp_path / "a.txt").write_text("(S (NP (NNS Dogs)) (VP (VBP bark)))")
    preloaded = []
    monkeypatch.setattr(workers, "preload", lambda name, texts: preloaded.append(name) or [*texts])
    monkeypatch.setattr("cohjax.text.syntax.parsing.DEFAULT_PIPELINE", "not_installed")
    monkeypatch.setattr("cohjax.cli.runtime.sys", SimpleNamespace(modules={}))
    for reading in (Reading(), Reading(format="penn")):
        preload_parser("my.cohjax", [os.fspath(tmp_path / "a.txt")], None, reading)
    assert preloaded == ["not_installed"]
