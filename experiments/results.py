"""The whole results table, the decoders and the calibration.

    python -m experiments.results DATA --split test

Every model has default settings. With `--split dev` no test document is used: AIRPLANE and its
grids are cross-validated on their train splits, and the dev prose stands in for GUM. A passage's
foreign sentence or splice comes from another document of any genre. Intervals are 95% bootstrap
intervals over documents, or over passages for prose.
"""

import argparse
from collections.abc import Iterator, Sequence
from functools import cached_property

from cohjax.cli.runtime import configure_jax

if __name__ == "__main__":
    configure_jax()  # Before anything imports JAX.

import cohjax
from cohjax.evaluation import DAMAGE_TASKS
from cohjax.evaluation.summary import METRICS, Evaluation
from cohjax.models.kinds import KINDS
from cohjax.report.findings import LOW_COHERENCE
from experiments.benchmarks import WITH_ENCODER, Benchmark, Benchmarks
from experiments.common import (
    Corpora,
    argument_parser,
    figures,
    labels,
    print_row,
    rate,
    start_table,
)

SECTIONS = (
    *("airplane", "aviation", "damage", "nips", "general", "summeval", "grids"),
    *("decoders", "calibration"),
)
GRID_KINDS = tuple(kind for kind in KINDS if kind.endswith("-grid"))

_MAIN = ("tau", "discrimination", "exact_match", "neighbours", "insertion", "blocks_3")
_ORDERING = ("tau", "exact_match", "neighbours")
_PROSE = ("tau", "discrimination", *DAMAGE_TASKS)


class Results:
    """A method for each section. Sections share their models, and run only the tasks they show."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments = arguments
        corpora = Corpora(arguments.data, arguments.parsed)
        self.benchmarks = Benchmarks(corpora, arguments.split, arguments.folds, arguments.documents)
        self._measured: dict[tuple[Benchmark, str, frozenset[str]], Evaluation] = {}

    def airplane(self) -> None:
        self._table("Trained on AIRPLANE train", [self.benchmarks.airplane], [*KINDS, WITH_ENCODER])

    def aviation(self) -> None:
        self._table("Trained on NTSB and AIRPLANE train", self._aviation, ["aviation", "ridge"])

    def damage(self) -> None:
        self._table("Intact against damaged texts", self._aviation[-1:], ["aviation"], DAMAGE_TASKS)

    def nips(self) -> None:
        self._table(
            "Trained on NIPS train", [self.benchmarks.nips], ["full", WITH_ENCODER, "ridge"]
        )

    def general(self) -> None:
        start_table("Passages of prose", "Tested on", "Texts", "System", *labels(_PROSE))
        for system in self._chosen(["general"]):
            benchmark = self.benchmarks.prose(cohjax.load(self.arguments.general))
            result = self._measure(benchmark, system, _PROSE)
            for genre in sorted({document.fields["genre"] for document in result.documents}):
                part = Evaluation(tuple(d for d in result.documents if d.fields["genre"] == genre))
                _row(f"{benchmark.name}, {genre}", system, part, _PROSE)
            _row(f"{benchmark.name}, all", system, result, _PROSE)
            _print_error_rates(result)

    def summeval(self) -> None:
        metrics = ("ratings", "word_count")
        start_table("Readers' ratings", "Tested on", "Texts", "System", *labels(metrics))
        for system in self._chosen(["general"]):
            benchmark = self.benchmarks.summeval(cohjax.load(self.arguments.general))
            result = benchmark.measure(system, ratings="rating", group="article")
            _row(benchmark.name, system, result, metrics)

    def grids(self) -> None:
        grids = [self.benchmarks.grids]
        self._table("Trained on the published grids", grids, GRID_KINDS, ["discrimination"])

    def decoders(self) -> None:
        metrics = (*_ORDERING, "search_errors")
        columns = ("Tested on", "System", "Decoder", *labels(metrics), "Change in tau")
        start_table("Decoders", *columns)
        for benchmark, system in self._decoded():
            best = benchmark.measure(system, tasks=["ordering"], decode="best")
            print_row(benchmark.name, f"`{system}`", "best", *figures(best, metrics), "-")
            agreed = self._measure(benchmark, system, metrics)
            cells = (*figures(agreed, metrics), _change(agreed, best))
            print_row(benchmark.name, f"`{system}`", "consensus", *cells)

    def calibration(self) -> None:
        columns = ("Tested on", "System", "Claims", "Calibration error")
        start_table("Calibration", *columns, "Mean confidence: share right (claims), by bin")
        for benchmark, system in self._decoded():
            result = self._measure(benchmark, system, ["pair_calibration"])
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

    def _measure(self, benchmark: Benchmark, system: str, metrics: Sequence[str]) -> Evaluation:
        """An evaluation that has these metrics: an earlier one, or one of only their tasks."""
        tasks = frozenset(METRICS[name].task for name in metrics)
        for (*measured, done), result in self._measured.items():
            if measured == [benchmark, system] and tasks <= done:
                return result
        self._measured[benchmark, system, tasks] = benchmark.measure(system, tasks=sorted(tasks))
        return self._measured[benchmark, system, tasks]

    def _table(
        self,
        title: str,
        benchmarks: Sequence[Benchmark],
        systems: Sequence[str],
        metrics: Sequence[str] = _MAIN,
    ) -> None:
        start_table(title, "Tested on", "Texts", "System", *labels(metrics))
        for benchmark in benchmarks:
            for system in self._chosen(systems):
                _row(benchmark.name, system, self._measure(benchmark, system, metrics), metrics)


def _row(name: str, system: str, result: Evaluation, metrics: Sequence[str]) -> None:
    shown = "full --encoder general" if system == WITH_ENCODER else system
    print_row(name, f"{len(result.documents):,}", f"`{shown}`", *figures(result, metrics))


def _print_error_rates(result: Evaluation) -> None:
    """The share of intact texts, and of each kind of damaged one, that fall below the threshold."""
    start_table(f"Coherence below {LOW_COHERENCE}", "Texts", "Share")
    for name, task, column in [("intact", "repeat", 0), *((t, t, 1) for t in DAMAGE_TASKS)]:
        pairs = [d.tallies[task] for d in result.documents if task in d.tallies]
        print_row(name, rate([pair[column] < LOW_COHERENCE for pair in pairs]))


def _change(result: Evaluation, base: Evaluation) -> str:
    tau = cohjax.compare(result, base)["tau"]
    return f"{tau.difference:+.3f} (p = {tau.p_value:.4f})"


def main(argv: Sequence[str] | None = None) -> None:
    """Print the tables."""
    parser = argument_parser(__doc__)
    systems = [*KINDS, WITH_ENCODER, "aviation", "general"]
    parser.add_argument("--split", choices=("dev", "test"), default="dev")
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, default=SECTIONS)
    parser.add_argument("--systems", nargs="+", choices=systems, help="only these rows")
    parser.add_argument("--folds", type=int, default=5, help="for AIRPLANE with --split dev")
    parser.add_argument("--documents", type=int, help="test on only so many of NTSB, NIPS, prose")
    for name in ("aviation", "general"):
        parser.add_argument(f"--{name}", default=name, metavar="MODEL", help="a rebuilt one")
    arguments = parser.parse_args(argv)
    results = Results(arguments)
    for section in arguments.sections:
        getattr(results, section)()


if __name__ == "__main__":
    main()
