"""Several devices, and two processes on loopback, give the result of one device.

JAX fixes its devices at start-up, so each run is a process of its own, which runs this file.
"""

import json
import os
import socket
import subprocess
import sys
import threading
from functools import cache
from pathlib import Path

import jax
import numpy as np
import pytest
from threadpoolctl import threadpool_info

import cohjax
from cohjax.numerics import devices
from cohjax.scoring.orders import score_orders
from cohjax.scoring.padding import size_for_count

LIBRARY = [sys.executable, __file__]
COMMAND = [sys.executable, "-m", "cohjax"]
# Neither the chains nor the texts split evenly among three devices.
CHAINS, SWEEPS, TEXTS = 4, 4, 5
GRID = cohjax.GridOptions(merge_names=True)


def use_the_library(checkpoint):
    swept = []

    def progress(stage, done, total, figures):
        swept.extend([done] * (stage == "Sampling topics"))
        if swept == [1]:
            raise InterruptedError

    def train(folder):
        return cohjax.train(
            cohjax.read("corpus.parsed"),
            kind="topic",
            dev=cohjax.read("texts.parsed"),
            grid=GRID,
            chains=CHAINS,
            sweeps=SWEEPS,
            checkpoint=folder,
            progress=progress,
        )

    # Each process has a folder of its own, as on machines that share no disk.
    folder = Path(f"{checkpoint}-{jax.process_index()}")
    with pytest.raises(InterruptedError):
        train(folder)
    model = train(folder)
    for path in folder.glob("*.npz"):
        path.write_text("damaged")
    with pytest.raises(cohjax.CohjaxError, match=r"damaged checkpoint|Process 0 failed"):
        train(folder)

    texts = cohjax.read("texts.parsed")
    return {
        "devices": jax.device_count(),
        "swept": swept,
        "transitions": model.estimator.counts.transitions.tolist(),
        "scores": [result.to_dict() for result in model.score_all(texts)],
        "orders": [result.to_dict() for result in model.order_all(texts)],
    }


@pytest.fixture(scope="module")
def folder(tmp_path_factory, corpus, unseen):
    folder = tmp_path_factory.mktemp("devices")
    cohjax.write_parsed(corpus[:8], folder / "corpus.parsed")
    cohjax.write_parsed(unseen[:TEXTS], folder / "texts.parsed")
    return folder


