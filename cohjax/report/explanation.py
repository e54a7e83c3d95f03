"""Where a text breaks, and which moves would mend it."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from cohjax.render import html
from cohjax.render.views import ExplanationView, Note
from cohjax.report.check import Section, review, summarise, verdict
from cohjax.report.findings import Finding
from cohjax.report.mending import suggest
from cohjax.report.moves import Suggestion
from cohjax.report.protocol import Explainable
from cohjax.report.topics import Topic, sentence_topics
from cohjax.report.wording import blocks_before, lines
from cohjax.text.document import ROLE_SYMBOLS, Document, Parse, Role
from cohjax.text.editing.prose import silenced
from cohjax.text.grid import NAME_WORD, Grid, GridOptions, build_grid
from cohjax.text.limits import SCORING
from cohjax.text.reading import Text, as_document

# This many of the weakest transitions are shown, for every started run of this many sentences.
_WEAKEST, _PER_SENTENCES = 3, 50


class Mark(NamedTuple):
    """A mention, by its place in its sentence's text. `role` is S, O or X."""

    start: int
    end: int
    entity: str
    role: str


class Transition(NamedTuple):
    """The step from one sentence to the next, and the entities behind it.

    Attributes:
        before: The index of the earlier sentence, from 0.
        after: The index of the later one.
        strength: From 0 to 1, how well the pair holds against the moves that would part it.
            Under `general` it is their link.
        continued: The entities of both sentences.
        dropped: The earlier sentence's subjects and objects that the later one lacks.
        resumed: The later sentence's entities that come back from further up the text.
        new: Its entities that no earlier sentence mentions.
    """

    before: int
    after: int
    strength: float
    continued: list[str]
    dropped: list[str]
    resumed: list[str]
    new: list[str]

    @property
    def weak(self) -> bool:
        """Whether the model would rather part the two sentences."""
        return self.strength < 0.5

    @property
    def summary(self) -> str:
        """What becomes of the entities, in words."""
        changes = {
            "Keeps": self.continued,
            "Drops": self.dropped,
            "Returns to": self.resumed,
            "Introduces": self.new,
        }
        parts = [] if self.continued else ["No entity in common."]
        for verb, entities in changes.items():
            if entities:
                names = ("proper names" if name == NAME_WORD else name for name in entities)
                parts.append(f"{verb} {', '.join(names)}.")
        return " ".join(parts)


