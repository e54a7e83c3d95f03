"""The baseline's Gibbs sweep: one sentence and one token at a time, in Numba.

It has the same target and correction as cohjax, and its proposals weigh every grid event.
"""

from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Float, Int

from cohjax.inference.gibbs import Counts, TopicState
from cohjax.inference.observations import Chances, Observations, Words, neighbours
from cohjax.inference.pitman_yor import CORPUS_CONCENTRATION, DISCOUNT
from experiments.benchmark.baseline import compiled


class Text(NamedTuple):
    """A corpus with its words and events sorted by sentence, and where each sentence's begin."""

    before: Int[np.ndarray, " sentences+1"]
    after: Int[np.ndarray, " sentences+1"]
    word_model: Int[np.ndarray, " vocabulary"]
    words: Words
    word_starts: Int[np.ndarray, " sentences+1"]
    events: Chances
    event_starts: Int[np.ndarray, " sentences+1"]
    concentrations: Float[np.ndarray, " 2"]
    grid_concentration: float

    @classmethod
    def of(
        cls, observations: Observations, concentrations: tuple[float, float], grid: float
    ) -> "Text":
        """Sort a corpus."""
        lengths, word_model, *tables = observations
        sorted_tables = []
        for table in tables:
            order = np.argsort(table.sentence, kind="stable")
            starts = np.searchsorted(table.sentence[order], np.arange(lengths.sum() + 1))
            columns = (c[order].astype("f4" if c.dtype.kind == "f" else "i4") for c in table)
            sorted_tables += [type(table)(*columns), starts]
        return cls(*neighbours(lengths), word_model, *sorted_tables, np.array(concentrations), grid)


def copy(state: TopicState, counts: Counts) -> tuple[TopicState, Counts]:
    """A chain to sweep in place, with a row of hits for every key."""
    state, counts = jax.tree.map(np.array, (state, counts))
    hits = np.zeros((max(len(counts.hits), len(counts.chances)), counts.hits.shape[1]), np.float32)
    hits[: len(counts.hits)] = counts.hits
    return state, counts._replace(hits=hits)


@compiled
def sweep(
    text: Text, state: TopicState, counts: Counts, alpha: float, gamma: float, seed: int
) -> float:
    """Resample everything once, in place. Returns the share of proposals that were accepted."""
    np.random.seed(seed)
    topics, tables, dish_tables = state
    transitions, customers = counts.transitions, counts.customers
    word, copies, word_model = text.words.word, text.words.copies, text.word_model
    states = len(dish_tables)

    weights = np.array([np.random.gamma(n) if n > 0 else 0.0 for n in dish_tables])
    unused = np.random.gamma(gamma)
    weights, unused = weights / (weights.sum() + unused), unused / (weights.sum() + unused)
    base, all_customers, all_tables = _draw_corpus_models(word_model, customers, tables)
    departures = transitions.sum(axis=1)
    free, active = _room(weights)

    odds, frozen = np.empty(states), np.empty(states)
    backoff, scale = np.empty((2, states)), np.empty((2, states))
    totals, slots = np.empty((3, states), np.float32), np.empty(3, np.int64)
    kept_tables = np.empty((2, np.diff(text.word_starts).max()))
    accepted = 0

    def seat(first: int, last: int, k: int, sign: int, record: int) -> float:
        """Add or remove a sentence's tokens. Gives their log probability, taken one by one."""
        log_probability = 0.0
        for i in range(first, last):
            w, m = word[i], word_model[word[i]]
            kept_tables[record, i - first] = tables[w, k]
            for _ in range(int(copies[i])):
                if sign < 0:
                    n, t = customers[w, k], tables[w, k]
                    if n == 1 or np.random.random() * (2 * n - t - 1) < t - 1:
                        tables[w, k] -= 1
                        all_tables[m, k] -= 1
                    customers[w, k] -= 1
                    all_customers[m, k] -= 1
                opening = (text.concentrations[m] + DISCOUNT * all_tables[m, k]) * base[w]
                mass = customers[w, k] - DISCOUNT * tables[w, k] + opening
                log_probability += np.log(mass / (text.concentrations[m] + all_customers[m, k]))
                if sign > 0:
                    if np.random.random() * mass <= opening:
                        tables[w, k] += 1
                        all_tables[m, k] += 1
                    customers[w, k] += 1
                    all_customers[m, k] += 1
        return log_probability

    def undo(first: int, last: int, k: int, sign: int, record: int) -> None:
        for i in range(first, last):
            w, m = word[i], word_model[word[i]]
            customers[w, k] -= sign * copies[i]
            all_customers[m, k] -= sign * copies[i]
            all_tables[m, k] += kept_tables[record, i - first] - tables[w, k]
            tables[w, k] = kept_tables[record, i - first]

    def tally(sentence: int, k: int, sign: int) -> None:
        """Add or remove a sentence's transitions and grid events."""
        before = topics[text.before[sentence]]
        transitions[before, k] += sign
        transitions[k, topics[text.after[sentence]]] += sign
        departures[before] += sign
        departures[k] += sign
        for i in range(text.event_starts[sentence - 1], text.event_starts[sentence]):
            if text.events.key[i] > 0:
                counts.hits[text.events.key[i], k] += sign * text.events.hits[i]
                counts.chances[text.events.key[i], k] += sign * text.events.chances[i]

    for sentence in range(1, len(text.before)):
        old = topics[sentence]
        first, last = text.word_starts[sentence - 1], text.word_starts[sentence]
        tally(sentence, old, -1)
        log_old = seat(first, last, old, -1, 0)

        # Products stand in for sums of logs, rescaled before they can underflow.
        for m in range(2):
            for k in range(active):
                backoff[m, k] = text.concentrations[m] + DISCOUNT * all_tables[m, k]
                scale[m, k] = 1 / (text.concentrations[m] + all_customers[m, k])
        frozen[:] = 1
        for i in range(first, last):
            w, m = word[i], word_model[word[i]]
            for _ in range(int(copies[i])):
                for k in range(active):
                    mass = customers[w, k] - DISCOUNT * tables[w, k] + backoff[m, k] * base[w]
                    frozen[k] *= mass * scale[m, k]
            if (i - first) % 8 == 7:
                frozen[:active] /= frozen[:active].max()

        before, after = topics[text.before[sentence]], topics[text.after[sentence]]
        for k in range(active):
            into = transitions[before, k] + alpha * (unused if k == free else weights[k])
            onward = transitions[k, after] + (k == before == after) + alpha * weights[after]
            odds[k] = frozen[k] * into * onward / (departures[k] + (k == before) + alpha)
        odds[0] = 0
        _weigh_by_grid(odds, active, text, sentence, counts, totals, slots)
        draw, new = np.random.random() * odds[:active].sum(), 1
        while draw > odds[new] and new < active - 1:
            draw, new = draw - odds[new], new + 1

        log_ratio = seat(first, last, new, 1, 1) - log_old - np.log(frozen[new] / frozen[old])
        if odds[new] > 0 and np.log(np.random.random() + 1e-300) < log_ratio:
            topics[sentence] = new
            accepted += 1
            if new == free:
                weights[new] = unused * max(np.random.beta(1.0, gamma), 1e-7)
                unused -= weights[new]
                free, active = _room(weights)
        else:
            undo(first, last, new, 1, 1)
            undo(first, last, old, -1, 0)
        tally(sentence, topics[sentence], 1)

    dish_tables[:] = 0
    for row in transitions:
        for k in range(states):
            for earlier in range(int(row[k])):
                prior = alpha * weights[k]
                dish_tables[k] += np.random.random() * (prior + earlier) <= prior
    return accepted / (len(text.before) - 1)


