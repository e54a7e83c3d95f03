"""The Gibbs sampler: its speed against the baseline, and what moving sentences together costs."""

from collections.abc import Sequence
from functools import partial
from operator import itemgetter

import jax
import jax.numpy as jnp
import numba
import numpy as np
from jaxtyping import Array, Bool, Int

from cohjax.inference import gibbs
from cohjax.inference.chains import run_chains
from cohjax.inference.corpus import Corpus, deal
from cohjax.models.estimator import Training
from cohjax.models.folds import make_folds
from cohjax.models.held_out import ranking_loss
from cohjax.models.topic.counts import TopicCounts
from cohjax.models.topic.estimator import INITIAL_TOPICS, Smoothing, TopicModel
from cohjax.models.topic_corpus import TopicCorpus
from cohjax.numerics import devices
from cohjax.scoring.orders import score_orders, tolerance
from cohjax.text.document import Document
from cohjax.text.grid import GridOptions
from experiments.benchmark import baseline_gibbs
from experiments.benchmark.bench import Bench
from experiments.benchmark.measuring import CORES, Cost, on_all_cores, row, seconds, timed, times

_ALPHA, _GAMMA, _STATES = 10.0, 5.0, 64
_GRID = GridOptions(merge_names=True)
# Just enough for the widest blocks, which are then the largest share of a corpus that they can be.
_LANES_SENTENCES = 8192
_LANES_CHAINS, _LANES_SWEEPS = 32, 30


def sweeps(bench: Bench) -> None:
    """Time a sweep, as the mean over a run. Each side has a chain a core, from the same start."""
    for name, least, count in (("airplane-train", 1, 80), ("ntsb-train", 3, 30)):
        _race(name, bench.corpus(name), least, count)


