"""One table of results for several systems."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from cohjax.errors import InputError
from cohjax.evaluation.compare import Comparison, compare
from cohjax.evaluation.summary import METRICS, Evaluation
from cohjax.render import tables

_LEVELS = (0.05, 0.01, 0.001)


class Table:
    """Evaluations of the same documents, each with a paired test against one of them.

    Args:
        evaluations: The evaluations, by the names to show.
        against: The name of the one that the others are tested against. By default it is the first.

    Examples:
        >>> texts = [["The engine quit.", "The pilot landed."]]
        >>> table = Table({"sorted": cohjax.evaluate(sorted, texts)})
        >>> print(table.to_markdown())
        | System | Kendall's tau | Exact match | Correct neighbours |
        ...
    """

    def __init__(self, evaluations: Mapping[str, Evaluation], against: str | None = None) -> None:
        self.evaluations = dict(evaluations)
        self.against = next(iter(evaluations), "") if against is None else against
        if self.against not in evaluations:
            raise InputError(f"The table has no system {self.against!r} to test against.")
        self._metrics = [m for m in METRICS if any(m in e.metrics for e in evaluations.values())]

    @cached_property
    def comparisons(self) -> dict[str, Comparison]:
        """Each other system's comparison with the one tested against, if they share a metric."""
        baseline = self.evaluations[self.against]
        return {
            name: compare(evaluation, baseline)
            for name, evaluation in self.evaluations.items()
            if name != self.against and evaluation.metrics.keys() & baseline.metrics.keys()
        }

    def rows(self) -> list[dict[str, Any]]:
        """A flat row for each metric and system. The test's fields are None where there is none."""
        rows = []
        for metric in self._metrics:
            for name, evaluation in self.evaluations.items():
                if metric in evaluation.metrics:
                    test = self.comparisons.get(name, Comparison({})).metrics.get(metric)
                    tested = {
                        "against": test and self.against,
                        "difference": test and test.difference,
                        "difference_low": test and test.low,
                        "difference_high": test and test.high,
                        "p_value": test and test.p_value,
                    }
                    estimate = evaluation[metric]._asdict()
                    rows.append({"system": name, "metric": metric, **estimate, **tested})
        return rows

    def to_dict(self, per_document: bool = False) -> dict[str, Any]:
        """The fields that `cohjax evaluate --kinds ... --json` prints."""
        return {
            "systems": {name: e.to_dict(per_document) for name, e in self.evaluations.items()},
            "against": self.against,
            "comparisons": {name: each.to_dict() for name, each in self.comparisons.items()},
        }

    def to_markdown(self) -> str:
        """A row for each system and a column for each metric, with stars for the paired tests."""
        rows = [[name, *(" ".join(c).strip() for c in cells)] for name, cells in self._cells()]
        return tables.markdown([self._header(), *rows], self._note())

    def to_latex(self) -> str:
        """The same as a `tabular`, with each interval under its figure."""
        rows = [self._header()]
        for name, cells in self._cells():
            rows += [name, *(figure for figure, _ in cells)], ["", *(under for _, under in cells)]
        return tables.latex(rows, self._note())

    def __repr__(self) -> str:
        lines = [["", "Value", "95% interval", "Documents", f"Less {self.against}", "p", ""]]
        shown = None
        for row in self.rows():
            metric = METRICS[row["metric"]]
            if metric is not shown:
                lines.append([(shown := metric).label, *[""] * 6])
            figures = f"{row['value']:{metric.style}}", metric.interval(row["low"], row["high"])
            test = ["", ""]
            if row["against"] is not None:
                test = [f"{row['difference']:+{metric.style}}", f"{row['p_value']:.4f}"]
            lines.append([f"- {row['system']}", *figures, f"{row['documents']:,}", *test, ""])
        return tables.aligned(lines)

    def _header(self) -> list[str]:
        return ["System", *(METRICS[metric].label for metric in self._metrics)]

    def _cells(self) -> list[tuple[str, list[tuple[str, str]]]]:
        """Each system's name, and its figure and interval for each metric."""
        cells = {name: dict.fromkeys(self._metrics, ("-", "")) for name in self.evaluations}
        for row in self.rows():
            metric, p_value = METRICS[row["metric"]], row["p_value"]
            stars = "".join("*" for level in _LEVELS if p_value is not None and p_value < level)
            figure, interval = f"{row['value']:{metric.style}}", (row["low"], row["high"])
            cells[row["system"]][row["metric"]] = figure + stars, f"({metric.interval(*interval)})"
        return [(name, list(each.values())) for name, each in cells.items()]

    def _note(self) -> str:
        stars = ", ".join(f"{'*' * count} below {p}" for count, p in enumerate(_LEVELS, 1))
        tests = f" Stars give p in a paired permutation test against {self.against}: {stars}."
        return "Brackets hold 95% bootstrap intervals." + tests * bool(self.comparisons)
