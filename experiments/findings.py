"""How often `check` finds a planted fault first, and how often it faults an intact passage.

    python -m experiments.findings DATA --split dev --passages 200

Passages have 5 to 8 sentences, and are taken as one paragraph. They come from GUM for `test`, and
from prose-dev for `dev`, where a second table shows what other thresholds would do. Each gets a
foreign sentence, a splice, a repeat and a move in turn, with a passage of another text as donor.

A fault is found if the first finding is at its sentence. After a swap of neighbours, either of the
two counts. "Named" also asks for the right kind.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from cohjax.cli.runtime import configure_jax

if __name__ == "__main__":
    configure_jax()  # Before anything imports JAX.

import numpy as np

import cohjax
from cohjax.models.links.linker import Assessment
from cohjax.report.check import review
from cohjax.report.findings import THRESHOLDS, Finding, find
from cohjax.report.moves import Suggestion
from cohjax.text import damage
from cohjax.text.damage import Damaged, Fault
from cohjax.text.document import Document
from experiments.common import Corpora, argument_parser, print_row, rate, start_table

SHORTEST, LONGEST = 5, 8
FAULTS = {
    "foreign sentence": damage.intruder,
    "splice": damage.splice,
    "repeat": damage.repeat,
    "moved sentence": damage.move,
}
OTHER_THRESHOLDS = (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)


class Trial(NamedTuple):
    """A text, the faults that a finding may name, and what the model made of it."""

    document: Document
    faults: dict[int, Fault]
    assessment: Assessment
    suggestions: list[Suggestion] | None

    def findings(self, thresholds: Mapping[Fault, float]) -> list[Finding]:
        """Its findings under some thresholds, which needs no model."""
        return find(self.document, self.assessment, self.suggestions, thresholds)

    def is_found(self, thresholds: Mapping[Fault, float], named: bool = False) -> bool:
        """Whether the first finding is the fault."""
        first = self.findings(thresholds)[:1]
        return any(
            f.sentence in self.faults and (not named or f.kind == self.faults[f.sentence])
            for f in first
        )


def draw_passages(
    sources: Sequence[Sequence[Document]], count: int, rng: np.random.Generator
) -> list[Document]:
    """Passages that do not overlap, taken from each source in turn."""
    ranked = []
    for source in sources:
        cuts = []
        for document in source:
            start = 0
            while start + (length := int(rng.integers(SHORTEST, LONGEST + 1))) <= len(document):
                cuts.append((document, range(start, start + length)))
                start += length
        ranked += enumerate(cuts[index] for index in rng.permutation(len(cuts)))
    ranked.sort(key=lambda pair: pair[0])
    return [document.select(indices) for _, (document, indices) in ranked[:count]]


def run_trials(
    model: cohjax.Model, passages: Sequence[Document], rng: np.random.Generator
) -> dict[str, list[Trial]]:
    """Each passage intact and with each fault. The model reads each of them once."""
    trials: dict[str, list[Trial]] = {name: [] for name in ("intact", *FAULTS)}
    for passage in passages:
        donors = [other for other in passages if other.id != passage.id]
        donor = donors[rng.integers(len(donors))]
        texts = [Damaged(passage, {}), *(plant(passage, donor, rng) for plant in FAULTS.values())]
        reviews = review(model, [text.document for text in texts])
        for name, (text, faults), reviewed in zip(trials, texts, reviews, strict=True):
            if name == "moved sentence":
                pairs = enumerate(zip(text.sentences, passage.sentences, strict=True))
                changed = [index for index, (a, b) in pairs if a.parse is not b.parse]
                faults = dict.fromkeys(changed, "misplaced") if len(changed) == 2 else faults
            suggestions = reviewed.alternatives.suggestions() if reviewed.alternatives else None
            trials[name].append(Trial(text, faults, reviewed.assessment, suggestions))
    return trials


def print_results(model: cohjax.Model, trials: Mapping[str, Sequence[Trial]]) -> None:
    """The table at the thresholds that ship."""
    intact = trials["intact"]
    start_table(f"Findings in {len(intact):,} passages", "Measure", "Share", "Named")
    alarms = [bool(trial.findings(THRESHOLDS)) for trial in intact]
    print_row("Intact passages with any finding", rate(alarms), "")
    for name in FAULTS:
        cells = ([t.is_found(THRESHOLDS, named) for t in trials[name]] for named in (False, True))
        print_row(f"The first finding is the {name}", *map(rate, cells))
    orderings = model.order_all([trial.document for trial in intact], rearrange=False)
    changed = [ordering.order != sorted(ordering.order) for ordering in orderings]
    print_row("Intact passages, as drafts, that `order` changes", rate(changed), "")


def print_other_thresholds(trials: Mapping[str, Sequence[Trial]]) -> None:
    """The shares with one threshold for every kind, and each kind's false alarms."""
    columns = "Threshold", *FAULTS, "intact, any", *(f"intact, {kind}" for kind in THRESHOLDS)
    start_table("Other thresholds", *columns)
    for value in OTHER_THRESHOLDS:
        thresholds = dict.fromkeys(THRESHOLDS, value)
        kinds = [{f.kind for f in trial.findings(thresholds)} for trial in trials["intact"]]
        outcomes = [[trial.is_found(thresholds) for trial in trials[name]] for name in FAULTS]
        outcomes += [list(map(bool, kinds)), *([k in each for each in kinds] for k in THRESHOLDS)]
        print_row(value, *(f"{np.mean(each):.1%}" for each in outcomes))


def main(argv: Sequence[str] | None = None) -> None:
    """Print the tables."""
    parser = argument_parser(__doc__)
    parser.add_argument("-m", "--model", default="general")
    parser.add_argument("--split", choices=("dev", "test"), default="dev")
    parser.add_argument("--passages", type=int, default=200, metavar="N")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args(argv)
    model, rng = cohjax.load(arguments.model), np.random.default_rng(arguments.seed)
    if arguments.split == "dev":
        from experiments.bundle import dev_prose

        sources = dev_prose(Corpora(arguments.data, arguments.parsed)).documents
    else:
        sources = [cohjax.read(arguments.data / "gum/dep", reparse=True, syntax=False)]
    passages = draw_passages(sources, arguments.passages, rng)
    if len({passage.id for passage in passages}) < 2:
        parser.error("the passages must come from two texts or more")
    trials = run_trials(
        model, [*map(model.parse, passages)] if model.needs_syntax else passages, rng
    )
    print_results(model, trials)
    if arguments.split == "dev":
        print_other_thresholds(trials)


if __name__ == "__main__":
    main()
