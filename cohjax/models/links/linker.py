"""From evidence to a text's links, faults and `coherence`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from cohjax.bundled import FOLDER
from cohjax.models.estimator import Estimator, Evidence
from cohjax.models.links.cohesion import REPEATED_BIGRAMS, cohesion_features
from cohjax.models.links.lexicon import Lexicon, sentence_terms
from cohjax.models.links.network import (
    FAULTS,
    LOCAL_FAULTS,
    LinkNetwork,
    bounded,
    likelihood_ratios,
    possible_faults,
)
from cohjax.models.storage import load, stored
from cohjax.numerics.cores import ONE_BLAS_THREAD
from cohjax.text.document import Document
from cohjax.text.layout import sections

# The network was fitted on passages of up to this many sentences.
PASSAGE = 16
# A new paragraph may change the subject, so a break there needs this much more log evidence.
_NEW_PARAGRAPH = 2.5
# Sound prose can be worded in parallel, so repeated wording counts only up to this share.
_MOST_REPEATED = 0.15
_BREAK = FAULTS.index("break")
_GUARDED = [FAULTS.index("repeat"), FAULTS.index("unrelated")]


class SectionScore(NamedTuple):
    """The sentences between two headings, and their coherence if there are two or more."""

    sentences: range
    coherence: float | None


class Assessment(NamedTuple):
    """How a text hangs together.

    Attributes:
        coherence: The probability that it is intact, or None for one sentence.
        links: For each sentence after the first, the probability that it follows from what
            precedes it. After a heading it is 1.
        odds: The odds of each of `LOCAL_FAULTS` at each sentence, against its passage being intact.
            They take every fault to be as likely beforehand, and all together as likely as none.
        passage_odds: The same for the faults of the whole passage around each sentence.
        sections: The sections.
        evidence: What the estimator said of its order.
    """

    coherence: float | None
    links: Float[np.ndarray, " sentences-1"]
    odds: Float[np.ndarray, "sentences local"]
    passage_odds: Float[np.ndarray, "sentences whole"]
    sections: list[SectionScore]
    evidence: Evidence


@stored("linker")
@dataclass(frozen=True, eq=False)
class Linker:
    """Weighs a text against the ways in which texts are damaged.

    coherence = 1 / (1 + Σ prior odds · likelihood ratio), over every fault and every place for it.
    A long text gets the mean over its passages, so that length alone does not lower it.

    Attributes:
        lexicon: The rarity of words, and their embeddings.
        network: Gives the likelihood ratios.
        priors: The prior odds of each of `FAULTS` against an intact text.
        redundancy: Readers mark down repeated wording that falls short of a repeat. So the sum is
            multiplied by exp(redundancy · the share of bigrams that a mean sentence repeats).
        backs_off: Whether it knows only one domain, whose texts may all be worded alike. It then
            takes the default linker's ratio for `repeat` or `unrelated` where that is higher.
    """

    lexicon: Lexicon
    network: LinkNetwork
    priors: Float[np.ndarray, " faults"]
    redundancy: float = 0.0
    backs_off: bool = False

    def assess(
        self, estimator: Estimator, temperature: float, documents: Sequence[Document]
    ) -> list[Assessment]:
        """Assess each document, with the evidence that the estimator has."""
        evidence = estimator.evidence(documents, temperature)
        vectors = estimator.sentence_vectors(documents)
        with ONE_BLAS_THREAD:
            return list(map(self._assess, documents, evidence, vectors))

    def cohesion(
        self, document: Document, vectors: Float[np.ndarray, "sentences width"] | None
    ) -> Float[np.ndarray, "sentences features"]:
        """A text's cohesion features. Without an estimator's vectors, the lexicon's are used."""
        terms = sentence_terms(document)
        vectors = self.lexicon.vectors(terms) if vectors is None else vectors
        return cohesion_features(terms, self.lexicon, vectors)

    def _assess(
        self, document: Document, evidence: Evidence, vectors: np.ndarray | None
    ) -> Assessment:
        count, local = len(document), len(LOCAL_FAULTS)
        links, odds = np.ones(count), np.zeros((count, len(FAULTS)))
        intact = np.full(count, np.nan)
        for section in weighed_apart(document):
            if len(section) > 1:
                links[section], odds[section], intact[section] = self._weigh(
                    document, section, evidence, vectors
                )

        def mean(sentences: range) -> float | None:
            known = intact[sentences][~np.isnan(intact[sentences])]
            return float(known.mean()) if len(known) else None

        scored = [SectionScore(indices, mean(indices)) for _, indices in sections(document)]
        coherence = mean(range(count))
        return Assessment(coherence, links[1:], odds[:, :local], odds[:, local:], scored, evidence)

    def _weigh(
        self, document: Document, section: range, evidence: Evidence, vectors: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each sentence of a section: its link, its odds, and its passage's coherence."""
        text = document.select(section)
        cohesion = self.cohesion(text, None if vectors is None else vectors[section])
        order, possible = evidence.order[section], possible_faults(len(section))
        if section.start:
            # A later section may lean on the one before, so its opening does not dangle.
            possible[0] &= possible[1]
        logits = self.network.add_order(self.network.weigh_cohesion(cohesion), order)  # type: ignore[arg-type]
        links, faults = (np.array(part, float) for part in bounded(logits))
        paragraphs = [document.sentences[index].paragraph for index in section]
        faults[1:, _BREAK] -= _NEW_PARAGRAPH * (np.diff(paragraphs) != 0)

        second_opinion = default_linker()._by_cohesion(text) if self.backs_off else None

        odds, intact = np.zeros_like(faults), np.zeros(len(section))
        local = len(LOCAL_FAULTS)
        for passage in np.array_split(np.arange(len(section)), -(-len(section) // PASSAGE)):
            ratios = _ratios(faults[passage], possible[passage])
            if second_opinion is not None:
                other = _ratios(second_opinion[passage], possible[passage])
                ratios[:, _GUARDED] = np.maximum(ratios, other)[:, _GUARDED]
            odds[passage] = ratios
            total = self.priors @ np.append(ratios[:, :local].sum(axis=0), ratios[0, local:])
            repeated = cohesion[passage[1:], REPEATED_BIGRAMS].mean().clip(max=_MOST_REPEATED)
            intact[passage] = 1 / (1 + total * np.exp(self.redundancy * repeated))
        return np.append(1, 1 / (1 + np.exp(-links[1:]))), odds / len(FAULTS), intact

    def _by_cohesion(self, document: Document) -> Float[np.ndarray, "sentences faults"]:
        logits = self.network.weigh_cohesion(self.cohesion(document, None))  # type: ignore[arg-type]
        return np.array(bounded(logits).faults, float)


def _ratios(faults: np.ndarray, possible: np.ndarray) -> Float[np.ndarray, "sentences faults"]:
    """A passage's likelihood ratios, with those of the whole passage in every row."""
    at_places, whole = likelihood_ratios(faults, possible)  # type: ignore[arg-type]
    return np.hstack([at_places, np.tile(whole, (len(faults), 1))])


def weighed_apart(document: Document) -> list[range]:
    """The sections, or the whole text if no two sentences share one: headings then list them."""
    parts = [section.sentences for section in sections(document)]
    return parts if len(parts) < len(document) else [range(len(document))]


@cache
def default_linker() -> Linker:
    """The linker of a model that has none of its own, and the start for fitting one."""
    return load(FOLDER / "linker.cohjax")
