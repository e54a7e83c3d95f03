import io
import json
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import cohjax
from cohjax.models.sparse import SparseCounts
from cohjax.models.topic.counts import WordCounts
from cohjax.report.plots import plot_grid, plot_trace, plot_transitions
from cohjax.report.topics import topic_model


@pytest.fixture
def planted(aviation):
    """Two topics and an unused state. The second chain differs, and must not show."""

    def words(**counts):
        table = np.array([[0, *pair, 0, 0, 99, 0, 0] for pair in counts.values()])
        rows, columns = np.nonzero(table)
        seen = table[rows, columns]
        sparse = SparseCounts.tally((len(table) + 1, 8), rows, columns, seen, seen)
        return WordCounts(tuple(counts), sparse, (2, 4))

    first = [[0, 10, 0, 0], [1, 0, 9, 0], [9, 0, 3, 0], [0, 0, 0, 0]]
    estimator = topic_model(aviation)
    counts = replace(
        estimator.counts,
        transitions=np.array([first, np.ones((4, 4))], np.float32),
        positions=np.array([[0.5, 0.1, 0.7, 0.5]] * 2),
        words=(
            words(the=(90, 5), said=(30, 30), quit=(20, 0), landed=(0, 12)),
            words(PROPER=(40, 0), engine=(9, 1), field=(1, 9)),
        ),
    )
    return replace(aviation, estimator=replace(estimator, counts=counts))


def test_topics_are_described_from_their_counts(planted):
    first, second = json.loads(json.dumps(planted.topics().to_dict()))["topics"]
    assert (first["number"], first["size"], first["position"]) == (1, 10, 0.1)
    assert first["words"][:2] == ["quit", "engine"]
    assert not {"the", "PROPER"} & set(first["words"])
    assert {"landed", "field"} <= set(second["words"][:3])
    assert second["successors"] == [
        {"topic": None, "probability": 0.75},
        {"topic": 2, "probability": 0.25},
    ]


def test_a_model_that_holds_a_topic_model_shows_its_topics(planted):
    holder = replace(planted, estimator=SimpleNamespace(topic=planted.estimator))
    assert holder.topics() == planted.topics()


@pytest.mark.parametrize("show", [cohjax.Model.topics, plot_trace, plot_transitions])
def test_a_kind_without_topics_says_so(grid_model, show):
    with pytest.raises(cohjax.InputError, match="naive-grid model has no topics"):
        show(grid_model)


def test_the_transition_plot_runs_from_start_to_end(planted):
    image = plot_transitions(planted).axes[0].images[0].get_array()
    np.testing.assert_allclose(image, [[1, 0, 0], [0, 0.9, 0.1], [0, 0.25, 0.75]], rtol=1e-6)


def test_the_trace_plot_has_a_line_for_each_chain(aviation):
    lines = [line.get_ydata() for line in plot_trace(aviation).axes[0].lines]
    np.testing.assert_array_equal(np.transpose(lines), topic_model(aviation).trace["log_joint"])


@pytest.mark.parametrize("entities", [(), ("$\\nonsense$",)])
def test_any_grid_can_be_drawn(entities):
    figure = plot_grid(cohjax.Grid(entities, entities, np.full((2, len(entities)), 3)))
    figure.savefig(io.BytesIO(), format="png")
    assert [text.get_text() for text in figure.axes[0].texts] == ["S", "S"] * len(entities)


def test_without_matplotlib_the_error_names_the_extra(planted, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    with pytest.raises(cohjax.CohjaxError, match=r"cohjax\[plot\]"):
        plot_transitions(planted)
