import gc
import weakref

import jax
import numpy as np

import cohjax
from cohjax.models.grid.naive import NaiveGrid
from cohjax.numerics import compiled, devices
from tests.models.baselines.made import from_columns


def test_compiled_code_is_released_after_ten_runs_that_compiled(monkeypatch):
    # Really emptying every cache would make the later tests compile again.
    step, count, sizes = jax.jit(lambda array: array + 1), NaiveGrid.count, []
    monkeypatch.setattr(jax, "clear_caches", step.clear_cache)
    monkeypatch.setattr(compiled, "_runs", 0)

    def compiling(documents, options):
        step(np.zeros(len(documents)))
        return count(documents, options)

    monkeypatch.setattr(NaiveGrid, "count", compiling)
    for size in [1] * 5 + list(range(2, 13)):
        cohjax.train([from_columns("SO")] * size, kind="naive-grid", grid=cohjax.GridOptions())
        sizes.append(step._cache_size())
    assert sizes == [1] * 5 + [2, 3, 4, 5, 6, 7, 8, 9, 0, 1, 2]


def test_kept_programs_are_released_too(tmp_path, monkeypatch):
    monkeypatch.setattr(jax, "clear_caches", lambda: None)
    monkeypatch.setattr(compiled, "_runs", compiled._RUNS_BETWEEN_RELEASES)
    monkeypatch.setattr(devices, "program_folder", lambda: tmp_path)
    with compiled.releasing_compiled_code():
        program = weakref.ref(devices.jit_one(lambda array: array + 1))
        assert program()(np.ones(1)) == 2
    gc.collect()
    assert program() is None
