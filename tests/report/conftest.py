from dataclasses import replace

import numpy as np
import pytest

import cohjax


@pytest.fixture(scope="session")
def aviation():
    return cohjax.load("aviation")


@pytest.fixture(scope="session")
def grid_model(trained):
    return trained("naive-grid")


@pytest.fixture
def counting(grid_model, monkeypatch):
    """A model whose opinion is known: it gives 20 for each "Step n" just before "Step n+1"."""

    def score_orders(source, documents, orders):
        scores = []
        for document, rows in zip(documents, orders, strict=True):
            steps = np.array([int(s.text.split()[1]) for s in document.sentences])
            scores.append(20.0 * (np.diff(steps[rows]) == 1).sum(axis=1))
        return scores

    monkeypatch.setattr("cohjax.scoring.edits.score_orders", score_orders)
    monkeypatch.setattr("cohjax.report.insertion.score_orders", score_orders)
    return replace(grid_model, temperature=1.0)
