"""The log-linear mixture of Soricut and Marcu (2006)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from cohjax.models.content.estimator import ContentModel
from cohjax.models.content.translation import Translation
from cohjax.models.ensemble import Ensemble, FittedPart, Part, Stacking
from cohjax.models.estimator import Training
from cohjax.models.folds import make_folds
from cohjax.models.grid.ranked import RankedGrid
from cohjax.models.held_out import choose_grid_options
from cohjax.models.storage import stored
from cohjax.text.document import Document


def _ranked_grid(stacking: Stacking) -> FittedPart:
    fit = partial(RankedGrid.fit, training=stacking.training.silent())
    return stacking.refit(fit, 1.0, "Fitting the ranker")


def _content(stacking: Stacking) -> FittedPart:
    settings = ContentModel.choose_settings(stacking.documents, stacking.training)
    estimate = partial(ContentModel.estimate, settings=settings, training=stacking.training)
    return stacking.refit(estimate, 0.5, "Fitting the content model")


def _translation(stacking: Stacking, inverse: bool = False) -> FittedPart:
    fit = partial(Translation.fit, training=stacking.training, inverse=inverse)
    # IBM Model 1 takes each word as separate evidence, which overstates it.
    return stacking.refit(fit, 0.05, f"Fitting {'inverse' if inverse else 'direct'} translation")


PARTS: dict[str, Part] = {
    "ranked-grid": _ranked_grid,
    "content": _content,
    "translation": _translation,
    "inverse-translation": partial(_translation, inverse=True),
}


@stored("mixture")
@dataclass(frozen=True, eq=False)
class Mixture(Ensemble):
    """A weighted sum of the ranked grid, the content model, and IBM Model 1 in each direction."""

    ablations = tuple(PARTS)

    @classmethod
    def available_parts(cls, training: Training) -> dict[str, Part]:
        return PARTS

    @classmethod
    def prepare(cls, documents: Sequence[Document], training: Training) -> Stacking:
        estimate = partial(RankedGrid.estimate, seed=training.seed)
        training = replace(training, grid=choose_grid_options(estimate, documents, training))
        return Stacking(documents, training, make_folds(documents, training))
