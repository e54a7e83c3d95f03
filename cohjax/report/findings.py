"""From the odds of faults to findings that a writer can act on."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from cohjax.models.links.lexicon import Terms, sentence_terms
from cohjax.models.links.linker import Assessment
from cohjax.models.links.network import FAULTS, LOCAL_FAULTS
from cohjax.report import moves
from cohjax.report.moves import Suggestion
from cohjax.text.damage import Fault
from cohjax.text.document import Document
from cohjax.text.editing.movement import blocks, is_draft
from cohjax.text.editing.prose import running_prose, silenced
from cohjax.text.layout import position
from cohjax.text.segment.splitting import is_closed

# The probability from which each kind is reported. A value above 1 drops the kind.
# `python -m experiments.findings` shows what other values would do.
THRESHOLDS: Mapping[Fault, float] = {
    "off-topic": 0.55,
    "break": 0.85,
    "repeat": 0.5,
    "misplaced": 0.5,
    "dangling": 0.7,
}
# A text below this coherence never gets an all-clear.
LOW_COHERENCE = 0.5
# A repeat has at least this share of its words in one earlier sentence.
REPEATED_SHARE = 0.75
# In a draft, a shorter sentence may be said again, and a shorter paragraph shows no subject.
FEWEST_WORDS, FEWEST_SENTENCES = 5, 3

_BREAK, _REPEAT, _MISPLACED, _DANGLING = map(
    FAULTS.index, ("break", "repeat", "misplaced", "dangling")
)
# "This" and "It" are left out, since sound texts often open with them.
_PRONOUN = re.compile(r"(?:He|She|They|His|Her|Their)\b")
_CONNECTIVE = re.compile(
    r"(?:However|Instead|Also|As a result|In addition|In contrast|On the other hand)(?=,)"
    r"|(?:But|Therefore|Thus|Hence|Moreover|Furthermore|Nevertheless|Nonetheless|Consequently)\b"
)
_MESSAGES = {
    "off-topic": "This sentence seems unrelated to those around it.",
    "break": "The subject changes here without a transition or a new paragraph.",
    "misplaced": "This sentence seems to belong elsewhere in the text.",
    "shuffled": "The sentences around this one seem to be out of order.",
    "unrelated": "The sentences around this one seem to have no subject in common.",
}
_QUOTED_WORDS = 6


class Finding(NamedTuple):
    """A fault at one sentence.

    Attributes:
        kind: `off-topic`, `break`, `repeat`, `misplaced` or `dangling`.
        sentence: Its index, from 0. That of a break is the first after it, and that of a repeat
            is the later copy.
        line: The line that it starts on, from 1.
        column: The column there, from 1.
        start: The offset of its first character in the document's text.
        end: The offset after its last.
        probability: The probability of a fault here, of this kind or of one that competes with it.
        message: What is wrong, in one sentence.
        passage: The first and the last sentence, if the finding is about a whole passage.
    """

    kind: Fault
    sentence: int
    line: int
    column: int
    start: int
    end: int
    probability: float
    message: str
    passage: tuple[int, int] | None = None


class _Fault(NamedTuple):
    """The likeliest explanation of a fault, and the odds of all its explanations together."""

    kind: Fault
    sentence: int
    odds: float
    message: str = ""
    passage: tuple[int, int] | None = None


def find(
    document: Document,
    assessment: Assessment,
    suggestions: Sequence[Suggestion] | None = None,
    thresholds: Mapping[Fault, float] = THRESHOLDS,
) -> list[Finding]:
    """A document's findings, likeliest first.

    The explanations at a sentence and at its neighbours pool their odds o, and the likeliest of
    them becomes one finding with the probability o / (1 + o). If the layout excuses that
    explanation, as a new paragraph excuses a break, there is no finding.

    Args:
        document: The text.
        assessment: The odds of its faults.
        suggestions: The moves that the model suggests, if it has weighed them all. They then take
            the place of the odds of `misplaced`.
        thresholds: The least probability of each kind.
    """
    odds, prose, quiet = assessment.odds.copy(), running_prose(document), silenced(document)
    fewest = FEWEST_SENTENCES if is_draft(document) else 2
    judged = {i for run in prose if len(run) >= fewest for i in run} - quiet
    openers = {run[0] for run in prose}
    sections = [section.sentences for section in assessment.sections]
    messages = _repeats(document, sections) | _dangling(document)
    for kind, column in (("repeat", _REPEAT), ("dangling", _DANGLING)):
        odds[:, column] *= [(kind, index) in messages for index in range(len(document))]
    if suggestions is not None:
        odds[:, _MISPLACED] = 0
        for move in suggestions:
            odds[move.sentence, _MISPLACED] = np.exp(min(move.log_odds - moves.THRESHOLD, 30))
            # The hole that the sentence left is the same fault, unless it shows more strongly.
            gap = move.position + (move.position > move.sentence)
            hole = odds[max(gap - 1, 0) : gap + 1, : _BREAK + 1]
            hole[hole < odds[move.sentence, _MISPLACED]] = 0
            side = "before" if move.position < move.sentence else "after"
            messages["misplaced", move.sentence] = (
                f"This sentence seems to belong {side} {_cite(document, move.position)}."
            )

    findings = []
    for section in sections:
        faults = list(_passage_faults(assessment, odds, section, judged, openers))
        faults += _local_faults(odds, section)
        for kind, index, pooled, message, passage in faults:
            is_excused = index in quiet or (kind == "break" and index in openers)
            is_excused |= kind == "repeat" and _may_recur(document, index)
            is_excused |= kind not in ("repeat", "dangling") and index not in judged
            probability = float(pooled / (1 + pooled))
            if not is_excused and probability >= thresholds[kind]:
                start, text = document.sentences[index].start, document.sentences[index].text
                message = message or messages.get((kind, index)) or _MESSAGES[kind]
                place = *position(document, start), start, start + len(text)
                findings.append(Finding(kind, index, *place, probability, message, passage))
    return sorted(findings, key=lambda finding: -finding.probability)


def _local_faults(odds: np.ndarray, section: range) -> Iterator[_Fault]:
    """The faults at single sentences. Each takes the odds of its explanations out of `odds`."""
    within = odds[section.start : section.stop]
    while within.any():
        row, column = map(int, np.unravel_index(within.argmax(), within.shape))
        competing = np.zeros(within.shape, bool)
        competing[max(row - 1, 0) : row + 2] = True
        # A neighbour that copies an earlier sentence is a fault of its own.
        competing[:, _REPEAT] = np.arange(len(within)) == row
        yield _Fault(LOCAL_FAULTS[column], section[row], within[competing].sum())
        within[competing] = 0


def _passage_faults(
    assessment: Assessment, odds: np.ndarray, section: range, judged: set[int], openers: set[int]
) -> Iterator[_Fault]:
    """The faults of whole passages that are likelier than all local ones, whose odds they take."""
    for key, run in groupby(section, lambda index: tuple(assessment.passage_odds[index])):
        passage, whole = list(run), dict(zip(FAULTS[len(LOCAL_FAULTS) :], key, strict=True))
        name = max(("shuffled", "unrelated"), key=whole.__getitem__)
        column = _MISPLACED if name == "shuffled" else _BREAK
        places = [i for i in passage if i in judged and (name == "shuffled" or i not in openers)]
        # Lists and short paragraphs look like disorder, so most of the passage must be prose.
        if 2 * len(places) > len(passage) and whole[name] > max(odds[passage].sum(), 1):
            index = max(places, key=lambda index: assessment.odds[index, column])
            explained = np.ix_(passage, [c for c in range(odds.shape[1]) if c != _REPEAT])
            pooled, odds[explained] = whole[name] + odds[explained].sum(), 0
            ends = passage[0], passage[-1]
            yield _Fault(LOCAL_FAULTS[column], index, pooled, _MESSAGES[name], ends)


def _repeats(document: Document, sections: Sequence[range]) -> dict[tuple[str, int], str]:
    """A message for each sentence whose words are those of an earlier one in its section."""
    terms, messages, has_layout = sentence_terms(document), {}, is_draft(document)
    block_start = {index: block[0] for block in blocks(document) for index in block}

    def likeness(a: Terms, b: Terms) -> tuple[int, int]:
        return len(a.bigrams & b.bigrams), len(a.stems & b.stems)

    for section in sections:
        for index in section[1:]:
            sentence, later = document.sentences[index], terms[index]
            copy = max(range(section.start, index), key=lambda i: likeness(terms[i], later))
            is_same = terms[copy] == later
            shared = len(terms[copy].stems & later.stems) / max(len(later.stems), 1)
            # Captions and the items of a list are often worded alike on purpose.
            is_alike = shared >= REPEATED_SHARE and sentence.item is None and not sentence.anchored
            # So are neighbours that differ in a word each: "If it is true, ... If it is false, ..."
            differ = terms[copy].stems - later.stems and later.stems - terms[copy].stems
            is_parallel = has_layout and copy == index - 1 and differ
            # Each item of a list may go on to say the same of its own subject.
            is_of_item = sentence.item is not None and copy < block_start[index] < index
            if (is_same and not is_of_item) or (is_alike and not is_parallel):
                extent = "" if is_same else "most of "
                messages["repeat", index] = f"This repeats {extent}{_cite(document, copy)}."
    return messages


def _may_recur(document: Document, index: int) -> bool:
    """Whether a sentence of a draft is one that writers say again, such as "Then run this:"."""
    text = document.sentences[index].parse.text
    return is_draft(document) and (len(text.split()) < FEWEST_WORDS or not is_closed(text))


def _dangling(document: Document) -> dict[tuple[str, int], str]:
    """A message for the first sentence, if it opens with a word that has nothing to point to."""
    first = document.sentences[0]
    above = {passage.kind for passage in document.headings if passage.before == 0 and passage.text}
    if first.item is None and above <= {"heading", "comment"}:
        if match := _CONNECTIVE.match(first.parse.text):
            return {("dangling", 0): f'"{match[0]}" follows on from nothing, as it opens the text.'}
        # A title may name the one that a pronoun means.
        if "heading" not in above and (match := _PRONOUN.match(first.parse.text)):
            return {("dangling", 0): f'"{match[0]}" refers to no one who has been mentioned.'}
    return {}


def _cite(document: Document, index: int) -> str:
    """A sentence by its first words and its line."""
    sentence = document.sentences[index]
    if not (words := sentence.parse.text.split()):
        return f"sentence {index + 1}"
    quoted = " ".join(words[:_QUOTED_WORDS]).rstrip(".,;:") + "..." * (len(words) > _QUOTED_WORDS)
    return f'"{quoted}" (line {position(document, sentence.start).line})'
