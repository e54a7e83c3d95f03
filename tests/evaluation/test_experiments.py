"""The experiments, on a tiny invented copy of the data folder, with the quickest models."""

import gzip
import json

import pytest

import cohjax
from cohjax.evaluation.metrics import share
from cohjax.evaluation.summary import DocumentResult
from cohjax.models.pairs.settings import NetworkSettings
from experiments import ablation, paper, results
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
    for id in (f"GUM_{genre}_{number}" for genre in ("bio", "news") for number in range(4)):
        lines = [f"# newdoc id = {id}"]
        for sentence in next(texts)[:5]:
            lines.append(f"# text = {sentence}")
            for at, word in enumerate(sentence.split(), 1):
                lines.append(f"{at}\t{word}\t{word}\tX\tX\t_\t{at - 1}\tdep\t_\t_")
            lines.append("")
        write(f"gum/dep/{id}.conllu", "\n".join(lines) + "\n")
    for name in ("onestop", "stack_exchange"):
        rows = [json.dumps({"sentences": next(texts), "starts": [0]}) for _ in range(2)]
        write(f"prose-dev/{name}.jsonl.gz", "\n".join(rows))
    rated = [{"article": n % 2, "rating": n, "text": " ".join(next(texts))} for n in range(6)]
    write("summeval/test.jsonl", "\n".join(map(json.dumps, rated)))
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

    def train(documents, encoder=None, **_):
        return backwards if encoder == "general" else grid_model

    monkeypatch.setattr(cohjax, "train", train)
    systems = "full full+encoder naive-grid aviation general ridge"
    files = f"--aviation {tmp_path / 'm'} --general {tmp_path / 'm'}"
    rows = run(results, f"--split test --systems {systems} {files}")
    assert {row[0] for row in rows if len(row) == 2} >= {"intact", "splice"}
    assert {(row[0], row[2]) for row in rows if len(row) > 2} >= {
        ("AIRPLANE test", "`full`"),
        ("NTSB test", "`aviation`"),
        ("NIPS test", "`ridge`"),
        ("NIPS test", "`full --encoder general`"),
        ("GUM, news", "`general`"),
        ("GUM, all", "`general`"),
        ("SummEval test", "`general`"),
        ("Published grids, test", "`naive-grid`"),
        ("NTSB test", "consensus"),
        ("AIRPLANE test", "positions"),
    }
    assert not any("-" in row for row in rows if row[0].startswith(("GUM", "SummEval")))
    taus = {row[2]: float(row[3].split()[0]) for row in rows if row[0] == "NIPS test"}
    assert taus["`full --encoder general`"] < taus["`full`"]


def test_the_ablation_tests_each_change_against_the_whole_and_reads_no_test_split(
    run, corpus, unseen, monkeypatch
):
    splits = {"nips-train": corpus, "nips-dev": unseen}
    monkeypatch.setattr(Corpora, "__getitem__", lambda _, name: splits[name])
    monkeypatch.setattr(ablation, "_SWEEPS", 15)
    monkeypatch.setattr(ablation, "choose_grid_options", lambda *_: cohjax.GridOptions())
    monkeypatch.setattr(ablation.Trainer, "candidates", [NetworkSettings(epochs=1)])
    rows = run(ablation, "--corpora nips --without topic+network pronouns")
    _, whole, grids, _, network, reseeded, without = rows
    assert [row[0] for row in (grids, without)] == ["topic+network", "pronouns"]
    assert float(grids[2]) == pytest.approx(float(grids[1]) - float(whole[1]), abs=2e-3)
    assert float(grids[2]) < 0 < float(grids[5]) and float(grids[6]) < 0.05
    assert len({row[4] for row in (network, reseeded, without)}) == 3


def test_a_table_runs_only_the_tasks_that_it_shows(run, data, grid_model, tmp_path, monkeypatch):
    grid_model.save(tmp_path / "m")
    monkeypatch.setattr(cohjax.Model, "order_all", None)
    _, row = run(results, f"--sections damage --aviation {tmp_path / 'm'}")
    expected = grid_model.evaluate(cohjax.read(data / "ntsb/dev.jsonl.gz"), tasks=["splice"])
    assert row[5].startswith(f"{expected['splice'].value:.3f} (")


def test_a_sample_of_prose_is_seeded_and_takes_from_every_genre(data, grid_model):
    def sample(limit):
        ((_, test),) = Benchmarks(Corpora(data), "test", 2, limit).prose(grid_model).splits
        return test

    assert sample(4) == sample(None)[:4]
    assert sorted(passage.fields["genre"] for passage in sample(4)) == ["bio"] * 2 + ["news"] * 2
    assert not any(passage.has_syntax for passage in sample(None))


def test_dev_data_has_no_test_document_and_no_split_overlaps(data, grid_model):
    corpora = Corpora(data, data / "parsed")
    dev = Benchmarks(corpora, "dev", folds=2)
    aviation = dev.aviation(grid_model, with_training=True)
    for benchmark in (dev.airplane, dev.grids, dev.nips, *aviation, dev.prose(grid_model)):
        for train, test in benchmark.splits:
            assert not {d.id for d in train} & {d.id for d in test}
            assert not any(d.id.startswith(("test", "GUM")) for d in train + test)
    assert not any(name.endswith("-test") for name in corpora._loaded)


def test_passages_are_consecutive_and_of_five_to_fifteen_sentences(unseen):
    document = unseen[0].select([0, 1, 2, 3, 4] * 20)
    pieces = passages(document)
    assert all(5 <= len(piece) <= 15 for piece in pieces)
    joined = [sentence.text for piece in pieces for sentence in piece.sentences]
    assert joined == [sentence.text for sentence in document.sentences][: max(len(joined), 96)]
