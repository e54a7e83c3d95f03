"""Which mentions of a document refer to the same thing."""

from bisect import bisect_right
from collections import Counter
from dataclasses import replace

from cohjax.text.document import Document
from cohjax.text.syntax.names import full_names


def link_mentions(document: Document) -> Document:
    """Give the mentions of one thing one entity. The order of the sentences plays no part.

    A short name takes the longer one that ends in it. The mentions in each group of
    `Document.coreference` are then named after its commonest noun or name. A pronoun in such a
    group becomes a mention of that noun, and so counts in every grid.
    """
    parses = [sentence.parse for sentence in document.sentences]
    names = full_names(m.entity for parse in parses for m in parse.mentions if m.kind == "name")
    if not names and not document.coreference:
        return document
    starts = [sentence.start for sentence in document.sentences]
    named = [
        [m._replace(entity=names.get(m.entity, m.entity)) if m.kind == "name" else m for m in each]
        for each in (parse.mentions for parse in parses)
    ]
    mentions = list(map(list, named))
    for group in document.coreference:
        places = [place for span in group if (place := _head_mention(document, starts, span))]
        members = [named[row][index] for row, index in places]
        nouns = Counter((m.entity, m.kind) for m in members if m.kind in ("noun", "name"))
        if not nouns:
            continue
        # Ties go by the alphabet, because the first mention would tell the text's order.
        entity, kind = min(nouns, key=lambda noun: (-nouns[noun], noun))
        for row, index in places:
            mentions[row][index] = mentions[row][index]._replace(entity=entity, kind=kind)
    sentences = tuple(
        replace(sentence, parse=replace(sentence.parse, mentions=tuple(linked)))
        for sentence, linked in zip(document.sentences, mentions, strict=True)
    )
    return replace(document, sentences=sentences)


def _head_mention(
    document: Document, starts: list[int], span: tuple[int, int]
) -> tuple[int, int] | None:
    """The sentence, and the index there, of the mention that heads a stretch."""
    row = max(0, bisect_right(starts, span[0]) - 1)
    parse = document.sentences[row].parse
    inside = {t for t, at in enumerate(parse.starts) if span[0] <= starts[row] + at < span[1]}
    for index, mention in enumerate(parse.mentions):
        token = mention.token
        if token in inside and parse.deps[token].startswith("flat"):
            token = parse.heads[token]
        if token in inside and (parse.heads[token] == token or parse.heads[token] not in inside):
            return row, index
    return None
