"""What each command prints."""

import csv
import inspect
import io
import json
from dataclasses import fields
from pathlib import Path

import pytest

import cohjax
from cohjax.cli.commands.train import checkpoint_folder
from cohjax.cli.options import Reading


def table(result):
    return list(csv.DictReader(io.StringIO(result.stdout)))


def lines():
    return Path("a.txt").read_text().splitlines()


def test_every_reading_option_is_offered():
    options = set(inspect.signature(cohjax.stream).parameters) - {
        "inputs",
        "on_error",
        "processes",
        "limit",
    }
    assert {field.name for field in fields(Reading)} == options - {"syntax"}


def test_score_prints_what_the_library_returns(run):
    result = run("score rows.jsonl - -m m --json", input="The engine quit.")
    expected = cohjax.load("m").score_all(cohjax.read("rows.jsonl"))
    assert result.records[:3] == [each.to_dict() for each in expected]
    assert (result.records[3]["id"], result.records[3]["coherence"]) == ("stdin", None)
    assert "4 documents, 16 sentences" in result.stderr
    shown = run("score rows.jsonl -m m").stdout.splitlines()[1].split()
    assert shown == [f"{result.records[0]['coherence']:.3f}", "5", "r0"]


def test_order_prints_the_text_and_says_when_it_is_no_better(run):
    (record,) = run("order a.txt -m m --decode best --top 2 --confidence --json").records
    assert record["sentences"] == [lines()[index] for index in record["order"]]
    assert record["score"] >= record["input_score"]
    assert (len(record["best"]), len(record["confidence"])) == (2, 5)
    run("order a.txt -m m --decode best -o b.txt")
    assert Path("b.txt").read_text().splitlines() == record["sentences"]
    assert "nothing better than the input" in run("order b.txt -m m --decode best").stderr
    assert "==> r2 <==" in run("order rows.jsonl -m m --top 2 --confidence").stdout
    (row,) = table(run("order a.txt -m m --decode best --csv"))
    assert [int(number) - 1 for number in row["order"].split()] == record["order"]


def test_pins_count_from_one(run):
    (record,) = run("order a.txt -m m --first -1 --last 1 --pin 2:4 --json").records
    assert [record["order"][at] for at in (0, 4, 3)] == [4, 0, 1]


def test_paragraphs_move_whole(run):
    Path("draft.txt").write_text(" ".join(lines()[3:]) + "\n\n" + " ".join(lines()[:3]))
    (record,) = run("order draft.txt -m m --unit paragraph --json").records
    assert record["order"] in ([0, 1, 2, 3, 4], [2, 3, 4, 0, 1])


def test_rank_takes_numbers_or_versions(run):
    Path("orders.json").write_text("[[0, 1, 2, 3, 4]]")
    Path("b.txt").write_text(" ".join(lines()[i] for i in (2, 0, 1, 4, 3)))
    expected = cohjax.load("m").rank(lines(), [[0, 1, 2, 3, 4], [2, 0, 1, 4, 3]])
    for line in ("a.txt --order 3,1,2,5,4 --orders orders.json", "a.txt b.txt"):
        records = run(f"rank {line} -m m --json").records
        assert [(r["order"], r["score"]) for r in records] == expected
    assert {r["id"]: r["order"][0] for r in records} == {"a.txt": 0, "b.txt": 2}


def test_explain_and_insert_report_on_one_document(run):
    model, document = cohjax.load("m"), cohjax.read("rows.jsonl")[1]
    (record,) = run("explain rows.jsonl --id r1 -m m --json --html page.html").records
    assert record == json.loads(json.dumps(model.explain(document).to_dict()))
    assert Path("page.html").read_text() == model.explain(document).to_html()
    (record,) = run("insert rows.jsonl 'The engine quit.' --id r1 -m m --json").records
    assert record == json.loads(json.dumps(model.insert(document, "The engine quit.").to_dict()))
    assert "pilot" in run("explain a.txt -m m").stdout


