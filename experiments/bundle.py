"""Rebuild the bundled models.

    python -m experiments.bundle DATA

`aviation` learns from NTSB train and AIRPLANE train. `general` learns from GUM, without the
topics that would tie it to GUM's subjects. Training itself then chooses to forget rare words.
"""

from collections.abc import Collection, Sequence
from pathlib import Path

from cohjax.cli.runtime import configure_jax

if __name__ == "__main__":
    configure_jax()  # Before anything imports JAX.

import cohjax
from cohjax.bundled import BUNDLED, FOLDER
from cohjax.cli.terminal import show_progress
from cohjax.model import Model
from cohjax.models.estimator import Progress, no_progress
from cohjax.text.document import Document
from experiments.common import Corpora, argument_parser, print_row, start_table

GENERAL_GOES_WITHOUT = ("topic",)
# NTSB is 200 times the size of AIRPLANE, whose older style would otherwise hardly count.
AIRPLANE_COPIES = 4


def aviation_corpus(corpora: Corpora) -> list[Document]:
    """What `aviation` learns from."""
    return corpora["ntsb-train"] + AIRPLANE_COPIES * corpora["airplane-train"]


def train_without(
    documents: Sequence[Document],
    without: Collection[str],
    seed: int = 0,
    progress: Progress = no_progress,
) -> Model:
    """A `full` model that lacks some of its parts or cues."""
    return cohjax.train(documents, seed=seed, without=without, progress=progress)


def train_general(
    documents: Sequence[Document], seed: int = 0, progress: Progress = no_progress
) -> Model:
    """A model by the recipe of `general`."""
    return train_without(documents, GENERAL_GOES_WITHOUT, seed, progress)


def main(argv: Sequence[str] | None = None) -> None:
    """Train and save the models."""
    parser = argument_parser(__doc__)
    parser.add_argument("--models", nargs="+", choices=BUNDLED, default=list(BUNDLED))
    parser.add_argument("--output", type=Path, default=FOLDER, metavar="FOLDER")
    parser.add_argument("--checkpoint", metavar="FOLDER", help="lets `aviation` resume")
    arguments = parser.parse_args(argv)
    corpora = Corpora(arguments.data, arguments.parsed)
    arguments.output.mkdir(parents=True, exist_ok=True)
    start_table("Bundled models", "Model", "Documents", "Sentences", "Megabytes")
    for name in arguments.models:
        with show_progress() as progress:
            if name == "aviation":
                documents = aviation_corpus(corpora)
                model = cohjax.train(documents, checkpoint=arguments.checkpoint, progress=progress)
            else:
                documents = corpora["gum-spacy"]
                model = train_general(documents, progress=progress)
        path = arguments.output / f"{name}.cohjax"
        model.save(path)
        counts = (f"{count:,}" for count in (len(documents), sum(map(len, documents))))
        print_row(f"`{name}`", *counts, f"{path.stat().st_size / 1e6:.1f}")


if __name__ == "__main__":
    main()
