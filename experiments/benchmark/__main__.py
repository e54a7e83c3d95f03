"""Measure speed and scale, and print a Markdown row for each measure as it finishes.

sections:
  reference  find the best known orders and keep them; slow, untimed, and needed by `search`
  search     search quality, and its time against the Numba baseline
  commands   the main commands as whole processes, against spaCy alone
  verbs      every verb, through the command and the library, cold and warm; slow
  encoder    the encoder against PyTorch and ONNX Runtime, and `general` against length
  brown      the naive grid against the Brown Coherence Toolkit
  sweep      a Gibbs sweep against the Numba baseline
  lanes      held-out quality when a block of sentences moves at once
  scale      ten times the documents
  long       long documents, and refusals
  training   training on all of NTSB, against parsing it; slow
"""

import argparse
import os
import platform
import sys
import tempfile
import time
import traceback
from importlib import import_module
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from cohjax.cli.runtime import configure_jax
from experiments.benchmark import CACHE_FOLDER

_SECTIONS = {
    "reference": "reference.run",
    "search": "search.run",
    "commands": "commands.run",
    "verbs": "commands.verbs",
    "encoder": "encoder.run",
    "brown": "brown.run",
    "sweep": "sampling.sweeps",
    "lanes": "sampling.lanes",
    "scale": "processes.scale",
    "long": "processes.long_documents",
    "training": "processes.training",
}
_KINDS = ("topic", "full")
_MODELS, _INPUTS = ("aviation", "topic", "general"), ("small", "corpus", "long")


def main() -> None:
    """Run the sections. One that fails is reported, and the others go on."""
    with tempfile.TemporaryDirectory() as scratch:
        # An empty cache makes compilation real, and child processes then find it warm.
        os.environ["JAX_COMPILATION_CACHE_DIR"] = str(Path(scratch, CACHE_FOLDER))
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        configure_jax()  # Before anything imports JAX.
        from cohjax.cli.terminal import say
        from experiments.benchmark.bench import Bench
        from experiments.benchmark.measuring import COLUMNS, CORES, row
        from experiments.common import start_table

        options = _options()
        options.keep.mkdir(parents=True, exist_ok=True)
        bench, failed = Bench(options, Path(scratch)), False
        print(_machine(CORES))
        start_table("Speed and scale", *COLUMNS)
        for name in options.sections:
            module, function = _SECTIONS[name].split(".")
            started = time.perf_counter()
            try:
                getattr(import_module(f"experiments.benchmark.{module}"), function)(bench)
            except Exception:
                traceback.print_exc()
                row(f"Section `{name}`", "failed: see standard error", met=False)
                failed = True
            say(f"{name} took {time.perf_counter() - started:.0f} s")
    sys.exit(failed)


def _options() -> argparse.Namespace:
    from experiments.common import argument_parser

    parser = argument_parser(__doc__)
    add = parser.add_argument
    add("--keep", type=Path, required=True, metavar="FOLDER", help="for models and best orders")
    add("--sections", nargs="+", choices=_SECTIONS, default=list(_SECTIONS), metavar="SECTION")
    add("--kinds", nargs="+", choices=_KINDS, default=_KINDS)
    for name in (*_KINDS, "viterbi"):
        add(f"--{name}", type=Path, metavar="MODEL", help="by default, trained on AIRPLANE")
    for name in ("aviation", "general"):
        add(f"--{name}", default=name, metavar="MODEL", help="by default, the bundled one")
    add("--peer", metavar="PYTHON", help="one that has torch, transformers, onnx and onnxruntime")
    add("--previous", type=Path, metavar="FOLDER", help="a checkout of 0.1.0, to order a long text")
    add("--pairs", type=int, default=96, help="of sentences, for the encoder and its peers")
    add("--sentences", type=int, default=10, help="of a short text for `general`; ten make a long")
    add("--verbs", nargs="+", metavar="VERB", help="only these in the section verbs")
    add("--models", nargs="+", choices=_MODELS, default=_MODELS, help="for the section verbs")
    add("--inputs", nargs="+", choices=_INPUTS, default=_INPUTS, help="for the section verbs")
    add("--brown", type=Path, metavar="FOLDER", help="the toolkit's bin64, with Train and Insert")
    add("--corpus", default="airplane-test", help="what to order: its first 100 documents")
    add("--documents", type=int, metavar="N", help="cut every corpus to this many, for a trial")
    add("--reference-effort", type=float, default=100, metavar="X")
    add("--baseline-seconds", type=float, default=150, help="for all its annealer's rungs")
    add("--runs", type=int, default=3, help="of each whole process in the section commands")
    add("--lengths", type=int, nargs=2, default=(2000, 150), metavar=("SCORE", "ORDER"))
    add("--parse-all", action="store_true", help="time the parsing of all NTSB, not of a sample")
    options = parser.parse_args()
    options.kinds = [kind for kind in _KINDS if kind in options.kinds]
    return options


def _machine(cores: int) -> str:
    import jax

    def installed(package: str) -> str:
        try:
            return f"{package} {version(package)}"
        except PackageNotFoundError:
            return f"no {package}"

    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    packages = ", ".join(map(installed, ("cohjax", "jax", "numpy", "numba", "spacy")))
    return (
        f"{next(names, platform.machine())}, {platform.system()}, load {os.getloadavg()[0]:.1f}. "
        f"Python {platform.python_version()}, {packages}.\n\n"
        f"Cores: {cores}. JAX devices: {jax.device_count()} ({jax.devices()[0].device_kind}). "
        "Unless a row says otherwise, cohjax uses every device and the baseline has a thread for "
        "every core. Times are wall-clock, in the steady state. Ratios in CPU time compare the "
        "two sides core for core."
    )


if __name__ == "__main__":
    main()
