"""Every reader gives back what was written, and answers damage with an `InputError`."""

import csv
import gzip
import io
import json
import sys
from itertools import pairwise

import pytest
from hypothesis import given, settings, strategies as st

import cohjax
from cohjax.errors import InputError
from cohjax.models.kinds import KINDS
from cohjax.text.formats import FORMATS
from cohjax.text.grid import GridOptions, build_grid
from cohjax.text.reading import read, stream

seeded = settings(derandomize=True, deadline=None, max_examples=15, database=None)

SENTENCES = [
    "The pilot, a farmer, left.",
    'He said "go" twice.',
    "It rained; it froze.",
    "Zoë flew 1,200 miles!",
    "Why did it burn?",
]
DOCUMENT = st.lists(st.sampled_from(SENTENCES), min_size=2, max_size=4)
CORPUS = st.lists(DOCUMENT, min_size=1, max_size=3)


def table(rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(rows)
    return text.getvalue()


def conllu(sentence):
    words = enumerate(sentence.split(), 1)
    return "".join(f"{n}\t{w}\t_\tX\t_\t_\t{n - 1}\tdep\t_\t_\n" for n, w in words) + "\n"


def tree(sentence):
    return "(S1 (S\n" + " ".join(f"(NN {word})" for word in sentence.split()) + "))\n"


def each(write):
    return lambda corpus: "".join(write(document) + "\n" for document in corpus)


def first(write):
    return lambda corpus: "".join(write(n, sentence) for n, sentence in enumerate(corpus[0]))


NAMES = ["Sentence 1", "Sentence 2", "Sentence 3", "Sentence 4"]
CORPUS_WRITERS = {
    "sentences.jsonl": each(lambda d: json.dumps({"sentences": d}, ensure_ascii=False)),
    "text.jsonl": each(lambda d: json.dumps({"text": " ".join(d)})),
    "list.json": lambda c: json.dumps([{"sentences": d} for d in c], indent=1),
    "eos.txt": each(" <eos> ".join),
    "a.conllu": each(lambda d: "# newdoc\n" + "".join(map(conllu, d))),
    "text.csv": lambda c: table([["year", "Text"], *([1990, " ".join(d)] for d in c)]),
    "titled.csv": lambda c: table(
        [["Reports"], [], ["text", "n"], *([" ".join(d), 1] for d in c)], ";"
    ),
    "columns.tsv": lambda c: table([NAMES, *c], "\t"),
    "headerless.csv": table,
    "semicolons.csv": lambda c: table(c, ";"),
    "rows.csv": lambda c: table(
        [["id", "sentence"], *([n, s] for n, d in enumerate(c) for s in d)]
    ),
}
DOCUMENT_WRITERS = {
    "prose.txt": first(lambda n, s: s + " "),
    "barzilay.txt-1-out": first(lambda n, s: f"report-{n} {s} \n"),
    "a.md": first(lambda n, s: f"- {s}\n"),
    "a.ptb": first(lambda n, s: tree(s)),
    "trees-without-extension": first(lambda n, s: tree(s).replace("(S\n", "(S (NP\n") + ")"),
}
WRITERS = CORPUS_WRITERS | DOCUMENT_WRITERS


def texts(documents):
    return [[sentence.text for sentence in document.sentences] for document in documents]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("formats")


@pytest.fixture
def load(tmp_path):
    def load(name, content, **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read(tmp_path / name, **options)

    return load


@pytest.mark.parametrize("name", WRITERS)
@seeded
@given(CORPUS, st.sampled_from(["\n", "\r\n", "\r"]), st.booleans(), st.booleans())
def test_round_trip(folder, name, corpus, newline, has_mark, is_zipped):
    data = ("\ufeff" * has_mark + WRITERS[name](corpus).replace("\n", newline)).encode()
    path = folder / (name + ".gz" * is_zipped)
    path.write_bytes(gzip.compress(data) if is_zipped else data)
    documents = read(path)
    assert texts(documents) == (corpus if name in CORPUS_WRITERS else corpus[:1])
    assert all(d.text.startswith(s.text, s.start) for d in documents for s in d.sentences)


@pytest.mark.parametrize("name", [*WRITERS, "a.grid"])
@settings(seeded, max_examples=30)
@given(st.integers(0, 999), st.integers(0, 6), st.sampled_from(list(b'\n\t"(),;#_-9{\xff\x00')))
def test_damage_gives_documents_or_errors_that_name_the_file(folder, name, at, cut, byte):
    write = WRITERS.get(name, lambda corpus: "PILOT S - O\nWING - X -\n")
    data = write([SENTENCES[:2], SENTENCES[2:]]).encode()
    at %= len(data)
    (folder / name).write_bytes(data[:at] + bytes([byte]) + data[at + cut :])
    errors = []
    documents = read(folder / name, on_error=errors.append)
    # What stands before the damage is read as it was, unless an error says otherwise.
    if b"twice" in data[:at] and not errors:
        assert texts(documents)[0][0] == SENTENCES[0]
    assert all(name in str(error) for error in errors)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("content", [b"", b" \n\n", b"\x89PNG\r\n\x1a\n\0\0", b"caf\xe9 au lait."])
def test_empty_binary_and_undecodable_files_are_refused(load, format, content):
    with pytest.raises(InputError, match="some-file"):
        load("some-file", content, format=format)


@seeded
@given(st.lists(st.text("SOX-", min_size=3, max_size=3).filter(lambda c: c != "---"), min_size=1))
def test_grid_round_trip(folder, cells):
    columns = {f"noun{n}": column for n, column in enumerate(cells)}
    (folder / "x.grid").write_text(
        "".join(f"{e.upper():>9} {' '.join(c)}\n" for e, c in columns.items())
    )
    [document] = read(folder / "x.grid")
    assert (document.id, build_grid(document, GridOptions()).columns()) == ("x", columns)


@pytest.mark.parametrize(
    ("name", "content", "line"),
    [
        ("a.jsonl", b'{"text": "It flew."}\n{"text": \n{"text": "It sank."}', 2),
        ("a.jsonl", b'{"text": "It flew."}\n\n{"text": "caf\xe9"}\n{"text": "It sank."}', 3),
        ("a.jsonl", b'{"text": "It flew."}\n{"sentences": "No."}\n{"text": "It sank."}', 2),
        ("a.csv", b'id,text\n1,It flew.\n2,"Open.\n3,It sank.\n', 3),
        ("a.csv", b"id,text\n1,It flew.\n2,Oh, dear.\n3,It sank.\n", 3),
        ("a.csv", b"id,text\n1,It flew.\n2,\n3,It sank.\n", 3),
        ("a.eos", b"It flew.\n<eos>\nIt sank.", 2),
        ("a.conllu", f"{conllu('It flew.')}# newdoc\n1\tx\n\n# newdoc\n{conllu('It sank.')}", 4),
    ],
)
def test_one_bad_document_costs_no_other(load, tmp_path, name, content, line):
    errors = []
    assert texts(load(name, content, on_error=errors.append)) == [["It flew."], ["It sank."]]
    assert [str(error).split(":")[0] for error in errors] == [f"{tmp_path / name}, line {line}"]
    documents = stream(tmp_path / name)
    assert texts([next(documents)]) == [["It flew."]]
    with pytest.raises(InputError):
        next(documents)


def test_json_ids_are_kept_as_written(load):
    rows = '{"id": 1.10, "text": "Go."}\n{"id": 0, "text": "Go."}\n{"text": "Go."}'
    assert [document.id for document in load("a.jsonl", rows)] == ["1.10", "0", "a.jsonl:3"]


def test_table_options(load):
    rows = "key,year,summary,body\n007,2001,Short.,It flew. It sank.\n"
    with pytest.raises(InputError, match=r"'summary', 'body'.*`text_column=`"):
        load("a.csv", rows)
    with pytest.raises(InputError, match="no column 'story'"):
        load("a.csv", rows, text_column="story")
    with pytest.raises(InputError, match="`header=True` or `header=False`"):
        load("a.csv", rows, text_column=4)
    [document] = load("a.csv", rows, text_column="body", id_column="key", carry=["year"])
    assert (document.id, document.fields, len(document)) == ("007", {"year": "2001"}, 2)
    assert texts(load("a.csv", rows, sentence_columns=[4, 3], header=True)) == [
        ["It flew. It sank.", "Short."]
    ]
    assert texts(load("a.csv", "7,rain,ice\n", header=False, id_column=1)) == [["rain", "ice"]]


def test_unquoted_tables_keep_their_punctuation(load):
    assert texts(load("a.tsv", '"Go," he said.\tIt flew on.\n')) == [
        ['"Go," he said.', "It flew on."]
    ]
    assert texts(load("a.csv", "It flew on.\nOh, it sank.\n")) == [
        ["It flew on."],
        ["Oh, it sank."],
    ]


def test_conllu_layout_and_contractions(load):
    rest = "\t_\tX\t_\t_\t0\troot\t_\t"
    content = (
        f"# newdoc id = r1\n# newpar\n# newpar_block = head (1 s)\n{conllu('Title')}# newpar\n"
        f"1-2\tcan't\t_\t_\t_\t_\t_\t_\t_\tSpaceAfter=No\n1\tca{rest}_\n2\tn't{rest}_\n"
        f"2.1\tgo\t_\t_\t_\t_\t_\t_\t_\t_\n3\t!{rest}_\n\n# newpar\n{conllu('It sank.')}"
    )
    [document] = load("a.conllu", content)
    assert (document.id, document.text) == ("r1", "Title\n\ncan't!\n\nIt sank.")
    assert [s.paragraph for s in document.sentences] == [0, 1]
    assert document.sentences[0].parse.starts == (0, 2, 5)
    [again] = load("a.conllu", content, reparse=True)
    assert again.headings == document.headings
    assert again.sentences[1].parse.pos == ("PRON", "VERB", "PUNCT")


def test_plain_text_options(load):
    lines = "F-16 jets flew. They were loud\nF-18 jets followed."
    assert texts(load("a.txt", lines, split="lines")) == [lines.split("\n")]
    assert load("a.csv", lines, format="prose")[0].sentences[0].text == "F-16 jets flew."
    assert texts(load("a.txt", "Café.".encode("utf-16"), encoding="utf-16")) == [["Café."]]


def test_standard_input_shows_its_format_by_its_start(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b'{"id": "a", "text": "Go."}')))
    assert [document.id for document in read("-")] == ["a"]
    assert not sys.stdin.closed


