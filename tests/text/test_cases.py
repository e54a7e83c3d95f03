"""Small invented files that are easy to get wrong, each with its right result."""

import json
import random
import re
from contextlib import suppress
from pathlib import Path

import pytest

from cohjax.errors import InputError
from cohjax.text.editing.layout import render
from cohjax.text.grid import GridOptions, build_grid
from cohjax.text.reading import read
from tests.text.orders import allowed_order

CASES = list(map(json.loads, Path(__file__).with_name("cases.jsonl").read_bytes().splitlines()))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_case(case, tmp_path):
    path = tmp_path / case["file"]
    path.write_bytes(case["content"].encode())
    try:
        documents = read(path, syntax="entities" in case, **case.get("options", {}))
    except InputError as error:
        assert case.get("or_refused")
        assert re.search(r"`\w+=", str(error))
        return
    first = documents[0]
    found = {
        "sentences": [" ".join(sentence.text.split()) for sentence in first.sentences],
        "count": len(first),
        "ids": [document.id for document in documents],
    }
    for name in found.keys() & case.keys():
        assert found[name] == case[name]
    assert case.get("entities", {}).items() <= build_grid(first, GridOptions()).columns().items()
    rng = random.Random(0)
    for pins in [{}, {-1: 0}, {0: -1}] * 10:
        with suppress(*[InputError] * bool(pins)):
            text = render(first, allowed_order(first, rng, pins=pins))
            assert [piece for piece in case.get("keeps", ()) if piece not in text] == []
