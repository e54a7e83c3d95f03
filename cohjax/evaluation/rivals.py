"""The former name of `negatives`, which the experiments still import."""

from cohjax.evaluation.negatives import generator as generator, shuffles as shuffles
