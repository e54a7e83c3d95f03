"""From a draft to a document that has its sentences and layout, but no syntax yet."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate, chain

from cohjax.errors import InputError
from cohjax.text.document import Document, Parse, Sentence
from cohjax.text.draft import Draft, Markup, Offsets
from cohjax.text.limits import MAX_SENTENCE_CHARACTERS, MAX_SENTENCE_MARKS, SCORING, Limit
from cohjax.text.normalize import HIDDEN, STYLING, normalize
from cohjax.text.segment.anchors import find_anchors
from cohjax.text.segment.enclosures import Stretches, find_enclosures
from cohjax.text.segment.hyphens import soften_hyphens
from cohjax.text.segment.splitting import find_sentences

_MARK = re.compile(rf"[^\w\s{HIDDEN}]")


def segment(draft: Draft, pipeline: str, limit: Limit | None = None) -> Document:
    """Split a draft into sentences, and give each its normalised copy.

    The pipeline is not loaded. Only its word list may be read, to join hyphenated words.
    """
    if limit:
        limit.check_count(len(draft.spans), draft.place, is_exact=draft.split is None)
    markup = draft.markup or Markup(draft.text)
    text, unmarked = draft.text, markup.unmarked
    blocks, steps, pairs = _split(draft, markup, limit)
    unmarked = soften_hyphens(unmarked, pipeline)
    starts = [start for start, _ in chain(*blocks)]
    headings = tuple(replace(h, before=bisect_left(starts, h.start)) for h in draft.headings)

    paragraphs = [span.paragraph for span in draft.spans]
    is_spaced = len(set(paragraphs)) == len(starts) and not (draft.markup and headings)
    if is_spaced:
        # Blank lines between all the sentences are only spacing. Headings still divide them.
        breaks = {heading.before for heading in headings} - {0}
        paragraphs = list(accumulate(int(index in breaks) for index in range(len(starts))))
    anchors: Iterator[tuple[int, list[bool]]] = ((0, [False]) for _ in blocks)
    if draft.split:
        anchors = find_anchors(draft, unmarked, blocks, is_spaced)

    sentences = []
    for span, block, paragraph, (group, anchored) in zip(
        draft.spans, blocks, paragraphs, anchors, strict=True
    ):
        for (start, end), is_anchored in zip(block, anchored, strict=True):
            written, shown = text[start:end], unmarked[start:end]
            sentences.append(
                Sentence(
                    written,
                    Parse(text=normalize(shown).text),
                    start,
                    paragraph,
                    unmarked=None if shown == written else shown,
                    item="step" if start in steps else span.item,
                    group=group,
                    tied=start in pairs,
                    anchored=is_anchored,
                )
            )
    return Document(
        draft.id,
        tuple(sentences),
        text,
        headings,
        draft.source,
        None,
        draft.fields,
        draft.coreference,
    )


def _split(
    draft: Draft, markup: Markup, limit: Limit | None
) -> tuple[list[list[Offsets]], set[int], Stretches]:
    """Each span's sentences, the starts of those that follow a number, and what ties them."""
    if draft.split is None:
        for span in draft.spans:
            _check_sentence(draft.text[span.start : span.end], draft.place)
        return [[(span.start, span.end)] for span in draft.spans], set(), Stretches(())
    text = re.sub(STYLING, lambda m: HIDDEN * len(m[0]), markup.unmarked)
    code, atoms, pairs = Stretches(markup.atoms), list(markup.atoms), list(markup.pairs)
    openings = [text[span.start] for span in draft.spans[1:]]
    for span, opening in zip(draft.spans, [*openings, " "], strict=True):
        asides, quotations = find_enclosures(text, span.start, span.end, code, opening in '"\u201c')
        atoms += asides
        pairs += quotations
    whole = Stretches(atoms) if draft.split == "prose" else code
    blocks: list[list[Offsets]] = []
    steps, count = set(), 0
    for span in draft.spans:
        blocks.append([])
        for (start, end), is_step in find_sentences(text, span.start, span.end, draft.split, whole):
            _check_sentence(text[start:end], draft.place)
            count += 1
            # Counting a little further costs nothing, and tells the user how far over the text is.
            if limit and count > SCORING.sentences:
                limit.check_count(count, draft.place, is_exact=False)
            blocks[-1].append((start, end))
            if is_step:
                steps.add(start)
    if limit:
        limit.check_count(count, draft.place)
    return blocks, steps, Stretches(atoms + pairs)


def _check_sentence(sentence: str, place: str) -> None:
    if len(sentence) <= MAX_SENTENCE_MARKS:
        return
    if len(sentence) - sentence.count(HIDDEN) > MAX_SENTENCE_CHARACTERS:
        cause = f"runs for over {MAX_SENTENCE_CHARACTERS:,} characters"
    elif len(_MARK.findall(sentence)) > MAX_SENTENCE_MARKS:
        cause = f"has over {MAX_SENTENCE_MARKS:,} brackets and other marks"
    else:
        return
    raise InputError(
        f'{place}: a sentence {cause}. If each line is a sentence, give `split="lines"`'
    )
