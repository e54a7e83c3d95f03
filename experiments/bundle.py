"""Rebuild the bundled models.

    python -m experiments.bundle DATA --checkpoint FOLDER

`general` learns from the prose, and `aviation` from NTSB train and AIRPLANE train. `linker` gives
`coherence` to a model that has no linker of its own. Run the same command again to resume.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from cohjax.cli.runtime import configure_jax

if __name__ == "__main__":
    configure_jax()  # Before anything imports JAX.

import numpy as np

import cohjax
from cohjax.bundled import BUNDLED, FOLDER
from cohjax.cli.terminal import show_progress
from cohjax.model import Model
from cohjax.models import storage
from cohjax.models.encoder.recipe import Recipe, draw_passage
from cohjax.models.encoder.relations import Sources
from cohjax.models.estimator import Training
from cohjax.models.held_out import best_temperature, held_out_scores
from cohjax.models.kinds import estimator_class
from cohjax.models.links.examples import Examples, damaged_examples
from cohjax.models.links.lexicon import Lexicon
from cohjax.models.links.linker import PASSAGE, Linker
from cohjax.models.links.network import FAULTS, LinkNetwork
from cohjax.models.links.training import cut_passages, train_network
from cohjax.training import train_general
from experiments.common import Corpora, argument_parser, print_row, start_table

# NTSB is 200 times the size of AIRPLANE, whose older style would otherwise hardly count.
AIRPLANE_COPIES = 4
# Each source's share of what `general` reads. News and the like count for more than their size.
PROSE_SHARES = {
    "wikinews": 16,
    "openstax": 14,
    "standard_ebooks": 10,
    "oanc_government": 11,
    "blogs_guides": 11,
    "acl_abstracts": 8,
    "oanc_science": 8,
    "factbook": 6,
    "medquad": 4,
    "peps": 4,
    "storybooks": 5,
    "recipes": 3,
}
# The prior odds of each fault, under every trained kind. Sound texts seldom look repeated or
# unrelated, so higher odds of those cost them little.
PRIORS = dict.fromkeys(FAULTS, 0.1) | {"repeat": 0.5, "unrelated": 0.3}
PRIORS |= dict.fromkeys(("misplaced", "dangling", "gapped"), 0.06)
# A splice of two accident reports is hard to see, so `aviation` expects more. NTSB dev chose these.
AVIATION_PRIORS = PRIORS | {"off-topic": 0.15, "break": 0.2, "shuffled": 0.2}
DEV_SOURCES = ("onestop", "stack_exchange")


def prose(corpora: Corpora, without: Sequence[str] = ()) -> Sources:
    """What `general` learns from."""
    shares = {name: share for name, share in PROSE_SHARES.items() if name not in without}
    return Sources([corpora.prose("prose", name) for name in shares], [*shares.values()])


def dev_prose(corpora: Corpora) -> Sources:
    """What its settings are chosen on."""
    return Sources([corpora.prose("prose-dev", name) for name in DEV_SOURCES], [1, 1])


def aviation_corpus(corpora: Corpora) -> list[cohjax.Document]:
    """What `aviation` learns from."""
    return corpora["ntsb-train"] + AIRPLANE_COPIES * corpora["airplane-train"]


def build_general(corpora: Corpora, training: Training) -> Model:
    """`general`."""
    return train_general(prose(corpora), dev_prose(corpora), Recipe(), training)


def build_aviation(corpora: Corpora, training: Training) -> Model:
    """`aviation`."""
    documents = aviation_corpus(corpora)
    model = cohjax.train(documents, checkpoint=training.checkpoint, progress=training.progress)
    priors = np.array([AVIATION_PRIORS[fault] for fault in FAULTS], np.float32)
    return replace(model, linker=model.linker and replace(model.linker, priors=priors))


def build_linker(corpora: Corpora, training: Training) -> Linker:
    """The default linker. Its margins are those of a weak kind and of a fair one."""
    rng, reports = np.random.default_rng(0), corpora["ntsb-train"][:1200]
    # Words alone cannot tell a story from unrelated sentences, so stories would blunt it.
    sources = prose(corpora, without=("standard_ebooks", "storybooks"))
    passages = [draw_passage(sources.source(rng), 2, PASSAGE - 1, rng) for _ in range(3000)]
    priors = np.array([PRIORS[fault] for fault in FAULTS], np.float32)
    linker = Linker(Lexicon.of(passages, embed=False), LinkNetwork.random(rng), priors)
    scored = []
    for kind, held_out in (("ranked-grid", reports[200:350]), ("topic", reports[350:500])):
        settings = Training(dev=held_out, grid=cohjax.GridOptions(), chains=2, sweeps=40)
        estimator, out_of_fold = estimator_class(kind).cross_fit(reports[:200], settings)
        temperature = best_temperature(held_out_scores(out_of_fold))
        unseen = cut_passages(held_out, len(held_out), rng)
        scored.append(damaged_examples(linker, estimator, temperature, unseen, rng))
    passages += cut_passages(reports, len(reports), rng)
    read = damaged_examples(linker, estimator, None, passages, rng)
    network = train_network(linker.network, read, Examples.joined(scored), training)
    return Linker(linker.lexicon, network, priors)


BUILDERS = {"linker": build_linker, "general": build_general, "aviation": build_aviation}


def main(argv: Sequence[str] | None = None) -> None:
    """Train and save the models."""
    parser = argument_parser(__doc__)
    parser.add_argument("--models", nargs="+", choices=BUILDERS, default=list(BUNDLED))
    parser.add_argument("--output", type=Path, default=FOLDER, metavar="FOLDER")
    parser.add_argument("--checkpoint", type=Path, metavar="FOLDER", help="lets a run resume")
    arguments = parser.parse_args(argv)
    corpora = Corpora(arguments.data, arguments.parsed)
    arguments.output.mkdir(parents=True, exist_ok=True)
    start_table("Bundled models", "Model", "Megabytes")
    for name in arguments.models:
        with show_progress() as progress:
            training = Training(checkpoint=arguments.checkpoint, progress=progress)
            built = BUILDERS[name](corpora, training)
        path = arguments.output / f"{name}.cohjax"
        storage.save(built, path)
        print_row(f"`{name}`", f"{path.stat().st_size / 1e6:.1f}")


if __name__ == "__main__":
    main()
