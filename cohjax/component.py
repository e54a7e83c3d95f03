"""A spaCy pipeline component that scores each `Doc`.

spaCy imports this module whenever it makes any pipeline, so JAX waits until a text is scored.

Examples:
    >>> import spacy
    >>> nlp = spacy.load("en_core_web_sm")
    >>> _ = nlp.add_pipe("cohjax", config={"model": "aviation"})
    >>> doc = nlp("The engine quit. The pilot restarted the engine.")
    >>> doc._.entity_grid
    {'engine': 'SO', 'pilot': '-S'}
    >>> 0 <= doc._.coherence <= 1
    True
"""

import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Self

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import minibatch

from cohjax.bundled import DEFAULT_MODEL
from cohjax.errors import CohjaxError, InputError

if TYPE_CHECKING:
    from cohjax.model import Model

_ATTRIBUTES = ("coherence", "entity_grid", "coherence_warnings")
_FILE = "model.cohjax"

_inherited_jax = False


def _note_fork() -> None:
    """A fork has JAX's state but not its threads, so it would wait for them for ever."""
    global _inherited_jax
    bridge = sys.modules.get("jax._src.xla_bridge")
    _inherited_jax = bool(getattr(bridge, "_backends", None))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)


class CoherenceComponent:
    """Sets three attributes of each `Doc`, all plain data that a `DocBin` can store.

    - `doc._.coherence`: from 0 to 1, or None for a `Doc` that is empty, one sentence or too long.
    - `doc._.entity_grid`: each entity's roles, a character a sentence, such as `"XO--"`.
    - `doc._.coherence_warnings`: reasons not to trust the number, or why there is none.

    It reads the `Doc`'s own sentences and parse, so add it last. Without a parser before it, it
    parses with the model's pipeline. Span groups whose names start with `coref` join their
    mentions into one entity. A saved pipeline holds its own copy of the model.

    Args:
        model: A model file, or the name of a bundled model.
    """

    def __init__(self, model: str) -> None:
        self._name = model
        self._model: Model | None = None
        for name in _ATTRIBUTES:
            if not Doc.has_extension(name):
                Doc.set_extension(name, default=None)

    # Not `model`, which spaCy takes for a Thinc model, and reads as soon as a pipe is added.
    @property
    def coherence_model(self) -> "Model":
        """The model. It is opened at first use, since a saved pipeline brings its own."""
        return self._model or self._open(self._name)

    def __call__(self, doc: Doc) -> Doc:
        """Score one `Doc`."""
        self._annotate([doc])
        return doc

    def pipe(self, docs: Iterable[Doc], *, batch_size: int = 256) -> Iterator[Doc]:
        """Score a stream of `Doc`s, in batches."""
        for batch in minibatch(docs, batch_size):
            self._annotate(batch)
            yield from batch

    def to_disk(self, path: str | os.PathLike[str], **_: Any) -> None:
        """Save the model in a folder."""
        Path(path).mkdir(parents=True, exist_ok=True)
        self.coherence_model.save(Path(path, _FILE))

    def from_disk(self, path: str | os.PathLike[str], **_: Any) -> Self:
        """Open the model that `to_disk` saved."""
        self._open(Path(path, _FILE))
        return self

    def to_bytes(self, **_: Any) -> bytes:
        """The model file's contents."""
        with TemporaryDirectory() as folder:
            self.to_disk(folder)
            return Path(folder, _FILE).read_bytes()

    def from_bytes(self, data: bytes, **_: Any) -> Self:
        """Open the model that `to_bytes` gave."""
        with TemporaryDirectory() as folder:
            Path(folder, _FILE).write_bytes(data)
            return self.from_disk(folder)

    def _open(self, name: str | Path) -> "Model":
        from cohjax.model import load

        self._model = load(name)
        return self._model

    def _annotate(self, docs: list[Doc]) -> None:
        if _inherited_jax:
            raise CohjaxError(
                "JAX cannot run in a fork of a process that has used it. For n_process above 1, "
                'call multiprocessing.set_start_method("spawn") first.'
            )
        from cohjax.text.limits import SCORING
        from cohjax.text.reading import as_document

        accepted, documents = [], []
        for doc in docs:
            doc._.coherence, doc._.entity_grid = None, {}
            try:
                document = as_document(doc, self.coherence_model.pipeline, limit=SCORING)
            except InputError as error:
                doc._.coherence_warnings = [str(error)]
            else:
                accepted.append(doc)
                documents.append(document)
        for doc, score in zip(accepted, self.coherence_model.score_all(documents), strict=True):
            doc._.coherence = score.coherence
            doc._.entity_grid = self.coherence_model.grid(score.document).columns()
            doc._.coherence_warnings = list(score.warnings)
            if score.reason:
                doc._.coherence_warnings.append(score.reason)


@Language.factory(
    "cohjax",
    default_config={"model": DEFAULT_MODEL},
    assigns=[f"doc._.{name}" for name in _ATTRIBUTES],
)
def make_component(nlp: Language, name: str, model: str) -> CoherenceComponent:
    """The factory that `nlp.add_pipe("cohjax", config={"model": ...})` calls."""
    return CoherenceComponent(model)
