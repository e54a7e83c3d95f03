"""NumPyro kernels, and the model that declares the hyperparameters' priors.

Both kernels are blocks for `numpyro.infer.Gibbs`, so they compose with any other.
"""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist
from jax.flatten_util import ravel_pytree
from jaxtyping import Array, Float, PRNGKeyArray
from numpyro.infer import Gibbs
from numpyro.infer.gibbs import GIBBS_SITES_KWARG, latent_sample_sites, prototype_trace
from numpyro.infer.mcmc import MCMCKernel
from numpyro.infer.util import potential_energy

from cohjax.inference import gibbs, hdp
from cohjax.inference.corpus import Corpus

Sites = dict[str, Array]


def concentration_model(corpus: Corpus, *, states: int) -> None:
    """Vague priors on the infinite HMM's concentrations, and their likelihood."""
    alpha = numpyro.sample("alpha", dist.Gamma(1.0, 0.01))
    gamma = numpyro.sample("gamma", dist.Gamma(1.0, 0.01))
    # `TopicGibbs` owns these counts. They are sites only so that other blocks see them.
    counts = dist.Exponential(1.0).expand([states]).mask(False)
    departures = numpyro.sample("departures", counts)
    dish_tables = numpyro.sample("dish_tables", counts)
    numpyro.factor(
        "topics", hdp.log_concentration_likelihood(alpha, gamma, departures, dish_tables)
    )


class TopicGibbsState(NamedTuple):
    """The sites that `TopicGibbs` exposes, and all that it carries from sweep to sweep."""

    z: Sites
    latent: gibbs.TopicState
    counts: gibbs.Counts
    info: gibbs.SweepInfo
    rng_key: PRNGKeyArray


class TopicGibbs(MCMCKernel):
    """Sweeps the topics of the corpus that is the model's first argument.

    It owns the sites in `SITES`, and is conditioned on the sites `alpha` and `gamma`.

    Args:
        start: The state to start from, as `cohjax.inference.gibbs.start` gives.
        counts: Its counts, if they are at hand.
    """

    SITES = ("departures", "dish_tables")
    sample_field = "z"

    def __init__(self, start: gibbs.TopicState, counts: gibbs.Counts | None = None) -> None:
        self._start, self._counts = start, counts

    def init(
        self,
        rng_key: PRNGKeyArray,
        num_warmup: int,
        init_params: Sites | None,
        model_args: tuple[Any, ...],
        model_kwargs: dict[str, Any],
    ) -> TopicGibbsState:
        latent = jax.tree.map(jnp.asarray, self._start)
        counts = self._counts or gibbs.count(model_args[0], latent.topics, len(latent.dish_tables))
        zero = jnp.float32(0)
        info = gibbs.SweepInfo(counts.transitions.sum(axis=1), zero, zero, jnp.bool(False))
        return self._state(latent, counts, info, rng_key)

    def sample(
        self, state: TopicGibbsState, model_args: tuple[Any, ...], model_kwargs: dict[str, Any]
    ) -> TopicGibbsState:
        rng_key, key = jax.random.split(state.rng_key)
        alpha, gamma = (model_kwargs[GIBBS_SITES_KWARG][name] for name in ("alpha", "gamma"))
        latent, counts, info = gibbs.sweep(
            key, state.latent, state.counts, model_args[0], alpha, gamma
        )
        info = info._replace(overflowed=info.overflowed | state.info.overflowed)
        return self._state(latent, counts, info, rng_key)

    def refresh(
        self, state: TopicGibbsState, model_args: Any, model_kwargs: Any
    ) -> TopicGibbsState:
        return state

    def _state(
        self,
        latent: gibbs.TopicState,
        counts: gibbs.Counts,
        info: gibbs.SweepInfo,
        key: PRNGKeyArray,
    ) -> TopicGibbsState:
        sites = dict(zip(self.SITES, (info.departures, latent.dish_tables), strict=True))
        return TopicGibbsState(sites, latent, counts, info, key)


