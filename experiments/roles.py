"""How far entity grids can be trusted: against gold syntax, and on text in capitals.

    python experiments/roles.py DATA

DATA holds `gum/dep` (CoNLL-U), `gum/const` (Penn trees) and `ntsb/dev.jsonl.gz`.
A cell is a sentence, an entity and its role, under the default grid options.
"""

import argparse
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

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
    gold = sentences_of(read(data / "gum/dep"))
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


if __name__ == "__main__":
    main()
