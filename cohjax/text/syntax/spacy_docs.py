"""Documents from spaCy `Doc`s that a user has already made."""

from dataclasses import replace
from typing import Any

from cohjax.text.document import Document, Parse, Passage, Sentence
from cohjax.text.draft import Draft, Span
from cohjax.text.normalize import LIST_MARKER
from cohjax.text.segment.prose import from_text
from cohjax.text.syntax.coreference import link_mentions
from cohjax.text.syntax.tokens import Token, build_parse


def from_spacy(doc: Any, id: str, source: str = "") -> Draft | Document:
    """Keep what a `Doc` or `Span` has (sentences, parse, coreference), and leave the rest to do."""
    if not hasattr(doc, "spans"):
        doc = doc.as_doc()
    layout = from_text(doc.text, id, source)
    groups = tuple(
        tuple((span.start_char, span.end_char) for span in group)
        for name, group in sorted(doc.spans.items())
        if name.startswith("coref")
    )
    if not doc.has_annotation("SENT_START") or not layout.spans:
        return replace(layout, coreference=groups)
    sentences, headings = _sentences(doc, layout)
    if not sentences:
        return replace(layout, coreference=groups)
    text = layout.text
    if not (doc.has_annotation("DEP") and doc.has_annotation("POS")):
        spans = [span for span, _ in sentences]
        return Draft(id, text, spans, True, layout.headings, source, coreference=groups)
    parsed = tuple(
        Sentence(text[start:end], _parse(tokens, text[start:end]), start, paragraph)
        for (start, end, paragraph), tokens in sentences
    )
    return link_mentions(Document(id, parsed, text, headings, source, coreference=groups))


def _sentences(doc: Any, layout: Draft) -> tuple[list[tuple[Span, list[Any]]], tuple[Passage, ...]]:
    """The `Doc`'s own sentences, less the white space, list markers and headings in them."""
    paragraph_at: list[int | None] = [None] * len(layout.text)
    for start, end, paragraph in layout.spans:
        paragraph_at[start:end] = [paragraph] * (end - start)
    sentences = []
    for sent in doc.sents:
        tokens = [t for t in sent if t.text.strip() and paragraph_at[t.idx] is not None]
        while len(tokens) > 1 and LIST_MARKER.fullmatch(tokens[0].text + " "):
            del tokens[0]
        if tokens:
            start, end = tokens[0].idx, tokens[-1].idx + len(tokens[-1])
            sentences.append((Span(start, end, paragraph_at[start] or 0), tokens))
    headings = tuple(
        Passage(layout.text[start:end], start, sum(span.start < start for span, _ in sentences))
        for start, end, _ in layout.headings
        if not any(span.start < start < span.end for span, _ in sentences)
    )
    return sentences, headings


def _parse(tokens: list[Any], text: str) -> Parse:
    index_of = {token.i: index for index, token in enumerate(tokens)}
    first = tokens[0].idx
    return build_parse(
        [
            Token(
                t.text,
                t.idx - first,
                t.idx - first + len(t),
                t.lemma_,
                t.pos_,
                t.tag_,
                str(t.morph),
                t.dep_,
                index_of.get(t.head.i, index),
            )
            for index, t in enumerate(tokens)
        ],
        text,
    )
