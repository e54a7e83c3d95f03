"""Computing a function of a document once, however many parts of a model ask for it."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeVar

from cohjax.text.document import Document
from cohjax.text.grid import build_grid

_Result = TypeVar("_Result")
# Only the last of the documents that are longer than this is remembered, to bound the memory.
_SHORT = 64


@dataclass(frozen=True, eq=False)
class _Identity:
    document: Document

    def __hash__(self) -> int:
        return id(self.document)

    def __eq__(self, other: Any) -> bool:
        return self.document is other.document


def per_document(
    function: Callable[[Document, Any], _Result], recent: int
) -> Callable[[Document, Any], _Result]:
    """Remember `function(document, setting)` for this many recent calls."""

    def compute(identity: _Identity, setting: Hashable) -> _Result:
        return function(identity.document, setting)

    short, long = lru_cache(recent)(compute), lru_cache(1)(compute)
    return lambda document, setting: (short if len(document) <= _SHORT else long)(
        _Identity(document), setting
    )


# A batch of documents is sized before any is described, so this has room for a whole batch.
grid_of = per_document(build_grid, 512)
