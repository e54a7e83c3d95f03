"""Documents made without a parser, and their scores."""

import numpy as np

from cohjax.scoring.orders import score_orders
from cohjax.text.document import ROLE_SYMBOLS, Document, Mention, Parse, Role, Sentence


def from_columns(*columns):
    """A document as a grid file gives it, from columns such as "SO-"."""
    parses = [
        Parse(
            mentions=tuple(
                Mention(f"e{entity}", "noun", Role(ROLE_SYMBOLS.index(cell)), -1)
                for entity, cell in enumerate(row)
                if cell != "-"
            )
        )
        for row in zip(*columns, strict=True)
    ]
    return Document("grid", tuple(Sentence("", parse) for parse in parses))


def random_columns(rng, sentences, entities):
    cells = rng.choice(list("-XOS"), (entities, sentences), p=[0.7, 0.1, 0.1, 0.1])
    return ["".join(column) for column in cells if set(column) != {"-"}]


def from_lines(*lines):
    """A document of words with no entities."""
    words = [tuple(line.split()) for line in lines]
    parses = [Parse(words=own, pos=("X",) * len(own)) for own in words]
    return Document("lines", tuple(map(Sentence, lines, parses)))


def staged(count, seed):
    """Texts of four stages, each with its own words."""
    rng = np.random.default_rng(seed)

    def line(stage):
        return " ".join([f"{stage}0", *(f"{stage}{word}" for word in rng.integers(1, 4, 4))])

    return [from_lines(*map(line, "abcd")) for _ in range(count)]


def some_orders(sentences, count=6):
    """The true order, then wrong ones."""
    rng = np.random.default_rng(0)
    shuffles = (rng.permutation(sentences) for _ in range(10 * count))
    wrong = [order for order in shuffles if (np.diff(order) < 0).any()]
    return np.array([np.arange(sentences), *wrong[: count - 1]])


def scores(model, document, orders):
    return score_orders(model, [document], [orders])[0]
