"""The models that ship with cohjax."""

import os
from pathlib import Path

from cohjax.errors import ModelFileError

FOLDER = Path(__file__).parent
BUNDLED = {"general": "any English prose", "aviation": "accident reports"}
DEFAULT_MODEL = "general"


def how_to_name_a_model() -> str:
    """The bundled models, and how to train another."""
    names = "".join(f"  {name:<10}{purpose}\n" for name, purpose in BUNDLED.items())
    return (
        f"Name a model file, or a bundled model:\n{names}"
        "Or train one on texts like yours: cohjax train CORPUS -o my.cohjax"
    )


def find_model(model: str | os.PathLike[str]) -> Path:
    """The file of a bundled model's name, or of a path. `./aviation` is a path."""
    if isinstance(model, str) and model in BUNDLED:
        return FOLDER / f"{model}.cohjax"
    if not os.path.exists(model):  # noqa: PTH110, as Path.exists raises on a long name
        raise ModelFileError(f"{model}: there is no such model. {how_to_name_a_model()}")
    return Path(model)
