"""The encoder against its peers, and `general` against a text's length, on sentences of GUM.

`general` remembers what it has read, so no sentence is timed twice.
"""

import json
import subprocess
from collections import Counter
from collections.abc import Callable
from itertools import pairwise, permutations
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np
from jaxtyping import Array, Float

import cohjax
from cohjax.models.encoder.packing import compiled, encode, first_tokens
from cohjax.models.encoder.pretrained import load_pretrained
from cohjax.models.encoder.recipe import Recipe
from cohjax.models.encoder.tokenizer import Piece
from cohjax.models.encoder.transformer import Tokens, Transformer
from experiments.benchmark.bench import Bench
from experiments.benchmark.measuring import CORES, Cost, ratio_row, row, timed

_SAME_STATES = 1e-2
# Ten times the sentences may cost this much more. Scoring's bound leaves room for noise.
_MOST_SCORING, _MOST_ORDERING = 12, 15


def run(bench: Bench) -> None:
    """Print the rows."""
    documents = cohjax.read(bench.options.data / "gum/dep", reparse=True, syntax=False)
    unread = list(dict.fromkeys(s.parse.text for d in documents for s in d.sentences))
    short, model = bench.options.sentences, cohjax.load(bench.options.general)
    base = load_pretrained(Recipe.cross_encoder)

    def cost_of(verb: Callable[[list[str]], object], text: list[str]) -> Cost:
        # Two sentences, over and over, compile this length and give the encoder next to no work.
        verb((["It rained.", "We left."] * len(text))[: len(text)])
        return timed(lambda: verb(text))[0]

    few, many = _take(unread, short), _take(unread, 10 * short)
    measure = f"`score`, `general`: {len(many)} sentences against {short}"
    ratio_row(measure, cost_of(model.score, many), cost_of(model.score, few), _MOST_SCORING)
    reader = model.estimator.reader
    reads = Counter([*reader.vectors.results, *(t for g in reader.relations.results for t in g)])
    most = max(reads[sentence.parse.text] for sentence in model.score(many).document.sentences)
    row("The most times that `score` encoded a sentence", str(most), "-", "at most 3", most <= 3)

    few, many = _take(unread, short), _take(unread, 10 * short)
    ordering, measure = cost_of(model.order, few), f"`order`, `general`: {len(many)} sentences"
    ratio_row(f"{measure} against {short}", cost_of(model.order, many), ordering, _MOST_ORDERING)

    tokenizer, network = base.tokenizer, compiled(_first_states, base.transformer)
    text = _take(unread, bench.options.pairs + 1)
    pieces = [tokenizer.piece(*pair) for pair in pairwise(tokenizer(text))]
    encode(network, pieces[:1])
    ours, states = timed(lambda: encode(network, pieces))
    what = f"{len(pieces)} pairs of sentences, {sum(len(piece.ids) for piece in pieces):,} tokens"
    if bench.options.peer is None:
        row(f"ALBERT on {what}", f"{ours}; no --peer given", met="skipped")
        return
    all_pairs = [tokenizer.piece(*pair) for pair in permutations(tokenizer(few), 2)]
    jobs = [("pytorch", pieces), ("onnx", pieces), ("pytorch", all_pairs)]
    *peers, (exhaustive, _, _) = _run_peers(bench, base.origin, jobs)
    for name, least, (cost, theirs, version) in zip(
        ("`transformers` with PyTorch", "ONNX Runtime"), (3, 1), peers, strict=True
    ):
        if (gap := abs(states - theirs).max()) > _SAME_STATES:
            raise RuntimeError(f"{name} gives other states than cohjax, by up to {gap:.2g}.")
        measure = f"ALBERT on {what}: {name} {version} in float32 against cohjax"
        ratio_row(f"{measure} (states within {gap:.0e})", Cost(*cost), ours, least=least)
    measure = f"`transformers` on {len(all_pairs)} pairs against `order` on their {short} sentences"
    ratio_row(measure, Cost(*exhaustive), ordering, least=6)


def _first_states(transformer: Transformer, tokens: Tokens) -> Float[Array, "rows slots width"]:
    return transformer(tokens, first_tokens(tokens))


def _take(sentences: list[str], count: int) -> list[str]:
    """Remove and return the run of this many sentences whose mean length is nearest the usual."""
    lengths = np.array([*map(len, sentences)])
    means = np.convolve(lengths, np.ones(count) / count, "valid")
    start = abs(means - lengths.mean()).argmin()
    return [sentences.pop(start) for _ in range(count)]


def _run_peers(bench: Bench, model: str, jobs: list[tuple[str, list[Piece]]]) -> list[Any]:
    """Each job's cost, states and version. The peers get the same tokens, and every core."""
    export = bench.options.keep / f"{crc32(model.encode()):08x}.onnx"
    request = {"model": model, "onnx": str(export), "threads": CORES, "jobs": jobs}
    (path := bench.scratch / "peer.json").write_text(json.dumps(request))
    command = [bench.options.peer, "-P", Path(__file__).with_name("peer.py"), path]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"The peers failed:\n{done.stderr[-3000:]}")
    return [json.loads(line) for line in done.stdout.splitlines()]
