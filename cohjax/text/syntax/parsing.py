"""Parsing with spaCy, which is imported when the first sentence needs it."""

import re
import sys
from collections import OrderedDict
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from cohjax.errors import PipelineError
from cohjax.numerics.cores import ONE_BLAS_THREAD
from cohjax.text.document import Document, Parse
from cohjax.text.normalize import Normalized, normalize, plain_word
from cohjax.text.syntax.roles import find_mentions
from cohjax.text.syntax.tokens import Token, build_parse

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc

DEFAULT_PIPELINE = "en_core_web_sm"

_UNUSED_COMPONENTS = ("ner", "entity_ruler", "entity_linker", "textcat", "textcat_multilabel")
_BATCH_SENTENCES = 64
_CACHED_SENTENCES = 5_000
_MAX_NEW_STRINGS = 200_000


def load_pipeline(pipeline: str) -> "Language":
    """Load an English spaCy pipeline, by name or folder, without the components we never read."""
    # A package's name starts with its language, and nobody should be told to download it in vain.
    named = re.match(r"([a-z]{2,3})_(?:core|dep|ent|sent)_", pipeline)
    if named and not Path(pipeline).exists():
        _check_language(named[1], pipeline)
    import spacy
    from thinc.api import NumpyOps, get_current_ops, use_ops

    # NumPy multiplies matrices up to three times as fast as spaCy's own BLIS. A GPU stays in use.
    is_plain = type(get_current_ops()) is NumpyOps
    try:
        with use_ops("numpy", use_blis=False) if is_plain else nullcontext():
            nlp = spacy.load(pipeline, exclude=_UNUSED_COMPONENTS)
    except (OSError, ValueError, ImportError, AttributeError, TypeError) as error:
        if Path(pipeline).exists() or spacy.util.is_package(pipeline):
            raise PipelineError(f"{pipeline}: spaCy cannot load it: {error}") from error
        if not pipeline.isidentifier():
            raise PipelineError(f"{pipeline}: there is no such spaCy pipeline folder") from error
        raise PipelineError(
            f"The spaCy pipeline {pipeline} is not installed. Install it with:\n"
            f"    python -m spacy download {pipeline}"
        ) from error
    _check_language(nlp.lang, pipeline)
    example = nlp("The engine quit.")
    if missing := [a for a in ("DEP", "POS", "LEMMA") if not example.has_annotation(a)]:
        raise PipelineError(
            f"{pipeline}: it sets no {' or '.join(missing)}. "
            f"cohjax needs a parser, a tagger and a lemmatizer, as in {DEFAULT_PIPELINE}"
        )
    return nlp


def _check_language(language: str | None, pipeline: str) -> None:
    if language != "en":
        raise PipelineError(
            f"{pipeline}: its language is {language!r}, and cohjax needs English. "
            "For another language, give CoNLL-U with Universal Dependencies"
        )


class _Strings(dict[int, str]):
    """spaCy's strings by hash, so that all tokens with one spelling share one Python string."""

    def __init__(self, store: Any, lower: bool = False) -> None:
        self.store, self.lower = store, lower

    def __missing__(self, key: int) -> str:
        text = self.store[key]
        self[key] = text = text.lower() if self.lower else text
        return text


class Parser:
    """A loaded pipeline, and the sentences it parsed last."""

    def __init__(self, pipeline: str) -> None:
        self.pipeline = pipeline
        self._recent: OrderedDict[str, Parse] = OrderedDict()
        self._load()

    def _load(self) -> None:
        self.nlp = load_pipeline(self.pipeline)
        self.nlp.max_length = sys.maxsize  # An endless sentence has already been refused.
        self._max_strings = len(self.nlp.vocab.strings) + _MAX_NEW_STRINGS
        self._strings = _Strings(self.nlp.vocab.strings)
        self._lemmas = _Strings(self.nlp.vocab.strings, lower=True)

    def parse(self, sentences: Sequence[str]) -> list[Parse]:
        """Parse each sentence on its own, so that its parse says nothing of its neighbours."""
        if len(self.nlp.vocab.strings) > self._max_strings:
            self._load()  # spaCy never forgets a word, and its memory zones slow the tokenizer.
        new = {text: normalize(text) for text in sentences if text not in self._recent}
        docs = self.nlp.pipe(
            (self._one_sentence(clean.text) for clean in new.values()), batch_size=_BATCH_SENTENCES
        )
        with ONE_BLAS_THREAD:
            for (text, clean), doc in zip(new.items(), docs, strict=True):
                self._recent[text] = self._convert(doc, clean)
        parses = [self._recent[text] for text in sentences]
        for text in sentences:
            self._recent.move_to_end(text)
        while len(self._recent) > _CACHED_SENTENCES:
            self._recent.popitem(last=False)
        return parses

    def _one_sentence(self, text: str) -> "Doc":
        doc = self.nlp.make_doc(text)
        starts: Any = np.full((len(doc), 1), -1, np.int64)
        starts[:1] = 1
        return doc.from_array(["SENT_START"], starts.view(np.uint64)) if len(doc) else doc

    def _convert(self, doc: "Doc", clean: Normalized) -> Parse:
        if not len(doc):
            return Parse()
        table = doc.to_array(
            ["ORTH", "POS", "TAG", "MORPH", "DEP", "LEMMA", "IDX", "LENGTH", "HEAD"]
        )
        words, pos, tags, morphs, deps = (
            tuple(map(self._strings.__getitem__, column)) for column in table.T[:5].tolist()
        )
        morphs = tuple("" if morph == "_" else morph for morph in morphs)
        lemmas = tuple(map(self._lemmas.__getitem__, table[:, 5].tolist()))
        starts, lengths, distances = table.T[6:].astype(np.int64)
        heads = tuple((distances + np.arange(len(doc))).tolist())
        return Parse(
            words,
            tuple(map(clean.starts.__getitem__, starts.tolist())),
            tuple(map(clean.ends.__getitem__, (starts + lengths).tolist())),
            lemmas,
            pos,
            tags,
            morphs,
            deps,
            heads,
            find_mentions(words, lemmas, pos, deps, heads),
            clean.text,
        )

    def complete(
        self, words: list[str], tags: list[str], deps: list[str], heads: list[int]
    ) -> Parse:
        """Add lemmas and universal tags to a sentence whose words are a space apart."""
        from spacy.tokens import Doc

        doc = Doc(
            self.nlp.vocab,
            [plain_word(word) or word for word in words],
            pos=["X"] * len(words),  # It stays for a tag that the pipeline does not know.
            tags=tags,
            deps=deps,
            heads=heads,
        )
        for name, component in self.nlp.pipeline:
            if self.nlp.get_pipe_meta(name).factory in ("attribute_ruler", "lemmatizer"):
                doc = component(doc)
        starts = accumulate((len(word) + 1 for word in words), initial=0)
        return build_parse(
            [
                Token(word, at, at + len(word), t.lemma_, t.pos_, t.tag_, str(t.morph), dep, head)
                for word, at, t, dep, head in zip(words, starts, doc, deps, heads, strict=False)
            ],
            " ".join(words),
        )


@lru_cache(maxsize=2)
def get_parser(pipeline: str) -> Parser:
    """The parser for a pipeline, loaded once."""
    return Parser(pipeline)


def without_syntax(document: Document) -> Document:
    """A document's sentences and layout, ready to be parsed again."""
    sentences = tuple(
        replace(s, parse=Parse(text=normalize(s.unmarked or s.text).text))
        for s in document.sentences
    )
    return replace(document, sentences=sentences, pipeline=None)
