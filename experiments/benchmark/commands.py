"""Commands and library calls on raw text, as whole processes, against spaCy alone."""

import shlex
import sys
import tempfile

from cohjax.text.document import Document
from cohjax.text.syntax.parsing import DEFAULT_PIPELINE
from experiments.benchmark.bench import Bench
from experiments.benchmark.measuring import COHJAX, Cost, child, ratio_row, row, times, typical

# The floor runs on one core, and leaves out the entity recogniser, as cohjax does.
_SPACY_SCRIPT = f"""
import json, sys, spacy
nlp = spacy.load({DEFAULT_PIPELINE!r}, exclude=["ner"])
for path in sys.argv[1:]:
    sentences = (s for row in open(path) for s in json.loads(row)["sentences"])
    for _ in nlp.pipe(sentences, batch_size=64):
        pass
"""
_SPACY = ("env", "OMP_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1", sys.executable, "-c", _SPACY_SCRIPT)
_LIBRARY_SCRIPT = """
import json, sys, cohjax
texts = [json.loads(row)["sentences"] for row in open(sys.argv[1])]
model = cohjax.load(sys.argv[2]) if sys.argv[2:] else None
"""
_NEW_SENTENCE = "The pilot was not injured."
_ALL_INPUTS = ("small", "corpus", "long")
# For each verb: its arguments, the same call in the library, and the inputs that it is timed on.
_VERBS = {
    "score": ("{input} -m {model}", "list(model.score_all(texts))", _ALL_INPUTS),
    "order": ("{input} -m {model}", "list(model.order_all(texts))", _ALL_INPUTS),
    "check": ("{input} -m {model}", "list(model.check_all(texts))", _ALL_INPUTS),
    "explain": ("{input} -m {model}", "model.explain(*texts)", ("small", "long")),
    "insert": (
        f"{{input}} {_NEW_SENTENCE!r} -m {{model}}",
        f"model.insert(*texts, {_NEW_SENTENCE!r})",
        ("small", "long"),
    ),
    "rank": (
        "{input} -m {model} --order {reversal}",
        "model.rank(*texts, [range(len(*texts))[::-1]])",
        ("small", "long"),
    ),
    "evaluate": ("{input} -m {model}", "model.evaluate(texts)", ("corpus",)),
    "topics": ("-m {model}", "model.topics()", ("small",)),
    "grid": ("{input}", "list(map(cohjax.grid, texts))", _ALL_INPUTS),
    "parse": ("{input} -o {output}", "cohjax.read(sys.argv[1])", _ALL_INPUTS),
    "train": ("{input} --kind topic -o {output}", "cohjax.train(texts, kind='topic')", ("corpus",)),
}
# `general` reads some fifty pairs to order a document, so its corpus is smaller.
_GENERAL_DOCUMENTS = 5


def run(bench: Bench) -> None:
    """The ratios that have targets."""
    runs, aviation = bench.options.runs, bench.options.aviation
    many, one = bench.write_text("many", bench.documents), bench.write_text("one", _small(bench))
    parsing, loading = typical(runs, *_SPACY, many), typical(runs, *_SPACY)
    corpus = f"{len(bench.documents)} documents, warm, against parsing them"
    for verb, name, most in (
        ("order", "aviation", 1.5),
        ("order", "topic", 2.5),
        ("score", "aviation", 1.2),
    ):
        cost = typical(runs, *COHJAX, verb, many, "-m", bench.model_file(name))
        ratio_row(f"`cohjax {verb}`, `{name}`, {corpus}; median of {runs}", cost, parsing, most)

    order = (*COHJAX, "order", one, "-m", aviation)
    in_python = (*_library(_VERBS["order"][1]), one, aviation)
    for how, cost, most in (
        (f"the command, warm; median of {runs}", typical(runs, *order), 2),
        ("the command, with an empty cache", child(*_empty_cache(bench), *order)[0], 5),
        (
            "Python, with no cache",
            child("env", "-u", "JAX_COMPILATION_CACHE_DIR", *in_python)[0],
            5,
        ),
    ):
        measure = f"`order`, `aviation`, one document, against loading spaCy: from {how}"
        ratio_row(measure, cost, loading, most)

    reports = bench.corpus("ntsb-dev")
    path = bench.write_text("reports", reports)
    cost, _ = child(*COHJAX, "parse", path, "-o", bench.scratch / "reports.parsed")
    measure = f"`cohjax parse`, {len(reports):,} documents of NTSB dev, against parsing them"
    ratio_row(measure, cost, child(*_SPACY, path)[0], 0.6)

    _, log = child(sys.executable, "-X", "importtime", "-m", "cohjax", "--help")
    heavy = {line.rpartition("|")[2].strip() for line in log.splitlines()} & {"jax", "spacy"}
    measured = f"{typical(runs, *COHJAX, '--help')}, loads {' and '.join(heavy) or 'neither'}"
    row("`cohjax --help`", measured, target="loads neither spaCy nor JAX", met=not heavy)
    _against_previous(bench)


