import io
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from cohjax.errors import InputError
from cohjax.text.document import Document, Mention, Parse, Passage, Role, Sentence
from cohjax.text.formats import store
from cohjax.text.reading import as_documents, read
from tests.invented import reports

# Invented text, saved in version 1 of the format. Every release must open it as it is.
VERSION_1 = Path(__file__).with_name("version-1.parsed")


def test_documents_come_back_equal_across_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "_BLOCK_SENTENCES", 10)
    documents = list(as_documents([*reports(4, 0), "Titre\n\nZoë’s café burned.", ["", "Go."]]))
    documents[0] = replace(documents[0], fields={"year": "2001"})
    documents.append(
        Document("bare", (Sentence("x", Parse(mentions=(Mention("x", "noun", Role.OTHER, -1),))),))
    )
    assert store.write_parsed(iter(documents), tmp_path / "any name") == 7
    assert read(tmp_path / "any name") == documents


def test_version_1_opens():
    [document] = read(VERSION_1)
    assert (document.id, document.pipeline, document.fields) == (
        "r1",
        "en_core_web_sm",
        {"year": "2001"},
    )
    assert document.headings == (Passage("Report", 0, 0),)
    first, second = document.sentences
    assert (first.text, second.text, second.start) == (
        "The pilot’s engine quit.",
        "She landed.",
        33,
    )
    assert first.parse.words == ("The", "pilot", "'s", "engine", "quit", ".")
    assert first.parse.text == "The pilot's engine quit."
    assert first.parse.starts == (0, 4, 9, 12, 19, 23)
    assert first.parse.heads == (1, 3, 1, 4, 4, 4)
    assert second.parse.mentions == (Mention("she", "pronoun", Role.SUBJECT, 0),)


def test_reading_it_imports_neither_spacy_nor_jax():
    script = (
        "import sys\nfrom cohjax.text.reading import read\nassert read(sys.argv[1])\n"
        "assert not {'spacy', 'jax', 'nltk'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, VERSION_1], check=True)


def test_every_cut_and_every_changed_byte_is_noticed():
    data = VERSION_1.read_bytes()
    original = read(VERSION_1)
    for at in range(len(data)):
        with pytest.raises(InputError, match=r"^file: "):
            list(store.read_parsed(io.BytesIO(data[:at]), "file"))
        changed = data[:at] + bytes([data[at] ^ 0x10]) + data[at + 1 :]
        try:
            assert list(store.read_parsed(io.BytesIO(changed), "file")) == original
        except InputError as error:
            assert str(error).startswith("file: ")


def test_a_newer_file_says_to_upgrade(tmp_path):
    (tmp_path / "a").write_bytes(store.MAGIC + b"3\nanything")
    with pytest.raises(InputError, match="newer cohjax"):
        read(tmp_path / "a")


def test_version_1_markdown_reads_as_its_source_does():
    [stored] = read(VERSION_1.with_name("version-1-markdown.parsed"))
    [fresh] = as_documents([stored.text], format="markdown")
    assert stored.headings == fresh.headings
    assert [(s.parse, s.item) for s in stored.sentences] == [
        (s.parse, s.item) for s in fresh.sentences
    ]
    [again] = read(VERSION_1.with_name("version-1-markdown.parsed"), reparse=True)
    assert again.sentences == stored.sentences
