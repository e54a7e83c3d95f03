"""Finding good orders, and the posterior over them. Search sees only scorers."""
