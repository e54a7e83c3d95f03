"""The log-linear mixture of Soricut and Marcu (2006)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

from cohjax.models.content.estimator import ContentModel
from cohjax.models.content.translation import Translation
from cohjax.models.estimator import Estimator, Training
from cohjax.models.grid.ranked import RankedGrid
from cohjax.models.held_out import choose_grid_options, make_folds
from cohjax.models.stacking import fit_weights, part_scores
from cohjax.models.storage import stored
from cohjax.scoring.padding import Size
from cohjax.scoring.weighted import WeightedFeatures
from cohjax.text.document import Document

# IBM Model 1 takes each word as separate evidence, which overstates it.
_PRIOR_WEIGHTS = (1.0, 0.5, 0.05, 0.05)


@stored("mixture")
@dataclass(frozen=True, eq=False)
class Mixture(Estimator):
    """A weighted sum of four models. The parameters are those of `WeightedFeatures`.

    Attributes:
        parts: The ranked grid, the content model, and direct and inverse translation.
    """

    parts: tuple[Estimator, ...]

    @classmethod
    def fit(cls, documents: Sequence[Document], training: Training) -> Self:
        rank = partial(RankedGrid.estimate, seed=training.seed)
        options = choose_grid_options(rank, documents, training)
        settings = ContentModel.choose_settings(documents, training)

        def fit_parts(kept: Sequence[Document]) -> tuple[Estimator, ...]:
            return (
                rank(kept, options),
                ContentModel.estimate(kept, settings, training),
                Translation.fit(kept, training),
                Translation.fit(kept, training, inverse=True),
            )

        folds = make_folds(documents, training)
        report = partial(training.progress, "Fitting the mixture")
        report(0, len(folds) + 1, {})
        parts = fit_parts(documents)
        scores = []
        for done, fold in enumerate(folds, 1):
            report(done, len(folds) + 1, {})
            # Dev documents are new to the final parts, but training documents are not.
            judged = parts if training.dev else fit_parts([documents[i] for i in fold.kept])
            scores.append(part_scores(judged, fold))
        weights = fit_weights(scores, _PRIOR_WEIGHTS)
        report(len(folds) + 1, len(folds) + 1, {})
        parameters = {"weights": weights, "parts": tuple(part.parameters for part in parts)}
        return cls(options, parameters, parts)

    def calibrated_temperature(self) -> float:
        # The weights were fitted as a log probability.
        return 1.0

    def features(self, document: Document, size: Size) -> WeightedFeatures:
        return WeightedFeatures(tuple(part.features(document, size) for part in self.parts))
