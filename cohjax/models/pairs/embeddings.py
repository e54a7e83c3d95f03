"""The embeddings that training starts from, and their rounding for storage."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from cohjax.models.pairs.features import Example, concatenate
from cohjax.models.pairs.network import SENTENCE_WIDTH

_MOST_EXAMPLES = 5000
_ITERATIONS = 3
_LEVELS_PER_DEVIATION = 8


def latent_embeddings(
    examples: Sequence[Example], rows: int, rng: np.random.Generator
) -> Float[np.ndarray, "rows width"]:
    """Latent semantic analysis of the sentences, so that cues that go together start out alike."""
    from scipy.sparse import coo_array  # Scoring need not import SciPy.

    sample = [examples[index] for index in rng.permutation(len(examples))[:_MOST_EXAMPLES]]
    starts = np.cumsum([0, *(len(example.similarity) for example in sample)])
    if starts[-1] <= 2 * SENTENCE_WIDTH:
        return np.zeros((rows, SENTENCE_WIDTH), np.float32)
    lists = concatenate([example.lists for example in sample], starts[:-1].tolist())
    rarity = np.log(starts[-1] / (1 + np.bincount(lists.cues, minlength=rows)), dtype=np.float32)
    entries = (lists.weights * rarity[lists.cues], (lists.cue_sentence, lists.cues))
    matrix = coo_array(entries, (starts[-1], rows)).tocsr()

    directions = rng.standard_normal((rows, SENTENCE_WIDTH + 10), np.float32)
    for _ in range(_ITERATIONS):
        directions = matrix.T @ np.linalg.qr(matrix @ directions)[0]
    # The first direction is only the mean sentence.
    directions = np.linalg.svd(directions, full_matrices=False)[0][:, 1 : SENTENCE_WIDTH + 1]
    return directions * rarity[:, None] / ((matrix @ directions).std() + np.float32(1e-3))


def rounded(embeddings: Float[np.ndarray, "rows width"]) -> Float[np.ndarray, "rows width"]:
    """Embeddings on a coarse grid, which the model file compresses to about a byte a number."""
    step = np.float32(2 ** np.round(np.log2(embeddings.std() / _LEVELS_PER_DEVIATION + 1e-9)))
    return np.round(embeddings / step) * step + np.float32(0)
