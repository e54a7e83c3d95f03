"""Choosing the other text that an intruder or a splice takes its sentences from."""

import re
from collections.abc import Sequence
from pathlib import PurePath

import numpy as np

from cohjax.text.document import Document

_PASSAGE_NUMBER = re.compile(r"[:#]\d+$")


class Donors:
    """Draws for a document another of the corpus that is no copy or passage of the same text.

    Two documents count as the same text if they share a sentence, if one contains the other, or
    if they have the same group, the same place in a file, or the same id up to a last `:N` or `#N`.
    """

    def __init__(self, documents: Sequence[Document], groups: Sequence[str | None]) -> None:
        self._documents = documents
        sentences = [_bare_sentences(document) for document in documents]
        self._texts = ["".join(each) for each in sentences]
        names = [_name(document) for document in documents]
        # A name that all have says nothing. Texts that were parsed one at a time are all "0".
        are_named = len(set(names)) > 1
        self._marks: list[set[object]] = []
        for document, name, group, bare in zip(documents, names, groups, sentences, strict=True):
            origins = {"source": document.source, "name": are_named and name, "group": group}
            self._marks.append({*bare, *(origin for origin in origins.items() if origin[1])})
        # Sorted, so that a draw does not depend on the order in which the corpus was read.
        usable = (index for index, document in enumerate(documents) if len(document) > 1)
        self._candidates = np.array(sorted(usable, key=self._texts.__getitem__), int)

    def draw(self, index: int, rng: np.random.Generator) -> Document | None:
        """A donor of at least two sentences for the document with this index, if there is one."""
        for other in rng.permutation(self._candidates):
            shorter, longer = sorted((self._texts[index], self._texts[other]), key=len)
            if self._marks[index].isdisjoint(self._marks[other]) and shorter not in longer:
                return self._documents[other]
        return None


def _bare_sentences(document: Document) -> list[str]:
    """Sentences without case, spaces or punctuation. Those of a grid file have only mentions."""
    return [
        re.sub(r"\W+", "", sentence.text.casefold()) or repr(sentence.parse.mentions)
        for sentence in document.sentences
    ]


def _name(document: Document) -> str:
    stem = _PASSAGE_NUMBER.sub("", document.id)
    # A row without an id is named `FILE:N`, and the rows of a file are different texts.
    file = document.source.rpartition(", ")[0]
    return document.id if PurePath(stem).name == PurePath(file).name else stem
