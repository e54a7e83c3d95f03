"""The package has no import circle, and the names that a release documented stay in place."""

from graphlib import TopologicalSorter
from importlib import import_module
from types import ModuleType

import grimp
import pytest

# What the docs of 0.1.0 import or list, by the module that defined it then.
TOP_LEVEL = {
    "errors": "CohjaxError InputError ModelFileError PipelineError",
    "evaluation.compare": "compare",
    "evaluation.evaluate": "evaluate",
    "evaluation.summary": "Evaluation",
    "features": "transition_features",
    "model": "Model load",
    "ordering": "OrderOptions",
    "report.explanation": "Explanation",
    "results": "Candidate Ordering Score",
    "scoring.scorer": "Scorer",
    "text.api": "grid parse",
    "text.document": "Document",
    "text.grid": "Grid GridOptions",
    "text.reading": "read stream",
    "training": "train",
    # The docs never named this function's module, which has moved since.
    None: "write_parsed",
}
IN_MODULES = {
    "evaluation.compare": "Difference",
    "evaluation.cross_validation": "cross_validate",
    "evaluation.summary": "Estimate",
    "features": "transition_features",
    "inference.corpus": "deal",
    "inference.gibbs": "SweepInfo grow start sweep",
    "inference.hdp": "log_concentration_likelihood",
    "inference.kernels": "Metropolis TopicGibbs topic_sampler",
    "models.estimator": "Estimator Training",
    "models.full": "FullModel",
    "models.storage": "stored",
    "models.topic_corpus": "TopicCorpus",
    "report.explanation": "Transition",
    "report.insertion": "Insertion Place",
    "report.moves": "Suggestion",
    "report.plots": "plot_grid plot_trace plot_transitions",
    "report.topics": "Topic",
    "scoring.orders": "score_orders",
    "scoring.padding": "pad_to",
    "scoring.scorer": "pytree",
    "scoring.tables": "PairScorer",
    "text.grid": "GridOptions build_grid",
}


def each(names):
    return [(module, name) for module, listed in names.items() for name in listed.split()]


def test_no_modules_import_each_other_in_a_circle():
    graph = grimp.build_graph("cohjax", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert "cohjax.model" in imports["cohjax.component"]  # Imports inside functions are counted.
    TopologicalSorter(imports).prepare()  # This raises an error that lists any circle.


@pytest.mark.parametrize(("module", "name"), each(TOP_LEVEL))
def test_a_documented_name_of_the_package_is_the_real_thing(module, name):
    found = getattr(import_module("cohjax"), name)
    assert found.__name__ == name
    assert module is None or found.__module__ == f"cohjax.{module}"


@pytest.mark.parametrize(("module", "name"), each(IN_MODULES))
def test_a_documented_name_is_still_defined_in_its_module(module, name):
    found = getattr(import_module(f"cohjax.{module}"), name)
    assert (found.__module__, found.__name__) == (f"cohjax.{module}", name)


def test_documented_modules_and_constants_stay():
    from cohjax.inference import gibbs, hdp
    from cohjax.models.kinds import KINDS
    from cohjax.report.moves import THRESHOLD

    assert isinstance(gibbs, ModuleType) and isinstance(hdp, ModuleType)
    assert "topic" in KINDS
    assert isinstance(THRESHOLD, float)
