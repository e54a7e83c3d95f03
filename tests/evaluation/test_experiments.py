"""The experiments, on a tiny invented copy of the data folder, with the quickest models."""

import gzip
import json
from dataclasses import replace

import pytest

import cohjax
from cohjax.evaluation.metrics import share
from cohjax.evaluation.summary import DocumentResult
from experiments import bundle, paper, results
from experiments.benchmarks import Benchmarks, passages
from experiments.common import Corpora
from tests.invented import reports


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    root, texts = tmp_path_factory.mktemp("data"), iter(reports(80))

    def write(name, content):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        encoded = content.encode()
        (root / name).write_bytes(gzip.compress(encoded) if name.endswith(".gz") else encoded)

    for split, count in (("train", 10), ("test", 3)):
        for number in range(count):
            write(f"airplane/{split}/{split}{number}", "\n".join(next(texts)[:5]))
            write(f"airplane/grids/{split}/{number}.grid", f"A S O -\nB{number} - X S\n")
    write(
        "airplane/test-permutations.json",
        json.dumps({f"test{number}": [[4, 3, 2, 1, 0]] for number in range(3)}),
    )
    for corpus in ("ntsb", "nips"):
        for split in ("train", "dev", "test"):
            rows = [json.dumps({"sentences": next(texts)}) for _ in range(6)]
            write(f"{corpus}/{split}.jsonl.gz", "\n".join(rows))
    write("gum/splits.md", "# Splits\n## dev\n* GUM_bio_0\n## test\n* GUM_bio_1\n## train\n")
    ids = [f"GUM_{genre}_{number}" for genre in ("bio", "news") for number in range(4)]
    (root / "parsed").mkdir()
    gum = [replace(cohjax.parse(next(texts)), id=id) for id in ids]
    cohjax.write_parsed(gum, root / "parsed/gum-spacy.parsed")
    return root


@pytest.fixture
def run(data, capsys):
    def rows(experiment, line):
        experiment.main([str(data), "--parsed", str(data / "parsed"), *line.split()])
        lines = capsys.readouterr().out.splitlines()
        return [line[2:-2].split(" | ") for line in lines if line.startswith("| ")]

    return rows


def test_the_paper_s_tables_hold_what_evaluate_measures(run, data):
    rows = run(paper, "--kinds naive-grid ridge --folds 2 --seeds 3")
    assert [row[0] for row in rows] == ["System", "`naive-grid`", "`ridge`"] * 2
    assert {len(row) for row in rows} == {8}
    model = cohjax.train(cohjax.read(data / "airplane/train"), kind="naive-grid", seed=3)
    expected = model.evaluate(cohjax.read(data / "airplane/test"), decode="best", seed=3)
    assert rows[1][1].startswith(f"{expected['tau'].value:.3f} (")
    assert rows[4][-1] == "81%"


def test_the_topic_model_gets_a_row_a_seed_and_their_mean(run, grid_model, monkeypatch):
    monkeypatch.setattr(cohjax, "train", lambda *_, **__: grid_model)
    rows = run(paper, "--tables 1 --kinds topic --seeds 0 1")
    assert [row[0].split(", ")[1] for row in rows[1:]] == ["seed 0", "seed 1", "mean of 2 seeds"]


def test_seeds_are_averaged_within_each_document():
    runs = [cohjax.Evaluation((DocumentResult("a", 3, {"tau": share(t)}),)) for t in (1, -0.5)]
    assert paper.mean_over_seeds(runs)["tau"] == (0.25, 0.25, 0.25, 1)


def test_every_section_of_the_results_has_rows(run, grid_model, tmp_path, monkeypatch):
    grid_model.save(tmp_path / "m")
    backwards = grid_model.with_parameters(-grid_model.parameters)

    def train(documents, without=(), **_):
        return backwards if "words" in without else grid_model

    monkeypatch.setattr(cohjax, "train", train)
    systems = "full naive-grid aviation general ridge"
    rows = run(results, f"--split test --systems {systems} --aviation {tmp_path / 'm'}")
    assert {(row[0], row[2]) for row in rows} >= {
        ("AIRPLANE test", "`full`"),
        ("NTSB test", "`aviation`"),
        ("NIPS test", "`ridge`"),
        ("GUM, all of these", "`general`"),
        ("Published grids, test", "`naive-grid`"),
        ("NTSB test", "consensus"),
        ("AIRPLANE test", "positions"),
    }
    ablations = {row[0]: row for row in rows if row[0].startswith("without ")}
    whole, worse = (float(ablations[f"without {n}"][1].split()[0]) for n in ("syntax", "words"))
    assert worse < whole
    assert float(ablations["without words"][-1].split()[0]) == pytest.approx(
        worse - whole, abs=2e-3
    )


def test_dev_data_has_no_test_document_and_no_split_overlaps(data, grid_model):
    corpora = Corpora(data, data / "parsed")
    dev = Benchmarks(corpora, "dev", folds=2)
    aviation = dev.aviation(grid_model, with_training=True)
    for benchmark in (dev.airplane, dev.grids, dev.nips, *aviation, *dev.gum()):
        for train, test in benchmark.splits:
            assert not {d.id for d in train} & {d.id for d in test}
            assert not any(d.id.startswith(("test", "GUM_bio_1")) for d in train + test)
    assert not any(name.endswith("-test") for name in corpora._loaded)


def test_passages_are_consecutive_and_of_five_to_fifteen_sentences(unseen):
    document = unseen[0].select([0, 1, 2, 3, 4] * 20)
    pieces = passages(document)
    assert all(5 <= len(piece) <= 15 for piece in pieces)
    joined = [sentence.text for piece in pieces for sentence in piece.sentences]
    assert joined == [sentence.text for sentence in document.sentences][: max(len(joined), 96)]


def test_bundle_writes_a_model_that_loads(run, tmp_path, monkeypatch):
    monkeypatch.setattr(bundle, "GENERAL_GOES_WITHOUT", ("topic", "network", "relaxed-grid"))
    assert run(bundle, f"--models general --output {tmp_path}")[1][:2] == ["`general`", "8"]
    assert cohjax.load(tmp_path / "general.cohjax").estimator.names == ("naive-grid",)
