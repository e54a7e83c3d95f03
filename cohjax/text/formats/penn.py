"""Penn Treebank trees, one after another, as the Brown Coherence Toolkit takes them."""

import re
from collections.abc import Iterator
from dataclasses import replace

from nltk import Tree

from cohjax.errors import InputError
from cohjax.text.document import Document, Sentence
from cohjax.text.formats.source import Item, Source
from cohjax.text.limits import MAX_FILE_CHARACTERS, MAX_SENTENCE_MARKS
from cohjax.text.syntax.constituents import to_dependencies, without_traces
from cohjax.text.syntax.coreference import link_mentions
from cohjax.text.syntax.parsing import get_parser


def read_penn(source: Source) -> Iterator[Item]:
    """One document. The trees give the syntax, and the pipeline only the lemmas."""
    trees = []
    for tree in _trees(source):
        if tree is not None and not _is_markup(tree):
            trees.append(tree)
            if source.options.limit:
                source.options.limit.check_count(len(trees), source.name, is_exact=False)
    if not trees:
        raise InputError(f"{source.name}: it has no trees")
    parser = get_parser(source.options.pipeline)
    sentences = []
    for tree in trees:
        words, tags, deps, heads = to_dependencies(tree)
        sentences.append(Sentence(" ".join(words), parser.complete(words, tags, deps, heads)))
    document = Document(source.id, tuple(sentences)).select(range(len(sentences)))
    yield link_mentions(replace(document, source=source.name))


def _trees(source: Source) -> Iterator[Tree | None]:
    text = source.text(MAX_FILE_CHARACTERS).removeprefix("\ufeff")
    depth = start = 0

    def error(at: int, cause: str) -> InputError:
        return InputError(f"{source.place(text.count(chr(10), 0, at) + 1)}: {cause}")

    # The Treebank's own files open with a notice, on lines that start with "*x*".
    for match in re.finditer(r"^\*x\*[^\r\n]*|(\()|(\))|([^\s()]+)", text, re.MULTILINE):
        if match[1]:
            start = start if depth else match.start()
            depth += 1
            if depth > MAX_SENTENCE_MARKS:
                raise error(start, "the tree that starts here is nested too deeply")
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
