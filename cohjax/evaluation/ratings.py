"""Agreement with readers' ratings."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

from cohjax.errors import InputError
from cohjax.evaluation.metrics import Statistic, Tallies, first_share, ranks, share, spearman
from cohjax.text.document import Document

# The name of one of `Document.fields`, or a value for each text.
Column: TypeAlias = str | Iterable[Any]


def column_values(documents: Sequence[Document], column: Column | None) -> list[str | None]:
    """Each document's value in a column, as text. It is None where it is blank."""
    if column is None:
        return [None] * len(documents)
    if isinstance(column, str):
        if not any(column in document.fields for document in documents):
            raise InputError(
                f"{documents[0].source or 'The texts'}: no column {column!r} came with the texts. "
                "Read them from a table or JSON Lines, and carry that column."
            )
        column = [document.fields.get(column) for document in documents]
    cells = [str(value).strip() for value in column]
    if len(cells) != len(documents):
        raise InputError(f"A column has {len(cells):,} values for {len(documents):,} texts.")
    return [None if cell in ("", "None", "nan", "NaN", "NA", "<NA>") else cell for cell in cells]


def usable_ratings(
    documents: Sequence[Document], ratings: Column, groups: Sequence[str | None]
) -> list[float | None]:
    """Each document's rating, or None if it has none, lacks a group, or its group's are equal."""
    cells = column_values(documents, ratings)
    numbers = [_number(cell, document) for cell, document in zip(cells, documents, strict=True)]
    for group, members in _members(groups).items():
        if len({numbers[i] for i in members} - {None}) < 2 or (group is None and any(groups)):
            for index in members:
                numbers[index] = None
    if all(number is None for number in numbers):
        raise InputError("A correlation needs texts whose ratings differ, within one group.")
    return numbers


def correlation_rows(tallies: Tallies, groups: Sequence[str | None]) -> tuple[Statistic, Tallies]:
    """The statistic for Spearman's correlation within groups, and the rows to resample.

    A tally is a score and a rating. A text without a score gets the median of its group's scores,
    so it stays in the comparison and earns nothing. The rows are the groups' correlations or, if
    there is only one group, its documents' ranks.
    """
    ranked = []
    for members in _members(groups).values():
        scores, ratings = tallies[members].T
        known = scores[~np.isnan(scores)]
        filled = np.where(np.isnan(scores), np.median(known) if len(known) else 0, scores)
        ranked.append(np.column_stack([ranks(np.ones(len(members)), filled), ratings]))
    if len(ranked) == 1:
        return spearman, ranked[0]
    return first_share, np.array([share(float(spearman(np.ones(len(r)), r))) for r in ranked])


def word_count(document: Document) -> int:
    """The number of words in a text's sentences, as white space divides them."""
    return sum(len(sentence.text.split()) for sentence in document.sentences)


def _members(groups: Sequence[Hashable]) -> dict[Hashable, list[int]]:
    members = defaultdict(list)
    for index, group in enumerate(groups):
        members[group].append(index)
    return members


def _number(cell: str | None, document: Document) -> float | None:
    try:
        if cell is None or math.isfinite(float(cell)):
            return None if cell is None else float(cell)
    except ValueError:
        pass
    raise InputError(f"{document.source or document.id}: the rating {cell!r} is not a number.")
