"""The temperature at which the confidences of `order` are right on held-out texts."""

from collections.abc import Iterable

import jax
import numpy as np

from cohjax.models.estimator import Estimator
from cohjax.models.folds import Fold
from cohjax.numerics import devices
from cohjax.scoring.batching import prepare_scorer
from cohjax.search.importance import marginals_by_temperature
from cohjax.search.objective import Objective
from cohjax.text.document import Document

# The logarithms of the factors that are tried on the starting temperature. None is below 1, as
# folds flatter a model: they come from its own corpus, and may have shaped its topics.
_LOG_FACTORS = np.arange(11) * 0.04
# The pull towards the start, which is about as strong as the evidence of three passages.
_SHRINKAGE = 30
# A sampled probability can be 0, which must not cost an infinite loss.
_FLOOR = 1e-3


def fit_temperature(
    out_of_fold: Iterable[tuple[Estimator, Fold]], start: float, seed: int = 0
) -> float:
    """The T from `start` up that minimises -Σ log P(true position) - Σ log P(true pair order).

    A temperature that is fitted against negative orders suits whole orders. No model is exact, so
    the marginals, which users read as confidences, can be too sure at that temperature.
    """
    temperatures = start * np.exp(_LOG_FACTORS)

    def losses(pair: tuple[Estimator, Document], device: jax.Device | None) -> list[np.ndarray]:
        estimator, passage = pair
        with jax.default_device(device):
            features = estimator.features(passage, estimator.size(passage))
            objective = Objective(prepare_scorer(estimator.parameters, features))
            each = marginals_by_temperature(objective, temperatures, np.random.default_rng(seed))
        pairs = np.triu_indices(len(passage), 1)
        truths = np.array([[*m.position.diagonal(), *m.before[pairs]] for m in each])
        return [-np.log(truths + _FLOOR).sum(axis=1)]

    passages = [(estimator, p) for estimator, fold in out_of_fold for p in fold.held_out]
    total = sum(loss for (loss,) in devices.in_processes(losses, passages))
    return float(temperatures[np.argmin(total + _SHRINKAGE * _LOG_FACTORS**2)])
