"""From a user's options to a search, and from what it found to an `Ordering`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal, NamedTuple, get_args

import numpy as np

from cohjax.errors import InputError, check_seed
from cohjax.results import Candidate, Ordering
from cohjax.scoring.orders import tolerance
from cohjax.search.consensus import Marginals
from cohjax.search.decoding import Decoder, Found
from cohjax.search.layout import Constraints
from cohjax.search.objective import KEPT
from cohjax.text.document import Document
from cohjax.text.editing.movement import (
    is_draft,
    paragraph_groups,
    paragraphs,
    sentence_groups,
    units,
)
from cohjax.text.layout import sections
from cohjax.text.limits import ORDERING

Unit = Literal["sentence", "paragraph"]


@dataclass(frozen=True)
class OrderOptions:
    """The options of `Model.order`.

    Attributes:
        decode: `"best"` seeks the highest score. `"consensus"` seeks the order that agrees best
            with the posterior, which gets more pairs right. `"exact"` proves the highest score,
            for short texts. None is the model's default.
        effort: Multiplies the search budget.
        seed: Fixes the result.
        top: Also return this many of the highest-scoring orders, up to 64.
        confidence: Estimate confidences even if the decoder has no need of them.
        pins: Sentences that must stand at given positions, as `{index: position}`. Both count from
            0, or from the end if negative: `{3: 0, 0: -1}` puts sentence 3 first and 0 last.
        unit: `"paragraph"` orders whole paragraphs, each section's among themselves.
        across_paragraphs: Let sentences leave their paragraphs, numbered steps and sections.
            Captions and quotations of several sentences then stay where they are.
        rearrange: True searches every order that the layout allows. False makes only the moves
            that `check` supports. By default a draft gets the second, unless `top`, `confidence`,
            `unit`, `across_paragraphs` or a pin that moves a sentence asks for the first.
    """

    decode: Decoder | None = None
    effort: float = 1.0
    seed: int = 0
    top: int = 0
    confidence: bool = False
    pins: Mapping[int, int] = field(default_factory=dict)
    unit: Unit = "sentence"
    across_paragraphs: bool = False
    rearrange: bool | None = None

    def __post_init__(self) -> None:
        check_seed(self.seed)
        if self.decode not in (None, *get_args(Decoder)):
            raise InputError(
                f"There is no decoder {self.decode!r}. Choose best, consensus or exact."
            )
        if self.unit not in get_args(Unit):
            raise InputError(f"There is no unit {self.unit!r}. Choose sentence or paragraph.")
        if not (math.isfinite(self.effort) and 0 < self.effort <= 10_000):
            raise InputError(f"The effort must be above 0 and at most 10,000, not {self.effort}.")
        if not 0 <= self.top <= KEPT:
            raise InputError(f"Ask for at most {KEPT} of the best orders, not {self.top}.")
        if self.unit == "paragraph" and (self.pins or self.across_paragraphs):
            raise InputError("Paragraphs move whole, so their sentences cannot be pinned or freed.")

    def rearranges(self, document: Document) -> bool:
        """Whether every order of a document is searched, and not only its findings mended."""
        count = len(document)
        needs_search = bool(self.top or self.confidence or self.across_paragraphs)
        needs_search |= self.unit == "paragraph"
        needs_search |= any((index - at) % count for index, at in self.pins.items())
        if self.rearrange is False and needs_search:
            raise _refusal(document, "these options need a full search, so drop `rearrange=False`")
        if self.rearrange is None:
            return needs_search or not is_draft(document)
        return self.rearrange


def constraints_for(document: Document, options: OrderOptions) -> Constraints:
    """The limits that the options and the document's layout put on its order."""
    if options.unit == "paragraph":
        return Constraints(paragraphs(document), paragraph_groups(document))
    runs = units(document)
    groups = [0] * len(document) if options.across_paragraphs else sentence_groups(document)
    pins = _checked_pins(document, options, runs, groups)
    # Search fills the free positions in turn, so a pin could land inside a run. Such runs stay put.
    divided = _divided_groups(pins, groups)
    for run in runs:
        if options.across_paragraphs:
            stays = len(run) > 1 or document.sentences[run[0]].anchored
        else:
            stays = len(run) > 1 and groups[run[0]] in divided and run[0] not in pins
        if stays:
            if any(pins.get(i, i) != i or (i not in pins and i in pins.values()) for i in run):
                raise _refusal(document, "a pin would disturb a quotation, a caption or the like")
            pins.update(zip(run, run, strict=True))
    free = [run for run in runs if run[0] not in pins]
    if not free:
        # Search needs one item, which then has only one place to go.
        free = [[pins.popitem()[0]]]
    return Constraints(free, [groups[run[0]] for run in free], pins)


