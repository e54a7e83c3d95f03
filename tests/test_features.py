import subprocess
import sys
from collections import Counter

import numpy as np
import pytest

from cohjax.errors import InputError
from cohjax.features import transition_features
from tests.models.baselines.made import from_columns, from_lines, random_columns


@pytest.mark.parametrize(("length", "salience"), [(1, 1), (2, 2), (3, 4), (4, 3)])
def test_frequencies_equal_a_plain_count(length, salience):
    columns = random_columns(np.random.default_rng(0), 7, 30)
    counts, totals = Counter(), Counter()
    for column in columns:
        mentions = len(column.replace("-", ""))
        label = str(mentions) if mentions < salience else f"{salience}+"
        for start in range(len(column) - length + 1):
            counts[f"{column[start : start + length]}:{label}"] += 1
            totals[label] += 1
    values, names = transition_features([from_columns(*columns)], length=length, salience=salience)
    assert len(set(names)) == salience * 4**length
    assert values[0] == pytest.approx([counts[n] / totals[n.split(":")[1]] for n in names])


def test_texts_without_transitions_get_zeros():
    values, _ = transition_features([from_columns("S"), from_lines("no", "nouns")])
    assert values.shape == (2, 32)
    assert not values.any()
    assert transition_features([]).values.shape == (0, 32)


@pytest.mark.parametrize("bad", [{"length": 0}, {"length": 40}, {"length": 2.0}, {"salience": 5}])
def test_bad_settings_are_named(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        transition_features([], **bad)


def test_features_load_neither_jax_nor_spacy():
    code = "import sys, cohjax.features; print({'jax', 'spacy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
