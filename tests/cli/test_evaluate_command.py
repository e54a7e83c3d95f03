"""Ratings, written shuffles and the table of kinds."""

import csv
import io
import json
import shutil
from functools import partial
from pathlib import Path

import pytest

import cohjax
from cohjax.cli.job import Job
from cohjax.cli.kinds import Split
from cohjax.evaluation.cross_validation import cross_validate
from cohjax.evaluation.trials import Trials
from cohjax.numerics.cores import Processes
from tests.invented import reports

KINDS = "evaluate four.jsonl --kinds naive-grid,relaxed-grid --tasks discrimination"


@pytest.fixture(autouse=True)
def trainings(run, tmp_path, monkeypatch):
    """Writes a rated corpus, makes training quick, and lists what was trained."""
    rows = (
        json.dumps({"id": f"t{i}", "sentences": text[: 5 - i], "stars": i % 4, "set": i % 2})
        for i, text in enumerate(reports(4, seed=3))
    )
    Path("four.jsonl").write_text("\n".join(rows))
    train, calls = cohjax.train, []

    def quick(documents, kind, **options):
        calls.append((kind, [document.id for document in documents]))
        if len(calls) == 4 and Path("interrupt").exists():
            raise KeyboardInterrupt
        return train(documents, kind="naive-grid", grid=cohjax.GridOptions(), **options)

    monkeypatch.setattr("cohjax.training.train", quick)
    monkeypatch.setattr("cohjax.cli.kinds.user_cache_path", lambda name: tmp_path / "cache")
    return calls


def test_ratings_need_no_carry_and_run_no_other_task(run):
    (record,) = run("evaluate four.jsonl -m m --ratings stars --group set --json").records
    texts = cohjax.read("four.jsonl", carry=["stars", "set"])
    assert (
        record
        == {"model": "m"} | cohjax.load("m").evaluate(texts, ratings="stars", group="set").to_dict()
    )
    assert "word_count" in record and "tau" not in record
    assert "no field 'typo'" in run("evaluate four.jsonl -m m --ratings typo", 1).stderr


def test_shuffles_are_written_without_a_model(run):
    assert run("evaluate four.jsonl --write-shuffles out.jsonl --seed 2").stdout == ""
    written = [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()]
    assert written == [trial.to_dict() for trial in Trials(cohjax.read("four.jsonl"), seed=2)]


def test_kinds_are_cross_validated_and_resume_after_an_interruption(run, trainings):
    Path("interrupt").touch()
    run(f"{KINDS} --folds 2 --csv", 130)
    run(f"{KINDS} --folds 2 --seed 1 --checkpoint . --latex")
    assert len(trainings) == 8
    result = run(f"{KINDS} --folds 2 --csv")
    assert trainings[8:] == [trainings[3]]
    assert not list(Path("cache/evaluate").iterdir()) and not list(Path().glob(".*"))
    first, second = csv.DictReader(io.StringIO(result.stdout))
    fit = partial(cohjax.train, kind="naive-grid")
    expected = cross_validate(fit, cohjax.read("four.jsonl"), folds=2, tasks=["discrimination"])
    assert float(first["value"]) == pytest.approx(expected["discrimination"].value)
    assert (second["system"], second["against"], second["p_value"]) == (
        "relaxed-grid",
        "naive-grid",
        "1.0",
    )


@pytest.mark.parametrize("gone", ["cache/evaluate/.*", "cache"])
def test_a_kind_is_not_lost_with_the_folder_of_its_checkpoints(run, monkeypatch, gone):
    evaluate = cohjax.Model.evaluate

    def while_another_run_ends(*arguments, **options):
        for folder in Path().glob(gone):
            shutil.rmtree(folder)
        return evaluate(*arguments, **options)

    monkeypatch.setattr(cohjax.Model, "evaluate", while_another_run_ends)
    result = run(f"{KINDS} --test rows.jsonl --json")
    assert list(result.records[0]["systems"]) == ["naive-grid", "relaxed-grid"]
    assert ("cannot be resumed" in result.stderr) == (gone == "cache")


def test_processes_without_a_shared_disk_resume_alike(trainings):
    texts, options = cohjax.read("four.jsonl"), {"tasks": ["discrimination"], "seed": 0}
    messages = {}

    def measure(index):
        """What a process finds, and how often it trains. Process 0 has to go first."""

        def exchange(message):
            messages[index] = message
            return list(messages.values())

        Path(f"disk{index}").mkdir(exist_ok=True)
        trainings.clear()
        split = Split(texts[:2], Trials(texts[2:], **options), None, options, Path(f"disk{index}"))
        result = split.measure(Job(Processes(index, 2, exchange)), "naive-grid", "")
        return result.to_dict(), len(trainings)

    found, _ = measure(0)
    assert [measure(0), measure(1)] == [(found, 0)] * 2
    next(Path("disk0").glob("*/*.json")).unlink()
    assert [measure(0), measure(1)] == [(found, 1)] * 2


def test_kinds_are_measured_on_a_test_set(run, trainings):
    run(f"{KINDS} --test rows.jsonl --against relaxed-grid -o table.md")
    assert [ids for _, ids in trainings] == [["t0", "t1", "t2", "t3"]] * 2
    assert "| naive-grid | " in Path("table.md").read_text()
    assert "against relaxed-grid" in Path("table.md").read_text()
    assert "among the training texts: 4 of 4" in run(f"{KINDS} --test four.jsonl").stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--kinds magic", "no kind 'magic'"),
        ("--kinds topic -m m", "not both"),
        ("--kinds topic --folds 2 --test a.txt", "not both"),
        ("--kinds topic --folds 9", "cannot make 9 folds"),
        ("--kinds topic --folds 2 --tasks tau", "no task"),
        ("--kinds topic --test typo", "typo: there is no such"),
        ("--kinds topic --against full", "one of them"),
        ("-m m --folds 2", "need --kinds"),
        ("-m m --latex --csv", "not both"),
        ("--write-shuffles four.jsonl", "among the inputs"),
    ],
)
def test_a_mistake_is_refused_before_training(run, trainings, options, message):
    assert message in run(f"evaluate four.jsonl {options}", 1).stderr
    assert not trainings
