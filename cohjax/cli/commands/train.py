"""`cohjax train`."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated
from zlib import crc32

import typer

from cohjax.cli.job import Job
from cohjax.cli.options import Corpus, Entities, Reading, Seed
from cohjax.cli.terminal import show_progress
from cohjax.errors import InputError, check_seed
from cohjax.models.kinds import DEFAULT_KIND, KINDS, estimator_class
from cohjax.text.limits import TRAINING

# A checkpoint, or what a killed run left of one.
_CHECKPOINT_FILE = re.compile(r"[0-9a-f]{16}\.npz|\.[0-9a-f]{16}\.npz\.[0-9a-f]+\.partial")


def train(
    job: Job,
    corpus: Corpus,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The model file to write, such as my.cohjax.")
    ],
    kind: Annotated[
        str,
        typer.Option(
            "--kind",
            metavar="KIND",
            help=f"One of {', '.join(KINDS)}. The paper's is topic.",
            autocompletion=lambda: list(KINDS),
        ),
    ] = DEFAULT_KIND,
    dev: Annotated[
        list[str] | None,
        typer.Option(
            metavar="CORPUS", help="Texts to choose settings on. By default some are held out."
        ),
    ] = None,
    encoder: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Also fine-tune this BERT or ALBERT: a folder, a name on the Hugging Face hub, "
            "or 'general' for the bundled one.",
        ),
    ] = None,
    seed: Seed = 0,
    chains: Annotated[
        int | None, typer.Option(min=1, help="Gibbs chains, whose scores are averaged.")
    ] = None,
    sweeps: Annotated[int | None, typer.Option(min=1, help="Gibbs sweeps.")] = None,
    viterbi: Annotated[
        bool, typer.Option("--viterbi", help="Score the best path of topics, not all paths.")
    ] = False,
    without: Annotated[
        list[str] | None,
        typer.Option(metavar="PART", help="Leave out a part or a group of cues, for an ablation."),
    ] = None,
    checkpoint: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Keep checkpoints here, not beside the output."),
    ] = None,
    no_checkpoint: Annotated[
        bool, typer.Option("--no-checkpoint", help="Keep no checkpoints, and resume from none.")
    ] = False,
    skip_bad: Annotated[
        bool,
        typer.Option("--skip-bad", help="Replace an existing model even if some texts are bad."),
    ] = False,
    *,
    entities: Entities,
    reading: Reading,
) -> None:
    """Learn a model from texts whose sentences are in their true order.

    A hundred texts are enough to start. If training is interrupted, the same command resumes it.
    Training chooses which mentions are entities, unless you give one of those options.
    """
    job.check_sources([*corpus, *(dev or ())], output)
    check_seed(seed)
    estimator_class(kind).check_ablations(without or ())
    folder = None if no_checkpoint else checkpoint_folder(output, checkpoint)
    if checkpoint is not None and not (checkpoint.is_dir() and os.access(checkpoint, os.W_OK)):
        raise InputError(f"{checkpoint}: --checkpoint needs a folder that you can write to.")
    from cohjax import training

    pretrained = training.open_encoder(encoder, kind)
    documents = list(job.read(corpus, reading, limit=TRAINING))
    pipeline = next((document.pipeline for document in documents if document.pipeline), None)
    held_out = list(job.read(dev, reading, pipeline, " for --dev", limit=TRAINING)) if dev else []
    if job.failures and output.is_file() and not skip_bad:
        raise InputError(
            f"{output}: left as it is, since some of the corpus is bad. "
            "Mend that, or give --skip-bad to train on the rest."
        )
    job.say(f"Training a {kind} model")
    if folder is not None and folder.is_dir():
        job.say(f"Resuming from {folder}, if its texts and options are the same")
    with show_progress() as progress:
        model = training.train(
            documents,
            kind=kind,
            seed=seed,
            dev=held_out,
            pipeline=reading.pipeline,
            grid=entities.applied_to(None),
            chains=chains,
            sweeps=sweeps,
            viterbi=viterbi,
            without=without or (),
            encoder=pretrained,
            checkpoint=folder,
            progress=progress if job.leads else lambda *_: None,
        )
    if job.leads:
        model.save(output)
        job.say(f"Wrote {output}" + ", trained without the bad input" * bool(job.failures))
        if folder is not None:
            _remove_checkpoints(folder)


def checkpoint_folder(output: Path, parent: Path | None = None) -> Path:
    """A folder for this output alone. It is hidden, so it is never read as part of a corpus."""
    if parent is None:
        return output.parent / f".{output.name}.checkpoint"
    return parent / f".{output.name}.{crc32(os.fsencode(output.resolve())):08x}.checkpoint"


def _remove_checkpoints(folder: Path) -> None:
    for path in folder.glob("*"):
        if _CHECKPOINT_FILE.fullmatch(path.name):
            path.unlink()
    with suppress(OSError):  # It was never made, or it holds something that is not ours.
        folder.rmdir()
