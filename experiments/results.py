"""The whole results table, an ablation of `full`, the decoders, and the calibration.

    python -m experiments.results DATA --split test

Every model has default settings. With `--split dev` no test document is used: AIRPLANE and its
grids are cross-validated on their train splits, and GUM loses the documents of its test split.
Intervals are 95% bootstrap intervals over documents, or over passages for GUM.
"""

import argparse
from collections.abc import Iterator, Sequence
from functools import cached_property

from cohjax.cli.runtime import configure_jax

if __name__ == "__main__":
    configure_jax()  # Before anything imports JAX.

import cohjax
from cohjax.evaluation.summary import METRICS, Evaluation
from cohjax.models.full import FullModel
from cohjax.models.kinds import KINDS
from experiments.benchmarks import Benchmark, Benchmarks
from experiments.common import Corpora, argument_parser, figures, labels, print_row, start_table

SECTIONS = ("airplane", "aviation", "nips", "gum", "grids", "ablation", "decoders", "calibration")
GRID_KINDS = tuple(kind for kind in KINDS if kind.endswith("-grid"))

_MAIN = ("tau", "discrimination", "exact_match", "neighbours", "insertion", "blocks_3")
_ORDERING = ("tau", "exact_match", "neighbours")


class Results:
    """A method for each section. Sections share their models and their evaluations."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments = arguments
        corpora = Corpora(arguments.data, arguments.parsed)
        self.benchmarks = Benchmarks(corpora, arguments.split, arguments.folds, arguments.documents)
        self._measured: dict[tuple[Benchmark, str], Evaluation] = {}

    def airplane(self) -> None:
        self._table("Trained on AIRPLANE train", [self.benchmarks.airplane], list(KINDS))

    def aviation(self) -> None:
        self._table("Trained on NTSB and AIRPLANE train", self._aviation, ["aviation", "ridge"])

    def nips(self) -> None:
        self._table("Trained on NIPS train", [self.benchmarks.nips], ["full", "ridge"])

    def gum(self) -> None:
        genres, systems = self.benchmarks.gum(self.arguments.genres), ["general", "ridge"]
        self._table("Trained on GUM's other genres", genres, systems)
        for system in self._chosen(systems):
            pooled = Evaluation.pooled(self._measure(genre, system) for genre in genres)
            self._row("GUM, all of these", system, pooled)

    def grids(self) -> None:
        self._table("Trained on the published grids", [self.benchmarks.grids], GRID_KINDS)

    def ablation(self) -> None:
        benchmark = getattr(self.benchmarks, self.arguments.ablate_on)
        metrics = (*_ORDERING, "discrimination")
        start_table(f"Ablation: {benchmark.name}", "System", *labels(metrics), "Change in tau")
        whole = self._measure(benchmark, "full")
        print_row("`full`", *figures(whole, metrics), "-")
        for part in self.arguments.without:
            result = benchmark.measure(f"full without {part}", tasks=("ordering", "discrimination"))
            print_row(f"without {part}", *figures(result, metrics), _change(result, whole))

    def decoders(self) -> None:
        metrics = (*_ORDERING, "search_errors")
        columns = ("Tested on", "System", "Decoder", *labels(metrics), "Change in tau")
        start_table("Decoders", *columns)
        for benchmark, system in self._decoded():
            best = benchmark.measure(system, tasks=["ordering"], decode="best")
            print_row(benchmark.name, f"`{system}`", "best", *figures(best, metrics), "-")
            agreed = benchmark.measure(system, tasks=["ordering"], decode="consensus")
            cells = (*figures(agreed, metrics), _change(agreed, best))
            print_row(benchmark.name, f"`{system}`", "consensus", *cells)

    def calibration(self) -> None:
        columns = ("Tested on", "System", "Claims", "Calibration error")
        start_table("Calibration", *columns, "Mean confidence: share right (claims), by bin")
        for benchmark, system in self._decoded():
            result = self._measure(benchmark, system)
            for claims in ("pair", "position"):
                name = f"{claims}_calibration"
                error = "{0:{3}} ({1:{3}} to {2:{3}})".format(
                    *result[name][:3], METRICS[name].style
                )
                bins = "; ".join(
                    f"{each.confidence:.2f}: {each.accuracy:.2f} ({each.claims:,})"
                    for each in result.reliability(name)
                )
                print_row(benchmark.name, f"`{system}`", f"{claims}s", error, bins)

    @cached_property
    def _aviation(self) -> list[Benchmark]:
        trains = "aviation" in self.arguments.sections and bool(self._chosen(["ridge"]))
        return self.benchmarks.aviation(cohjax.load(self.arguments.aviation), with_training=trains)

    def _decoded(self) -> Iterator[tuple[Benchmark, str]]:
        """The models whose decoders and confidences are examined."""
        for system in self._chosen(["topic", "full"]):
            yield self.benchmarks.airplane, system
        for system in self._chosen(["aviation"]):
            yield from ((benchmark, system) for benchmark in self._aviation)

    def _chosen(self, systems: Sequence[str]) -> list[str]:
        return [system for system in systems if system in (self.arguments.systems or systems)]

    def _measure(self, benchmark: Benchmark, system: str) -> Evaluation:
        if (benchmark, system) not in self._measured:
            self._measured[benchmark, system] = benchmark.measure(system)
        return self._measured[benchmark, system]

    def _table(self, title: str, benchmarks: Sequence[Benchmark], systems: Sequence[str]) -> None:
        start_table(title, "Tested on", "Texts", "System", *labels(_MAIN))
        for benchmark in benchmarks:
            for system in self._chosen(systems):
                self._row(benchmark.name, system, self._measure(benchmark, system))

    def _row(self, name: str, system: str, result: Evaluation) -> None:
        print_row(name, f"{len(result.documents):,}", f"`{system}`", *figures(result, _MAIN))


def _change(result: Evaluation, base: Evaluation) -> str:
    tau = cohjax.compare(result, base)["tau"]
    return f"{tau.difference:+.3f} (p = {tau.p_value:.4f})"


def main(argv: Sequence[str] | None = None) -> None:
    """Print the tables."""
    parser = argument_parser(__doc__)
    systems = [*KINDS, "aviation", "general"]
    parser.add_argument("--split", choices=("dev", "test"), default="dev")
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, default=SECTIONS)
    parser.add_argument("--systems", nargs="+", choices=systems, help="only these rows")
    parser.add_argument("--folds", type=int, default=5, help="for AIRPLANE with --split dev")
    parser.add_argument("--documents", type=int, help="test on only so many of NTSB and NIPS")
    parser.add_argument("--genres", nargs="+", help="leave out only these of GUM")
    parser.add_argument("--aviation", default="aviation", metavar="MODEL", help="a rebuilt one")
    parser.add_argument("--ablate-on", choices=("airplane", "nips"), default="airplane")
    parser.add_argument(
        "--without", nargs="+", choices=FullModel.ablations, default=FullModel.ablations
    )
    arguments = parser.parse_args(argv)
    results = Results(arguments)
    for section in arguments.sections:
        getattr(results, section)()


if __name__ == "__main__":
    main()
