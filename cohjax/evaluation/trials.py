"""The shuffles and damage that a corpus is tested with, which are the same for every model."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from jaxtyping import Int

from cohjax.errors import InputError, check_seed
from cohjax.evaluation import DAMAGE_TASKS, TASKS, negatives
from cohjax.evaluation.donors import Donors
from cohjax.evaluation.permutations import Permutations, PermutationSource
from cohjax.evaluation.ratings import Column, column_values, usable_ratings
from cohjax.text.damage import DAMAGE
from cohjax.text.document import Document
from cohjax.text.limits import ORDERING, SCORING
from cohjax.text.reading import Text, as_documents

_NEED_DONOR = ("intruder", "splice")


@dataclass(eq=False)
class Trial:
    """All that the tasks ask about one document.

    Attributes:
        document: The text in its true order.
        group: Its group, if it has one.
        rating: Its rating, if that counts.
        shuffle: The order in which its sentences are given to be put in order.
        negatives: The orders that the true one should outscore, by metric.
        damaged: The damaged texts, by task.
        errors: Why it is missing from some tasks.
    """

    document: Document
    group: str | None = None
    rating: float | None = None
    shuffle: Int[np.ndarray, " _sentences"] | None = None
    negatives: dict[str, Int[np.ndarray, "_orders _sentences"]] = field(default_factory=dict)
    damaged: dict[str, Document] = field(default_factory=dict)
    errors: list[InputError] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        """The fields that `cohjax evaluate --write-shuffles` writes."""
        orders = ({} if self.shuffle is None else {"ordering": self.shuffle}) | self.negatives
        return {
            "id": self.document.id,
            "sentences": sentences_of(self.document),
            **{name: each.tolist() for name, each in orders.items()},
            **{task: sentences_of(text) for task, text in self.damaged.items()},
        }


class Trials:
    """Iterates over a `Trial` for each text. The arguments are those of `cohjax.evaluate`.

    Examples:
        >>> (trial,) = Trials([["The engine quit.", "The pilot landed."]], tasks=["shuffle"])
        >>> trial.to_dict()["shuffle"]
        ['The pilot landed.', 'The engine quit.']
    """

    def __init__(
        self,
        texts: Iterable[Text],
        *,
        tasks: Collection[str] | None = None,
        permutations: PermutationSource | None = None,
        ratings: Column | None = None,
        group: Column | None = None,
        seed: int = 0,
    ) -> None:
        check_seed(seed)
        if tasks is None:
            tasks = TASKS if ratings is None else ()
        self.tasks, self.seed = (tasks,) if isinstance(tasks, str) else tuple(tasks), seed
        if unknown := [task for task in self.tasks if task not in TASKS]:
            raise InputError(f"There is no task {unknown[0]!r}. Choose from {', '.join(TASKS)}.")
        if not self.tasks and ratings is None:
            raise InputError(f"Name at least one task. Choose from {', '.join(TASKS)}.")
        self._fixed = None if permutations is None else Permutations(permutations)
        self.documents = documents = list(as_documents(texts, syntax=False))
        if all(len(document) < 2 for document in documents):
            raise InputError("There is no order to evaluate: no text has two sentences.")
        if self._fixed:
            self._fixed.check(documents)
        self._groups = column_values(documents, group)
        self._ratings = [] if ratings is None else usable_ratings(documents, ratings, self._groups)
        self._donors = Donors(documents, self._groups)
        self._without_donor: set[int] = set()

    def __iter__(self) -> Iterator[Trial]:
        for index, document in enumerate(self.documents):
            rating = self._ratings[index] if self._ratings else None
            trial = Trial(document, self._groups[index], rating)
            try:
                SCORING.check(document)
            except InputError as error:
                trial.errors.append(error)
            else:
                if len(document) > 1:
                    self._draw_orders(trial)
                    self._damage(trial, index)
            yield trial

    def warnings(self) -> Iterator[str]:
        """Which documents were left out of what, once all the trials have been drawn."""
        documents, fixed = self.documents, self._fixed
        if self.tasks and (single := [d for d in documents if len(d) == 1]):
            yield f"One sentence has no order. Left out: {self.count(single)}."
        if fixed and "discrimination" in self.tasks:
            missing = [d for d in documents if len(d) > 1 and fixed.key(d) is None]
            if missing:
                where = f"Not listed in {fixed.name}"
                yield f"{where}, so left out of discrimination: {self.count(missing)}."
        if alone := [documents[index] for index in sorted(self._without_donor)]:
            tasks = " and ".join(task for task in _NEED_DONOR if task in self.tasks)
            yield f"No unrelated text can be a donor, so left out of {tasks}: {self.count(alone)}."
        if unrated := [documents[i] for i, rating in enumerate(self._ratings) if rating is None]:
            cause = "Without a rating or a group, or in a group whose ratings are all equal"
            yield f"{cause}, so left out of the correlations: {self.count(unrated)}."

    def count(self, chosen: list[Document]) -> str:
        """Some of the documents, counted in words."""
        return f"{len(chosen):,} of {len(self.documents):,} documents, such as {chosen[0].id}"

    def _draw_orders(self, trial: Trial) -> None:
        document, seed, fixed = trial.document, self.seed, self._fixed
        if "ordering" in self.tasks or "calibration" in self.tasks:
            rng = negatives.generator(document, seed, "ordering")
            trial.shuffle = rng.permutation(len(document))
        if "discrimination" in self.tasks:
            try:
                orders = fixed.of(document) if fixed else negatives.shuffles(document, seed)
                trial.negatives["discrimination"] = orders
            except InputError as error:
                trial.errors.append(error)
        if "blocks" in self.tasks:
            for size in negatives.BLOCK_SIZES:
                trial.negatives[f"blocks_{size}"] = negatives.shuffles(document, seed, size)
        if "insertion" in self.tasks:
            try:
                ORDERING._replace(verb="try insertion in").check(document)
                trial.negatives["insertion"] = negatives.insertions(document, seed)
            except InputError as error:
                trial.errors.append(error)

    def _damage(self, trial: Trial, index: int) -> None:
        document = trial.document
        for task in (task for task in DAMAGE_TASKS if task in self.tasks):
            rng = negatives.generator(document, self.seed, task)
            donor = self._donors.draw(index, rng) if task in _NEED_DONOR else document
            if donor is None:
                self._without_donor.add(index)
                continue
            try:
                trial.damaged[task] = SCORING.check(DAMAGE[task](document, donor, rng).document)
            except InputError as error:
                trial.errors.append(error)


def sentences_of(document: Document) -> list[str]:
    """A document's sentences, in the user's own characters."""
    return [sentence.text for sentence in document.sentences]
