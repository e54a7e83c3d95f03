"""What the sections share: options, documents, models and a folder to keep things in."""

import argparse
import json
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

import jax

import cohjax
from cohjax.cli.terminal import say
from cohjax.text.document import Document
from experiments.benchmark import CACHE_FOLDER
from experiments.benchmark.measuring import COHJAX, child
from experiments.common import Corpora

_RECIPES = {
    "topic": ("--kind", "topic"),
    "full": ("--kind", "full"),
    "viterbi": ("--kind", "topic", "--chains", "1", "--viterbi"),
}


@dataclass
class Bench:
    """One run of the benchmark. `scratch` is a folder that is removed afterwards."""

    options: argparse.Namespace
    scratch: Path

    def parsed(self, name: str) -> Path:
        """The file of a parsed corpus, such as `"ntsb-dev"`."""
        folder = self.options.parsed or self.options.keep / "parsed"
        if not (folder / f"{name}.parsed").exists():
            say(f"Parsing {name}")
            Corpora(self.options.data, folder)[name]
        return folder / f"{name}.parsed"

    def corpus(self, name: str, most: int | None = None) -> list[Document]:
        """The first documents of a corpus."""
        limits = [limit for limit in (most, self.options.documents) if limit]
        return list(islice(cohjax.stream(self.parsed(name)), min(limits, default=None)))

    @cached_property
    def documents(self) -> list[Document]:
        """The documents to order."""
        return self.corpus(self.options.corpus, 100)

    def model_file(self, name: str) -> Path:
        """The model that was passed in, or one trained on AIRPLANE by this run or an earlier."""
        if given := getattr(self.options, name):
            return given
        path = self.options.keep / f"airplane-{name}.cohjax"
        if not path.exists():
            say(f"Training {path}")
            child(*COHJAX, "train", self.parsed("airplane-train"), "-o", path, *_RECIPES[name])
        return path

    def forget_compiled(self) -> None:
        """Empty JAX's caches, in memory and in this run's own folder."""
        jax.clear_caches()
        for entry in (self.scratch / CACHE_FOLDER).glob("*"):
            entry.unlink()

    def write_text(self, name: str, documents: list[Document]) -> Path:
        """Save the sentences of some documents for a child process, without their parses."""
        rows = ({"id": d.id, "sentences": [s.text for s in d.sentences]} for d in documents)
        path = self.scratch / f"{name}.jsonl"
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        return path

    def long_text(self, count: int) -> Document:
        """NTSB reports, joined and cut to this many sentences."""
        sentences = (s for report in self.corpus("ntsb-dev", 500) for s in report.sentences)
        joined = Document("long", tuple(sentences))
        return joined.select(index % len(joined) for index in range(count))

    def write(self, name: str, documents: list[Document]) -> Path:
        """Save parsed documents for a child process."""
        cohjax.write_parsed(documents, self.scratch / f"{name}.parsed")
        return self.scratch / f"{name}.parsed"
