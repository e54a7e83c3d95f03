"""The network that turns each sentence's evidence into log likelihood ratios of faults.

It runs on NumPy arrays as well as on JAX's, so that scoring has nothing to compile for it.
"""

from typing import Any, NamedTuple, Self, get_args

import equinox as eqx
import numpy as np
from jaxtyping import Array, Bool, Float

from cohjax.models.dense import Dense
from cohjax.models.estimator import ORDER_FEATURES
from cohjax.models.links.cohesion import COHESION_FEATURES
from cohjax.models.storage import stored
from cohjax.text.damage import Fault

# Faults that lie at one sentence, then those of a whole passage.
LOCAL_FAULTS: tuple[Fault, ...] = get_args(Fault)
FAULTS = (*LOCAL_FAULTS, "shuffled", "gapped", "unrelated")

_HIDDEN, _ORDER_HIDDEN = 64, 24
# No log likelihood ratio is beyond this, so that no single sign can decide alone.
_LIMIT = 12.0
# Order evidence has no say on unrelated sentences, or a good order could excuse them.
_HEARS_ORDER = np.array([fault != "unrelated" for fault in ("link", *FAULTS)], np.float32)


class Logits(NamedTuple):
    """The network's output.

    Attributes:
        links: The log odds that each sentence follows from what precedes it.
        faults: Each sentence's evidence for each of `FAULTS`.
    """

    links: Float[Array, "*texts sentences"]
    faults: Float[Array, "*texts sentences faults"]


@stored("link-network")
class LinkNetwork(eqx.Module):
    """logits = scale · MLP(cohesion) + MLP(order evidence of a sentence and its two neighbours).

    Cohesion is cheap, so its network learns from many texts. Order evidence is dear, so the few
    texts that have it train only a small network, and the scale that discounts what both see.
    """

    cohesion_layers: tuple[Dense, Dense, Dense]
    order_layers: tuple[Dense, Dense]
    order_skip: Dense
    log_scale: Float[Array, " outputs"]

    @classmethod
    def random(cls, rng: np.random.Generator) -> Self:
        """A network to train, whose logits are all 0."""
        outputs, order = 1 + len(FAULTS), 3 * ORDER_FEATURES
        return cls(
            (
                Dense.random(rng, COHESION_FEATURES, _HIDDEN, gain=2),
                Dense.random(rng, _HIDDEN, _HIDDEN),
                Dense.random(rng, _HIDDEN, outputs, gain=0),
            ),
            (Dense.random(rng, order, _ORDER_HIDDEN), Dense.random(rng, _ORDER_HIDDEN, outputs, 0)),
            Dense.random(rng, order, outputs, gain=0),
            Dense.random(rng, 1, outputs).bias,
        )

    def weigh_cohesion(self, x: Float[Array, "*rest features"]) -> Float[Array, "*rest outputs"]:
        """The logits that cohesion alone would give."""
        first, second, last = self.cohesion_layers
        return last(_relu(second(_relu(first(x)))))

    def add_order(
        self,
        logits: Float[Array, "*texts sentences outputs"],
        order: Float[Array, "*texts sentences features"],
    ) -> Float[Array, "*texts sentences outputs"]:
        """The logits once order evidence is added to those of cohesion."""
        xp, (first, last) = _namespace(logits), self.order_layers
        padded = xp.pad(order, [(0, 0)] * (order.ndim - 2) + [(1, 1), (0, 0)])
        window = xp.concatenate([padded[..., :-2, :], order, padded[..., 2:, :]], axis=-1)
        added = last(_relu(first(window))) + self.order_skip(window)
        return logits * xp.exp(self.log_scale * _HEARS_ORDER) + added * _HEARS_ORDER


def bounded(logits: Float[Array, "*texts sentences outputs"]) -> Logits:
    """The network's outputs, kept within the limit and split by meaning."""
    logits = _LIMIT * _namespace(logits).tanh(logits / _LIMIT)
    return Logits(logits[..., 0], logits[..., 1:])


def possible_faults(count: int) -> Bool[np.ndarray, "sentences faults"]:
    """Where each fault can lie in a text of this many sentences."""
    is_first = np.arange(count) == 0
    places = {"break": ~is_first, "repeat": ~is_first, "dangling": is_first}
    return np.stack([places.get(fault, np.ones(count, bool)) for fault in FAULTS], axis=1)


def likelihood_ratios(
    faults: Float[Array, "*texts sentences faults"],
    possible: Bool[Array, "*texts sentences faults"],
) -> tuple[Float[Array, "*texts sentences local"], Float[Array, "*texts whole"]]:
    """How much likelier a passage is under each fault than intact.

    A local fault is as likely at each of its m possible places, so with logit z its ratio there is
    exp(z) / m. A fault of the whole passage has the ratio exp(Σ z / √n) over its n sentences.
    """
    xp, local = _namespace(faults), len(LOCAL_FAULTS)
    places = xp.maximum(possible.sum(axis=-2), 1)
    at_places = (xp.exp(faults) * possible / places[..., None, :])[..., :local]
    return at_places, xp.exp(((faults * possible).sum(axis=-2) / xp.sqrt(places))[..., local:])


def _relu(x: Array) -> Array:
    return x * (x > 0)


def _namespace(x: Array) -> Any:
    return x.__array_namespace__()
