"""Messages of a hidden Markov model whose state 0 is both the start and the end.

A message is the distribution of the next state, given what has been seen. Leading axes hold
independent models.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from cohjax.numerics.precision import EXACT

# The hidden state that starts and ends every sequence, and emits nothing.
BOUNDARY_STATE = 0


def first_message(
    transitions: Float[Array, "*chains states states"],
) -> Float[Array, "*chains states"]:
    """The message before anything has been seen."""
    return transitions[..., BOUNDARY_STATE, :]


def weigh(
    message: Float[Array, "*chains states"], log_emission: Float[Array, "*chains states"]
) -> tuple[Float[Array, "*chains states"], Float[Array, "*chains"]]:
    """The message times the emission's likelihood, as scaled values and the log of their scale."""
    emitting = (message > 0) & (jnp.arange(message.shape[-1]) != BOUNDARY_STATE)
    log_emission = jnp.where(emitting, log_emission, -jnp.inf)
    peak = jax.lax.stop_gradient(log_emission.max(axis=-1))
    return message * jnp.exp(log_emission - peak[..., None]), peak


def advance(
    message: Float[Array, "*chains states"],
    log_emission: Float[Array, "*chains states"],
    transitions: Float[Array, "*chains states states"],
    *,
    viterbi: bool = False,
) -> tuple[Float[Array, "*chains states"], Float[Array, "*chains"]]:
    """Take in one observation. Returns the next message and what the log likelihood gains.

    Forward sums over the paths of states, and Viterbi keeps the best.
    """
    joint, log_scale = weigh(message, log_emission)
    if viterbi:
        total = joint.max(axis=-1)
        following = (joint[..., :, None] * transitions).max(axis=-2)
    else:
        total = joint.sum(axis=-1)
        following = jnp.einsum("...k,...kl->...l", joint, transitions, precision=EXACT)
    return following / total[..., None], jnp.log(total) + log_scale


def log_end(message: Float[Array, "*chains states"]) -> Float[Array, "*chains"]:
    """What the log likelihood gains by ending here."""
    return jnp.log(message[..., BOUNDARY_STATE])
