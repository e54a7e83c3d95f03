"""A trained model, and all that it can do."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import PyTree

from cohjax.bundled import DEFAULT_MODEL, find_model
from cohjax.errors import InputError, ModelFileError
from cohjax.evaluation.evaluate import Evaluation, evaluate
from cohjax.evaluation.permutations import checked_orders
from cohjax.models import storage
from cohjax.models.domain import NOT_ENGLISH, Domain
from cohjax.models.estimator import Estimator, Features, Needs
from cohjax.models.links.linker import Assessment, Linker, default_linker
from cohjax.numerics.devices import all_processes
from cohjax.ordering import OrderOptions, constraints_for, join, split, to_ordering
from cohjax.report.check import Check, check
from cohjax.report.explanation import Explanation, explain
from cohjax.report.insertion import Insertion, insert
from cohjax.report.mending import mend
from cohjax.report.topics import Topics, describe_topics
from cohjax.results import ONE_SENTENCE, Candidate, Ordering, Score
from cohjax.scoring.batching import one_scorer
from cohjax.scoring.edits import score_edits
from cohjax.scoring.orders import score_orders
from cohjax.scoring.padding import Size
from cohjax.scoring.scorer import Scorer
from cohjax.search.decoding import Decoder, check_provable, decode
from cohjax.text.document import Document
from cohjax.text.editing.movement import as_draft
from cohjax.text.formats.source import attempt
from cohjax.text.grid import Grid, build_grid
from cohjax.text.language import looks_foreign
from cohjax.text.limits import SCORING
from cohjax.text.reading import Text, TextFormat, as_document, as_documents

OnError = Callable[[InputError], object] | None
_Result = TypeVar("_Result")

# A stream is worked through this many documents at a time, so that memory stays flat.
_CHUNK = 256
# Chunks of texts to parse start this small and double, so that parsing and other work overlap.
_FIRST_CHUNK = 12


@storage.stored("model")
@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A trained model. Get one from `cohjax.train` or `cohjax.load`.

    A text is a string, a list of sentences, a spaCy `Doc` or a `Document`. Where a call takes a
    `format`, it reads a string as `"prose"`, as `"markdown"`, or as a sentence a line, `"lines"`.

    Attributes:
        kind: Its kind, such as `"topic"`.
        estimator: What it learned.
        pipeline: The spaCy pipeline that it was trained with, and parses with.
        domain: What its training texts were like.
        temperature: exp(score / temperature) is its posterior over the orders of a text.
        decoder: The decoder that `order` uses by default.
        linker: Turns its evidence into `coherence`. Without one, a default serves.
    """

    kind: str
    estimator: Estimator
    pipeline: str
    domain: Domain
    temperature: float
    decoder: Decoder
    linker: Linker | None = None

    def __repr__(self) -> str:
        return f"<cohjax {self.kind} model of {self.domain.documents:,} documents>"

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a file, which is replaced whole or not at all."""
        storage.save(self, Path(path))

    def parse(self, text: Text) -> Document:
        """A text as a `Document`, parsed with the model's pipeline."""
        return as_document(text, self.pipeline)

    def grid(self, text: Text) -> Grid:
        """A text's entity grid, as this model sees it."""
        return build_grid(self.parse(text), self.estimator.grid_options)

    @property
    def needs_syntax(self) -> bool:
        """Whether scoring and ordering have to parse a text."""
        return Needs.SYNTAX in self.estimator.needs

    def check(self, text: Text, *, format: TextFormat = "prose") -> Check:
        """Find a text's off-topic, repeated and misplaced sentences, and its breaks.

        Examples:
            >>> text = "A storm hit the town. It tore the roofs off. A storm hit the town."
            >>> finding = cohjax.load().check(text).findings[0]
            >>> finding.kind, finding.sentence
            ('repeat', 2)
        """
        return check(self, [self._document(text, format)])[0]

    def check_all(
        self, texts: Iterable[Text], *, on_error: OnError = None, format: TextFormat = "prose"
    ) -> Iterator[Check]:
        """`check` for many texts. As in `score_all`, each has one result, even if it is bad."""
        return self._each(texts, format, on_error, lambda chunk: check(self, chunk), Check.failed)

    def score(self, text: Text, *, order_fit: bool = False, format: TextFormat = "prose") -> Score:
        """How well a text hangs together. The options are those of `score_all`.

        Examples:
            >>> model = cohjax.load()
            >>> sound = model.score("A storm hit the town. The storm tore the roofs off.")
            >>> sound.coherence > model.score("It tore the roofs off. Whisk the eggs.").coherence
            True
        """
        return self._score([self._document(text, format)], order_fit)[0]

    def score_all(
        self,
        texts: Iterable[Text],
        *,
        on_error: OnError = None,
        order_fit: bool = False,
        format: TextFormat = "prose",
    ) -> Iterator[Score]:
        """`score` for many texts, in batches and in constant memory.

        Each text has one result, in order. One that is empty, missing or too long has no
        `coherence`, and a `reason`.

        Args:
            texts: The texts.
            on_error: Also called with the error for each such text.
            order_fit: Find `Score.order_fit` even where it costs more, as it does under `general`.
            format: How to read a string.
        """
        return self._each(
            texts, format, on_error, lambda chunk: self._score(chunk, order_fit), Score.failed
        )

    def assess(self, documents: Sequence[Document]) -> list[Assessment]:
        """All that `coherence` rests on: links, sections, and the odds of each fault."""
        linker = self.linker or default_linker()
        return linker.assess(self.estimator, self.temperature, documents) if documents else []

    def order(self, text: Text, *, format: TextFormat = "prose", **options: Any) -> Ordering:
        """Put a text's sentences in order. The options are those of `OrderOptions`.

        The same loose sentences and seed give the same text, in whatever order they arrive. In a
        draft, which has headings or paragraphs, only the moves that `check` supports are made.

        Examples:
            >>> model = cohjax.load("aviation")
            >>> loose = ["The pilot landed in a field.", "The engine quit in cruise."]
            >>> model.order(loose).sentences
            ['The engine quit in cruise.', 'The pilot landed in a field.']
        """
        return next(self.order_all([text], format=format, **options))

    def order_all(
        self,
        texts: Iterable[Text],
        *,
        on_error: OnError = None,
        format: TextFormat = "prose",
        **options: Any,
    ) -> Iterator[Ordering]:
        """`order` for many texts, in batches and in constant memory.

        Args:
            texts: The texts.
            on_error: Called with the error for a text that is bad, or that the pins do not fit.
                That text has no result, and the others go on.
            format: How to read a string.
            options: Those of `OrderOptions`.
        """
        chosen = OrderOptions(**options)

        def prepare(document: Document) -> Document:
            document = as_draft(document) if format == "markdown" else document
            limits = constraints_for(document, chosen)
            for part in split(document, limits, chosen) if chosen.rearranges(document) else ():
                if (chosen.decode or self.decoder) == "exact":
                    check_provable(self.estimator, *part)
            return document

        for chunk in self._chunks(texts, format, prepare):
            documents = [each for each in chunk if isinstance(each, Document)]
            loose = [document for document in documents if chosen.rearranges(document)]
            drafts = [document for document in documents if not chosen.rearranges(document)]
            searched, mended = self._search(loose, chosen), iter(mend(self, drafts, chosen))
            for each in chunk:
                if isinstance(each, Document):
                    yield next(searched if chosen.rearranges(each) else mended)
                elif on_error is None:
                    raise each
                else:
                    on_error(each)

    def rank(self, text: Text, orders: Iterable[Sequence[int]]) -> list[Candidate]:
        """Candidate orders of one text with their scores, best first.

        Examples:
            >>> text = ["The pilot landed in a field.", "The engine quit in cruise."]
            >>> cohjax.load("aviation").rank(text, [[0, 1], [1, 0]])[0].order
            [1, 0]
        """
        document = self._document(text)
        rows = checked_orders(
            [order if isinstance(order, Sequence) else np.asarray(order) for order in orders],
            len(document),
            document.source or f"text {document.id}",
        )
        (scores,) = score_orders(self.estimator, [document], [rows])
        candidates = map(Candidate, rows.tolist(), scores.tolist())
        return sorted(candidates, key=lambda candidate: -candidate.score)

    def insert(self, text: Text, sentence: str, *, format: TextFormat = "prose") -> Insertion:
        """Rank the places in a text for a new sentence."""
        return insert(self, self._document(text, format), sentence)

    def explain(self, text: Text, *, format: TextFormat = "prose") -> Explanation:
        """Show where a text breaks, and which moves would mend it."""
        return explain(self, self._document(text, format))

    def topics(self) -> Topics:
        """What the model learned: each topic's words, position and successors."""
        return describe_topics(self)

    def evaluate(self, texts: Iterable[Text], **options: Any) -> Evaluation:
        """Measure the model on texts in their true order. The options are `cohjax.evaluate`'s."""
        return evaluate(self, texts, **options)

    def warnings(self, document: Document) -> tuple[str, ...]:
        """Reasons not to trust what the model says of a document."""
        if not self.needs_syntax:
            return (NOT_ENGLISH,) if looks_foreign(document) else ()
        reasons = self.domain.warnings(document)
        if (other := document.pipeline) not in (None, self.pipeline):
            reasons += (f"It was parsed with {other}, and the model with {self.pipeline}.",)
        return reasons

    def scorer(self, text: Text) -> Scorer:
        """A JAX pytree that scores any order of a text's sentences.

        Examples:
            >>> import jax, jax.numpy as jnp
            >>> scorer = cohjax.load("aviation").scorer(["The engine quit.", "The pilot landed."])
            >>> scores = jax.jit(jax.vmap(scorer.log_score))(jnp.array([[0, 1], [1, 0], [1, 1]]))
            >>> jnp.isfinite(scores).tolist()
            [True, True, False]
        """
        return one_scorer(self.estimator, self._document(text))

    def scorers(self, texts: Iterable[Text]) -> Scorer:
        """The scorers of several texts, padded alike and stacked, for `vmap` over texts.

        Pad each order with -1 to a common length. `given_order` has the texts' own, so padded.

        Examples:
            >>> import jax
            >>> texts = ["The engine quit. The pilot landed.", "The gear collapsed."]
            >>> scorers = cohjax.load("aviation").scorers(texts)
            >>> jax.vmap(lambda scorer: scorer.log_score(scorer.given_order))(scorers).shape
            (2,)
        """
        if not (documents := list(self._documents(texts))):
            raise InputError("There are no texts to stack.")
        size = Size.union(*map(self.estimator.size, documents))
        each = [one_scorer(self.estimator, document, size) for document in documents]
        return jax.tree.map(lambda *leaves: jnp.stack(leaves), *each)

    @property
    def parameters(self) -> PyTree:
        """The arrays that scores are differentiable in. See `features`."""
        return self.estimator.parameters

    def features(self, text: Text) -> Features:
        """A text as a pytree, whose `scorer(parameters)` builds its scorer in pure JAX."""
        document = self._document(text)
        return self.estimator.features(document, self.estimator.size(document))

    def with_parameters(self, parameters: PyTree) -> "Model":
        """A copy of the model with other parameters, such as those that you trained further."""
        return self.with_estimator(self.estimator.with_parameters(jax.device_get(parameters)))

    def with_estimator(self, estimator: Estimator) -> "Model":
        """A copy of the model with another estimator of the same kind."""
        return replace(self, estimator=estimator)

    def _score(self, documents: Sequence[Document], order_fit: bool) -> list[Score]:
        scores = []
        for document, found in zip(documents, self.assess(documents), strict=True):
            score, _, fit = found.evidence
            if order_fit and fit is None:
                fit = score_edits(self.estimator, [document])[0].order_fit
            warnings, links = self.warnings(document), found.links.tolist()
            reason = ONE_SENTENCE if found.coherence is None else None
            scores.append(Score(document, found.coherence, score, warnings, links, fit, reason))
        return scores

    def _search(self, documents: Sequence[Document], options: OrderOptions) -> Iterator[Ordering]:
        limits = [constraints_for(document, options) for document in documents]
        parts = [split(*pair, options) for pair in zip(documents, limits, strict=True)]
        results = decode(
            self.estimator,
            [part.document for of_one in parts for part in of_one],
            decoder=options.decode or self.decoder,
            temperature=self.temperature,
            effort=options.effort,
            seed=options.seed,
            marginals=options.confidence,
            top=options.top > 0,
            constraints=[part.limits for of_one in parts for part in of_one],
        )
        remaining = iter(results)
        for document, limit, of_one in zip(documents, limits, parts, strict=True):
            found = join([next(remaining) for _ in of_one])
            yield to_ordering(document, found, limit, options.top, self.warnings(document))

    def _document(self, text: Text, format: TextFormat = "prose") -> Document:
        return next(self._documents([text], format))

    def _documents(
        self, texts: Iterable[Text], format: TextFormat = "prose", **options: Any
    ) -> Iterator[Document]:
        syntax = self.needs_syntax
        return as_documents(
            texts, self.pipeline, format=format, limit=SCORING, syntax=syntax, **options
        )

    def _each(
        self,
        texts: Iterable[Text],
        format: TextFormat,
        on_error: OnError,
        work: Callable[[list[Document]], list[_Result]],
        failed: Callable[[Document, str], _Result],
    ) -> Iterator[_Result]:
        """One result for each text: what `work` gives for a good one, and `failed` for another."""
        indices = count()
        for chunk in self._chunks(texts, format):
            results = iter(work([each for each in chunk if isinstance(each, Document)]))
            for each, index in zip(chunk, indices, strict=False):
                if isinstance(each, Document):
                    yield next(results)
                    continue
                if on_error is not None:
                    on_error(each)
                yield failed(Document(each.id or str(index), (), fields=each.fields), str(each))

    def _chunks(
        self,
        texts: Iterable[Text],
        format: TextFormat,
        prepare: Callable[[Document], Document] = lambda document: document,
    ) -> Iterator[list[Document | InputError]]:
        """The documents, with an error in the place of each bad one."""
        chunk: list[Document | InputError] = []
        documents = self._documents(texts, format, on_error=chunk.append, processes=all_processes())
        size = _FIRST_CHUNK if self.needs_syntax else _CHUNK
        try:
            for document in documents:
                chunk.append(attempt(prepare, document))
                if len(chunk) >= size:
                    yield chunk.copy()
                    chunk.clear()
                    size = min(2 * size, _CHUNK)
        except InputError:
            # The source of the texts has failed. Those before that still get their results.
            yield chunk
            raise
        yield chunk


def load(model: str | os.PathLike[str] = DEFAULT_MODEL) -> Model:
    """Open a model file, or a bundled model by name: `"general"` or `"aviation"`.

    Raises:
        ModelFileError: The file is missing, damaged, or from a newer release.
    """
    path = find_model(model)
    loaded = storage.load(path)
    if not isinstance(loaded, Model):
        raise ModelFileError(f"{path}: not a cohjax model.")
    return loaded
