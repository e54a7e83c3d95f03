"""A trained model, and all that it can do."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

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
from cohjax.ordering import OrderOptions, constraints_for, to_ordering
from cohjax.report.explanation import Explanation, explain
from cohjax.report.insertion import Insertion, insert
from cohjax.report.topics import Topics, describe_topics
from cohjax.results import Candidate, Ordering, Score
from cohjax.scoring.batching import one_scorer
from cohjax.scoring.edits import score_edits
from cohjax.scoring.orders import score_orders
from cohjax.scoring.padding import Size
from cohjax.scoring.scorer import Scorer
from cohjax.search.decoding import Decoder, check_provable, decode
from cohjax.text.document import Document
from cohjax.text.grid import Grid, build_grid
from cohjax.text.language import looks_foreign
from cohjax.text.limits import ORDERING, SCORING, Limit
from cohjax.text.reading import Text, as_document, as_documents

OnError = Callable[[InputError], object] | None

# A stream is worked through this many documents at a time, so that memory stays flat.
_CHUNK = 256


@storage.stored("model")
@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A trained model. Get one from `cohjax.train` or `cohjax.load`.

    A text is a string, a list of sentences, a spaCy `Doc` or a `Document`.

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

    def score(self, text: Text, *, order_fit: bool = False) -> Score:
        """How well a text hangs together. The option is that of `score_all`.

        Examples:
            >>> model = cohjax.load()
            >>> model.score("A storm hit the town. It tore the roofs off.").coherence > 0.5
            True
            >>> model.score("It tore the roofs off. Whisk the eggs.").coherence > 0.5
            False
        """
        return next(self.score_all([text], order_fit=order_fit))

    def score_all(
        self, texts: Iterable[Text], *, on_error: OnError = None, order_fit: bool = False
    ) -> Iterator[Score]:
        """`score` for many texts, in batches and in constant memory.

        Args:
            texts: The texts.
            on_error: Called with the error for a text that is bad, while the others go on.
            order_fit: Find `Score.order_fit` even where it costs more, as it does under `general`.
        """
        for documents in self._chunks(texts, SCORING, on_error):
            for document, found in zip(documents, self.assess(documents), strict=True):
                score, _, fit = found.evidence
                if order_fit and fit is None:
                    fit = score_edits(self.estimator, [document])[0].order_fit
                warnings = self.warnings(document)
                yield Score(document, found.coherence, score, warnings, found.links.tolist(), fit)

    def assess(self, documents: Sequence[Document]) -> list[Assessment]:
        """All that `coherence` rests on: links, sections, and the odds of each fault."""
        linker = self.linker or default_linker()
        return linker.assess(self.estimator, self.temperature, documents) if documents else []

    def order(self, text: Text, **options: Any) -> Ordering:
        """Put a text's sentences in order. The options are those of `OrderOptions`.

        The same sentences and seed give the same text, in whatever order they arrive. In a draft,
        headings stay in place and sentences stay within their paragraphs.

        Examples:
            >>> model = cohjax.load("aviation")
            >>> loose = ["The pilot landed in a field.", "The engine quit in cruise."]
            >>> model.order(loose).sentences
            ['The engine quit in cruise.', 'The pilot landed in a field.']
        """
        return next(self.order_all([text], **options))

    def order_all(
        self, texts: Iterable[Text], *, on_error: OnError = None, **options: Any
    ) -> Iterator[Ordering]:
        """`order` for many texts, in batches and in constant memory.

        Args:
            texts: The texts.
            on_error: Called with the error for a text that is too long, or that the pins do not
                fit, while the others go on.
            options: Those of `OrderOptions`.
        """
        chosen = OrderOptions(**options)
        decoder = chosen.decode or self.decoder

        def check(document: Document) -> None:
            limits = constraints_for(document, chosen)
            if decoder == "exact":
                check_provable(self.estimator, document, limits)

        for documents in self._chunks(texts, ORDERING, on_error, check):
            limits = [constraints_for(document, chosen) for document in documents]
            results = decode(
                self.estimator,
                documents,
                decoder=decoder,
                temperature=self.temperature,
                effort=chosen.effort,
                seed=chosen.seed,
                marginals=chosen.confidence,
                top=chosen.top > 0,
                constraints=limits,
            )
            for document, found, limit in zip(documents, results, limits, strict=True):
                yield to_ordering(document, found, limit, chosen.top, self.warnings(document))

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

    def insert(self, text: Text, sentence: str) -> Insertion:
        """Rank the places in a text for a new sentence."""
        return insert(self, text, sentence)

    def explain(self, text: Text) -> Explanation:
        """Show where a text breaks, and which moves would mend it."""
        return explain(self, text)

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
        if not (documents := list(self._documents(texts, SCORING))):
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

    def _document(self, text: Text) -> Document:
        return next(self._documents([text], SCORING))

    def _documents(
        self, texts: Iterable[Text], limit: Limit, on_error: OnError = None
    ) -> Iterator[Document]:
        return as_documents(
            texts, self.pipeline, limit=limit, on_error=on_error, syntax=self.needs_syntax
        )

    def _chunks(
        self,
        texts: Iterable[Text],
        limit: Limit,
        on_error: OnError,
        check: Callable[[Document], None] = lambda document: None,
    ) -> Iterator[list[Document]]:
        chunk: list[Document] = []
        try:
            for document in self._documents(texts, limit, on_error):
                try:
                    check(document)
                    chunk.append(document)
                except InputError as error:
                    if on_error is None:
                        raise
                    on_error(error)
                if len(chunk) == _CHUNK:
                    yield chunk
                    chunk = []
        except InputError:
            # The texts before a bad one still get their results.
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