def test_folders(tmp_path):
    (tmp_path / "sub").mkdir()
    for name in ("b.txt", "a.txt", "sub/c.txt", ".DS_Store", "README.md", "a.txt~"):
        (tmp_path / name).write_text("It flew.")
    (tmp_path / "empty.txt").touch()
    errors = []
    documents = read(tmp_path, tmp_path / "gone", on_error=errors.append)
    assert [document.id for document in documents] == ["a.txt", "b.txt", "sub/c.txt"]
    assert "empty.txt: it is empty" in str(errors[0])
    assert "gone: there is no such file" in str(errors[1])
    (tmp_path / "sub/a.conllu").write_text(conllu("It flew."))
    with pytest.raises(InputError, match='`format="text"` or `format="conllu"`'):
        read(tmp_path)
    assert [document.id for document in read(tmp_path, format="conllu")] == ["sub/a.conllu"]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.tsv", 'id\ttext\n1\t"It flew.\nIt sank."\n', [["It flew.", "It sank."]]),
        ("a.tsv", 'text\tn\n"It flew.\t1\nIt is 3"\t2\n', [['"It flew.'], ['It is 3"']]),
        ("a.csv", "n,sentence\n1,It flew.\n2,It sank.\n", [["It flew.", "It sank."]]),
        ("a.tsv", "id;text\n1;It flew.\n", [["It flew."]]),
        ("a.txt", "id,text\n1,It flew.\n2,It sank.\n", [["It flew."], ["It sank."]]),
        ("a.txt", "1.\tIt flew.\n2.\tIt sank.\n", [["It flew.", "It sank."]]),
        ("a.txt", "1 It flew.\n2 It sank.\n", [["It flew.", "It sank."]]),
        ("a.txt", "Q1 sales rose.\nQ2 sales fell.\n", [["Q1 sales rose.", "Q2 sales fell."]]),
    ],
)
def test_rows_and_words_are_kept(load, name, content, expected):
    assert texts(load(name, content, syntax=False)) == expected