def _race(name: str, documents: Sequence[Document], least: int, count: int) -> None:
    observations = TopicCorpus.of(documents, _GRID, relaxed=True).observations()
    sentences = int(observations.lengths.sum())
    smoothing = Smoothing.for_training(sentences)
    constants = (smoothing.words, smoothing.entities), smoothing.grid
    corpus, text = deal(observations, *constants), baseline_gibbs.Text.of(observations, *constants)

    mesh = devices.mesh_for(CORES)
    chains = range(-(-CORES // mesh.size) * mesh.size)
    shared = devices.replicate(corpus, mesh)
    start = devices.scatter(
        lambda n: gibbs.start(np.random.default_rng(n), corpus, INITIAL_TOPICS, _STATES),
        chains,
        mesh,
    )
    stacked = [devices.scatter(np.int32, chains, mesh), start]
    stacked.append(devices.sharded(_count, mesh, shared=1)(shared, start))
    host = devices.gather(stacked[1:])
    copies = [baseline_gibbs.copy(*jax.tree.map(itemgetter(n), host)) for n in chains]
    seeds = iter(range(2**30))

    def their_sweep(copy: tuple[gibbs.TopicState, gibbs.Counts]) -> float:
        return baseline_gibbs.sweep(text, *copy, _ALPHA, _GAMMA, next(seeds))

    def our_sweep() -> None:
        *stacked[:], overflowed = jax.block_until_ready(compiled(shared, *stacked))
        if devices.gather(overflowed).any():
            raise RuntimeError(f"{_STATES} states are too few for {name}.")

    baseline_gibbs.sweep.compile(tuple(map(numba.typeof, (text, *copies[0], _ALPHA, _GAMMA, 0))))
    lowered = partial(
        devices.sharded(_sweep, mesh, shared=1, donate=(2, 3)).lower, shared, *stacked
    )
    compiling, compiled = timed(lambda: lowered().compile())
    # The sides take turns, so that both meet the same load on the machine.
    calls = (our_sweep, partial(on_all_cores, their_sweep, copies))
    costs = [[timed(call)[0] for call in calls] for _ in range(count)]
    ours, theirs = (Cost(*mean) for mean in np.mean(costs, axis=0))
    our_state, their_states = devices.gather(stacked[1]), [state for state, _ in copies]
    our_topics, their_topics = (
        np.count_nonzero(tables, axis=1).mean() - 1
        for tables in (our_state.dish_tables, [state.dish_tables for state in their_states])
    )
    row(
        f"One Gibbs sweep of {len(chains)} chains, baseline against cohjax, both on all cores: "
        f"{name}, {sentences:,} sentences, mean of the first {count}",
        f"cohjax {ours}, compiling {seconds(compiling.wall)}, ends with {our_topics:.0f} topics; "
        f"baseline {theirs}, ends with {their_topics:.0f}",
        times(theirs, ours),
        f"at least {least}",
        theirs.wall >= least * ours.wall,
    )


def _count(corpus: Corpus, state: gibbs.TopicState) -> gibbs.Counts:
    return gibbs.count(corpus, state.topics, _STATES)


def _sweep(
    corpus: Corpus, seed: Int[Array, ""], state: gibbs.TopicState, counts: gibbs.Counts
) -> tuple[Int[Array, ""], gibbs.TopicState, gibbs.Counts, Bool[Array, ""]]:
    concentrations = jnp.float32(_ALPHA), jnp.float32(_GAMMA)
    state, counts, info = gibbs.sweep(jax.random.key(seed), state, counts, corpus, *concentrations)
    return seed + 1000, state, counts, info.overflowed


def lanes(bench: Bench) -> None:
    """Held-out quality with the default blocks, against the exact sampler, a chain a replicate."""
    documents = bench.corpus("ntsb-train", 1000)
    ends = np.cumsum([len(document) for document in documents])
    documents = documents[: np.searchsorted(ends, _LANES_SENTENCES) + 1]
    (fold,) = make_folds(documents, Training(dev=bench.corpus("ntsb-dev", 200)))
    corpus = TopicCorpus.of(documents, _GRID, relaxed=True)
    smoothing = Smoothing.for_training(int(corpus.lengths.sum()))
    constants = (smoothing.words, smoothing.entities), smoothing.grid

    def judge(counts: TopicCounts) -> list[float]:
        model = TopicModel(_GRID, None, counts, smoothing, 1.0, False, {}).smoothed(smoothing)
        scores = np.array(score_orders(model, fold.held_out, fold.orders), float)
        wins = scores[:, :1] - scores[:, 1:] > tolerance(scores[:, :1])
        per_sentence = scores[:, 0].sum() / sum(map(len, fold.held_out))
        return [per_sentence, 100 * wins.mean(), ranking_loss(scores)]

    results, widths = [], []
    for width in (None, 1):
        dealt = deal(corpus.observations(), *constants, lanes=width)
        chains, _ = run_chains(
            dealt, seed=0, chains=_LANES_CHAINS, sweeps=_LANES_SWEEPS, initial_topics=INITIAL_TOPICS
        )
        results.append([judge(TopicCounts.freeze(corpus, [chain])) for chain in chains])
        widths.append(dealt.blocks.sentence.shape[1])
    means = np.mean(results, axis=1).T
    errors = np.sqrt(np.var(results, axis=1, ddof=1).sum(axis=0) / _LANES_CHAINS)
    names = {"log score a sentence": 1, "% of rival orders beaten": 1, "ranking loss": -1}
    for (name, sign), (blocked, alone), error in zip(names.items(), means, errors, strict=True):
        row(
            f"Blocks of {widths[0]} sentences against 1: {name} on {len(fold.held_out)} NTSB dev "
            f"documents ({len(documents)} for training, {_LANES_SWEEPS} sweeps, mean of "
            f"{_LANES_CHAINS} chains)",
            f"{blocked:.3f} against {alone:.3f}",
            f"difference {blocked - alone:+.3f}, standard error {error:.3f}",
            "no worse, within 2 standard errors",
            sign * (blocked - alone) >= -2 * error,
        )
