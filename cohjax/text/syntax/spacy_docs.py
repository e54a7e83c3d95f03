"""Documents from spaCy `Doc`s that a user has already made."""

from dataclasses import replace
from typing import Any

from cohjax.errors import InputError
from cohjax.text.document import Document, Parse, Passage, Sentence
from cohjax.text.draft import Draft, Span
from cohjax.text.normalize import LIST_MARKER
from cohjax.text.segment.prose import from_text
from cohjax.text.syntax.coreference import link_mentions
from cohjax.text.syntax.roles import has_known_labels
from cohjax.text.syntax.tokens import Token, build_parse


def from_spacy(doc: Any, id: str, source: str = "") -> Draft | Document:
    """Keep what a `Doc` or `Span` has (sentences, parse, coreference), and leave the rest to do."""
    if not hasattr(doc, "spans"):
        doc = doc.as_doc()
    layout = from_text(doc.text, id, source)
    is_parsed = doc.has_annotation("DEP") and doc.has_annotation("POS")
    is_parsed = is_parsed and has_known_labels(token.dep_ for token in doc)
    # A `Doc` from a `DocBin` has no language.
    if doc.lang_ not in ("en", "xx", "") and not is_parsed:
        raise InputError(
            f"{layout.place}: its language is {doc.lang_!r}, and cohjax needs English, "
            "or a parse with the labels of Universal Dependencies"
        )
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
    if not is_parsed:
        spans = [span for span, _ in sentences]
        return Draft(id, text, spans, None, layout.headings, source, coreference=groups)
    parsed = tuple(
        Sentence(text[start:end], _parse(tokens, text[start:end]), start, paragraph, item=item)
        for (start, end, paragraph, item), tokens in sentences
    )
    return link_mentions(Document(id, parsed, text, headings, source, coreference=groups))


def _sentences(doc: Any, layout: Draft) -> tuple[list[tuple[Span, list[Any]]], tuple[Passage, ...]]:
    """The `Doc`'s own sentences, less the white space, list markers and headings in them."""
    span_at: list[Span | None] = [None] * len(layout.text)
    for span in layout.spans:
        span_at[span.start : span.end] = [span] * (span.end - span.start)
    sentences = []
    for sent in doc.sents:
        tokens = [t for t in sent if t.text.strip() and span_at[t.idx] is not None]
        while len(tokens) > 1 and LIST_MARKER.fullmatch(tokens[0].text + " "):
            del tokens[0]
        if tokens and (block := span_at[tokens[0].idx]):
            start, end = tokens[0].idx, tokens[-1].idx + len(tokens[-1])
            sentences.append((block._replace(start=start, end=end), tokens))
    headings = tuple(
        replace(heading, before=sum(span.start < heading.start for span, _ in sentences))
        for heading in layout.headings
        if not any(span.start < heading.start < span.end for span, _ in sentences)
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
