"""The grid's rates when they also depend on the topic and on the entity's word."""

from cohjax.numerics.cells import Values


def hit_rate(hits: Values, chances: Values, prior: Values, concentration: Values | float) -> Values:
    """The rate at which an entity takes a role: (hits + theta prior) / (chances + theta)."""
    return (hits + concentration * prior) / (chances + concentration)
