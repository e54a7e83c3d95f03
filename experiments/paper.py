"""Tables 1 and 2 of Elsner, Austerweil and Charniak (2007), beside the paper's figures.

    python -m experiments.paper DATA

Table 1 trains on AIRPLANE train and tests on AIRPLANE test, with the published permutations.
Table 2 cross-validates on AIRPLANE train. Both use the best-scoring order, as the paper does.
"""

from collections.abc import Sequence
from dataclasses import replace

from cohjax.cli.runtime import configure_jax

if __name__ == "__main__":
    configure_jax()  # Before anything imports JAX.

import numpy as np

from cohjax.evaluation.summary import Evaluation
from cohjax.models.kinds import KINDS
from cohjax.models.topic.estimator import TopicModel
from experiments.benchmarks import Benchmark, Benchmarks
from experiments.common import Corpora, argument_parser, figures, labels, print_row, start_table

# For each of our systems, the row of the paper that it answers: its name, τ and discrimination.
PAPER = {
    1: {
        "ranked-grid": ("Barzilay and Lapata 2005", "-", "90%"),
        "content": ("Barzilay and Lee 2004", "0.44", "74%"),
        "mixture": ("Soricut and Marcu 2006", "0.50", "-"),
        "topic": ("Topic-based (relaxed)", "0.50", "94%"),
    },
    2: {
        "naive-grid": ("Naive grid (withdrawn)", "0.17", "81%"),
        "relaxed-grid": ("Relaxed grid (withdrawn)", "0.02", "87%"),
        "topic-naive": ("Topic-based (naive)", "0.39", "85%"),
        "topic": ("Topic-based (relaxed)", "0.54", "96%"),
    },
}
METRICS = ("tau", "discrimination", "search_errors")
_NOT_IN_PAPER = ("-", "-", "-")


def mean_over_seeds(runs: Sequence[Evaluation]) -> Evaluation:
    """Each document's tallies summed over runs, so that intervals still resample documents."""
    return Evaluation(
        tuple(
            replace(same[0], tallies={n: sum(d.tallies[n] for d in same) for n in same[0].tallies})
            for same in zip(*(run.documents for run in runs), strict=True)
        )
    )


def topics_found(benchmark: Benchmark, system: str, seeds: Sequence[int]) -> str:
    """The number of topics after the last sweep, averaged over seeds, folds and chains."""
    counts = [
        model.estimator.trace["topics"][-1].mean()
        for seed in seeds
        for model in benchmark.systems(system, seed)
        if isinstance(getattr(model, "estimator", None), TopicModel)
    ]
    return f"{np.mean(counts):.1f}" if counts else "-"


def print_system(benchmark: Benchmark, system: str, seeds: Sequence[int], paper: tuple) -> None:
    """A row for each seed if there are several, and one for their mean."""
    runs = []
    for seed in seeds:
        runs.append(
            benchmark.measure(system, seed, tasks=("ordering", "discrimination"), decode="best")
        )
        if len(seeds) > 1:
            cells = (*figures(runs[-1], METRICS), topics_found(benchmark, system, [seed]))
            print_row(f"`{system}`, seed {seed}", *cells, *_NOT_IN_PAPER)
    name = f"`{system}`" + f", mean of {len(seeds)} seeds" * (len(seeds) > 1)
    cells = (*figures(mean_over_seeds(runs), METRICS), topics_found(benchmark, system, seeds))
    print_row(name, *cells, *paper)


def main(argv: Sequence[str] | None = None) -> None:
    """Print the tables."""
    parser = argument_parser(__doc__)
    parser.add_argument("--tables", type=int, nargs="+", choices=PAPER, default=list(PAPER))
    parser.add_argument("--kinds", nargs="+", choices=KINDS, help="only these rows")
    parser.add_argument(
        "--seeds",
        type=int,
        nargs="+",
        default=range(5),
        help="for `topic` in table 1; other rows take the first (default: 0 to 4)",
    )
    parser.add_argument("--folds", type=int, default=10)
    arguments = parser.parse_args(argv)
    corpora = Corpora(arguments.data, arguments.parsed)
    for table in arguments.tables:
        benchmark = Benchmarks(corpora, "test" if table == 1 else "dev", arguments.folds).airplane
        start_table(
            f"Table {table}: {benchmark.name}",
            *("System", *labels(METRICS), "Topics"),
            *("In the paper", "Its tau", "Its discrimination"),
        )
        for system in arguments.kinds or [*PAPER[table], "ridge"]:
            seeds = arguments.seeds[: None if (table, system) == (1, "topic") else 1]
            print_system(benchmark, system, seeds, PAPER[table].get(system, _NOT_IN_PAPER))


if __name__ == "__main__":
    main()