class MetropolisState(NamedTuple):
    """The sites' values, and the key for the next step."""

    z: Sites
    rng_key: PRNGKeyArray


class Metropolis(MCMCKernel):
    """Random-walk Metropolis over a model's continuous sites, in unconstrained space.

    Each proposal draws its own scale, from 0.01 to 4, so nothing needs adapting. States and
    `init_params` hold constrained values.

    Args:
        model: A NumPyro model.
        steps: The proposals for each sample.
    """

    sample_field = "z"

    def __init__(self, model: Callable[..., Any], steps: int = 30) -> None:
        self.model, self._steps = model, steps
        self._transforms: dict[str, dist.transforms.Transform] = {}

    def init(
        self,
        rng_key: PRNGKeyArray,
        num_warmup: int,
        init_params: Sites | None,
        model_args: tuple[Any, ...],
        model_kwargs: dict[str, Any],
    ) -> MetropolisState:
        rng_key, key = jax.random.split(rng_key)
        trace = prototype_trace(self.model, key, model_args, model_kwargs)
        sites = {name: trace[name] for name in latent_sample_sites(trace)}
        self._transforms = {
            name: dist.biject_to(site["fn"].support) for name, site in sites.items()
        }
        values = {name: site["value"] for name, site in sites.items()} | (init_params or {})
        return MetropolisState(
            {name: jnp.asarray(value, float) for name, value in values.items()}, rng_key
        )

    def sample(
        self, state: MetropolisState, model_args: tuple[Any, ...], model_kwargs: dict[str, Any]
    ) -> MetropolisState:
        transforms = self._transforms
        position, unravel = ravel_pytree({n: transforms[n].inv(v) for n, v in state.z.items()})

        def log_density(position: Float[Array, " dimensions"]) -> Float[Array, ""]:
            return -potential_energy(self.model, model_args, model_kwargs, unravel(position))

        rng_key, key = jax.random.split(state.rng_key)
        moved = unravel(random_walk(key, log_density, position, self._steps))
        return MetropolisState({n: transforms[n](v) for n, v in moved.items()}, rng_key)

    def refresh(
        self, state: MetropolisState, model_args: Any, model_kwargs: Any
    ) -> MetropolisState:
        return state

    def wrap_model(self, wrapper: Callable[..., Any]) -> "Metropolis":
        wrapped = copy.copy(self)
        wrapped.model = wrapper(self.model)
        return wrapped


def random_walk(
    key: PRNGKeyArray,
    log_density: Callable[[Float[Array, " dimensions"]], Float[Array, ""]],
    position: Float[Array, " dimensions"],
    steps: int,
) -> Float[Array, " dimensions"]:
    """Take Metropolis steps of random scale."""
    for_scale, for_jump, for_accept = jax.random.uniform(key, (3, steps, position.size))
    jumps = 0.01 * 400**for_scale * (2 * for_jump - 1)

    def step(
        current: tuple[Array, Array], draw: tuple[Array, Array]
    ) -> tuple[tuple[Array, Array], None]:
        (position, height), (jump, allowance) = current, draw
        proposed = log_density(position + jump)
        accept = proposed > height - allowance
        return (position + accept * jump, jnp.where(accept, proposed, height)), None

    draws = (jumps, -jnp.log1p(-for_accept[:, 0]))
    return jax.lax.scan(step, (position, log_density(position)), draws)[0][0]


def topic_sampler(start: gibbs.TopicState, counts: gibbs.Counts | None = None) -> Gibbs:
    """The whole sampler: topics by Gibbs, then the concentrations by Metropolis."""
    model = partial(concentration_model, states=len(start.dish_tables))
    return Gibbs(
        [(TopicGibbs(start, counts), TopicGibbs.SITES), (Metropolis(model), ["alpha", "gamma"])]
    )
