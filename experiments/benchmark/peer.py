"""ALBERT in `transformers` with PyTorch, and in ONNX Runtime, both in float32.

    PYTHON peer.py REQUEST.json

This runs in a Python of its own, and imports nothing of cohjax. The request has `model`, `onnx`
(where to keep the export), `threads` and `jobs`. A job is an engine and its sequences, each as
token ids and the start of its second segment. It prints each job's cost and `[CLS]` states.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch
import transformers

# Sequences are sorted by length, so batches this small have little padding.
_BATCH = 8
_INPUTS = ("input_ids", "attention_mask", "token_type_ids")

Engine = Callable[[np.ndarray], np.ndarray]


class FirstStates(torch.nn.Module):
    """The last state of each sequence's first token."""

    def __init__(self, model: str, **options: Any) -> None:
        super().__init__()
        name, _, revision = model.partition("@")
        self.encoder = transformers.AutoModel.from_pretrained(
            name, revision=revision or None, dtype=torch.float32, **options
        )
        self.eval()

    def forward(self, *inputs: torch.Tensor) -> torch.Tensor:
        return self.encoder(**dict(zip(_INPUTS, inputs, strict=True))).last_hidden_state[:, 0]


def pytorch(request: dict[str, Any]) -> Engine:
    """The model as `transformers` runs it by default."""
    network = FirstStates(request["model"])
    return torch.inference_mode()(lambda batch: network(*torch.from_numpy(batch)).numpy())


def onnx_runtime(request: dict[str, Any]) -> Engine:
    """The model, exported once, with all of ONNX Runtime's graph optimisations."""
    if not (path := Path(request["onnx"])).exists():
        torch.onnx.export(
            FirstStates(request["model"], attn_implementation="eager"),
            tuple(torch.from_numpy(_padded([([2, 9, 3, 9, 3], 3), ([2, 9, 3], 3)]))),
            path.with_suffix(".partial"),
            input_names=list(_INPUTS),
            dynamic_axes={name: {0: "batch", 1: "length"} for name in _INPUTS},
            dynamo=False,
        )
        path.with_suffix(".partial").rename(path)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = request["threads"]
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    return lambda batch: session.run(None, dict(zip(_INPUTS, batch, strict=True)))[0]


def _padded(pieces: list[Any]) -> np.ndarray:
    batch = np.zeros((len(_INPUTS), len(pieces), max(len(ids) for ids, _ in pieces)), np.int64)
    for row, (ids, second) in enumerate(pieces):
        batch[0, row, : len(ids)] = ids
        batch[1, row, : len(ids)] = batch[2, row, second : len(ids)] = 1
    return batch


def main() -> None:
    """Run the jobs."""
    request = json.loads(Path(sys.argv[1]).read_bytes())
    torch.set_num_threads(request["threads"])
    for name, pieces in request["jobs"]:
        engine = {"pytorch": pytorch, "onnx": onnx_runtime}[name](request)
        order = sorted(range(len(pieces)), key=lambda index: len(pieces[index][0]))
        batches = [
            [pieces[i] for i in order[at : at + _BATCH]] for at in range(0, len(order), _BATCH)
        ]
        engine(_padded(batches[0]))
        wall, cpu = time.perf_counter(), time.process_time()
        states = np.concatenate([engine(_padded(batch)) for batch in batches])
        cost = time.perf_counter() - wall, time.process_time() - cpu
        version = (torch if name == "pytorch" else onnxruntime).__version__
        print(json.dumps([cost, states[np.argsort(order)].tolist(), version]), flush=True)


if __name__ == "__main__":
    main()
