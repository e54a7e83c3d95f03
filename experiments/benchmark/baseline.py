"""The baseline's topic score and annealer: plain loops, one order at a time, compiled by Numba.

It starts from the same tables as cohjax, with single mentions pooled, and skips all padding.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from numba import njit

from cohjax.models.topic.estimator import TopicModel
from cohjax.text.document import Document

# Fast arithmetic lets LLVM vectorise, and releasing the GIL lets threads share the documents.
compiled = njit(fastmath=True, nogil=True, error_model="numpy")

# The first and last temperature, in units of the spread of a term among random orders.
HOT, COLD = 0.5, 0.05
_OPENING = 16


class Tables(NamedTuple):
    """A document under a `topic` model. `used` is each chain's number of states."""

    roles: Int[np.ndarray, "sentences entities"]
    words: Float[np.ndarray, "chains sentences states"]
    new: Float[np.ndarray, "chains entities states"]
    weights: Float[np.ndarray, "chains entities 16 3 states"]
    log_weights: Float[np.ndarray, "chains entities 16 3 states"]
    transitions: Float[np.ndarray, "chains states states"]
    used: Int[np.ndarray, " chains"]
    viterbi: bool

    @classmethod
    def of(cls, model: TopicModel, document: Document) -> "Tables":
        """Look up everything that no order changes."""
        features = model.features(document, model.size(document))
        transitions = np.exp(model.parameters, dtype=np.float32)
        (entities,) = np.nonzero(features.roles.any(axis=0))

        def by_chain(table: np.ndarray) -> np.ndarray:
            split = table.reshape(*table.shape[:-1], *transitions.shape[:2])
            return np.ascontiguousarray(np.moveaxis(split, -2, 0), np.float32)

        weights = by_chain(features.table[entities])
        return cls(
            np.ascontiguousarray(features.roles[: len(document), entities]),
            by_chain(features.words[: len(document)]),
            by_chain(features.new[entities]),
            weights,
            np.log(np.maximum(weights, np.float32(1e-30))),
            transitions,
            np.array([np.flatnonzero(own.any(axis=0))[-1] + 1 for own in transitions]),
            model.viterbi,
        )


@compiled
def log_score(tables: Tables, order: Int[np.ndarray, " sentences"]) -> float:
    """The mean log score of an order over the chains."""
    roles, words, new, weights, log_weights, transitions, used, viterbi = tables
    chains, states, _ = transitions.shape
    known = np.zeros(roles.shape[1], np.bool_)
    history = np.zeros(roles.shape[1], np.int64)
    messages = transitions[:, 0].copy()
    emission, total = np.empty(states, np.float32), np.empty(states, np.float32)
    score = 0.0
    for sentence in order:
        for chain in range(chains):
            topics = np.uint64(used[chain])
            for k in range(topics):
                emission[k] = words[chain, sentence, k]
            for slot in range(3):
                slots = 0
                for e in range(len(known)):
                    if roles[sentence, e] == slot + 1 and known[e]:
                        slots += 1
                        for k in range(topics):
                            emission[k] += log_weights[chain, e, history[e], slot, k]
                    elif roles[sentence, e] == slot + 1:
                        for k in range(topics):
                            emission[k] += new[chain, e, k]
                if slots:
                    total[:] = 0
                    for e in range(len(known)):
                        if known[e]:
                            for k in range(topics):
                                total[k] += weights[chain, e, history[e], slot, k]
                    for k in range(topics):
                        emission[k] -= np.float32(slots) * np.log(total[k])
            score += _advance(messages[chain], emission, transitions[chain], used[chain], viterbi)
        for e in range(len(known)):
            known[e] |= roles[sentence, e] > 0
            history[e] = history[e] % 4 * 4 + roles[sentence, e]
    return (score + np.log(messages[:, 0]).sum()) / chains


@compiled
def _advance(
    message: np.ndarray, emission: np.ndarray, transitions: np.ndarray, used: int, viterbi: bool
) -> float:
    """Update the message in place, spending `emission`. State 0 is the boundary."""
    peak, total = emission[1:used].max(), np.float32(0)
    for k in range(1, used):
        # Below this, a product would be subnormal: too small to matter, and very slow.
        gap = emission[k] - peak
        emission[k] = message[k] * np.exp(gap) if gap > -50 else 0
        total = max(total, emission[k]) if viterbi else total + emission[k]
    message[:] = 0
    for k in range(1, used):
        share = emission[k] / total
        if share > 0 and viterbi:
            for following in range(np.uint64(used)):
                message[following] = max(message[following], share * transitions[k, following])
        elif share > 0:
            for following in range(np.uint64(used)):
                message[following] += share * transitions[k, following]
    return np.log(total) + np.float64(peak)


@compiled
def anneal(
    tables: Tables, steps: int, seed: int, hot: float = HOT, cold: float = COLD
) -> Int[np.ndarray, " sentences"]:
    """The best order that one chain meets. A step swaps two adjacent blocks."""
    np.random.seed(seed)
    count = len(tables.roles)
    if count < 2:
        return np.arange(count)
    opening = [np.random.permutation(count) for _ in range(_OPENING)]
    scores = np.array([log_score(tables, order) for order in opening])
    spread = scores.std() / np.sqrt(count) + 1e-9
    order, score = opening[scores.argmax()], scores.max()
    best, best_score, proposal = order.copy(), score, order.copy()
    for step in range(steps):
        # Short blocks are likelier, and either block can be the short one.
        short = int((count // 2 + 1) ** np.random.random())
        span = short + np.random.randint(1, count - short + 1)
        first = np.random.randint(count - span + 1)
        shift = short if np.random.random() < 0.5 else span - short
        proposal[:] = order
        for place in range(span):
            proposal[first + place] = order[first + (place + shift) % span]
        proposed = log_score(tables, proposal)
        temperature = spread * hot * (cold / hot) ** (step / steps)
        if proposed - score > temperature * np.log(np.random.random() + 1e-300):
            order, proposal, score = proposal, order, proposed
            if score > best_score:
                best[:], best_score = order, score
    return best