@pytest.mark.parametrize(
    ("name", "content", "option"),
    [
        ("a.csv", "story,sentence\na,It flew.\na,It sank.\nb,It froze.\n", "`id_column=`"),
        ("a.csv", "id,doc_id,sentence\n1,a,It flew.\n2,a,It sank.\n", "`id_column=`"),
        ("a.csv", "id,sent,body\n1,Monday,It flew.\n", "`text_column=`"),
        ("a.csv", "1,draft,It flew.\n2,text,It sank.\n3,draft,It froze.\n", "`text_column=`"),
        ("a.tsv", "\tSentence 1\tSentence 2\nIt flew.\tIt sank.\n", "`text_column=`"),
        ("a.txt", "Monday\tIt flew.\nFriday\tIt sank.\n", '`format="tsv"`'),
    ],
)
def test_an_ambiguous_table_is_refused_with_the_option_that_settles_it(load, name, content, option):
    with pytest.raises(InputError, match=option):
        load(name, content, syntax=False)


def rows(*tokens):
    """A CoNLL-U sentence from each token's form, lemma, tag, head, label and any last column."""
    lines = []
    for number, token in enumerate(tokens, 1):
        form, lemma, tag, head, label, misc, *_ = [*token.split(), "_"]
        lines.append("\t".join([str(number), form, lemma, tag, "_", "_", head, label, "_", misc]))
    return "\n".join(lines) + "\n\n"


