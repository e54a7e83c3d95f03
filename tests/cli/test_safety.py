"""Mistakes get a message, and cost nothing."""

import csv
import io
import json
from pathlib import Path

import pytest

import cohjax
from cohjax.cli.writing import Writer


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("check a.txt --fail-under 50", "from 0 to 1"),
        ("order a.txt -m m --diff --json", "only the change"),
        ("order a.txt -m m --no-rearrange --top 2", "drop --no-rearrange"),
        ("score a.txt -m nothing", "cohjax train CORPUS"),
        ("score a.txt -m rows.jsonl", "not a cohjax model"),
        ("score missing.txt -m m", "missing.txt: there is no such file"),
        ("score a.txt -m m --json --csv", "not both"),
        ("score a.txt -m m --format doc", "no format 'doc'"),
        ("score a.txt -m m --process-id 1", "together"),
        ("score a.txt -m m --pipeline en_missing", "spacy download en_missing"),
        ("order a.txt -m m --first 0", "count from 1"),
        ("order a.txt -m m --first 6", "out of range"),
        ("order a.txt -m m --first 2 --last 2", "two positions"),
        ("order a.txt -m m --pin 2", "SENTENCE:POSITION"),
        ("order a.txt -m m --effort 0", "effort"),
        ("rank a.txt -m m", "--order"),
        ("rank a.txt -m m --order 0,1,2,3,4", "1 to 5"),
        ("rank rows.jsonl -m m", "same sentences"),
        ("explain rows.jsonl -m m", "--id 'r0'"),
        ("explain rows.jsonl -m m --id r9", "no document has the id"),
        ("explain a.txt -m m -o x --html x", "same name"),
        ("grid a.txt --plot grid.txt", ".png"),
        ("train a.txt -o new --kind magic", "naive-grid"),
        ("train a.txt typo.txt -o new --kind topic", "typo.txt"),
        ("train a.txt -o nowhere/new", "folder does not exist"),
        ("parse a.txt -o .", "it is a folder"),
    ],
)
def test_a_mistake_gets_a_message(run, line, message):
    result = run(line, 1)
    assert message in result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize(
    "line",
    [
        "order a.txt -m m -o a.txt",
        "order a.txt -m m -o link",
        "score a.txt -m m -o m",
        "explain a.txt -m m --html ./a.txt",
        "parse . -o a.txt",
        "train rows.jsonl --dev a.txt -o a.txt",
        "evaluate rows.jsonl -m m --permutations a.txt -o a.txt",
    ],
)
def test_an_input_is_never_replaced(run, line):
    Path("link").symlink_to("a.txt")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert "among the inputs" in run(line, 1).stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def spoil_a_row():
    first, *rest = Path("rows.jsonl").read_text().splitlines()
    Path("rows.jsonl").write_text("\n".join([first, "{broken", *rest]))


@pytest.mark.parametrize("command", ["score", "order", "grid"])
def test_a_bad_document_loses_no_other(run, command):
    spoil_a_row()
    assert "rows.jsonl, line 2" in run(f"{command} rows.jsonl -m m -o out.jsonl", 1).stderr
    written = Path("out.jsonl").read_text().splitlines()
    records = [json.loads(line) for line in written]
    if command == "score":
        assert "not valid JSON" in records.pop(1)["reason"]
    assert [record["id"] for record in records] == ["r0", "r1", "r2"]


@pytest.mark.parametrize(
    "line", ["score empty -m m", "grid empty", "parse empty", "order a.txt -m m --first 9"]
)
def test_a_run_without_results_leaves_the_output_alone(run, line):
    Path("empty").touch()
    Path("out").write_text("earlier results")
    run(f"{line} -o out", 1)
    assert Path("out").read_text() == "earlier results"


def test_a_model_of_part_of_a_corpus_replaces_another_only_on_request(run):
    spoil_a_row()
    run("parse rows.jsonl -o rows.parsed", 1)
    assert len(cohjax.read("rows.parsed")) == 3
    line = "train rows.jsonl --kind naive-grid --pronouns -o"
    run(f"{line} new", 1)
    assert cohjax.load("new").domain.documents == 3
    assert "--skip-bad" in run(f"{line} m", 1).stderr
    assert cohjax.load("m").domain.documents == 30
    run(f"{line} m --skip-bad", 1)
    assert cohjax.load("m").domain.documents == 3


def test_csv_is_safe_carries_columns_and_has_no_raw_score(run):
    Path("t.csv").write_text(
        "id,text,coherence,change\n=1+1,The engine quit. The pilot landed.,@SUM(A1);=2,-3.5\n"
    )
    options = "t.csv -m m --text-column text --carry coherence,change"
    (row,) = csv.DictReader(io.StringIO(run(f"score {options} --csv").stdout))
    assert (row["id"], row["input_coherence"], row["change"]) == ("'=1+1", "'@SUM(A1);=2", "-3.5")
    assert "score" not in row
    (record,) = run(f"order {options} --json").records
    assert record["fields"] == {"coherence": "@SUM(A1);=2", "change": "-3.5"}


@pytest.mark.parametrize(
    "command", ["score -m m", "grid", "explain -m m", "order -m m --confidence"]
)
def test_text_never_controls_the_terminal(run, command):
    text = ["The [bold]engine[/red] \x1b[2J quit.", "The pilot :smile: landed."]
    Path("t.jsonl").write_text(json.dumps({"id": "[/x]\x1b]0;title\x07", "sentences": text}))
    output = run(f"{command} t.jsonl").output
    assert not {"\x1b", "\x07", "\N{SMILING FACE WITH OPEN MOUTH AND SMILING EYES}"} & set(output)
    assert "[/x]" in output or "[/red]" in output


def test_ordered_text_is_exact_except_on_a_terminal():
    class Terminal(io.BytesIO):
        def isatty(self):
            return True

    for file, expected in ((io.BytesIO(), b"a\x1b[2J\r\n"), (Terminal(), b"a\\x1b[2J\r\n")):
        Writer(file).line("a\x1b[2J\r\n")
        assert file.getvalue() == expected


def test_a_text_that_is_too_long_is_refused_unparsed_and_loses_no_other(run, tmp_path):
    (tmp_path / "long.txt").write_text("The engine quit. " * 2049)
    for command in (
        "score long.txt",
        "order long.txt",
        "explain long.txt",
        "insert long.txt So.",
        "evaluate long.txt",
    ):
        refusal = run(f"{command} -m m --pipeline no_such_pipeline", status=1).stderr
        assert "long.txt: at least 2,049 sentences" in refusal and "Split the text" in refusal
    assert len(run("score long.txt a.txt -m m --json", status=1).records) == 2
    (tmp_path / "two.jsonl").write_text(
        f'{{"text": "{"It quit. " * 2049}"}}\n{{"text": "It quit."}}'
    )
    several = run("insert two.jsonl So. -m m", status=1)
    assert "Pick it with --id" in several.stderr and not several.stdout
