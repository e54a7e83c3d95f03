"""The kinds of model, by name. Each is imported when it is first needed."""

from importlib import import_module
from typing import Any

from cohjax.errors import InputError

# The module and class of each kind.
KINDS = {
    "naive-grid": ("grid.naive", "NaiveGrid"),
    "relaxed-grid": ("grid.relaxed", "RelaxedGrid"),
    "topic-naive": ("topic.estimator", "NaiveTopicModel"),
    "topic": ("topic.estimator", "TopicModel"),
    "ranked-grid": ("grid.ranked", "RankedGrid"),
    "maxent-grid": ("grid.maxent", "MaxentGrid"),
    "entity-graph": ("grid.graph", "EntityGraph"),
    "ridge": ("ridge", "Ridge"),
    "content": ("content.estimator", "ContentModel"),
    "mixture": ("mixture", "Mixture"),
    "full": ("full", "FullModel"),
}
DEFAULT_KIND = "full"

# The module to import when a model file names a stored class. A class needs no entry if the
# module of the class that holds it imports it.
STORED_IN = {kind: module for kind, (module, _) in KINDS.items()} | {
    "encoder": "encoder.estimator",
    "encoder-part": "encoder.part",
}


def estimator_class(kind: str) -> type[Any]:
    """The subclass of `Estimator` that implements a kind."""
    if kind not in KINDS:
        raise InputError(f"There is no kind {kind!r}. The kinds are {', '.join(KINDS)}.")
    module, name = KINDS[kind]
    return getattr(import_module(f"cohjax.models.{module}"), name)
