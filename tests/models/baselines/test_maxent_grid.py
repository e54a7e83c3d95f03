import numpy as np
import pytest

from cohjax.models.grid.maxent import PRIOR_VARIANCE, MaxentGrid
from cohjax.models.grid.relaxed import RelaxedGrid
from cohjax.text.grid import GridOptions
from tests.models.baselines.made import from_columns, random_columns, scores


def plain_contests(columns):
    """Each slot: its role, its filler's cell and the cells of all known entities."""
    for row in range(len(columns[0])):
        known = [column for column in columns if column[:row].strip("-")]
        cells = []
        for column in known:
            two_back, previous = ("-XOS".index(cell) for cell in ("--" + column)[row : row + 2])
            cells.append((min(len(column.replace("-", "")), 4) - 1, 4 * two_back + previous))
        for column, cell in zip(known, cells, strict=True):
            if column[row] != "-":
                yield "XOS".index(column[row]), cell, cells


def test_fit_is_the_mode_of_the_posterior_and_scores_its_likelihood():
    rng = np.random.default_rng(0)
    corpus = [random_columns(rng, 8, 10) for _ in range(20)]
    documents = [from_columns(*columns) for columns in corpus]
    model = MaxentGrid.estimate(documents, GridOptions())
    weights = np.exp(model.parameters.astype(np.float64))
    gradient = -np.log(weights) / PRIOR_VARIANCE
    likelihoods = np.zeros(len(corpus))
    for index, columns in enumerate(corpus):
        for role, filler, cells in plain_contests(columns):
            total = sum(weights[*cell, role] for cell in cells)
            likelihoods[index] += np.log(weights[*filler, role] / total)
            gradient[*filler, role] += 1
            for cell in cells:
                gradient[*cell, role] -= weights[*cell, role] / total
    assert np.abs(gradient).max() < 0.01
    assert scores(model, documents[0], np.arange(8)[None])[0] == pytest.approx(likelihoods[0], 1e-5)


def test_it_recovers_the_weights_that_counting_misses():
    # Four entities compete for the subject. One that has just become it has 8 times the weight.
    rng = np.random.default_rng(0)
    documents = []
    for _ in range(40):
        subjects = [0, 1]
        for _ in range(400):
            weights = np.ones(4)
            weights[subjects[-1]] = 1 if subjects[-1] == subjects[-2] else 8
            subjects.append(rng.choice(4, p=weights / weights.sum()))
        columns = ["X" + "".join(np.where(np.equal(subjects, e), "S", "-")) for e in range(4)]
        documents.append(from_columns(*columns))

    def error(model):
        # The histories "-S", "SS" and "S-", against "--".
        subject = model.parameters[3, :, 2]
        return np.abs(subject[[3, 15, 12]] - subject[0] - np.log([8, 1, 1])).max()

    assert error(MaxentGrid.estimate(documents, GridOptions())) < 0.1
    assert error(RelaxedGrid.count(documents, GridOptions())) > 0.4
