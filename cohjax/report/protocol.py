"""What the reports need of a model."""

from collections.abc import Sequence
from typing import Protocol

from cohjax.models.estimator import Estimator
from cohjax.models.links.linker import Assessment
from cohjax.text.document import Document


class Explainable(Protocol):
    """The members of `cohjax.Model` that reports use."""

    @property
    def kind(self) -> str: ...
    @property
    def estimator(self) -> Estimator: ...
    @property
    def pipeline(self) -> str: ...
    @property
    def temperature(self) -> float: ...
    @property
    def needs_syntax(self) -> bool: ...
    def assess(self, documents: Sequence[Document]) -> list[Assessment]: ...
    def warnings(self, document: Document) -> tuple[str, ...]: ...
