import subprocess
import sys

import pytest
import spacy
from spacy.tokens import Doc, DocBin

from cohjax.errors import InputError, PipelineError
from cohjax.text.document import Parse
from cohjax.text.formats.store import write_parsed
from cohjax.text.grid import GridOptions, build_grid
from cohjax.text.reading import as_document, as_documents, read
from cohjax.text.syntax import parsing
from tests.invented import reports

REPORT = reports(1, 0)[0]


@pytest.fixture
def parser():
    return parsing.get_parser(parsing.DEFAULT_PIPELINE)


def parses(document):
    return [sentence.parse for sentence in document.sentences]


def columns(document):
    return build_grid(document, GridOptions()).columns()


def test_a_parse_depends_on_neither_order_nor_layout(parser):
    forwards = parses(as_document(REPORT))
    parser._recent.clear()
    assert parses(as_document(REPORT[::-1])) == forwards[::-1]
    parser._recent.clear()
    assert parses(as_document(" ".join(REPORT))) == forwards


def test_a_list_keeps_its_items_and_each_is_one_tree():
    items = ["It rained. The road flooded.", "", "  Go.  "]
    document = as_document(items)
    assert [sentence.text for sentence in document.sentences] == items
    assert [parse.deps.count("ROOT") for parse in parses(document)] == [1, 0, 1]


def test_a_numbered_item_does_not_show_its_number():
    assert as_document(["3. It rained."]).sentences[0].parse.words == ("It", "rained", ".")


def test_a_string_is_one_document_and_never_a_path():
    assert [document.text for document in as_documents(__file__)] == [__file__]


@pytest.mark.parametrize(
    "text", ["", " \n", [], [" "], ["a", 3], None, b"a", {"a", "b"}, "a\ud800", ["a " * 30_000]]
)
def test_what_is_not_a_text_is_refused(text):
    with pytest.raises(InputError, match="text 0"):
        as_document(text)


def test_memory_is_bounded_and_equal_sentences_share_a_parse(parser, monkeypatch):
    monkeypatch.setattr(parsing, "_CACHED_SENTENCES", 3)
    first, *_, last = parser.parse([*REPORT, REPORT[0]])
    assert first is last
    assert len(parser._recent) == 3
    parser.parse(["The zorblatt quit."])
    parser._max_strings = 0
    assert parser.parse(REPORT[:1]) == [first]
    assert "zorblatt" not in parser.nlp.vocab.strings


def test_pipeline_errors(tmp_path):
    with pytest.raises(PipelineError, match="python -m spacy download en_core_web_none"):
        as_document("It rained.", "en_core_web_none")
    for language, cause in (("en", "needs a parser"), ("de", "needs English")):
        spacy.blank(language).to_disk(tmp_path / language)
        with pytest.raises(PipelineError, match=cause):
            as_document("It rained.", tmp_path / language)


def test_a_docs_own_parse_is_used_also_from_a_docbin(parser, tmp_path):
    doc = Doc(
        parser.nlp.vocab,
        words=["Dogs", "\n", "chase", "cats"],
        pos=["NOUN", "SPACE", "VERB", "NOUN"],
        deps=["dobj", "dep", "ROOT", "nsubj"],
        heads=[2, 0, 2, 2],
    )
    DocBin(docs=[doc, parser.nlp.make_doc("Dogs chase cats.")]).to_disk(tmp_path / "a.spacy")
    parsed, unparsed = read(tmp_path / "a.spacy")
    assert columns(as_document(doc)) == columns(parsed) == {"cats": "S", "dogs": "O"}
    assert parsed.sentences[0].parse.heads == (1, 1, 1)
    assert unparsed.sentences == as_document("Dogs chase cats.").sentences


def test_docs_in_a_docbin_read_as_their_text_does(parser, tmp_path):
    texts = ["Report\n\n" + " ".join(report) for report in reports(3, 1)]
    DocBin(docs=parser.nlp.pipe(t[8:] for t in texts)).to_disk(tmp_path / "a.spacy")
    for stored, fresh in zip(read(tmp_path / "a.spacy"), as_documents(texts), strict=True):
        assert [p.words for p in parses(stored)] == [p.words for p in parses(fresh)]


@pytest.mark.parametrize("is_parsed", [True, False])
def test_coreference_groups_join_mentions(parser, is_parsed):
    text = "The tired pilot landed. A farmer helped her. The woman thanked the pilot's friend."
    doc = parser.nlp(text) if is_parsed else parser.nlp.make_doc(text)
    doc.spans["coref_clusters_1"] = [doc[0:3], doc[8:9], doc[10:12], doc[13:16]]
    assert columns(as_document(doc)) == {"farmer": "-S-", "friend": "--O", "pilot": "SOS"}


MARKED_UP = (
    "# Log\n\n1. The **pilot** saw [a fence](a.html) &amp; turned. It was \u201clow\u201d.\n"
)


def test_syntax_can_be_added_later(tmp_path):
    (tmp_path / "a.md").write_text(MARKED_UP)
    [plain], [parsed] = read(tmp_path / "a.md", syntax=False), read(tmp_path / "a.md")
    expected = ["The pilot saw a fence & turned.", 'It was "low".']
    assert parses(plain) == [Parse(text=text) for text in expected]
    assert [parse.text for parse in parses(parsed)] == expected
    assert as_document(plain, syntax=False) is plain
    assert as_document(plain) == parsed
    assert as_document(plain.select([1, 0])) == parsed.select([1, 0])
    write_parsed([plain], tmp_path / "a.parsed")
    assert read(tmp_path / "a.parsed") == read(tmp_path / "a.parsed", reparse=True) == [parsed]


def test_without_syntax_spacy_is_not_imported():
    script = (
        "import sys\nfrom cohjax.text.reading import as_documents\n"
        "texts = ['Dr. Marsh left. It rained.', ['At 5 p.m. Ada left.', 'It rained.']]\n"
        "assert list(map(len, as_documents(texts, syntax=False))) == [2, 2]\n"
        "assert not {'spacy', 'jax', 'nltk'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
