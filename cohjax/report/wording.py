"""A document's headings and sentences as they are displayed, without Markdown's marks."""

import re

from cohjax.text.document import Document

_FRONT_MATTER = re.compile(r"---\s*\n[\w-]+:.*\n(?:---|\.\.\.)", re.DOTALL)
_MARKED_HEADING = re.compile(r"#{1,6}\s+(.+?)(?:\s#+)?|(.+)\n *(?:=+|-+)|\*\*([^*]+)\*\*")
_QUOTE_MARGIN = re.compile(r"(?<=\n)[ \t>]+")


def headings_before(document: Document) -> list[list[str]]:
    """The headings that stand before each sentence, and then those after the last."""
    headings: list[list[str]] = [[] for _ in range(len(document) + 1)]
    for heading in document.headings:
        if not _FRONT_MATTER.fullmatch(heading.text):
            marked = _MARKED_HEADING.fullmatch(heading.text)
            headings[heading.before].append("".join(marked.groups("")) if marked else heading.text)
    return headings


def wording(document: Document, index: int) -> str:
    """A sentence, with spaces for the margins of a quotation that it is wrapped in."""
    sentence = document.sentences[index]
    line_start = document.text.rfind("\n", 0, sentence.start) + 1
    if not document.text[line_start : sentence.start].lstrip().startswith(">"):
        return sentence.text
    return _QUOTE_MARGIN.sub(lambda margin: " " * len(margin[0]), sentence.text)
