"""Running Gibbs chains to the end: devices, growth, the trace and checkpoints."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PyTree
from scipy.special import gammaln

from cohjax.inference import gibbs, pitman_yor
from cohjax.inference.corpus import Corpus
from cohjax.inference.kernels import topic_sampler
from cohjax.inference.observations import WORD_MODELS
from cohjax.numerics import devices
from cohjax.numerics.checkpoint import Checkpoint
from cohjax.numerics.hmm import BOUNDARY_STATE

# After each of these sweeps, the largest topic is split at random. Moving one sentence at a time
# merges halves that are alike, but would almost never part two topics that began as one.
_SPLIT_AFTER = range(2, 22, 2)

TRACE_FIELDS = ("log_joint", "topics", "alpha", "gamma", "acceptance")


class Chain(NamedTuple):
    """Everything that one chain samples."""

    latent: gibbs.TopicState
    alpha: Float[Array, ""]
    gamma: Float[Array, ""]


def run_chains(
    corpus: Corpus,
    *,
    seed: int,
    chains: int,
    sweeps: int,
    initial_topics: int,
    states: int = 64,
    checkpoints: Path | None = None,
    report: Callable[[int, dict[str, float]], None] = lambda sweep, figures: None,
) -> tuple[list[Chain], dict[str, Float[np.ndarray, "sweeps chains"]]]:
    """Run independent chains, split among the devices, and return their last states and trace.

    Args:
        corpus: The corpus.
        seed: Fixes every draw, on any number of devices and across interruptions.
        chains: How many chains.
        sweeps: How many sweeps each.
        initial_topics: How many topics the random start uses.
        states: The room for topics to start with. It grows when it fills.
        checkpoints: A folder to keep the state in, and to resume from.
        report: Called after each sweep, with the mean figures of the chains.
    """
    mesh = devices.mesh_for(chains)
    # A device that has no chain of its own repeats the last.
    numbers = [min(n, chains - 1) for n in range(-(-chains // mesh.size) * mesh.size)]
    shared = devices.replicate(corpus, mesh)
    checkpoint = Checkpoint(checkpoints, (corpus, seed, chains, sweeps, initial_topics))

    count = partial(devices.sharded(_count, mesh, shared=1), shared)
    step = partial(devices.sharded(_step, mesh, shared=1, donate=(2, 3)), shared)

    def seeds(sweep: int) -> Array:
        return devices.scatter(lambda n: _seeds(seed, n, sweep + 1), numbers, mesh)

    def spread(host: Chain) -> tuple[Chain, gibbs.Counts]:
        stacked = devices.scatter(partial(_pick, host), numbers, mesh)
        return stacked, count(stacked)

    trace = np.zeros((0, chains, len(TRACE_FIELDS)))
    host = _start(corpus, seed, chains, initial_topics, max(states, initial_topics + 2))
    # Only the first process saves, and the others may not see its disk.
    resume = partial(checkpoint.load, (host, trace))
    host, trace = devices.from_first_process(resume, like=(host, trace))
    stacked, counts = spread(host)
    while len(trace) < sweeps:
        if len(trace) in _SPLIT_AFTER and 2 * len(trace) <= sweeps:
            stacked, counts = spread(_split(host, corpus, seed, len(trace)))
        stacked, counts, info = step(seeds(len(trace)), stacked, counts)
        info = devices.gather(info)
        if info.overflowed.any():
            room = host.latent.dish_tables.shape[-1]
            host = host._replace(latent=gibbs.grow(host.latent, room + room // 2))
            stacked, counts = spread(host)
            continue
        host = devices.gather(stacked)
        transitions, customers = devices.gather((counts.transitions, counts.customers))
        rows = [
            _trace_row(corpus, _pick(host, n), transitions[n], customers[n], _pick(info, n))
            for n in range(chains)
        ]
        trace = np.concatenate([trace, [rows]])
        checkpoint.save((host, trace), force=len(trace) == sweeps)
        report(len(trace), dict(zip(TRACE_FIELDS, trace[-1].mean(axis=0).tolist(), strict=True)))
    columns = dict(zip(TRACE_FIELDS, np.moveaxis(trace, -1, 0), strict=True))
    return [_pick(host, n) for n in range(chains)], columns


def _pick(stacked: PyTree, number: int) -> PyTree:
    return jax.tree.map(lambda leaf: np.asarray(leaf)[number], stacked)


def _seeds(seed: int, chain: int, sweep: int) -> Int[np.ndarray, " 2"]:
    return np.random.SeedSequence([seed, chain, sweep]).generate_state(2)


def _stack(chains: list[Chain]) -> Chain:
    return jax.tree.map(lambda *leaves: np.stack(leaves), *chains)


def _start(corpus: Corpus, seed: int, chains: int, topics: int, states: int) -> Chain:
    rngs = (np.random.default_rng(_seeds(seed, number, 0)) for number in range(chains))
    latents = (gibbs.start(rng, corpus, topics, states) for rng in rngs)
    alpha, gamma = np.array([10, 5], np.float32)
    return _stack([Chain(latent, alpha, gamma) for latent in latents])


def _split(host: Chain, corpus: Corpus, seed: int, sweep: int) -> Chain:
    chains = [_pick(host, number) for number in range(len(host.alpha))]
    rngs = (np.random.default_rng(_seeds(seed, number, sweep)) for number in range(len(chains)))
    return _stack(
        [
            chain._replace(latent=gibbs.split_largest(rng, chain.latent, corpus))
            for chain, rng in zip(chains, rngs, strict=True)
        ]
    )


def _count(corpus: Corpus, chain: Chain) -> gibbs.Counts:
    return gibbs.count(corpus, chain.latent.topics, len(chain.latent.dish_tables))


def _step(
    corpus: Corpus, seeds: Int[Array, " 2"], chain: Chain, counts: gibbs.Counts
) -> tuple[Chain, gibbs.Counts, gibbs.SweepInfo]:
    sampler = topic_sampler(chain.latent, counts)
    key = jax.random.wrap_key_data(seeds, impl="threefry2x32")
    state = sampler.init(key, 0, {"alpha": chain.alpha, "gamma": chain.gamma}, (corpus,), {})
    state = sampler.sample(state, (corpus,), {})
    topics = state.block_states[0]
    alpha, gamma = jnp.float32(state.z["alpha"]), jnp.float32(state.z["gamma"])
    return Chain(topics.latent, alpha, gamma), topics.counts, topics.info


def _trace_row(
    corpus: Corpus,
    chain: Chain,
    transitions: np.ndarray,
    customers: np.ndarray,
    info: gibbs.SweepInfo,
) -> list[float]:
    log_joint = float(info.log_grid) + _log_transitions(chain, transitions)
    for model in range(WORD_MODELS):
        members = corpus.word_model == model
        tables = np.asarray(chain.latent.tables)[members]
        log_joint += pitman_yor.log_joint(
            customers[members], tables, float(corpus.concentrations[model])
        )
    topics = float(np.count_nonzero(np.delete(info.departures, BOUNDARY_STATE)))
    return [log_joint, topics, float(chain.alpha), float(chain.gamma), float(info.acceptance)]


def _log_transitions(chain: Chain, counts: Float[np.ndarray, "states states"]) -> float:
    """The log probability of the topics, with the shared weights at their posterior mean."""
    tables, alpha = np.asarray(chain.latent.dish_tables, np.float64), float(chain.alpha)
    prior = alpha * tables[tables > 0] / (tables.sum() + float(chain.gamma))
    cells = gammaln(counts[:, tables > 0] + prior) - gammaln(prior)
    return float(
        cells.sum() - (gammaln(counts.sum(axis=1, dtype=float) + alpha) - gammaln(alpha)).sum()
    )
