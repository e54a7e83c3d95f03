"""The precision of matrix products."""

import jax

# Scores are compared to a few parts in a million, so a GPU must not round products to TF32.
EXACT = jax.lax.Precision.HIGHEST
