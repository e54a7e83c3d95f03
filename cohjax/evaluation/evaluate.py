"""Measuring a model on texts whose true order is known."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from cohjax.errors import InputError
from cohjax.evaluation import TASKS
from cohjax.evaluation.permutations import Permutations, PermutationSource
from cohjax.evaluation.summary import DocumentResult, Evaluation as Evaluation
from cohjax.evaluation.tasks import Evaluable, TaskRunner
from cohjax.models.estimator import Progress, no_progress
from cohjax.ordering import OrderOptions
from cohjax.search.decoding import Decoder
from cohjax.text.document import Document
from cohjax.text.reading import Text, as_documents

_CHUNK = 128


def evaluate(
    model: Evaluable,
    texts: Iterable[Text],
    *,
    permutations: PermutationSource | None = None,
    tasks: Collection[str] = TASKS,
    decode: Decoder | None = None,
    effort: float = 1.0,
    seed: int = 0,
    progress: Progress = no_progress,
) -> Evaluation:
    """Measure a model on texts in their true order. Paragraphs and headings are ignored.

    The tasks are:

    - `ordering`: order a shuffle of each text. Gives Kendall's τ, exact match, correct neighbours
      and search errors (texts whose true order outscores every order found).
    - `discrimination`: the share of 20 random permutations that score below the true order.
    - `blocks`: the same, for permutations of blocks of 2 to 5 sentences.
    - `insertion`: the share of sentences whose true place outscores every other place.
    - `calibration`: how far the confidences of an order are from its accuracy.

    A tie is never a win. A text that a task cannot take, such as one too long to order, is named
    in the result's `errors` and still counts in the other tasks.

    Args:
        model: The model.
        texts: Texts that it did not train on.
        permutations: The orders to discriminate against, in place of random ones: a mapping from
            a document's id to a list of orders counted from 0, or a JSON file of one.
        tasks: The tasks to run.
        decode: The decoder, or None for the model's default.
        effort: Multiplies the search budget.
        seed: Fixes the search and the shuffles, which are the same for every model.
        progress: Called with the stage, the documents done, the documents in all, and `{}`.

    Examples:
        >>> texts = [["The engine quit in cruise.", "The pilot landed in a field."]]
        >>> cohjax.evaluate(cohjax.load("aviation"), texts, tasks=["discrimination"]).outcomes()
        Outcomes(wins=20, ties=0, losses=0)
    """
    tasks = [tasks] if isinstance(tasks, str) else tasks
    if unknown := [task for task in tasks or [""] if task not in TASKS]:
        raise InputError(f"There is no task {unknown[0]!r}. Choose from {', '.join(TASKS)}.")
    options = OrderOptions(decode=decode, effort=effort, seed=seed)
    fixed = None if permutations is None else Permutations(permutations)
    documents = list(as_documents(texts, model.pipeline))
    if all(len(document) < 2 for document in documents):
        raise InputError("There is no order to evaluate: no text has two sentences.")
    if fixed and all(fixed.key(document) is None for document in documents):
        raise InputError(f"{fixed.name}: no document is listed, such as {documents[0].id!r}.")

    runner = TaskRunner(model, tasks, options, fixed)
    results: list[DocumentResult] = []
    for start in range(0, len(documents), _CHUNK):
        results += runner.run(documents[start : start + _CHUNK])
        progress("Evaluating", len(results), len(documents), {})
    warnings = _warnings(model, documents, fixed if "discrimination" in tasks else None)
    return Evaluation(tuple(results), tuple(map(str, runner.errors)), tuple(warnings))


def _warnings(
    model: Evaluable, documents: Sequence[Document], fixed: Permutations | None
) -> Iterator[str]:
    def count(chosen: Sequence[Document]) -> str:
        return f"{len(chosen):,} of {len(documents):,} documents, such as {chosen[0].id}"

    if single := [document for document in documents if len(document) == 1]:
        yield f"One sentence has no order. Left out: {count(single)}."
    ordered = [document for document in documents if len(document) > 1]
    if fixed and (missing := [document for document in ordered if fixed.key(document) is None]):
        yield f"Not listed in {fixed.name}, so left out of discrimination: {count(missing)}."
    if doubted := [document for document in ordered if model.warnings(document)]:
        yield f"The model has doubts about {count(doubted)}: {model.warnings(doubted[0])[0]}"
