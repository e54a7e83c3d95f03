"""Plots of a model's training, its transitions, and a grid. They need the extra `plot`.

Each function returns a Matplotlib figure that `pyplot` does not know of, so it needs no display
and no closing. Call its `savefig`.
"""

from typing import TYPE_CHECKING

import numpy as np

from cohjax.errors import CohjaxError
from cohjax.render.strings import one_line
from cohjax.render.views import ROLE_KEY, grid_rows
from cohjax.text.document import ROLE_SYMBOLS
from cohjax.text.grid import Grid

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from cohjax.report.protocol import Explainable

_TRACES = {"log_joint": "Log joint", "topics": "Topics", "alpha": "Alpha", "gamma": "Gamma"}
_ROLE_COLOURS = ("#f4f5f7", "#d5e4f5", "#7fb0e0", "#1d4f91")
# Beyond this many sentences, a grid's cells are too narrow for a letter.
_MOST_LETTERED = 60


def plot_trace(model: "Explainable") -> "Figure":
    """The log joint, the number of topics and their concentrations, by Gibbs sweep and chain.

    Raises:
        InputError: The model is of a kind without topics.
    """
    from cohjax.report.topics import topic_model

    trace = topic_model(model).trace
    figure = _figure(9, 5.5)
    panels = figure.subplots(2, 2, sharex=True)
    for axes, (name, label) in zip(panels.flat, _TRACES.items(), strict=True):
        axes.plot(np.arange(1, len(trace[name]) + 1), trace[name], linewidth=1.2)
        axes.set_ylabel(label)
        axes.spines[["top", "right"]].set_visible(False)
    figure.supxlabel("Sweep (a line for each chain)", fontsize="medium")
    return figure


def plot_transitions(model: "Explainable") -> "Figure":
    """How often each topic follows each other one, with topics in order of typical position.

    Raises:
        InputError: The model is of a kind without topics.
    """
    from cohjax.numerics.hmm import BOUNDARY_STATE
    from cohjax.report.topics import describe_topics, topic_model

    topics = describe_topics(model)
    states = [topic.number for topic in topics]
    counts = topic_model(model).counts.transitions[0]
    counts = counts[np.ix_([BOUNDARY_STATE, *states], [*states, BOUNDARY_STATE])]
    side = 2.5 + 0.16 * len(counts)
    figure = _figure(side + 2.5, side)
    axes = figure.subplots()
    image = axes.imshow(counts / counts.sum(axis=1, keepdims=True), cmap="Blues", vmin=0)
    labels = [f"{', '.join(topic.words[:3])}  {topic.number}" for topic in topics]
    axes.set_yticks(range(len(counts)), ["start", *labels], fontsize=7)
    axes.set_xticks(range(len(counts)), [*map(str, states), "end"], fontsize=7, rotation=90)
    axes.set(ylabel="Topic", xlabel="Next topic")
    figure.colorbar(image, label="Share of the row", shrink=0.6)
    return figure


def plot_grid(grid: Grid) -> "Figure":
    """An entity grid, with a row for each of its 40 commonest entities.

    Examples:
        >>> figure = plot_grid(cohjax.grid("The engine quit. The pilot restarted the engine."))
        >>> [label.get_text() for label in figure.axes[0].get_yticklabels()]
        ['engine', 'pilot']
    """
    rows, count = grid_rows(grid.columns()) or {"": "-" * len(grid.roles)}, len(grid.roles)
    figure = _figure(min(3.5 + 0.3 * count, 20), 1.2 + 0.25 * len(rows))
    from matplotlib.colors import ListedColormap

    axes = figure.subplots()
    roles = np.array([[ROLE_SYMBOLS.index(symbol) for symbol in row] for row in rows.values()])
    axes.pcolormesh(
        np.arange(count + 1) + 0.5,
        np.arange(len(rows) + 1) - 0.5,
        roles,
        cmap=ListedColormap(_ROLE_COLOURS),
        vmin=0,
        vmax=len(_ROLE_COLOURS) - 1,
        edgecolors="white" if count <= _MOST_LETTERED else "none",
    )
    if count <= _MOST_LETTERED:
        axes.set_xticks(range(1, count + 1))
        for row, column in np.argwhere(roles).tolist():
            symbol = ROLE_SYMBOLS[roles[row, column]]
            colour = "white" if symbol == "S" else "black"
            axes.text(column + 1, row, symbol, ha="center", va="center", color=colour, fontsize=8)
    # A dollar sign in a user's word would start a formula.
    axes.set_yticks(range(len(rows)), [one_line(entity) for entity in rows], parse_math=False)
    axes.invert_yaxis()
    axes.set_xlabel("Sentence")
    axes.set_title(ROLE_KEY, fontsize="small")
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return figure


def _figure(width: float, height: float) -> "Figure":
    try:
        from matplotlib.figure import Figure
    except ImportError as error:
        raise CohjaxError("Plots need Matplotlib: pip install 'cohjax[plot]'") from error
    return Figure((width, height), layout="constrained")
