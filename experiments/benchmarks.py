"""What a system trains on and is tested on, and the systems themselves."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import cohjax
from cohjax.cli.terminal import say
from cohjax.evaluation.cross_validation import assign_folds
from cohjax.evaluation.negatives import generator
from cohjax.evaluation.summary import Evaluation
from cohjax.model import Model
from cohjax.text.document import Document
from experiments import bundle
from experiments.common import Corpora

SHORTEST_PASSAGE, LONGEST_PASSAGE = 5, 15


def fit(system: str, documents: Sequence[Document], seed: int) -> Model:
    """Train a kind, `general` (by that model's recipe) or `full without PART`."""
    if system == "general":
        return bundle.train_general(documents, seed)
    if system.startswith("full without "):
        return bundle.train_without(documents, [system.removeprefix("full without ")], seed)
    return cohjax.train(documents, kind=system, seed=seed)


@dataclass(eq=False)
class Benchmark:
    """Pairs of training and test documents, whose results are pooled. Systems train only once.

    Attributes:
        name: What the training and the test documents are.
        splits: One pair, or one for each fold.
        permutations: The published permutations, if the test documents have them.
        trained: The systems that are ready, by name and seed, one for each split.
    """

    name: str
    splits: list[tuple[list[Document], list[Document]]]
    permutations: Path | None = None
    trained: dict[tuple[str, int], list[Any]] = field(default_factory=dict)

    @classmethod
    def folded(cls, name: str, documents: list[Document], folds: int) -> "Benchmark":
        """Cross-validation, on the same folds for every system and seed."""
        labelled = list(zip(documents, assign_folds(documents, folds), strict=True))
        splits = [
            ([d for d, own in labelled if own != fold], [d for d, own in labelled if own == fold])
            for fold in range(folds)
        ]
        return cls(f"{name}, {folds}-fold", splits)

    def systems(self, system: str, seed: int = 0) -> list[Any]:
        """A system, trained on each split."""
        if (system, seed) not in self.trained:
            self.trained[system, seed] = [fit(system, train, seed) for train, _ in self.splits]
        return self.trained[system, seed]

    def measure(self, system: str, seed: int = 0, **options: Any) -> Evaluation:
        """Evaluate a system on every split. The options are those of `cohjax.evaluate`."""
        result = Evaluation.pooled(
            model.evaluate(test, permutations=self.permutations, seed=seed, **options)
            for model, (_, test) in zip(self.systems(system, seed), self.splits, strict=True)
        )
        for remark in (*result.errors, *result.warnings):
            say(f"{self.name}, {system}: {remark}")
        return result


@dataclass
class Benchmarks:
    """The benchmarks, on test splits or on dev data. Dev data never includes a test document.

    Attributes:
        corpora: The corpora.
        split: "dev" or "test". AIRPLANE has no dev split, so its train split is cross-validated.
        folds: The folds for that.
        limit: Test on at most so many documents of NTSB and NIPS.
    """

    corpora: Corpora
    split: str
    folds: int
    limit: int | None = None

    @cached_property
    def airplane(self) -> Benchmark:
        train = self.corpora["airplane-train"]
        if self.split == "dev":
            return Benchmark.folded("AIRPLANE train", train, self.folds)
        splits = [(train, self.corpora["airplane-test"])]
        return Benchmark("AIRPLANE test", splits, self.corpora.permutations)

    @cached_property
    def grids(self) -> Benchmark:
        """Shuffles are drawn afresh, as some grids have other sentences than the texts have."""
        train = self.corpora["grids-train"]
        if self.split == "dev":
            return Benchmark.folded("Published grids, train", train, self.folds)
        return Benchmark("Published grids, test", [(train, self.corpora["grids-test"])])

    @cached_property
    def nips(self) -> Benchmark:
        test = self.corpora[f"nips-{self.split}"][: self.limit]
        return Benchmark(f"NIPS {self.split}", [(self.corpora["nips-train"], test)])

    def aviation(self, model: Model, *, with_training: bool) -> list[Benchmark]:
        """The tests of a model that has learned from NTSB train and all of AIRPLANE train."""
        train = bundle.aviation_corpus(self.corpora) if with_training else []
        test = self.corpora[f"ntsb-{self.split}"][: self.limit]
        ntsb = Benchmark(f"NTSB {self.split}", [(train, test)], None, {("aviation", 0): [model]})
        if self.split == "dev":
            return [ntsb]
        splits = [(train, self.corpora["airplane-test"])]
        return [Benchmark("AIRPLANE test", splits, self.corpora.permutations, ntsb.trained), ntsb]

    def gum(self, genres: Collection[str] | None = None) -> list[Benchmark]:
        """Each genre's passages, after training on the other genres."""
        documents = self.corpora["gum-spacy"]
        if self.split == "dev":
            listing = (self.corpora.data / "gum/splits.md").read_text(encoding="utf-8")
            tests = "".join(part for part in listing.split("\n## ") if part.startswith("test"))
            reserved = set(re.findall(r"GUM_\w+", tests))
            documents = [document for document in documents if document.id not in reserved]
        benchmarks = []
        for genre in sorted({_genre(document) for document in documents}):
            if genres is None or genre in genres:
                train = [d for d in documents if _genre(d) != genre]
                test = [piece for d in documents if _genre(d) == genre for piece in passages(d)]
                benchmarks.append(Benchmark(f"GUM {genre}", [(train, test)]))
        return benchmarks


def _genre(document: Document) -> str:
    return document.id.split("_")[1]


def passages(document: Document) -> list[Document]:
    """A document cut into passages of random lengths. A remainder that is too short is dropped."""
    rng, start, pieces = generator(document, 0, "passages"), 0, []
    while len(document) - start >= SHORTEST_PASSAGE:
        stop = min(start + rng.integers(SHORTEST_PASSAGE, LONGEST_PASSAGE + 1), len(document))
        pieces.append(replace(document.select(range(start, stop)), id=f"{document.id}:{start}"))
        start = stop
    return pieces