def _checked_pins(
    document: Document, options: OrderOptions, runs: Sequence[Sequence[int]], groups: Sequence[int]
) -> dict[int, int]:
    """The user's pins, counted from 0. A pin on one sentence of a run holds all of the run."""
    count = len(document)
    run_of = {sentence: run for run in runs for sentence in run}
    checked: dict[int, int] = {}
    named = {sentence % count for sentence in options.pins}
    for sentence, position in options.pins.items():
        if not (-count <= sentence < count and -count <= position < count):
            raise _refusal(document, f"a pin is out of range, as there are {count} sentences")
        run, shift = run_of[sentence % count], position % count - sentence % count
        if len(named) < len(options.pins) or any(
            checked.get(i, i + shift) != i + shift
            or (i not in checked and i + shift in checked.values())
            for i in run
        ):
            raise _refusal(document, "two pins name the same sentence or the same position")
        if not 0 <= run[0] + shift <= run[-1] + shift < count:
            raise _refusal(document, "a pin would divide a quotation, a bracket or an emphasis")
        if any(groups[i] != groups[i + shift] for i in run):
            if any(document.sentences[i].anchored for i in (*run, position)):
                raise _refusal(
                    document, "a pin would move a sentence that must stay, such as a caption"
                )
            raise _refusal(
                document,
                "a pin takes a sentence out of its paragraph, its list item or its step. "
                "Allow that with `across_paragraphs=True`",
            )
        checked.update({i: i + shift for i in run})
    return checked


def _divided_groups(pins: Mapping[int, int], groups: Sequence[int]) -> set[int]:
    """The groups whose free positions do not all lie together."""
    taken = set(pins.values())
    free = (position for position in range(len(groups)) if position not in taken)
    return {groups[a] for a, b in pairwise(free) if groups[a] == groups[b] and b > a + 1}


def _refusal(document: Document, cause: str) -> InputError:
    return InputError(f"{document.source or document.id}: {cause}.")


class Part(NamedTuple):
    """Sentences that are searched together, and the limits on their order."""

    document: Document
    limits: Constraints


def split(document: Document, limits: Constraints, options: OrderOptions) -> list[Part]:
    """A document whole, or section by section if it is too long to search at once.

    A section that is still too long is cut between paragraphs.
    """
    count, place = len(document), document.source or f"text {document.id}"
    if count <= ORDERING.sentences:
        return [Part(document, limits)]
    together = [[i for item in group for i in limits.items[item]] for group in limits.groups]
    together += map(list, limits.pins.items())
    crossed = {at for indices in together for at in range(min(indices) + 1, max(indices) + 1)}
    starts = {section.sentences.start for section in sections(document)}
    bounds = [0]
    for start, stop in pairwise(at for at in range(count + 1) if at not in crossed):
        ORDERING.check_count(stop - start, place)
        if start and (start in starts or stop - bounds[-1] > ORDERING.sentences):
            bounds.append(start)
    if options.top:
        raise _refusal(document, "it is ordered section by section, so it has no `top=` orders")
    parts = []
    for start, stop in pairwise([*bounds, count]):
        inside = [n for n, item in enumerate(limits.items) if start <= item[0] < stop]
        items = [[index - start for index in limits.items[n]] for n in inside]
        pins = {i - start: at - start for i, at in limits.pins.items() if start <= i < stop}
        ranks = [limits.ranks[n] for n in inside] or [0]
        restricted = Constraints(items or [[pins.popitem()[0]]], ranks, pins)
        parts.append(Part(document.select(range(start, stop)), restricted))
    return parts


def join(parts: Sequence[Found]) -> Found:
    """What the searches of a document's parts found, whose scores add up."""
    if len(parts) == 1:
        return parts[0]
    starts = np.cumsum([0, *(len(part.order) for part in parts)])
    order = np.concatenate([part.order + at for part, at in zip(parts, starts, strict=False)])
    marginals = None
    if all(part.marginals for part in parts):
        before = np.triu(np.ones((len(order), len(order)), np.float32), 1)
        marginals = Marginals(before, np.zeros_like(before), np.zeros_like(before))
        for part, (start, stop) in zip(parts, pairwise(starts), strict=True):
            for whole, table in zip(marginals, part.marginals or (), strict=True):
                whole[start:stop, start:stop] = table
    score, given = sum(p.score for p in parts), sum(p.given_score for p in parts)
    return Found(order, score, given, order[None], np.array([score]), marginals)


def to_ordering(
    document: Document, found: Found, limits: Constraints, top: int, warnings: tuple[str, ...]
) -> Ordering:
    """The result for the user."""
    order, score = found.order, found.score
    improves = bool(score - found.given_score > tolerance(score))
    has_layout = len(limits.groups) > 1 or len(limits.items) + len(limits.pins) < len(document)
    has_layout |= any(sentence.tied or sentence.anchored for sentence in document.sentences)
    if has_layout and not improves and all(i == at for i, at in limits.pins.items()):
        # An author's order stands unless it is beaten. Loose sentences have no such order.
        order, score = np.arange(len(document)), found.given_score
    best = zip(found.best_orders[:top].tolist(), found.best_scores[:top].tolist(), strict=True)
    marginals = found.marginals
    return Ordering(
        document,
        order.tolist(),
        score,
        found.given_score,
        improves,
        tuple(Candidate(*candidate) for candidate in best),
        marginals and np.clip(marginals.position[order, np.arange(len(order))], 0, 1).tolist(),
        marginals and np.clip(marginals.before, 0, 1),
        warnings,
    )
