"""What the reports need of a model."""

from typing import Protocol

from cohjax.models.estimator import Estimator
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
    def warnings(self, document: Document) -> tuple[str, ...]: ...