@dataclass(frozen=True, eq=False)
class Explanation:
    """What a model makes of a text.

    Show it with `rich.print`, in a notebook, or with `to_html`. Indices count from 0 here and in
    `to_dict`, and from 1 wherever it is displayed.

    Attributes:
        document: The text.
        coherence: As in `Check`.
        score: The log score, which compares only orders of the same sentences.
        suggestions: The moves worth making, likeliest first. Each is judged on the text as it is.
        transitions: Each step from a sentence to the next, unless a heading stands between them
            or a comment silences either.
        grid: The entity grid, as the model sees it.
        mentions: Each sentence's mentions.
        topics: Each sentence's topic, or None for a kind of model without topics.
        warnings: Reasons not to trust any of this.
        findings: The findings of `check`, likeliest first.
        sections: Each section's coherence.
    """

    document: Document = field(repr=False)
    coherence: float | None
    score: float
    suggestions: list[Suggestion]
    transitions: list[Transition] = field(repr=False)
    grid: Grid = field(repr=False)
    mentions: list[list[Mark]] = field(repr=False)
    topics: list[Topic] | None = field(repr=False)
    warnings: tuple[str, ...] = ()
    findings: list[Finding] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list, repr=False)

    @property
    def id(self) -> str:
        """The document's id."""
        return self.document.id

    @property
    def weakest(self) -> list[Transition]:
        """The few weakest transitions, weakest first. In a sound text none of them is `weak`."""
        count = _WEAKEST * -(-len(self.document) // _PER_SENTENCES)
        return sorted(self.transitions, key=lambda transition: transition.strength)[:count]

    @property
    def verdict(self) -> str:
        """The result, in one sentence."""
        if self.coherence is None and len(self.document) > 1:
            return "Comments silence its text."
        places = {finding.sentence for finding in self.findings}
        return verdict(self.coherence, len(places) or len(self.suggestions))

    def to_dict(self) -> dict[str, Any]:
        """The fields that `cohjax explain --json` prints."""
        return {
            "id": self.id,
            "coherence": self.coherence,
            "score": self.score,
            "findings": [finding._asdict() for finding in self.findings],
            "sections": [section._asdict() for section in self.sections],
            "suggestions": [suggestion._asdict() for suggestion in self.suggestions],
            "weakest": [step._asdict() | {"weak": step.weak} for step in self.weakest],
            "transitions": [step._asdict() | {"weak": step.weak} for step in self.transitions],
            "sentences": [
                {
                    "text": sentence.text,
                    "mentions": [mark._asdict() for mark in self.mentions[index]],
                    "topic": self.topics[index].to_dict() if self.topics else None,
                }
                for index, sentence in enumerate(self.document.sentences)
            ],
            "entities": self.grid.columns(),
            "warnings": list(self.warnings),
        }

    def to_html(self) -> str:
        """One self-contained web page, with no scripts. Save it as UTF-8."""
        return html.render("explanation", page=True, view=self._view())

    def _repr_html_(self) -> str:
        return html.render("explanation", view=self._view())

    def __rich__(self) -> Any:
        from cohjax.render import terminal

        return terminal.explanation(self._view())

    def _view(self) -> ExplanationView:
        document, steps = self.document, {step.after: step for step in self.transitions}
        advice = {move.sentence: str(move) for move in self.suggestions}
        notes = [
            Note(
                finding.sentence,
                finding.kind,
                finding.message,
                finding.probability,
                steps[finding.sentence].summary if finding.sentence in steps else "",
            )
            for finding in self.findings
        ]
        shown = [
            line._replace(
                follows_weakly=index in steps and steps[index].weak,
                topic=self.topics[index].view() if self.topics else None,
                advice=advice.get(index, ""),
                note=next((note for note in notes if note.sentence == index), None),
            )
            for index, line in enumerate(lines(document, self.mentions))
        ]
        return ExplanationView(
            document.id if document.source else "",
            self.verdict,
            self.coherence,
            self.warnings,
            shown,
            blocks_before(document),
            notes,
            [(move.sentence, move.evidence) for move in self.suggestions],
            [(s.title, s.coherence) for s in self.sections if s.coherence is not None],
            [(step.after, step.strength, step.weak, step.summary) for step in self.weakest],
            self.grid.columns(),
        )


def explain(model: Explainable, text: Text) -> Explanation:
    """Show where a text breaks, and which moves would mend it.

    Examples:
        >>> text = ["The pilot landed in a field.", "The engine quit, so the pilot turned back."]
        >>> explanation = explain(cohjax.load("aviation"), text)
        >>> explanation.weakest[0].continued
        ['pilot']
        >>> explanation.to_html()
        '<!DOCTYPE html>...'
    """
    document = as_document(text, model.pipeline, limit=SCORING)
    (reviewed,) = review(model, [document])
    assessment, alternatives, findings = reviewed
    if alternatives:
        suggestions, strengths = alternatives.suggestions(), alternatives.strengths()
    else:
        moves = (
            suggest(model, document, finding, section)
            for finding in findings
            for section, _ in assessment.sections
            if finding.kind == "misplaced" and finding.sentence in section and not finding.passage
        )
        suggestions, strengths = [move for move in moves if move], assessment.links
    quiet = silenced(document)
    checked, options = summarise(model, document, reviewed), model.estimator.grid_options
    grid = build_grid(document, options)
    after_heading = {heading.before for heading in document.headings}
    return Explanation(
        document,
        checked.coherence,
        assessment.evidence.score,
        [move for move in suggestions if move.sentence not in quiet],
        [
            _transition(grid, after, strength)
            for after, strength in enumerate(strengths.tolist(), 1)
            if after not in after_heading and quiet.isdisjoint((after - 1, after))
        ],
        grid,
        [_marks(sentence.parse, options) for sentence in document.sentences],
        sentence_topics(model, document),
        model.warnings(document),
        findings,
        checked.sections,
    )


def _marks(parse: Parse, options: GridOptions) -> list[Mark]:
    return sorted(
        Mark(*parse.span(mention), options.column(mention), ROLE_SYMBOLS[mention.role])
        for mention in options.mentions(parse)
        if mention.token >= 0
    )


def _transition(grid: Grid, after: int, strength: float) -> Transition:
    earlier, later = grid.roles[after - 1], grid.roles[after]
    present = np.flatnonzero(later)
    known = grid.roles[:after, present].any(axis=0)

    def names(columns: np.ndarray, roles: np.ndarray) -> list[str]:
        """The entities of these columns, with subjects first."""
        return [grid.entities[column] for column in sorted(columns, key=lambda c: -roles[c])]

    return Transition(
        after - 1,
        after,
        strength,
        continued=names(present[earlier[present] > 0], later),
        dropped=names(np.flatnonzero((earlier >= Role.OBJECT) & (later == 0)), earlier),
        resumed=names(present[known & (earlier[present] == 0)], later),
        new=names(present[~known], later),
    )
