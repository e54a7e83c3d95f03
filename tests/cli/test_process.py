"""What only a real process shows."""

import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from cohjax.cli.runtime import configure_jax

COMMAND = [sys.executable, "-m", "cohjax"]


def imports_of(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "cohjax", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return done.stdout, {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_help_loads_neither_spacy_nor_jax():
    text, modules = imports_of("--help")
    assert "cohjax train reports/" in text
    assert "typer" in modules
    assert not modules & {"spacy", "jax"}


def test_a_parsed_file_needs_no_spacy(run):
    run("parse a.txt -o a.parsed")
    text, modules = imports_of("score", "a.parsed", "-m", "m", "--json")
    assert json.loads(text)["id"] == "a.txt"
    assert "jax" in modules
    assert not modules & {"spacy", "numpyro", "optax", "rich.console"}
    assert imports_of("score", "a.parsed", "-m", "m", "--json")[0] == text, "from kept programs"


def test_loading_a_full_model_imports_nothing_that_only_training_needs():
    script = "import sys, cohjax; cohjax.load('aviation'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "cohjax.models.pairs.network" in modules
    assert not {"optax", "numpyro", "scipy.sparse", "spacy"} & set(modules)


def test_a_closed_pipe_ends_the_run_quietly(run):
    run("parse a.txt -o a.parsed")
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, "grid", "a.parsed"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.skipif(sys.platform == "win32", reason="it has no SIGTERM to catch")
def test_sigterm_leaves_no_partial_file(tmp_path):
    (tmp_path / "out").write_text("earlier results")
    script = (
        "import signal\nfrom cohjax.files import atomic_write\n"
        "with atomic_write('out'), atomic_write('other'): signal.raise_signal(signal.SIGTERM)"
    )
    assert (
        subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == -signal.SIGTERM
    )
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier results"]


def test_a_truncated_cache_entry_is_replaced(tmp_path):
    script = (
        "from cohjax.cli.runtime import configure_jax; configure_jax()\n"
        "import jax; print(jax.jit(lambda x: x + 1)(1))"
    )

    def run():
        environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(tmp_path)}
        done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)
        assert done.stdout.split() == [b"2"] and b"Error reading" not in done.stderr

    run()
    (entry,) = tmp_path.glob("*-cache")
    whole = entry.read_bytes()
    entry.write_bytes(whole[: len(whole) // 2])
    run()
    assert entry.stat().st_size > 0.9 * len(whole)


def test_a_kept_program_is_loaded_without_tracing_until_it_is_damaged_or_stale(
    tmp_path, monkeypatch
):
    from cohjax.models.dense import Dense
    from cohjax.numerics import programs

    layer, traced = Dense.random(np.random.default_rng(0), 3, 2), []

    def apply(layer, x):
        traced.append(x.shape)
        return {"y": layer(x)}

    def traces(rows):
        traced.clear()
        x = np.arange(3 * rows, dtype=np.float32).reshape(rows, 3)
        found = programs.KeptProgram(apply, {}, tmp_path)(layer, x)
        np.testing.assert_allclose(found["y"], layer(x), rtol=1e-5)
        return len(traced)

    assert [traces(1), traces(1), traces(2), traces(1)] == [1, 0, 1, 0]
    for entry in tmp_path.iterdir():
        entry.write_bytes(entry.read_bytes()[:-9])
    assert [traces(1), traces(1)] == [1, 0]
    monkeypatch.setattr(programs, "_source", lambda: b"another release")
    assert [traces(1), traces(1)] == [1, 0]
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("files", [["upgraded.py"], []])
def test_no_program_is_kept_for_source_that_is_not_the_one_running(tmp_path, monkeypatch, files):
    from cohjax.numerics import programs

    for name in files:
        (tmp_path / name).write_text("written after the import")
    monkeypatch.setattr(programs, "_PACKAGE", tmp_path)
    monkeypatch.setattr(programs, "_IMPORTED_AT", tmp_path.stat().st_ctime - 10)
    assert programs.KeptProgram(lambda x: x + 1, {}, tmp_path)(np.ones(1)) == 2
    assert [path.name for path in tmp_path.iterdir()] == files


def test_a_kept_program_serves_only_its_own_static_settings(tmp_path):
    from cohjax.models.encoder.transformer import LayerNorm
    from cohjax.numerics import programs

    x = np.array([-1, 1], np.float32)
    for epsilon, expected in [(0.0, 1.0), (3.0, 0.5)]:
        norm = LayerNorm(np.ones(2, np.float32), np.zeros(2, np.float32), epsilon)
        found = programs.KeptProgram(LayerNorm.__call__, {}, tmp_path)(norm, x)
        np.testing.assert_allclose(found, expected * x, rtol=1e-5)
    assert len(list(tmp_path.iterdir())) == 2


def test_the_shell_completes_kinds():
    request = {"_COHJAX_COMPLETE": "complete_bash", "COMP_WORDS": "cohjax train --kind top"}
    output = subprocess.check_output(COMMAND, env=os.environ | request | {"COMP_CWORD": "3"})
    assert output.split() == [b"topic-naive", b"topic"]


def test_two_processes_give_the_result_of_one(run):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    line = f"score rows.jsonl -m m --json --coordinator 127.0.0.1:{port} --processes 2"
    processes = [
        subprocess.Popen(
            [*COMMAND, *line.split(), "--process-id", str(number)],
            stdout=subprocess.PIPE,
            env=os.environ | {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "1"},
        )
        for number in range(2)
    ]
    try:
        first, second = (process.communicate(timeout=240)[0] for process in processes)
    finally:
        for process in processes:
            process.kill()
    assert [process.returncode for process in processes] == [0, 0]
    assert second == b""
    expected = run("score rows.jsonl -m m --json").records
    for line, record in zip(first.splitlines(), expected, strict=True):
        assert json.loads(line) == record | {"score": pytest.approx(record["score"])}


@pytest.mark.parametrize("is_writable", [True, False])
def test_jax_gets_a_cache_where_one_can_be_made(tmp_path, monkeypatch, is_writable):
    folder = tmp_path if is_writable else Path(__file__)
    monkeypatch.setattr("cohjax.cli.runtime.user_cache_path", lambda name: folder / name)
    monkeypatch.setattr(os, "environ", {})
    configure_jax()
    assert ("JAX_COMPILATION_CACHE_DIR" in os.environ) == is_writable
    assert 1 <= int(os.environ["JAX_NUM_CPU_DEVICES"]) <= 8


def test_the_user_s_settings_stand(monkeypatch):
    settings = {
        "JAX_COMPILATION_CACHE_DIR": "mine",
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "5",
        "XLA_FLAGS": "--xla_force_host_platform_device_count=3",
    }
    monkeypatch.setattr(os, "environ", dict(settings))
    configure_jax()
    assert os.environ == settings
