"""How the pair networks are trained."""

from dataclasses import dataclass
from math import inf

from cohjax.errors import InputError

# A corpus with fewer sentences than the first is small, and one with the second is large.
_SMALL, _LARGE = 5000, 40_000


@dataclass(frozen=True, kw_only=True)
class NetworkSettings:
    """The settings of a pair network's training. The defaults suit a corpus of middling size.

    Attributes:
        epochs: The number of passes over the corpus.
        dropout: The share of a sentence's cues that each step hides. Rare cues are hidden more.
        learning_rate: The peak learning rate of the layers.
        weight_decay: The weight decay of the layers.
        embedding_learning_rate: The peak learning rate of the commonest cue's embedding.
        embedding_decay: The weight decay of the embeddings, summed over the whole run.
    """

    epochs: int = 10
    dropout: float = 0.5
    learning_rate: float = 3e-3
    weight_decay: float = 0.5
    embedding_learning_rate: float = 3.0
    embedding_decay: float = 2.0

    def __post_init__(self) -> None:
        if not isinstance(self.epochs, int) or self.epochs < 1:
            raise InputError(f"The epochs must be a whole number from 1, not {self.epochs}.")
        for name, value in vars(self).items():
            if not 0 <= value < (limit := 1 if name == "dropout" else inf):
                raise InputError(f"{name} must be at least 0 and below {limit}, not {value}.")


def candidate_settings(sentences: int) -> list[NetworkSettings]:
    """The settings that could suit a corpus of this size, likeliest first."""
    if sentences >= _LARGE:
        rates = {"embedding_learning_rate": 2.0, "embedding_decay": 1.0}
        return [NetworkSettings(epochs=6, dropout=0.45, weight_decay=0.1, **rates)]
    lexical = NetworkSettings()
    if sentences < _SMALL:
        rates = {"embedding_learning_rate": 5.0, "embedding_decay": 5.0}
        lexical = NetworkSettings(epochs=15, learning_rate=4.5e-3, weight_decay=3.0, **rates)
    # Where texts share no script, only the cues that most of them have survive this decay.
    general = NetworkSettings(weight_decay=1.0, embedding_learning_rate=0.5, embedding_decay=15.0)
    return [lexical, general]


def ensemble_size(sentences: int) -> int:
    """How many networks to average. Small corpora gain the most from it, and can afford it."""
    return 8 if sentences < _SMALL else 4 if sentences < _LARGE else 2
