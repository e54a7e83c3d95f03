"""Measuring a model on texts whose true order is known."""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice

from cohjax.errors import InputError
from cohjax.evaluation.permutations import PermutationSource
from cohjax.evaluation.ratings import Column
from cohjax.evaluation.summary import DocumentResult, Evaluation as Evaluation
from cohjax.evaluation.systems import Evaluable, Function, FunctionSystem, ModelSystem
from cohjax.evaluation.tasks import run_trials
from cohjax.evaluation.trials import Trials
from cohjax.models.estimator import Progress, no_progress
from cohjax.ordering import OrderOptions
from cohjax.search.decoding import Decoder
from cohjax.text.document import Document
from cohjax.text.reading import Text, as_documents

_CHUNK = 128


def evaluate(
    model: Evaluable | Function,
    texts: Iterable[Text],
    *,
    permutations: PermutationSource | None = None,
    tasks: Collection[str] | None = None,
    ratings: Column | None = None,
    group: Column | None = None,
    decode: Decoder | None = None,
    effort: float = 1.0,
    seed: int = 0,
    progress: Progress = no_progress,
) -> Evaluation:
    """Measure a model, or your own function, on texts in their true order or on rated texts.

    The tasks ignore paragraphs and headings. They are:

    - `ordering`: order a shuffle of each text. Gives Kendall's τ, exact match, correct neighbours
      and search errors (texts whose true order outscores every order found).
    - `discrimination`: the share of 20 random permutations that score below the true order.
    - `blocks`: the same, for permutations of blocks of 2 to 5 sentences.
    - `insertion`: the share of sentences whose true place outscores every other place.
    - `calibration`: how far the confidences of an order are from its accuracy.
    - `shuffle`, `intruder`, `splice` and `repeat`: the AUC of `coherence` between the intact texts
      and a damaged version of each, across texts.

    A tie is never a win, and counts half in an AUC. A text that a task cannot take, such as one
    too long to order, is named in the result's `errors` and still counts in the other tasks.

    Args:
        model: A model, or a function of a list of sentences. The function returns either a score,
            higher for a more coherent text, or an order: the indices from 0 or the sentences
            themselves, first sentence first. An order serves `ordering`, and a score serves all
            else but `calibration`.
        texts: Texts that it did not train on. The result's `warnings` say if a model did.
        permutations: The orders to discriminate against, in place of random ones: a mapping from
            a document's id to a list of orders counted from 0, a JSON file of one, or a folder
            of permuted files named `ID.perm-N`.
        tasks: The tasks to run. By default they are all that apply, or none if there are `ratings`.
        ratings: Readers' ratings, as the name of a carried column or a number for each text. This
            gives Spearman's correlation of `coherence` with them, and that of word count. A text
            without a coherence, such as one sentence, gets the median of its group.
        group: A column, or a label for each text. Correlations are taken within each group and
            averaged, and texts of one group never damage each other.
        decode: The decoder, or None for the model's default.
        effort: Multiplies the search budget.
        seed: Fixes the search and the shuffles, which are the same for every model.
        progress: Called with the stage, the documents done, the documents in all, and `{}`.

    Examples:
        >>> texts = [["The engine quit in cruise.", "The pilot landed in a field."]]
        >>> cohjax.evaluate(cohjax.load("aviation"), texts, tasks=["discrimination"]).outcomes()
        Outcomes(wins=20, ties=0, losses=0)
        >>> cohjax.evaluate(lambda sentences: sorted(sentences), texts)["tau"].value
        1.0
    """
    if not callable(model) and not hasattr(model, "score_all"):
        raise InputError(f"{model!r} is no model or function. Open a model with cohjax.load.")
    options = OrderOptions(decode=decode, effort=effort, seed=seed)
    if callable(model):
        documents = list(as_documents(texts, syntax=False))
    else:
        documents = list(as_documents(texts, model.pipeline, syntax=model.needs_syntax))
    ordered = [document for document in documents if len(document) > 1]
    if callable(model) and tasks is None and ratings is None and ordered:
        tasks = FunctionSystem(model).suitable_tasks(ordered[0])
    trials = Trials(
        documents, tasks=tasks, permutations=permutations, ratings=ratings, group=group, seed=seed
    )

    results: list[DocumentResult] = []
    errors: list[str] = []
    remaining = iter(trials)
    while batch := list(islice(remaining, _CHUNK)):
        system = FunctionSystem(model) if callable(model) else ModelSystem(model, options)
        results += run_trials(system, batch, trials.tasks)
        errors += (str(error) for trial in batch for error in trial.errors)
        progress("Evaluating", len(results), len(documents), {})
    warnings = [*trials.warnings(), *_unscored(trials, results)]
    if not callable(model):
        warnings += _about_the_model(model, trials, ordered)
    return Evaluation(tuple(results), tuple(errors), tuple(warnings))


def _about_the_model(
    model: Evaluable, trials: Trials, documents: Sequence[Document]
) -> Iterator[str]:
    if seen := [document for document in documents if model.domain.has_seen(document)]:
        yield f"These flatter the model, being among the training texts: {trials.count(seen)}."
    if doubted := [document for document in documents if model.warnings(document)]:
        yield f"The model has doubts about {trials.count(doubted)}: {model.warnings(doubted[0])[0]}"


def _unscored(trials: Trials, results: Sequence[DocumentResult]) -> Iterator[str]:
    unscored = [
        document
        for document, result in zip(trials.documents, results, strict=True)
        if "ratings" in result.tallies and math.isnan(result.tallies["ratings"][0])
    ]
    if unscored:
        yield f"Without a coherence, so given the median of the group: {trials.count(unscored)}."
