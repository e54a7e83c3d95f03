"""The words' part in moving a block of sentences: its proposal, correction and new counts."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, Shaped

from cohjax.inference import pitman_yor
from cohjax.inference.corpus import Corpus
from cohjax.inference.layout.words import BlockWords
from cohjax.inference.observations import WORD_MODELS
from cohjax.numerics import cells, noise
from cohjax.numerics.precision import EXACT
from cohjax.numerics.special import log_rising, quick_log

_TINY = 1e-30


class Seating(NamedTuple):
    """The word models during a sweep.

    Attributes:
        masses: `word_mass` without its backoff. It stands in for the customers, so that a proposal
            reads one row for a word and not two.
        tables: Each word's tables.
        all_customers: The customers of each word model.
        all_tables: The tables of each word model.
        base: Each word's probability under its corpus model.
    """

    masses: Float[Array, "vocabulary states"]
    tables: Float[Array, "vocabulary states"]
    all_customers: Float[Array, "2 states"]
    all_tables: Float[Array, "2 states"]
    base: Float[Array, " vocabulary"]

    @classmethod
    def draw(
        cls,
        seed: noise.Seed,
        corpus: Corpus,
        customers: Float[Array, "vocabulary states"],
        tables: Float[Array, "vocabulary states"],
    ) -> "Seating":
        """The seating with these counts, and newly drawn corpus models."""
        members = jax.nn.one_hot(corpus.word_model, WORD_MODELS, dtype=jnp.float32, axis=0)
        tables = _feasible(tables, customers)
        return cls(
            pitman_yor.word_mass(customers, tables, 0),
            tables,
            jnp.matmul(members, customers, precision=EXACT),
            jnp.matmul(members, tables, precision=EXACT),
            pitman_yor.draw_corpus_models(seed, members * tables.sum(axis=1)).sum(axis=0),
        )

    def counts(self) -> tuple[Float[Array, "vocabulary states"], Float[Array, "vocabulary states"]]:
        """The customers and the tables."""
        return _counts(self.masses, self.tables)


class _Masses(NamedTuple):
    """One topic for each sentence, without the sentence's own words."""

    word: Float[Array, " words"]
    backoff: Float[Array, " words"]
    new_table: Float[Array, " bags"]
    total: Float[Array, " bags"]


