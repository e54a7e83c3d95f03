"""Orders that the constraints on a document allow, drawn without a model."""

from cohjax.ordering import OrderOptions, constraints_for


def allowed_order(document, random, **options):
    limits = constraints_for(document, OrderOptions(**options))
    ranked = sorted(
        (rank, random.random(), run) for rank, run in zip(limits.ranks, limits.items, strict=True)
    )
    order = [sentence for *_, run in ranked for sentence in run]
    for sentence, position in sorted(limits.pins.items(), key=lambda pin: pin[1]):
        order.insert(position, sentence)
    return order
