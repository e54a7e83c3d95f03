"""What cannot be read is refused early, with its cause, and costs no other text."""

import gzip
import io

import pandas as pd
import pytest
import spacy

import cohjax
from cohjax.errors import InputError, PipelineError
from cohjax.text.formats import FORMATS
from cohjax.text.limits import MAX_TEXT_CHARACTERS, ORDERING
from cohjax.text.reading import as_document, as_documents, read, stream


@pytest.mark.parametrize("syntax", [True, False])
def test_empty_and_missing_texts_are_reported_in_their_places(syntax):
    texts = pd.Series(["It flew.", "", None, float("nan"), pd.NA, "It sank."], dtype=object)
    seen = []
    for document in as_documents(texts, syntax=syntax, on_error=lambda e: seen.append(str(e)[:6])):
        seen.append(document.id)
    assert seen == ["0", "text 1", "text 2", "text 3", "text 4", "5"]
    documents = as_documents(texts, syntax=syntax)
    assert next(documents).text == "It flew."
    with pytest.raises(InputError, match="text 1"):
        next(documents)


def test_a_table_or_a_column_is_not_one_text():
    table = pd.DataFrame({"text": ["It flew.", "It sank."]})
    for call in (as_document, as_documents):
        with pytest.raises(InputError, match=r"DataFrame.*Pass one column"):
            call(table)
    with pytest.raises(InputError, match="Series is not one text"):
        as_document(table["text"])


class Endless(io.RawIOBase):
    def __init__(self, piece):
        self.block, self.count = piece * (1024 // len(piece)), 0

    def readable(self):
        return True

    def readinto(self, buffer):
        size = min(len(buffer), len(self.block))
        buffer[:size] = self.block[:size]
        self.count += size
        assert self.count < 3 * MAX_TEXT_CHARACTERS
        return size


@pytest.mark.parametrize("format", sorted(FORMATS.keys() - {"docbin", "parsed", "penn"}))
def test_reading_stops_at_the_limit(format, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BufferedReader(Endless(b"It flew "))))
    with pytest.raises(InputError, match="larger than 5 MB"):
        next(stream("-", format=format))


@pytest.mark.parametrize(("name", "row"), [("a.jsonl", '{"text": "%s"}\n'), ("a.csv", "7,%s\n")])
def test_an_oversize_row_of_a_zipped_file_costs_no_other(tmp_path, name, row):
    rows = [row % text for text in ("It flew.", "a" * 2 * MAX_TEXT_CHARACTERS, "It sank.")]
    path, errors = tmp_path / f"{name}.gz", []
    path.write_bytes(gzip.compress("".join(["n,text\n" * (name == "a.csv"), *rows]).encode(), 1))
    documents = read(path, syntax=False, on_error=errors.append)
    assert [document.text for document in documents] == ["It flew.", "It sank."]
    assert "larger than 5 MB" in str(*errors)


@pytest.mark.parametrize("format", ["prose", "markdown"])
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("It " + "[" * 20_000 + " flew.", "brackets"),
        ("It " + "(" * 20_000 + " flew.", "brackets"),
        ("approx. 5 p.m. " * 4_000, "50,000 characters"),
        ("It flew. " * 3_000, "at least 2,049 sentences"),
    ],
    ids=["square", "round", "abbreviations", "sentences"],
)
def test_endless_text_is_refused_before_it_is_parsed(text, cause, format):
    with pytest.raises(InputError, match=cause):
        as_document(text, "no_such_pipeline", format=format, limit=ORDERING)


def test_nesting_that_would_lose_text_is_refused():
    with pytest.raises(InputError, match="nested too deeply"):
        as_document("It flew.\n\n" + "> " * 200 + "It sank.", format="markdown")


def test_other_languages_do_not_pass_in_silence():
    german = "Der Pilot landete in einem Feld. Das Flugzeug wurde dabei schwer beschädigt."
    with pytest.warns(UserWarning, match="does not look like English"):
        cohjax.grid(german)
    with pytest.raises(InputError, match="its language is 'de'"):
        as_document(spacy.blank("de")(german))
    with pytest.raises(PipelineError, match="needs English"):
        as_document(german, "de_core_news_sm")


@pytest.mark.filterwarnings("error")
def test_terse_english_and_foreign_names_pass():
    assert cohjax.grid("ENGINE LOST POWER. PILOT SWITCHED TANKS.").entities
    assert cohjax.grid("José Müller flew from São Paulo to Zürich. He landed.").entities
