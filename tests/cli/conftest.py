import json
import shlex

import pytest
from typer.testing import CliRunner

import cohjax
from cohjax.cli.app import app
from tests.invented import reports


@pytest.fixture(scope="session")
def grid_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "grid.cohjax"
    cohjax.train(reports(30), kind="naive-grid", grid=cohjax.GridOptions(pronouns=True)).save(path)
    return path


@pytest.fixture
def run(grid_file, tmp_path, monkeypatch):
    """Run a command line in a folder that has a model `m`, `a.txt` and `rows.jsonl`."""
    monkeypatch.chdir(tmp_path)
    texts = reports(3, seed=7)
    (tmp_path / "m").write_bytes(grid_file.read_bytes())
    (tmp_path / "a.txt").write_text("\n".join(texts[0][:5]) + "\n")
    rows = [json.dumps({"id": f"r{i}", "sentences": text[:5]}) for i, text in enumerate(texts)]
    (tmp_path / "rows.jsonl").write_text("\n".join(rows) + "\n")

    def invoke(line, status=0, input=None):
        result = CliRunner().invoke(app, shlex.split(line), input=input, catch_exceptions=False)
        assert status in (None, result.exit_code), result.output
        if "--json" in line:
            result.records = [json.loads(line) for line in result.stdout.splitlines()]
        return result

    return invoke
