"""Check how a text hangs together: find its breaks, score its coherence, order its sentences.

Importing the package loads neither JAX nor spaCy. Each name is imported when it is first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cohjax.errors import (
        CohjaxError as CohjaxError,
        InputError as InputError,
        ModelFileError as ModelFileError,
        PipelineError as PipelineError,
    )
    from cohjax.evaluation.compare import compare as compare
    from cohjax.evaluation.evaluate import Evaluation as Evaluation, evaluate as evaluate
    from cohjax.features import transition_features as transition_features
    from cohjax.model import Model as Model, load as load
    from cohjax.ordering import OrderOptions as OrderOptions
    from cohjax.report.check import Check as Check
    from cohjax.report.explanation import Explanation as Explanation
    from cohjax.report.findings import Finding as Finding
    from cohjax.results import Candidate as Candidate, Ordering as Ordering, Score as Score
    from cohjax.scoring.scorer import Scorer as Scorer
    from cohjax.text.api import grid as grid, parse as parse
    from cohjax.text.document import Document as Document
    from cohjax.text.formats.store import write_parsed as write_parsed
    from cohjax.text.grid import Grid as Grid, GridOptions as GridOptions
    from cohjax.text.reading import read as read, stream as stream
    from cohjax.training import train as train

__version__ = "0.1.0"

_MODULES = {
    "errors": "CohjaxError InputError ModelFileError PipelineError",
    "evaluation.compare": "compare",
    "evaluation.evaluate": "Evaluation evaluate",
    "features": "transition_features",
    "model": "Model load",
    "ordering": "OrderOptions",
    "report.check": "Check",
    "report.explanation": "Explanation",
    "report.findings": "Finding",
    "results": "Candidate Ordering Score",
    "scoring.scorer": "Scorer",
    "text.document": "Document",
    "text.grid": "Grid GridOptions",
    "text.formats.store": "write_parsed",
    "text.api": "grid parse",
    "text.reading": "read stream",
    "training": "train",
}
_MODULE_OF = {name: module for module, names in _MODULES.items() for name in names.split()}

__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'cohjax' has no attribute {name!r}")
    return getattr(import_module(f"cohjax.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
