"""The scorer of the paper's models: an HMM whose states emit words and rows of an entity grid.

The score is not Markov, because an entity stays known for ever. It still factorises: an entity of
the two previous sentences is certainly known, and every other known entity has the empty history.
So a sum over the known entities is one matrix product for the empty history, plus a correction
that depends only on the two previous sentences.
"""

from dataclasses import field, replace
from functools import reduce
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from cohjax.inference import SLOT_ROLES
from cohjax.numerics import hmm
from cohjax.numerics.precision import EXACT
from cohjax.scoring.padding import Size, pad_to
from cohjax.scoring.pooling import HISTORIES, PooledGrid, history_of
from cohjax.scoring.scorer import BOUNDARY, Scorer, pytree
from cohjax.text.document import Role
from cohjax.text.grid import Grid
from cohjax.text.limits import ORDERING

_TINY = 1e-30
_MOST_UNROLLED = 32
_USUAL_KNOWN_TERM = -1.5


class GridHmmState(NamedTuple):
    """The known entities, the last two sentences, and each chain's prediction of the next topic."""

    known: Bool[Array, " entities"]
    two_back: Int[Array, ""]
    previous: Int[Array, ""]
    predicted_probs: Float[Array, "chains states"]


@pytree
class GridHmmScorer(Scorer):
    """The mean log score of several HMMs. The axis `topics` runs over every chain's states.

    Attributes:
        roles: The pooled grid.
        mentions: The entities of each sentence.
        transitions: Each chain's transition probabilities.
        words: The log likelihood of each sentence's other words.
        gains: For each entity, its own term by history and role, then its term when it is new.
        mass: What each known entity adds to the shared sums, by history. In the relaxed grid that
            is its weight for each kind of slot, and in the naive grid its term for being absent.
        recent: The correction of those sums after each pair of sentences, if it is tabulated.
        relaxed: Whether entities compete for slots.
        viterbi: Whether to score the best path of topics, rather than all of them.
    """

    roles: Int[Array, "capacity+1 entities"]
    mentions: Int[Array, "capacity+1 mentions"]
    transitions: Float[Array, "chains states states"]
    words: Float[Array, "capacity topics"]
    gains: Float[Array, "entities 49 topics"]
    mass: Float[Array, "16 entities sums*topics"]
    recent: Float[Array, "capacity+1 capacity+1 sums*topics"] | None
    relaxed: bool = field(metadata={"static": True})
    viterbi: bool = field(metadata={"static": True})

    @property
    def capacity(self) -> int:
        return self.words.shape[-2]

    def start(self) -> GridHmmState:
        none = jnp.int32(BOUNDARY)
        known = jnp.zeros(self.roles.shape[-1], bool)
        return GridHmmState(known, none, none, hmm.initial_probs(self.transitions))

    def step(
        self, state: GridHmmState, sentence: Int[Array, ""]
    ) -> tuple[GridHmmState, Float[Array, ""]]:
        emission = self.log_emission(state.known, state.two_back, state.previous, sentence)
        predicted_probs, terms = hmm.filter_step(
            state.predicted_probs, emission, self.transitions, viterbi=self.viterbi
        )
        known = state.known | (self.roles[sentence] > 0)
        return GridHmmState(known, state.previous, sentence, predicted_probs), terms.mean()

    def finish(self, state: GridHmmState) -> Float[Array, ""]:
        return jnp.log(state.predicted_probs[:, hmm.BOUNDARY_STATE]).mean()

    def log_emission(
        self,
        known: Bool[Array, " entities"],
        two_back: Int[Array, ""],
        previous: Int[Array, ""],
        sentence: Int[Array, ""],
    ) -> Float[Array, "chains states"]:
        """The log likelihood of a sentence under each topic."""
        entities = self.mentions[sentence]
        role = self.roles[sentence, entities] - 1
        fills = known[entities]
        history = history_of(self.roles[two_back, entities], self.roles[previous, entities])
        row = jnp.where(fills, history * SLOT_ROLES + role, HISTORIES * SLOT_ROLES)
        total = self.words[sentence] + _sum_rows(self.gains, entities, row)

        if self.recent is None:
            recent = self._corrections(two_back[None], previous[None])[0, 0]
        else:
            recent = self.recent[two_back, previous]
        sums = jnp.dot(known.astype(jnp.float32), self.mass[0], precision=EXACT) + recent
        if self.relaxed:
            for slot_role, mass in enumerate(jnp.split(sums, SLOT_ROLES)):
                slots = (fills & (role == slot_role)).sum()
                total -= slots * jnp.log(jnp.maximum(mass, _TINY))
        else:
            total += sums
        return total.reshape(self.transitions.shape[:-1])

    def tabulated(self) -> "GridHmmScorer":
        """The same scorer with `recent` filled in, if the document is short enough."""
        if self.capacity > ORDERING.sentences:
            return self
        rows = jnp.arange(self.capacity + 1)
        return replace(self, recent=self._corrections(rows, rows))

    def _corrections(
        self, two_back: Int[Array, " a"], previous: Int[Array, " b"]
    ) -> Float[Array, "a b sums*topics"]:
        """Σ mass[history, e] - mass[0, e] over the entities e of each pair of sentences."""

        def change(history: Array, entities: Array) -> Array:
            return self.mass[history, entities] - self.mass[0, entities]

        # Matrix products pick each entity's history, since a look-up for every pair is far slower.
        earlier, later = self.mentions[two_back], self.mentions[previous]
        histories = history_of(self.roles[two_back[:, None], earlier], jnp.int32(0))
        is_dropped = (self.roles[previous][:, earlier] == 0).astype(jnp.float32)
        dropped = jnp.einsum(
            "bam,ams->abs", is_dropped, change(histories, earlier), precision=EXACT
        )
        histories = history_of(jnp.arange(len(Role)), self.roles[previous[:, None], later, None])
        had_role = jax.nn.one_hot(self.roles[two_back][:, later], len(Role), dtype=jnp.float32)
        changes = change(histories, later[..., None])
        return dropped + jnp.einsum("abmr,bmrs->abs", had_role, changes, precision=EXACT)