def run(folder, command, *counts):
    """Run a process for each number of devices, joined if there are several. Gives their output."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    processes = []
    for number, count in enumerate(counts):
        environment = {"JAX_COMPILATION_CACHE_DIR": str(folder / "compiled")} | os.environ
        environment |= {
            "JAX_PLATFORMS": "cpu",
            "JAX_NUM_CPU_DEVICES": str(count),
            "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
            # Compiling takes most of the time.
            "XLA_FLAGS": "--xla_backend_optimization_level=0",
        }
        if len(counts) > 1:
            environment["COHJAX_COORDINATOR"] = address
            environment["COHJAX_PROCESSES"] = str(len(counts))
            environment["COHJAX_PROCESS_ID"] = str(number)
        processes.append(
            subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE)
        )
    try:
        outputs = [process.communicate(timeout=600)[0] for process in processes]
    finally:
        for process in processes:
            process.kill()
    assert [process.returncode for process in processes] == [0] * len(counts)
    return [[json.loads(line) for line in output.splitlines()] for output in outputs]


@pytest.fixture(scope="module")
def alone(folder):
    ((result,),) = run(folder, [*LIBRARY, "alone"], 1)
    assert result["swept"] == [1, 2, 3, 4]
    assert len(result["scores"]) == len(result["orders"]) == TEXTS
    return result


def assert_same_records(records, expected):
    for record, wanted in zip(records, expected, strict=True):
        assert record.get("order") == wanted.get("order")
        for name in wanted.keys() & {"score", "input_score", "coherence"}:
            assert record[name] == pytest.approx(wanted[name], rel=1e-5)


def test_the_library_on_two_processes_with_three_devices(folder, alone):
    for (result,) in run(folder, [*LIBRARY, "joined"], 2, 1):
        assert result["devices"] == 3
        assert result["swept"] == alone["swept"], "every process resumes from the checkpoint"
        assert result["transitions"] == alone["transitions"]
        assert_same_records(result["scores"], alone["scores"])
        assert_same_records(result["orders"], alone["orders"])


def test_the_command_trains_on_two_processes_and_orders_on_two_devices(folder, alone):
    train = "train corpus.parsed -o m --kind topic --dev texts.parsed --merge-names"
    run(folder, [*COMMAND, *train.split(), f"--chains={CHAINS}", f"--sweeps={SWEEPS}"], 2, 1)
    assert cohjax.load(folder / "m").estimator.counts.transitions.tolist() == alone["transitions"]
    (records,) = run(folder, [*COMMAND, "order", "texts.parsed", "-m", "m", "--json"], 2)
    assert_same_records(records, alone["orders"])


def test_an_accelerators_batches_give_the_scores_of_a_cpu(trained, unseen, monkeypatch):
    estimator = trained("topic").estimator
    # The texts differ in length, and fill one batch of 32 and part of another.
    texts = [text.select(range(count)) for text in unseen for count in (1, 3, len(text))]
    rng = np.random.default_rng(0)
    orders = [rng.random((2 + 2 * n, len(text))).argsort(axis=1) for n, text in enumerate(texts)]
    expected = score_orders(estimator, texts, orders)

    widths, scatter = [], devices.scatter
    monkeypatch.setattr(devices, "is_cpu", lambda device: False)
    monkeypatch.setattr(devices, "sharded", cache(devices.sharded.__wrapped__))
    monkeypatch.setattr(devices, "scatter", lambda *a: widths.append(len(a[1])) or scatter(*a))
    found = score_orders(estimator, texts, orders)
    assert widths == [32, 32]
    np.testing.assert_allclose(np.concatenate(found), np.concatenate(expected), rtol=1e-5)


@pytest.mark.skipif(os.cpu_count() < 2, reason="there is one core")
def test_documents_run_side_by_side_and_keep_their_order(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1}, raising=False)
    both = threading.Barrier(2, timeout=60)

    def square(item):
        both.wait()
        return item**2

    assert devices.in_threads(square, range(6)) == [0, 1, 4, 9, 16, 25]


def test_an_interrupt_does_not_wait_for_the_documents_that_are_running(monkeypatch):
    monkeypatch.setattr(devices, "usable_cores", lambda: 2)
    started, released, finished = threading.Event(), threading.Event(), []

    def work(item):
        if item == 0:
            started.wait(20)
            raise KeyboardInterrupt
        started.set()
        finished.append(released.wait(20))

    with pytest.raises(KeyboardInterrupt):
        devices.in_threads(work, range(2))
    assert not finished
    released.set()


def test_blas_has_one_thread_only_while_documents_run():
    def threads(_=None):
        return [pool["num_threads"] for pool in threadpool_info() if "numpy" in pool["filepath"]]

    usual = threads()
    assert devices.in_threads(threads, range(2)) == [[1] * len(usual)] * 2
    assert threads() == usual


def test_documents_of_mixed_sizes_compile_once_for_each_capacity(trained, corpus):
    model = trained("naive-grid")
    long = cohjax.Document("long", tuple(s for document in corpus for s in document.sentences))
    texts = [long.select(range(first, first + n)) for n in range(1, 33) for first in (0, 40)]
    capacities = {size_for_count(len(text)) for text in texts}
    compilations = []

    def listen(event, seconds, **details):
        compilations.extend([details] * event.endswith("/backend_compile_duration"))

    model.score(texts[0])  # The first call also tries the compiler's options.
    jax.clear_caches()
    jax.monitoring.register_event_duration_secs_listener(listen)
    try:
        list(model.score_all(texts))
        list(model.order_all(texts, top=1))
        # For each capacity: building the scorer, scoring, and search's terms and moves.
        assert 0 < len(compilations) <= 4 * len(capacities) == 8
        compilations.clear()
        others = [texts[index] for index in np.random.default_rng(0).permutation(len(texts))[:9]]
        list(model.score_all(others))
        list(model.order_all(others, effort=2, seed=7, decode="best", top=3))
        assert compilations == []
    finally:
        jax.monitoring.unregister_event_duration_listener(listen)


if __name__ == "__main__":
    from cohjax.cli.runtime import Cluster

    names = ("COHJAX_PROCESSES", "COHJAX_PROCESS_ID")
    numbers = (int(os.environ[name]) for name in names if name in os.environ)
    with Cluster(os.environ.get("COHJAX_COORDINATOR"), *numbers).joined():
        print(json.dumps(use_the_library(sys.argv[1])))