def test_topics_and_plots(run):
    (record,) = run("topics -m aviation --json --plot-trace trace.svg").records
    assert len(record["topics"]) > 1
    assert "<svg" in Path("trace.svg").read_text()
    run("grid a.txt --plot grid.png")
    assert Path("grid.png").read_bytes().startswith(b"\x89PNG")


def test_grid_follows_the_options_and_the_model(run):
    Path("g.txt").write_text("The engine quit. He restarted the engine.")
    assert run("grid g.txt --json").records == [{"id": "g.txt", "entities": {"engine": "SO"}}]
    assert "S O  engine" in run("grid g.txt").stdout
    assert [row["role"] for row in table(run("grid g.txt --csv"))] == ["S", "O"]
    for options in ("--pronouns", "-m m"):
        assert "-S" in run(f"grid g.txt {options} --json").records[0]["entities"].values()


def test_evaluate_prints_one_object_and_compares(run):
    (record,) = run("evaluate rows.jsonl -m m --against m --json --per-document").records
    expected = cohjax.load("m").evaluate(cohjax.read("rows.jsonl")).to_dict(per_document=True)
    assert {name: record[name] for name in expected} == expected
    assert record["comparison"]["tau"]["p_value"] == 1
    assert "Discrimination" in run("evaluate rows.jsonl -m m --tasks discrimination").stdout
    rows = table(run("evaluate rows.jsonl -m m --tasks insertion,blocks --csv"))
    assert [float(row["insertion"]) for row in rows] == [
        each["insertion"] for each in expected["per_document"]
    ]


def test_parse_then_train_gives_the_library_s_model(run):
    run("parse rows.jsonl -o rows.parsed")
    result = run("train rows.parsed -o new --kind naive-grid --seed 3 --merge-names --dev a.txt")
    assert "3 documents, 15 sentences" in result.stderr
    assert result.stdout == ""
    options = {"seed": 3, "grid": cohjax.GridOptions(merge_names=True), "dev": [lines()]}
    cohjax.train(cohjax.read("rows.jsonl"), kind="naive-grid", **options).save("expected")
    assert Path("new").read_bytes() == Path("expected").read_bytes()


@pytest.mark.parametrize("parent", [None, "kept"])
def test_checkpoints_outlive_an_interruption_and_not_a_success(run, monkeypatch, parent):
    from cohjax.numerics.checkpoint import Checkpoint

    found = []

    def train(documents, checkpoint, progress, **options):
        found.append(Checkpoint(checkpoint, [1]).load([0]))
        Checkpoint(checkpoint, [1]).save([7])
        progress("Sampling topics", 10, 10, {"log_joint": -12345.6, "topics": 41})
        if len(found) == 1:
            raise KeyboardInterrupt
        return cohjax.load("m")

    monkeypatch.setattr("cohjax.training.train", train)
    Path("kept").mkdir()
    Path("kept/0123456789abcdef.npz").write_text("another run's")
    line = "train a.txt -o new --kind topic" + (f" --checkpoint {parent}" if parent else "")
    assert "log joint -12,346, topics 41" in run(line, 130).stderr
    assert not Path("new").exists()
    folder = checkpoint_folder(Path("new"), parent and Path(parent))
    (folder / "notes.txt").write_text("mine")
    assert "Resuming" in run(line).stderr
    assert found == [[0], [7]]
    assert [path.name for path in folder.iterdir()] == ["notes.txt"]
    assert Path("kept/0123456789abcdef.npz").exists()


@pytest.mark.parametrize("command", ["explain a.txt", "insert a.txt 'The pilot left.'"])
def test_piped_reports_fit_the_columns_and_are_not_padded(run, monkeypatch, command):
    monkeypatch.setenv("COLUMNS", "40")
    rows = run(f"{command} -m m").stdout.splitlines()
    assert 30 < max(map(len, rows)) <= 40
    assert not any(row.endswith(" ") for row in rows)
