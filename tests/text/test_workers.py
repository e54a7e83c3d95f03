"""Parsing in worker processes gives the documents that one process gives."""

import os
import subprocess
import sys
from itertools import islice

import pytest

from cohjax.errors import PipelineError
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


def test_a_script_needs_no_main_guard_and_loads_no_spacy_after_a_preload(tmp_path):
    (tmp_path / "script.py").write_text(
        "import sys, cohjax\n"
        "from cohjax.cli.runtime import preload_parser\n"
        "from cohjax.text.syntax import workers\n"
        "workers.usable_cores = lambda: 2\n"
        "preload_parser(None, ['a.txt'], None), preload_parser('aviation', ['a.parsed'], None)\n"
        "print(len(workers._preloaded))\n"
        "preload_parser('aviation', ['a.txt'], None)\n"
        "print(*(cohjax.parse(text).sentences[0].parse.lemmas[0] for text in ('Dogs', 'Cats')))\n"
        "print('spacy' in sys.modules)\n"
    )
    # A worker must not import from a folder that the script itself does not search.
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere/spacy.py").write_text("raise SystemExit(1)")
    command = [sys.executable, os.fspath(tmp_path / "script.py")]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path / "elsewhere")
    assert (done.stdout.split(), done.stderr) == (["0", "dog", "cat", "False"], "")
