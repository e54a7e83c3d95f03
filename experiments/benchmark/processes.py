"""Whole processes: ten times the documents, long documents and training on NTSB."""

import gzip
from itertools import islice

from cohjax.text.limits import ORDERING, SCORING
from experiments.benchmark.bench import Bench
from experiments.benchmark.measuring import COHJAX, Cost, child, row, seconds, times, typical

# One chunk of a stream, so that the smaller run already holds all that the larger ever does.
_SCALE_DOCUMENTS = 256
_FLAT = 1.2
_QUICK_SECONDS = 10
_PARSING_SAMPLE = 1000


def scale(bench: Bench) -> None:
    """Ten times the documents. Low effort makes it affordable, and changes no array's size."""
    documents = bench.corpus("ntsb-dev", _SCALE_DOCUMENTS)
    few, many = bench.write("few", documents), bench.write("many", documents * 10)
    for verb in ("score", "order --effort 0.1"):
        command = (*COHJAX, *verb.split(), "-m", bench.model_file("topic"), "--json")
        small, (large, _) = typical(1, *command, few), child(*command, many)
        row(
            f"`cohjax {verb}`, whole process: {10 * len(documents):,} parsed documents "
            f"against {len(documents)}",
            f"{large} against {small}",
            f"time {times(large, small)}, memory {large.memory / small.memory:.2f}",
            f"time at most 12, memory at most {_FLAT}",
            large.wall <= 12 * small.wall and large.memory <= _FLAT * small.memory,
        )


def long_documents(bench: Bench) -> None:
    """The longest documents, made by joining NTSB reports, and those just beyond the limits."""
    for kind in bench.options.kinds:
        for verb, count in zip(("score", "order"), bench.options.lengths, strict=True):
            path = bench.write("long", [bench.long_text(count)])
            cost, _ = child(*COHJAX, verb, path, "-m", bench.model_file(kind), "--json")
            measure = f"`cohjax {verb}`, `{kind}`, {count:,} parsed sentences, with compilation"
            row(measure, str(cost), target="under 4 GB", met=cost.memory < 4)
    model = bench.model_file(bench.options.kinds[0])
    for verb, limit in (("score", SCORING.sentences), ("order", ORDERING.sentences)):
        path = bench.write_text("too-long", [bench.long_text(limit + 1)])
        cost, message = child(*COHJAX, verb, path, "-m", model, status=1)
        row(
            f"`cohjax {verb}` refuses {limit + 1:,} sentences of raw text",
            str(cost),
            target=f"under {_QUICK_SECONDS} s, and says how to split",
            met=cost.wall < _QUICK_SECONDS and "Split" in message,
        )


def training(bench: Bench) -> None:
    """Training on NTSB. It starts from parsed documents, so its ratio adds the parsing time."""
    with gzip.open(bench.options.data / "ntsb/train.jsonl.gz", "rb") as file:
        lines = list(islice(file, bench.options.documents))
    parsing = _parsing_cost(bench, lines)
    limited = bench.options.documents
    corpus = bench.write("ntsb", bench.corpus("ntsb-train")) if limited else None
    for kind in bench.options.kinds:
        output = bench.options.keep / f"ntsb-{limited or 'all'}-{kind}.cohjax"
        # A run that resumed from an earlier one's checkpoint would look quick.
        cost, _ = child(
            *(*COHJAX, "train", corpus or bench.parsed("ntsb-train"), "--kind", kind),
            *("-o", output, "--checkpoint", bench.scratch),
        )
        whole = Cost(cost.wall + parsing.wall, cost.cpu + parsing.cpu)
        most, memory = (3, 6) if kind == "topic" else (5, None)
        row(
            f"`cohjax train --kind {kind}` on {len(lines):,} NTSB documents: parsing and "
            "training, against parsing",
            f"training {cost} with compilation, after parsing {seconds(parsing.wall)}",
            times(whole, parsing),
            f"at most {most}" + (f", under {memory} GB" if memory else ""),
            whole.wall <= most * parsing.wall and (memory is None or cost.memory < memory),
        )


def _parsing_cost(bench: Bench, lines: list[bytes]) -> Cost:
    def parse(sample: list[bytes]) -> Cost:
        (path := bench.scratch / "sample.jsonl").write_bytes(b"".join(sample))
        return child(*COHJAX, "parse", path, "-o", bench.scratch / "sample.parsed")[0]

    sample = lines if bench.options.parse_all else lines[:: -(-len(lines) // _PARSING_SAMPLE)]
    opening = min(parse(lines[:1]), parse(lines[:1]))
    measured = parse(sample)
    factor = sum(map(len, lines)) / sum(map(len, sample))
    cost = Cost(*(a + factor * (b - a) for a, b in zip(opening[:2], measured[:2], strict=True)))
    method = f", extrapolated by length from {len(sample):,} evenly spaced ones in {measured}"
    row(f"`cohjax parse` on {len(lines):,} NTSB documents", f"{cost}{method * (factor > 1)}")
    return cost
