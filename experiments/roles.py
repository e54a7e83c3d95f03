"""How far entity grids can be trusted: against gold syntax, and on text in capitals.

    python experiments/roles.py DATA

DATA holds `gum/dep` (CoNLL-U), `gum/const` (Penn trees) and `ntsb/dev.jsonl.gz`.
A cell is a sentence, an entity and its role, under the default grid options.
Two more tables give the F1 of sentence boundaries, and what gold coreference does to the grids.
"""

import argparse
from collections.abc import Iterable
from itertools import accumulate, groupby, islice
from pathlib import Path

import numpy as np

from cohjax.text.document import Document, Parse, Role, Sentence
from cohjax.text.grid import GridOptions, build_grid
from cohjax.text.reading import as_documents, read, stream
from cohjax.text.syntax.parsing import DEFAULT_PIPELINE

Cells = dict[tuple[int, str], int]


def cells(sentences: Iterable[Sentence]) -> Cells:
    """The role in each filled cell of these sentences' grid."""
    found = {}
    for row, sentence in enumerate(sentences):
        grid = build_grid(Document("", (sentence,)), GridOptions())
        found.update({(row, e): r for e, r in zip(grid.entities, grid.roles[0], strict=True)})
    return found


def sentences_of(documents: Iterable[Document]) -> list[Sentence]:
    """All the sentences of some documents."""
    return [sentence for document in documents for sentence in document.sentences]


def f1(reference: set, found: set) -> float:
    """The harmonic mean of precision and recall."""
    return 2 * len(reference & found) / (len(reference) + len(found))


def report(name: str, reference: list[Sentence], found: list[Sentence]) -> None:
    """Print one row of the table, for two analyses of the same sentences."""
    expected, actual = cells(reference), cells(found)
    shared = expected.keys() & actual.keys()
    figures = [
        f1(set(expected.items()), set(actual.items())),
        f1(set(expected), set(actual)),
        sum(expected[cell] == actual[cell] for cell in shared) / len(shared),
    ]
    for role in (Role.SUBJECT, Role.OBJECT, Role.OTHER):
        figures.append(
            f1(*({c for c, r in side.items() if r == role} for side in (expected, actual)))
        )
    print(f"| {name} | {len(reference):,} | " + " | ".join(f"{x:.3f}" for x in figures) + " |")


def letters(parse: Parse) -> str:
    """What two tokenisations of one sentence have in common."""
    return "".join(filter(str.isalnum, "".join(parse.words)))


def report_boundaries(documents: list[Document]) -> None:
    """Join each paragraph's sentences with spaces, split it again, and print the F1."""
    paragraphs = [
        [sentence.text for sentence in run]
        for document in documents
        for _, run in groupby(document.sentences, lambda sentence: sentence.paragraph)
    ]
    split = as_documents(map(" ".join, paragraphs), syntax=False)
    found = {(n, s.start + len(s.text)) for n, d in enumerate(split) for s in d.sentences[:-1]}
    gold = {
        (n, end - 1)
        for n, sentences in enumerate(paragraphs)
        for end in accumulate(len(sentence) + 1 for sentence in sentences[:-1])
    }
    print("\n| Boundaries within paragraphs | F1 |\n|---|---|")
    print(f"| {len(gold):,} | {f1(gold, found):.3f} |")


def report_grids(name: str, documents: list[Document]) -> None:
    """Print one row on how well some documents' grids link their sentences."""
    grids = [build_grid(document, GridOptions()).roles > 0 for document in documents]
    cells = sum(grid.sum() for grid in grids) / sum(map(len, grids))
    recurring = np.concatenate([grid.sum(axis=0) > 1 for grid in grids]).mean()
    neighbours, others = (
        np.concatenate([(grid[gap:] & grid[:-gap]).any(axis=1) for grid in grids]).mean()
        for gap in (1, 10)
    )
    print(f"| {name} | {cells:.2f} | {recurring:.0%} | {neighbours:.0%} | {others:.0%} |")


def main() -> None:
    """Print the table."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--pipeline", default=DEFAULT_PIPELINE)
    parser.add_argument("--documents", type=int, help="use only the first so many NTSB documents")
    arguments = parser.parse_args()
    data, pipeline = arguments.data, arguments.pipeline

    print("| Comparison | Sentences | Cell F1 | Entity F1 | Same role | S F1 | O F1 | X F1 |")
    print("|---" * 8 + "|")
    gum = read(data / "gum/dep")
    gold = sentences_of(gum)
    parsed = sentences_of(read(data / "gum/dep", reparse=True, pipeline=pipeline))
    report("GUM: spaCy against gold dependencies", gold, parsed)
    trees = {letters(s.parse): s for s in sentences_of(read(data / "gum/const", pipeline=pipeline))}
    both = [sentence for sentence in gold if letters(sentence.parse) in trees]
    report(
        "GUM: Penn trees against gold dependencies", both, [trees[letters(s.parse)] for s in both]
    )

    ntsb = list(islice(stream(data / "ntsb/dev.jsonl.gz", pipeline=pipeline), arguments.documents))
    capitals = as_documents(([s.text.upper() for s in d.sentences] for d in ntsb), pipeline)
    report("NTSB dev: capitals against the original", sentences_of(ntsb), sentences_of(capitals))

    report_boundaries(gum)
    print("\n| GUM | Cells a sentence | Recurring | Neighbours linked | Ten apart linked |")
    print("|---" * 5 + "|")
    report_grids("Nouns and names", gum)
    report_grids("With coreference", read(data / "gum/dep", coreference=True))


if __name__ == "__main__":
    main()