def _sum_rows(
    table: Float[Array, "entities rows topics"],
    entities: Int[Array, " mentions"],
    rows: Int[Array, " mentions"],
) -> Float[Array, " topics"]:
    if len(entities) > _MOST_UNROLLED:
        return table[entities, rows].sum(axis=0)
    # Unrolled, the look-ups fuse into one loop and are never stored.
    flat, index = table.reshape(-1, table.shape[-1]), entities * table.shape[1] + rows
    picks = (flat.at[index[i]].get(mode="promise_in_bounds") for i in range(index.size))
    return reduce(jnp.add, picks)


@pytree
class GridHmmFeatures:
    """What a topic model makes of a document. Its parameters are the transition probabilities.

    Attributes:
        table: For each pooled entity and history, the relaxed grid's weight for each of 3 kinds of
            slot, or the naive grid's log probability of each of 4 roles.
        new: The log likelihood of each pooled entity where it is new.
    """

    count: Int[np.ndarray, ""]
    roles: Int[np.ndarray, "capacity+1 entities"]
    mentions: Int[np.ndarray, "capacity+1 mentions"]
    words: Float[np.ndarray, "capacity topics"]
    new: Float[np.ndarray, "entities topics"]
    table: Float[np.ndarray, "entities 16 outcomes topics"]
    viterbi: bool = field(default=False, metadata={"static": True})

    @classmethod
    def of(
        cls,
        grid: Grid,
        size: Size,
        table: Float[np.ndarray, "columns 16 outcomes topics"],
        words: Float[np.ndarray, "sentences topics"],
        new: Float[np.ndarray, "columns topics"],
        *,
        viterbi: bool = False,
    ) -> "GridHmmFeatures":
        """Pool and pad the values for each of a grid's rows and columns."""
        pooled = PooledGrid(grid, size)
        return cls(
            np.asarray(len(grid.roles), np.int32),
            pooled.roles,
            pooled.mentions,
            pad_to(words.astype(np.float32), size.sentences),
            pooled.pool(new.astype(np.float32)),
            pooled.pool_histories(table.astype(np.float32, copy=False)),
            viterbi,
        )

    def scorer(self, parameters: Float[Array, "chains states states"]) -> GridHmmScorer:
        """The scorer, given the transition probabilities."""
        table = jnp.asarray(self.table)
        entities, _, outcomes, topics = table.shape
        relaxed = outcomes == SLOT_ROLES
        if relaxed:
            mass, gains = table, jnp.log(jnp.maximum(table, _TINY))
        else:
            mass, gains = table[:, :, :1], table[:, :, 1:] - table[:, :, :1]
        # Each entity is new exactly once, so its usual cost can be spread over all the sentences
        # without changing any score. Terms then vary less with the order, which search relies on.
        usual = jnp.minimum(jnp.mean(self.new, axis=1, keepdims=True) - _USUAL_KNOWN_TERM, 0)
        words, new = self.words + usual.sum() / self.count, self.new - usual
        return GridHmmScorer(
            jnp.asarray(self.count),
            jnp.asarray(self.roles),
            jnp.asarray(self.mentions),
            jnp.asarray(parameters),
            words,
            jnp.concatenate([gains.reshape(entities, -1, topics), new[:, None]], axis=1),
            mass.reshape(entities, HISTORIES, -1).swapaxes(0, 1),
            None,
            relaxed,
            self.viterbi,
        ).tabulated()


@pytree
class LogitFeatures(GridHmmFeatures):
    """Features whose parameters are logits, so that any step of an optimiser leaves an HMM."""

    def scorer(self, parameters: Float[Array, "chains states states"]) -> GridHmmScorer:
        return super().scorer(jax.nn.softmax(parameters))


def to_logits(transitions: Float[np.ndarray, "*shape"]) -> Float[np.ndarray, "*shape"]:
    """Logits that are all finite. Those of padding still give a probability of exactly 0."""
    return np.log(transitions, where=transitions > 0, out=np.full_like(transitions, -200))
