"""Fixed permutations, such as the published ones, to discriminate against."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import TypeAlias

import numpy as np
from jaxtyping import Int

from cohjax.errors import InputError
from cohjax.text.document import Document
from cohjax.text.formats import FORMATS

PermutationSource: TypeAlias = Mapping[str, Sequence[Sequence[int]]] | str | os.PathLike[str]

# Barzilay and Lapata's files are named such as `ntsb2675.txt.perm-7` and `apws0478.perm-7-p`.
_PERMUTED = re.compile(r"(?P<id>[^.].*)\.perm-(?P<number>\d+)(-p)?(\.txt)?")
_EXTENSIONS = {".txt", *(end for format in FORMATS.values() for end in format.extensions)}


def read_json(path: str | os.PathLike[str]) -> object:
    """The value in a JSON file."""
    try:
        return json.loads(Path(path).read_bytes())
    except OSError as error:
        raise InputError(f"{path}: cannot read it: {error.strerror}") from error
    except ValueError as error:
        raise InputError(f"{path}: it is not JSON: {error}") from error


def checked_orders(orders: object, count: int, name: str) -> Int[np.ndarray, "orders count"]:
    """A list of orders of so many sentences, as an array. `name` starts the error's message."""
    if isinstance(orders, str) or not isinstance(orders, Sequence | np.ndarray):
        raise InputError(f"{name}: it is not a list of orders.")
    rows = [order.tolist() if isinstance(order, np.ndarray) else order for order in orders]
    for row in rows:
        is_numbers = isinstance(row, Sequence) and all(isinstance(i, int | np.integer) for i in row)
        if not is_numbers or sorted(row) != list(range(count)):
            raise InputError(f"{name}: {row} is not an order of {count} sentences, counted from 0.")
    return np.array(rows, int).reshape(-1, count)


class Permutations:
    """Orders by document id, from a mapping, a JSON file of one, or a folder of permuted files."""

    def __init__(self, source: PermutationSource) -> None:
        self.name = "the permutations" if isinstance(source, Mapping) else os.fspath(source)
        self._is_folder = not isinstance(source, Mapping) and Path(source).is_dir()
        orders: object = source
        if not isinstance(source, Mapping):
            orders = _permuted_files(Path(source)) if self._is_folder else read_json(source)
        if not isinstance(orders, Mapping):
            raise InputError(f"{self.name}: it must map each document's id to a list of orders.")
        self._orders = {str(key): value for key, value in orders.items()}

    def key(self, document: Document) -> str | None:
        """The name that a document is listed under: its id, or that less folder and extension."""
        path = PurePosixPath(document.id)
        names = [document.id, path.name]
        # In an id such as `2005.17`, what follows the stop is no extension.
        is_file = Path(document.source).name == path.name and path.suffix[1:].isalpha()
        if is_file or path.suffix.lower() in _EXTENSIONS:
            names.append(path.stem)
        if permuted := _PERMUTED.fullmatch(path.name):
            names.append(permuted["id"])
        return next((name for name in names if name in self._orders), None)

    def check(self, documents: Sequence[Document]) -> None:
        """Refuse a corpus that has no document listed, or that holds the permuted files too."""
        for document in documents:
            permuted = _PERMUTED.fullmatch(PurePosixPath(document.id).name)
            if permuted and int(permuted["number"]) > 1:
                raise InputError(
                    f"{document.source or document.id}: it is a permuted copy. As the corpus, give "
                    "only the true orders, such as the files whose names have perm-1."
                )
        if all(self.key(document) is None for document in documents):
            raise InputError(f"{self.name}: no document is listed, such as {documents[0].id!r}.")

    def of(self, document: Document) -> Int[np.ndarray, "orders sentences"]:
        """A document's wrong orders. One that is not listed has none."""
        listed = [] if (key := self.key(document)) is None else self._orders[key]
        if self._is_folder:
            listed = [_order_in(path, document) for path in listed]
        name = f"{document.source or document.id}, in {self.name}"
        orders = checked_orders(listed, len(document), name)
        return orders[(orders != np.arange(len(document))).any(axis=1)]


def _permuted_files(folder: Path) -> dict[str, list[Path]]:
    matches = [(_PERMUTED.fullmatch(path.name), path) for path in folder.iterdir()]
    files = defaultdict(list)
    for id, _, path in sorted((m["id"], int(m["number"]), path) for m, path in matches if m):
        files[id].append(path)
    if not files:
        raise InputError(f"{folder}: it has no permuted files, named such as ID.perm-2.")
    return files


def _order_in(path: Path, document: Document) -> list[int]:
    """The order of a document's sentences in a file with one a line, perhaps after an id."""
    try:
        lines = path.read_text("utf-8-sig", "replace").split("\n")
    except OSError as error:
        raise InputError(f"{path}: cannot read it: {error.strerror}") from error
    unused = defaultdict(list)
    for index, sentence in enumerate(document.sentences):
        unused[tuple(sentence.text.split())].append(index)
    order = []
    for words in (tuple(line.split()) for line in lines):
        if places := unused[words] or unused[words[1:]]:
            order.append(places.pop(0))
        elif len(words) > 1:
            order.append(-1)
    if sorted(order) != list(range(len(document))):
        raise InputError(
            f"{path}: its lines are not the {len(document)} sentences of "
            f"{document.source or document.id}. If that has a sentence a line, "
            'read it with `split="lines"`.'
        )
    return order
