"""Filtering in a hidden Markov model whose state 0 is both the start and the end.

`predicted_probs` is p(z[t] | y[1..t-1]). Leading axes hold independent models.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from cohjax.numerics.precision import EXACT

# The hidden state that starts and ends every sequence, and emits nothing.
BOUNDARY_STATE = 0

ByState = Float[Array, "*chains states"]
TransitionMatrix = Float[Array, "*chains states states"]


def initial_probs(transition_matrix: TransitionMatrix) -> ByState:
    """p(z[1]), which is the boundary state's row."""
    return transition_matrix[..., BOUNDARY_STATE, :]


def condition_on(predicted_probs: ByState, log_likelihoods: ByState) -> tuple[ByState, Array]:
    """p(z[t] | y[1..t-1]) p(y[t] | z[t]), as scaled values and the log of their scale."""
    emitting = (predicted_probs > 0) & (jnp.arange(predicted_probs.shape[-1]) != BOUNDARY_STATE)
    log_likelihoods = jnp.where(emitting, log_likelihoods, -jnp.inf)
    peak = jax.lax.stop_gradient(log_likelihoods.max(axis=-1))
    return predicted_probs * jnp.exp(log_likelihoods - peak[..., None]), peak


def filter_step(
    predicted_probs: ByState,
    log_likelihoods: ByState,
    transition_matrix: TransitionMatrix,
    *,
    viterbi: bool = False,
) -> tuple[ByState, Float[Array, "*chains"]]:
    """Return p(z[t+1] | y[1..t]) and log p(y[t] | y[1..t-1]). Viterbi takes maxima for sums."""
    joint, log_scale = condition_on(predicted_probs, log_likelihoods)
    if viterbi:
        total = joint.max(axis=-1)
        following = (joint[..., :, None] * transition_matrix).max(axis=-2)
    else:
        total = joint.sum(axis=-1)
        following = jnp.einsum("...k,...kl->...l", joint, transition_matrix, precision=EXACT)
    return following / total[..., None], jnp.log(total) + log_scale
