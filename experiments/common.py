"""What the experiments share: the corpora, and tables in Markdown.

DATA is laid out as:

    airplane/train/, airplane/test/, and airplane/test-perm/ or test-permutations.json
    airplane/grids/train/, airplane/grids/test/
    ntsb/ and nips/, each with train.jsonl.gz, dev.jsonl.gz and test.jsonl.gz
    gum/dep/*.conllu, gum/const/*.ptb
    prose/ and prose-dev/, each with a .jsonl.gz for each source, whose rows also have `starts`
    summeval/dev.jsonl, summeval/test.jsonl

An experiment reads only the parts that it needs.
"""

import argparse
import gzip
import json
from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

import cohjax
from cohjax.evaluation.metrics import first_share, share
from cohjax.evaluation.resampling import bootstrap_interval
from cohjax.evaluation.summary import METRICS, Evaluation
from cohjax.text.document import Document


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    """A parser with the arguments that say where the corpora are."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, metavar="DATA", help="the folder of corpora")
    parser.add_argument(
        "--parsed", type=Path, metavar="FOLDER", help="keep parsed corpora here, and reuse them"
    )
    return parser


@dataclass
class Corpora:
    """The corpora by name, such as `corpora["ntsb-dev"]`, each parsed once."""

    data: Path
    parsed: Path | None = None
    _loaded: dict[str, list[Document]] = field(default_factory=dict)

    def __getitem__(self, name: str) -> list[Document]:
        if name not in self._loaded:
            self._loaded[name] = self._load(name)
        return self._loaded[name]

    @property
    def permutations(self) -> Path:
        """The published permutations of AIRPLANE's test documents."""
        folder = self.data / "airplane/test-perm"
        return folder if folder.is_dir() else folder.with_name("test-permutations.json")

    def prose(self, folder: str, name: str) -> list[Document]:
        """One source of prose, with its paragraphs and without syntax."""
        path = self.data / folder / f"{name}.jsonl.gz"
        with gzip.open(path) as file:
            starts = [json.loads(line)["starts"] for line in file]
        documents = []
        for document, firsts in zip(cohjax.stream(path, syntax=False), starts, strict=True):
            numbered = enumerate(document.sentences)
            sentences = (replace(s, paragraph=bisect(firsts, index) - 1) for index, s in numbered)
            documents.append(replace(document, sentences=tuple(sentences)))
        return documents

    def _load(self, name: str) -> list[Document]:
        corpus, split = name.split("-")
        if corpus == "grids":
            return cohjax.read(self.data / "airplane/grids" / split)
        cached = self.parsed and self.parsed / f"{name}.parsed"
        if cached and cached.exists():
            return cohjax.read(cached)
        if corpus == "airplane":
            documents = cohjax.read(self.data / corpus / split)
        else:
            documents = cohjax.read(self.data / corpus / f"{split}.jsonl.gz")
        if cached:
            cached.parent.mkdir(parents=True, exist_ok=True)
            cohjax.write_parsed(documents, cached)
        return documents


def start_table(title: str, *columns: str) -> None:
    """Print a table's title and header."""
    print(f"\n## {title}\n")
    print_row(*columns)
    print("|---" * len(columns) + "|", flush=True)


def print_row(*cells: object) -> None:
    """Print a row at once, as the next may take long."""
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def rate(outcomes: Sequence[bool]) -> str:
    """A share with its 95% bootstrap interval over texts."""
    low, high = bootstrap_interval(first_share, np.array([share(float(o)) for o in outcomes]))
    return f"{np.mean(outcomes):.1%} ({low:.1%} to {high:.1%})"


def labels(metrics: Sequence[str]) -> list[str]:
    """The column headings of some metrics."""
    return [METRICS[name].label for name in metrics]


def figures(evaluation: Evaluation, metrics: Sequence[str]) -> list[str]:
    """A cell for each metric. τ, discrimination, AUCs and correlations come with 95% intervals."""
    cells = []
    for name in metrics:
        if name not in evaluation.metrics:
            cells.append("-")
            continue
        value, low, high = (f"{number:{METRICS[name].style}}" for number in evaluation[name][:3])
        has_interval = name in ("tau", "discrimination") or METRICS[name].parts
        cells.append(f"{value} ({low} to {high})" if has_interval else value)
    return cells