def _against_previous(bench: Bench) -> None:
    count = bench.options.lengths[1]
    path = bench.write_text("long", [bench.long_text(count)])
    order = (*COHJAX, "order", path, "-m")
    topic, _ = child(*_empty_cache(bench), *order, bench.model_file("topic"))
    row(f"`cohjax order`, `topic`, {count} sentences, empty cache", str(topic))
    ours, _ = child(*_empty_cache(bench), *order, bench.options.aviation)
    measure = f"`cohjax order`, `aviation`, {count} sentences, empty cache: 0.1.0 against today"
    if bench.options.previous is None:
        row(measure, f"today {ours}; no --previous given", target="at least 6", met="skipped")
        return
    previous = (f"PYTHONPATH={bench.options.previous}", sys.executable, "-P", "-m", "cohjax")
    theirs, _ = child(*_empty_cache(bench), *previous, "order", path, "-m", "aviation")
    ratio_row(measure, theirs, ours, least=6)


def verbs(bench: Bench) -> None:
    """Each verb with an empty compilation cache, and once more with the cache that this left."""
    options = bench.options
    inputs = {"small": _small(bench), "corpus": bench.documents}
    inputs["long"] = [bench.long_text(options.lengths[1])]
    floors: dict[tuple[str, int], Cost] = {}
    for verb in options.verbs or _VERBS:
        template, call, sizes = _VERBS[verb]
        names = options.models if "{model}" in template else [None]
        for name, size in ((n, s) for n in names for s in sizes if s in options.inputs):
            if (verb, name) == ("topics", "general"):
                continue
            documents = inputs[size][: _GENERAL_DOCUMENTS if name == "general" else None]
            path, model = bench.write_text(size, documents), name and bench.model_file(name)
            if (size, len(documents)) not in floors:
                floors[size, len(documents)] = typical(1, *_SPACY, path)
            floor = floors[size, len(documents)]
            values = {"input": path, "model": model, "output": bench.scratch / "output"}
            values["reversal"] = ",".join(map(str, range(len(documents[0]), 0, -1)))
            arguments = [word.format(**values) for word in shlex.split(template)]
            what = (
                f"{len(documents)} documents"
                if size == "corpus"
                else f"{len(*documents)} sentences"
            )
            for how, command in (
                ("command", (*COHJAX, verb, *arguments)),
                ("library", (*_library(call), path, *filter(None, [model]))),
            ):
                cached = (*_empty_cache(bench), *command)
                (cold, _), (warm, _) = child(*cached), child(*cached)
                row(
                    f"`{verb}`{f', `{name}`' if name else ''}, {what}, {how}, against parsing",
                    f"cold {cold}, warm {warm}, against {floor}",
                    f"cold {times(cold, floor)}, warm {times(warm, floor)}",
                )


def _small(bench: Bench) -> list[Document]:
    return [sorted(bench.documents, key=len)[len(bench.documents) // 2]]


def _library(call: str) -> tuple[str, ...]:
    """A program that makes one call, without the devices that the command would have set up."""
    return "env", "-u", "JAX_NUM_CPU_DEVICES", sys.executable, "-c", _LIBRARY_SCRIPT + call


def _empty_cache(bench: Bench) -> tuple[str, str]:
    return "env", f"JAX_COMPILATION_CACHE_DIR={tempfile.mkdtemp(dir=bench.scratch)}"
