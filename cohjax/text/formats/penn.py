"""Penn Treebank trees, one after another, as the Brown Coherence Toolkit takes them."""

import re
from collections.abc import Iterator
from dataclasses import replace

from nltk import Tree

from cohjax.errors import InputError
from cohjax.text.document import Document, Sentence
from cohjax.text.formats.source import Item, Source
from cohjax.text.syntax.constituents import to_dependencies, without_traces
from cohjax.text.syntax.parsing import get_parser


def read_penn(source: Source) -> Iterator[Item]:
    """One document. The trees give the syntax, and the pipeline only the lemmas."""
    trees = [tree for tree in _trees(source) if tree is not None and not _is_markup(tree)]
    if not trees:
        raise InputError(f"{source.name}: it has no trees")
    parser = get_parser(source.options.pipeline)
    sentences = []
    for tree in trees:
        words, tags, deps, heads = to_dependencies(tree)
        sentences.append(Sentence(" ".join(words), parser.complete(words, tags, deps, heads)))
    document = Document(source.id, tuple(sentences)).select(range(len(sentences)))
    yield replace(document, source=source.name)


def _trees(source: Source) -> Iterator[Tree | None]:
    text = source.text()
    depth = start = 0

    def error(at: int, cause: str) -> InputError:
        return InputError(f"{source.place(text.count(chr(10), 0, at) + 1)}: {cause}")

    # The Treebank's own files open with a notice, on lines that start with "*x*".
    for match in re.finditer(r"^\*x\*.*|(\()|(\))|([^\s()]+)", text, re.MULTILINE):
        if match[1]:
            start = start if depth else match.start()
            depth += 1
        elif depth == 0 and (match[2] or match[3]):
            raise error(match.start(), f"{match.group()[:20]!r} stands outside any tree")
        elif match[2] and not (depth := depth - 1):
            try:
                yield without_traces(Tree.fromstring(text[start : match.end()]))
            except (ValueError, RecursionError) as cause:
                raise error(start, f"this is not a Penn Treebank tree: {cause}") from cause
    if depth:
        raise error(start, "the tree that starts here is never closed")


def _is_markup(tree: Tree) -> bool:
    """Whether a tree only marks a change of speaker or the end of an article."""
    labels = {subtree.label() for subtree in tree.subtrees()}
    return "CODE" in labels or [word.lower() for word in tree.leaves()] == ["end-of-article"]
