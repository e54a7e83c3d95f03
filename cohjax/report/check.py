"""A text's findings, with the coherence of each of its sections."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from cohjax.models.links.linker import Assessment
from cohjax.render import html
from cohjax.render.markdown import heading_text
from cohjax.report.findings import LOW_COHERENCE, Finding, find
from cohjax.report.moves import Alternatives, weigh_alternatives
from cohjax.report.protocol import Explainable
from cohjax.results import ONE_SENTENCE
from cohjax.text.document import Document
from cohjax.text.editing.prose import silenced, without
from cohjax.text.layout import position, sections


class Section(NamedTuple):
    """A section. `coherence` is None if it has one sentence, and `title` empty if no heading."""

    title: str
    line: int
    coherence: float | None


@dataclass(frozen=True)
class Check:
    """What `check` found in a text.

    Attributes:
        document: The text.
        coherence: As in `Score`, but without any passages that comments silence.
        findings: The findings, likeliest first.
        sections: Each section's coherence.
        warnings: Reasons not to trust any of this.
        reason: Why there is no coherence, if there is none.
    """

    document: Document = field(repr=False)
    coherence: float | None
    findings: list[Finding]
    sections: list[Section] = field(default_factory=list, repr=False)
    warnings: tuple[str, ...] = ()
    reason: str | None = None

    @classmethod
    def failed(cls, document: Document, reason: str) -> Self:
        """The result for a text that could not be read."""
        return cls(document, None, [], reason=reason)

    @property
    def id(self) -> str:
        """The document's id."""
        return self.document.id

    @property
    def verdict(self) -> str:
        """The result, in one sentence."""
        return self.reason or verdict(self.coherence, len(self.findings))

    def to_dict(self) -> dict[str, Any]:
        """The fields that `cohjax check --json` prints."""
        return {
            "id": self.id,
            "coherence": self.coherence,
            "findings": [finding._asdict() for finding in self.findings],
            "sections": [section._asdict() for section in self.sections],
            "warnings": list(self.warnings),
            "reason": self.reason,
        }

    def to_row(self) -> dict[str, Any]:
        """One flat row for a table, with the number of findings and the likeliest of them."""
        first = self.findings[0]._asdict() if self.findings else {}
        return {
            "id": self.id,
            "coherence": self.coherence,
            "findings": len(self.findings),
            **{name: first.get(name) for name in ("kind", "line", "probability", "message")},
            "warnings": " ".join(self.warnings),
            "reason": self.reason,
        }

    def _repr_html_(self) -> str:
        return html.render("check", check=self)


class Review(NamedTuple):
    """A text's findings and what they rest on. `alternatives` is None where they would be dear."""

    assessment: Assessment
    alternatives: Alternatives | None
    findings: list[Finding]


def review(model: Explainable, documents: Sequence[Document]) -> list[Review]:
    """Find each document's faults. Under `general` that scores no orders."""
    assessments = model.assess(documents)
    # A model whose evidence is the scores of edits can afford to weigh every move.
    cheap = [i for i, each in enumerate(assessments) if each.evidence.order_fit is not None]
    weighed = dict(
        zip(cheap, weigh_alternatives(model, [documents[i] for i in cheap]), strict=True)
    )
    reviews = []
    for index, (document, assessment) in enumerate(zip(documents, assessments, strict=True)):
        alternatives = weighed.get(index)
        suggestions = alternatives.suggestions() if alternatives else None
        reviews.append(Review(assessment, alternatives, find(document, assessment, suggestions)))
    return reviews


def check(model: Explainable, documents: Sequence[Document]) -> list[Check]:
    """Check each document."""
    return [
        summarise(model, document, reviewed)
        for document, reviewed in zip(documents, review(model, documents), strict=True)
    ]


def summarise(model: Explainable, document: Document, reviewed: Review) -> Check:
    """The result for the user."""
    judged, assessment = document, reviewed.assessment
    if quiet := silenced(document):
        judged = without(document, quiet)
        if len(judged) < 2:
            return Check(document, None, reviewed.findings, reason="Comments silence its text.")
        (assessment,) = model.assess([judged])
    scored = [
        Section(
            heading_text(heading.text) if heading else "",
            position(document, (heading or judged.sentences[indices[0]]).start).line,
            score.coherence if len(indices) > 1 else None,
        )
        for (heading, indices), score in zip(sections(judged), assessment.sections, strict=True)
    ]
    reason = ONE_SENTENCE if assessment.coherence is None else None
    warnings = model.warnings(document)
    return Check(document, assessment.coherence, reviewed.findings, scored, warnings, reason)


def verdict(coherence: float | None, findings: int) -> str:
    """A result in one sentence, which is never an all-clear for a text that scores low."""
    if findings:
        return f"{'One place needs' if findings == 1 else f'{findings} places need'} a look."
    if coherence is None:
        return ONE_SENTENCE
    if coherence < LOW_COHERENCE:
        return "The text hangs together poorly, though no one sentence stands out."
    return "No sentence seems out of place."
