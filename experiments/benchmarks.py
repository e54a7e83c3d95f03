"""What a system trains on and is tested on, and the systems themselves."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

import cohjax
from cohjax.cli.terminal import say
from cohjax.evaluation.cross_validation import assign_folds, held_out_indices, split
from cohjax.evaluation.negatives import generator
from cohjax.evaluation.summary import Evaluation
from cohjax.model import Model
from cohjax.text.document import Document
from experiments import bundle
from experiments.common import Corpora

SHORTEST_PASSAGE, LONGEST_PASSAGE = 5, 15
WITH_ENCODER = "full+encoder"


def fit(system: str, documents: Sequence[Document], seed: int) -> Model:
    """Train a kind, or `full+encoder`, which has the encoder `general`."""
    if system == WITH_ENCODER:
        return cohjax.train(documents, encoder="general", seed=seed)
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
        held_out = held_out_indices(documents, assign_folds(documents, folds))
        return cls(f"{name}, {folds}-fold", [split(documents, fold) for fold in held_out])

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
        limit: Test on at most so many documents of NTSB and NIPS, and passages of prose.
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

    def prose(self, model: Model) -> Benchmark:
        """Passages of all of GUM, or of the dev prose. Each has its genre in `fields`."""
        genres: dict[str, list[Document]] = {}
        if self.split == "dev":
            genres = {name: self.corpora.prose("prose-dev", name) for name in bundle.DEV_SOURCES}
        else:
            for document in cohjax.read(self.corpora.data / "gum/dep", reparse=True, syntax=False):
                genres.setdefault(document.id.split("_")[1], []).append(document)
        # Each genre is shuffled and spread over (0, 1), so any start has them all in proportion.
        rng, spread = np.random.default_rng(0), []
        for genre, documents in sorted(genres.items()):
            pieces = [replace(p, fields={"genre": genre}) for d in documents for p in passages(d)]
            spread += zip((rng.permutation(len(pieces)) + 0.5) / len(pieces), pieces, strict=True)
        test = [piece for _, piece in sorted(spread, key=lambda pair: pair[0])[: self.limit]]
        name = "Dev prose" if self.split == "dev" else "GUM"
        return Benchmark(name, [([], test)], None, {("general", 0): [model]})

    def summeval(self, model: Model) -> Benchmark:
        """Summaries, each with its `article` and its `rating` in `fields`."""
        path = self.corpora.data / "summeval" / f"{self.split}.jsonl"
        test = cohjax.read(path, carry=["article", "rating"], syntax=False)
        return Benchmark(f"SummEval {self.split}", [([], test)], None, {("general", 0): [model]})


def passages(document: Document) -> list[Document]:
    """A document cut into passages of random lengths. A remainder that is too short is dropped."""
    rng, start, pieces = generator(document, 0, "passages"), 0, []
    while len(document) - start >= SHORTEST_PASSAGE:
        stop = min(start + rng.integers(SHORTEST_PASSAGE, LONGEST_PASSAGE + 1), len(document))
        pieces.append(replace(document.select(range(start, stop)), id=f"{document.id}:{start}"))
        start = stop
    return pieces
