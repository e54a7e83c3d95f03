"""From a draft to a document that has its sentences and layout, but no syntax yet."""

from bisect import bisect_left
from itertools import accumulate

from cohjax.text.document import Document, Parse, Passage, Sentence
from cohjax.text.draft import Draft
from cohjax.text.normalize import normalize
from cohjax.text.segment.splitting import Judge, split_sentences


def segment(draft: Draft, judge: Judge) -> Document:
    """Split a draft into sentences, and give each its normalised copy."""
    spans = split_sentences(draft, judge)
    text, starts = draft.text, [span.start for span in spans]
    headings = tuple(Passage(text[a:b], a, bisect_left(starts, a)) for a, b, _ in draft.headings)
    paragraphs = [span.paragraph for span in spans]
    if len(set(paragraphs)) == len(paragraphs):
        # Blank lines between all the sentences are only spacing. Headings still divide them.
        breaks = {heading.before for heading in headings} - {0}
        paragraphs = list(accumulate(int(index in breaks) for index in range(len(spans))))
    sentences = []
    for (start, end, _), paragraph in zip(spans, paragraphs, strict=True):
        written, unmarked = text[start:end], (draft.unmarked or text)[start:end]
        parse = Parse(text=normalize(unmarked).text)
        sentences.append(
            Sentence(written, parse, start, paragraph, None if unmarked == written else unmarked)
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