class WordMove:
    """A block's words, taken out of their old topics. Only `moved` gives changed counts."""

    def __init__(
        self,
        seed: noise.Seed,
        seating: Seating,
        corpus: Corpus,
        words: BlockWords,
        old: Int[Array, " lanes"],
    ) -> None:
        self._seed, self._seating, self._corpus, self._words = seed, seating, corpus, words
        self._old, self._model = old, jnp.repeat(jnp.arange(WORD_MODELS), len(old))
        self._left = pitman_yor.unseat(
            noise.branch(seed, 0), *self._counts_in(old), words.copies, len(words.repeats)
        )
        self._all_left = self._sum_bags(self._left.tables)
        self._in_old = self._masses_in(old, jnp.ones(len(old), bool))

    def log_proposal(self) -> Float[Array, "lanes states"]:
        """Roughly the log probability of each sentence's words under each topic."""
        words, seating = self._words, self._seating
        concentrations = self._corpus.concentrations[:, None]
        new_table = cells.unfused(_new_table(concentrations, seating.all_tables))
        model = cells.rows(self._corpus.word_model, words.form_word)
        backoff = cells.rows(new_table, model) * cells.rows(seating.base, words.form_word)[:, None]
        seated = cells.rows(seating.masses, words.form_word)
        mass = jnp.where(seated > 0, seated, 0) + backoff + (words.form_extra[:, None] + _TINY)
        log_forms = cells.unfused(quick_log(mass))
        log_bundles = cells.add_up(cells.rows(log_forms, form) for form in words.token_form)
        totals = concentrations + seating.all_customers
        lengths = words.lengths.reshape(WORD_MODELS, -1, 1)
        log_totals = cells.add_up(map(_log_midpoint, totals, lengths))
        log_others = cells.add_rows(-log_totals, words.bundle_lane, log_bundles)

        # Only the old topic has counts of the sentence's own to leave out.
        mass = self._in_old.word
        log_later = (words.copies - 1) * quick_log(pitman_yor.later_mass(mass, words.copies))
        log_bags = self._sum_bags(jnp.where(words.copies > 0, quick_log(mass) + log_later, 0))
        log_old = _sum_models(log_bags - _log_midpoint(self._in_old.total, words.lengths))
        is_old = jnp.arange(log_others.shape[1]) == self._old[:, None]
        return jnp.where(is_old, cells.unfused(log_old)[:, None], log_others)

    def seat(
        self, new: Int[Array, " lanes"]
    ) -> tuple[Float[Array, " words"], Float[Array, " lanes"]]:
        """Seat the words in new topics.

        Returns:
            The tables that open, and the log Metropolis-Hastings ratio that corrects for what the
            proposal held fixed.
        """
        words, repeats = self._words, len(self._words.repeats)
        in_new = self._masses_in(new, new == self._old)
        taken = pitman_yor.seat(
            noise.branch(self._seed, 1), in_new.word, in_new.backoff, words.copies, repeats
        )

        def both(old: Array, new: Array) -> Array:
            return cells.unfused(jnp.stack([old, new]))

        old_surplus, new_surplus = pitman_yor.log_surplus(
            both(self._in_old.word[:repeats], in_new.word[:repeats]),
            words.repeats,
            both(self._left.openers[:repeats], taken.openers[:repeats]),
        )
        tables = both(self._all_left, self._sum_bags(taken.tables))
        steps = both(self._in_old.new_table, in_new.new_table) / pitman_yor.DISCOUNT
        totals = both(self._in_old.total, in_new.total)
        log_held = log_rising(steps, tables) - tables * jnp.log(steps)
        log_held += _log_midpoint(totals, words.lengths) - log_rising(totals, words.lengths)
        old_held, new_held = cells.unfused(log_held)
        gains = cells.add_rows(new_held - old_held, words.bag[:repeats], new_surplus - old_surplus)
        return taken.tables, _sum_models(gains)

    def moved(
        self,
        new: Int[Array, " lanes"],
        opened: Float[Array, " words"],
        accepted: Bool[Array, " lanes"],
    ) -> Seating:
        """The seating once the accepted sentences have moved, and opened these tables."""
        words = self._words
        masses, tables, all_customers, all_tables, base = self._seating
        moves = self._for_words(accepted)
        for sign, topics, used in ((-1.0, self._old, self._left.tables), (1.0, new, opened)):
            topic, mass = self._for_words(topics), pitman_yor.word_mass(words.copies, used, 0)
            masses = cells.add(masses, words.word, topic, sign * moves * mass)
            tables = cells.add(tables, words.word, topic, sign * moves * used)
            topic, signs = _for_bags(topics), sign * _for_bags(accepted)
            all_customers = cells.add(all_customers, self._model, topic, signs * words.lengths)
            all_tables = cells.add(all_tables, self._model, topic, signs * self._sum_bags(used))
        return Seating(masses, tables, all_customers, all_tables, base)

    def _masses_in(self, topics: Int[Array, " lanes"], is_old: Bool[Array, " lanes"]) -> _Masses:
        words, seating = self._words, self._seating
        cell, left = (self._model, _for_bags(topics)), _for_bags(is_old)
        concentration = self._corpus.concentrations[self._model]
        total = concentration + seating.all_customers[cell] - left * words.lengths
        all_tables = seating.all_tables[cell] - left * self._all_left
        new_table = cells.unfused(_new_table(concentration, all_tables))
        base = cells.rows(seating.base, words.word)
        backoff = cells.unfused(cells.rows(new_table, words.bag) * base + _TINY)
        (customers, tables), left = self._counts_in(topics), self._for_words(is_old)
        customers, tables = customers - left * words.copies, tables - left * self._left.tables
        return _Masses(pitman_yor.word_mass(customers, tables, backoff), backoff, new_table, total)

    def _counts_in(
        self, topics: Int[Array, " lanes"]
    ) -> tuple[Float[Array, " words"], Float[Array, " words"]]:
        cell = self._words.word, self._for_words(topics)
        return _counts(*(cells.get(table, *cell) for table in self._seating[:2]))

    def _for_words(self, values: Shaped[Array, " lanes"]) -> Shaped[Array, " words"]:
        return cells.rows(_for_bags(values), self._words.bag)

    def _sum_bags(self, values: Float[Array, " words"]) -> Float[Array, " bags"]:
        return cells.sums(values, self._words.bag, len(self._model))


def _for_bags(values: Shaped[Array, " lanes"]) -> Shaped[Array, " bags"]:
    return jnp.tile(values, WORD_MODELS)


def _sum_models(values: Float[Array, " bags"]) -> Float[Array, " lanes"]:
    return cells.add_up(jnp.split(values, WORD_MODELS))


def _log_midpoint(start: Array, length: Array) -> Array:
    """n log(x + (n - 1) / 2), which approximates `log_rising(x, n)` in proposals."""
    return length * quick_log(start + (length - 1).clip(0) / 2)


def _new_table(concentration: Array, all_tables: Array) -> Array:
    return pitman_yor.new_table_mass(concentration, jnp.maximum(all_tables, 0))


def _counts(masses: Array, tables: Array) -> tuple[Array, Array]:
    customers = masses + pitman_yor.DISCOUNT * tables
    return customers, _feasible(tables, customers)


def _feasible(tables: Array, customers: Array) -> Array:
    """Lanes that move the same word can leave it more tables than customers, or none."""
    return jnp.minimum(jnp.maximum(tables, 1), customers)
