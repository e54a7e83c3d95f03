"""Scorers that add up tables over pairs and triples of sentences."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from cohjax.numerics.precision import EXACT
from cohjax.scoring.padding import Size, pad_to
from cohjax.scoring.scorer import BOUNDARY, Context, ContextScorer, Scorer, pytree
from cohjax.text.grid import Grid
from cohjax.text.runs import CELL_VALUES, EDGE

# Beyond this many sentences, a table of triples takes longer to fill than it saves.
_MOST_TABULATED = 64


@pytree
class PairScorer(ContextScorer):
    """Scores each pair of sentences by which comes first, and by whether they are neighbours.

    Attributes:
        adjacent: The score for a (row) directly before b (column). The last row is the start of
            the text and the last column its end.
        before: The score for a anywhere before b.
    """

    adjacent: Float[Array, "capacity+1 capacity+1"]
    before: Float[Array, "capacity capacity"]

    @property
    def capacity(self) -> int:
        return self.before.shape[-1]

    def term(self, context: Context, sentence: Int[Array, ""]) -> Float[Array, ""]:
        earlier = jnp.where(context.placed, self.before.T[sentence], 0.0).sum()
        return self.adjacent[context.previous, sentence] + earlier * (sentence != BOUNDARY)

    def soft_log_score(self, assignment: Float[Array, "length length"]) -> Float[Array, ""]:
        """The score of a soft permutation matrix, which is differentiable in that matrix.

        It is the expected score if each position drew its sentence on its own, and a sentence
        paired with itself scored 0. So on a hard permutation it equals `log_score`.

        Args:
            assignment: The weight of each sentence (column) at each position (row). Any rows and
                columns beyond `count` are ignored.
        """
        shape = jnp.shape(assignment)
        if len(shape) != 2 or shape[0] != shape[1] or shape[0] > self.capacity:
            raise TypeError(
                f"A soft permutation is a square matrix of at most {self.capacity} rows, not "
                f"{list(shape)}. Use jax.vmap(scorer.soft_log_score) for a batch."
            )
        real = jnp.arange(self.capacity) < self.count
        padded = jnp.pad(jnp.asarray(assignment, jnp.float32), (0, self.capacity - shape[0]))
        with jax.default_matmul_precision("highest"):
            score = self._expected_score(jnp.where(real[:, None] & real, padded, 0))
        return jnp.where(self.count <= shape[0], score, -jnp.inf)

    def _expected_score(self, assignment: Float[Array, "capacity capacity"]) -> Float[Array, ""]:
        # The boundary stands before the first position and after the last.
        steps = jnp.pad(assignment, ((1, 1), (0, 1)))
        steps = steps.at[0, BOUNDARY].set(1).at[self.count + 1, BOUNDARY].set(1)
        adjacent, before = (
            jnp.fill_diagonal(table, 0, inplace=False) for table in (self.adjacent, self.before)
        )
        pairs = jnp.triu(assignment @ before @ assignment.T, 1).sum()
        return ((steps[:-1] @ adjacent) * steps[1:]).sum() + pairs


@pytree
class NearnessScorer(PairScorer):
    """Also scores how far apart each pair of sentences stands.

    Attributes:
        near: What each place between a and b costs. It is symmetric, with zeros on the diagonal.
    """

    near: Float[Array, "capacity capacity"]

    def term(self, context: Context, sentence: Int[Array, ""]) -> Float[Array, ""]:
        # A pair's first sentence pays for all the places left, and its second is repaid for those
        # left after it. So the cost of a distance needs no positions, only the set placed.
        balance = jnp.where(context.placed, self.near[sentence], -self.near[sentence]).sum()
        left = (self.count - context.placed.sum()) * (sentence != BOUNDARY)
        return super().term(context, sentence) + left * balance

    def _expected_score(self, assignment: Float[Array, "capacity capacity"]) -> Float[Array, ""]:
        places = jnp.arange(self.capacity)
        distance = jnp.maximum(places - places[:, None], 0)
        cost = (distance * (assignment @ self.near @ assignment.T)).sum()
        return super()._expected_score(assignment) - cost


@pytree
class TripleScorer(ContextScorer):
    """Scores each sentence given the two before it.

    Attributes:
        triples: The score of each run of three sentences. The last index is the boundary.
    """

    triples: Float[Array, "capacity+1 capacity+1 capacity+1"]

    @property
    def capacity(self) -> int:
        return self.triples.shape[-1] - 1

    def term(self, context: Context, sentence: Int[Array, ""]) -> Float[Array, ""]:
        return self.triples[context.two_back, context.previous, sentence]


@pytree
class CellScorer(ContextScorer):
    """Scores each cell of a grid given the two cells above it.

    Attributes:
        cells: The grid, with `EDGE` in the last row.
        cell_scores: For each column, the score of each run of three cells. Zero in padding.
    """

    cells: Int[Array, "capacity+1 columns"]
    cell_scores: Float[Array, "columns 5 5 5"]

    @property
    def capacity(self) -> int:
        return self.cells.shape[-2] - 1

    def term(self, context: Context, sentence: Int[Array, ""]) -> Float[Array, ""]:
        outcomes = self._outcomes(context.two_back, context.previous)
        return jnp.vdot(
            outcomes,
            jax.nn.one_hot(self.cells[sentence], CELL_VALUES, dtype=jnp.float32),
            precision=EXACT,
        )

    def terms(
        self, order: Int[Array, " length"], *, skip_padding: bool = False
    ) -> Float[Array, " length+1"]:
        # All rows at once would take sentences x columns of memory for each order.
        return Scorer.terms(self, order, skip_padding=skip_padding)

    def tabulated(self) -> ContextScorer:
        """The same scores by one look-up a sentence, if the document is short enough."""
        if self.capacity > _MOST_TABULATED:
            return self
        rows = jnp.arange(self.capacity + 1)
        present = jax.nn.one_hot(self.cells, CELL_VALUES, dtype=jnp.float32)

        def after(two_back: Int[Array, ""]) -> Float[Array, "capacity+1 capacity+1"]:
            outcomes = jax.vmap(self._outcomes, (None, 0))(two_back, rows)
            return jnp.einsum("bev,sev->bs", outcomes, present, precision=EXACT)

        return TripleScorer(self.count, jax.lax.map(after, rows))

    def _outcomes(
        self, two_back: Int[Array, ""], previous: Int[Array, ""]
    ) -> Float[Array, "columns 5"]:
        columns = jnp.arange(self.cells.shape[-1])
        return self.cell_scores[columns, self.cells[two_back], self.cells[previous]]


@pytree
class CellFeatures:
    """A padded grid, for models that score runs of three cells by their entity's salience.

    Attributes:
        count: The number of sentences.
        cells: The grid, with `EDGE` in the last row.
        salience: Each column's salience from 1, or 0 for padding.
    """

    count: Int[np.ndarray, ""]
    cells: Int[np.ndarray, "capacity+1 columns"]
    salience: Int[np.ndarray, " columns"]

    @classmethod
    def of(cls, grid: Grid, size: Size) -> "CellFeatures":
        """Pad a grid."""
        cells = pad_to(grid.roles.astype(np.int32), size.sentences + 1, size.columns)
        cells[BOUNDARY] = EDGE
        salience = pad_to(grid.salience.astype(np.int32), size.columns)
        return cls(np.asarray(len(grid.roles), np.int32), cells, salience)

    def scorer(self, parameters: Float[Array, "salience 5 5 5"]) -> Scorer:
        """The scorer, given the score of each run of three cells at each salience."""
        by_salience = jnp.pad(parameters, ((1, 0), (0, 0), (0, 0), (0, 0)))
        count, cells = jnp.asarray(self.count), jnp.asarray(self.cells)
        return CellScorer(count, cells, by_salience[self.salience]).tabulated()