@compiled
def _room(weights: np.ndarray) -> tuple[int, int]:
    """The state that stands for unborn topics, or -1, and how many states need a visit."""
    free = np.argmin(weights) if weights.min() == 0 else -1
    return free, max(free, np.flatnonzero(weights)[-1]) + 1


@compiled
def _draw_corpus_models(
    word_model: np.ndarray, customers: np.ndarray, tables: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each word's probability in the corpus, and each topic's customers and tables by model."""
    all_customers, all_tables = np.zeros((2, tables.shape[1])), np.zeros((2, tables.shape[1]))
    base, seen, total = np.zeros(len(word_model)), np.zeros(2), np.zeros(2)
    for w, m in enumerate(word_model):
        for k in range(tables.shape[1]):
            all_customers[m, k] += customers[w, k]
            all_tables[m, k] += tables[w, k]
        base[w] = np.random.gamma(tables[w].sum() - DISCOUNT)
        seen[m] += 1
        total[m] += base[w]
    for m in range(2):
        total[m] += np.random.gamma(CORPUS_CONCENTRATION + DISCOUNT * seen[m])
    return base / total[word_model], all_customers, all_tables


@compiled
def _weigh_by_grid(
    odds: np.ndarray,
    active: int,
    text: Text,
    sentence: int,
    counts: Counts,
    totals: np.ndarray,
    slots: np.ndarray,
) -> None:
    """Multiply each topic's odds by the probability of the sentence's known entities."""
    _, keys, kinds, competitors, hits, _, priors = text.events
    all_hits, all_chances, theta = counts.hits, counts.chances, np.float32(text.grid_concentration)
    totals[:], slots[:] = 0, 0
    for i in range(text.event_starts[sentence - 1], text.event_starts[sentence]):
        key, kind, weight, prior = keys[i], kinds[i], competitors[i], theta * priors[i]
        for k in range(active):
            totals[kind, k] += weight * (all_hits[key, k] + prior) / (all_chances[key, k] + theta)
        for _ in range(int(hits[i])):
            slots[kind] += weight > 0
            for k in range(active):
                odds[k] *= (all_hits[key, k] + prior) / (all_chances[key, k] + theta)
    for kind in range(3):
        for _ in range(slots[kind]):
            for k in range(active):
                odds[k] /= totals[kind, k]