def columns(document):
    return build_grid(document, GridOptions()).columns()


def test_conllu_with_penn_tags(load):
    [document] = load("a.conll", rows("Pilots pilot NNS 2 nsubj", "fly fly VBP 0 root"))
    assert (columns(document), document.sentences[0].parse.tags) == ({"pilot": "S"}, ("NNS", "VBP"))


def test_conllu_coreference_is_used_when_asked_for(load):
    content = rows(
        "The the DET 2 det Entity=(1-person",
        "pilot pilot NOUN 3 nsubj Entity=1)",
        "landed land VERB 0 root",
    ) + rows(
        "Her her PRON 2 nmod:poss Entity=(2-person(1-person)",
        "friend friend NOUN 3 nsubj Entity=2)",
        "waved wave VERB 0 root",
    )
    assert columns(*load("a.conllu", content)) == {"friend": "-S", "pilot": "S-"}
    for reparse in (False, True):
        [linked] = load("a.conllu", content, coreference=True, reparse=reparse)
        assert columns(linked) == {"friend": "-S", "pilot": "SX"}


@pytest.mark.parametrize("kind", [*(kind for kind in KINDS if "grid" in kind), "entity-graph"])
def test_grid_kinds_learn_from_universal_dependencies_in_any_language(load, kind):
    def story(nouns):
        return "# newdoc\n" + "".join(
            rows(f"{a} {a} NOUN 2 nsubj", "näki nähdä VERB 0 root", f"{b}n {b} NOUN 2 obj")
            for a, b in pairwise(nouns)
        )

    nouns = ["kissa", "koira", "lintu", "kala", "kettu", "karhu", "pöllö", "orava"]
    *corpus, unseen = load("a.conllu", "".join(story(nouns[n:] + nouns[:n]) for n in range(8)))
    assert columns(unseen)["kissa"] == "OS-----"
    model = cohjax.train(corpus, kind=kind, grid=GridOptions())
    orders = [[1, 0, 3, 2, 5, 4, 6], [0, 2, 4, 6, 1, 3, 5], [0, 1, 2, 3, 4, 5, 6]]
    first, second, _ = model.rank(unseen, orders)
    assert first.order == orders[-1] and first.score > second.score
